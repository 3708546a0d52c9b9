"""Writes a list of references back, in its own order, with what each was matched to."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from citelake.lists.cells import one_line
from citelake.lists.item import EntryList, Item, ReferenceList
from citelake.lists.json_list import load_object
from citelake.lists.text import check_writable, write_table, write_text

REFERENCE = "reference"
ENTRY_FORMATS = {".bib": "bibtex", ".ris": "ris"}
TABLE_SUFFIXES = (".tsv", ".csv", ".jsonl")
_SCORE_DIGITS = 4


class Outcome(Protocol):
    """What a command has found for one reference."""

    def values(self) -> dict[str, Any]:
        """Returns the columns that are added to the user's, with values that JSON can hold."""

    def annotation(self) -> tuple[str | None, dict[str, Any]]:
        """Returns the DOI that an entry of BibTeX or RIS may gain, and the notes that it gets."""


class Result(NamedTuple):
    work: str | None  # None unless the reference is linked
    doi: str | None
    title: str | None
    status: str | None  # None if the graph is behind records that could change it
    reason: str
    score: float | None
    retracted: bool | None = None  # None if there is no link, or the works come from a file
    refused_identifier: str | None = None

    def values(self) -> dict[str, Any]:
        score = None if self.score is None else round(float(self.score), _SCORE_DIGITS)
        return self._asdict() | {"score": score}

    def annotation(self) -> tuple[str | None, dict[str, Any]]:
        notes = {"status": self.status, "score": self.score, "title": self.title}
        notes["retracted"] = self.retracted or None
        if self.refused_identifier:
            # Which of the two is right, the user decides.
            return None, notes | {"refused": self.refused_identifier, "doi": self.doi}
        return self.doi, notes


def check_output(references: ReferenceList, out: Path) -> None:
    """Refuses, before any matching, an output that could not be written."""
    own = [suffix for suffix, name in ENTRY_FORMATS.items() if name == references.format]
    check_writable(out, [*TABLE_SUFFIXES, *own], references.path)


def write_results(
    references: ReferenceList,
    results: Iterable[Outcome],
    out: Path,
    names: Sequence[str] = Result._fields,
) -> None:
    """Writes the list with one result for each item. The file appears whole or not at all."""
    check_output(references, out)
    match out.suffix.lower():
        case ".tsv" | ".csv":
            write_table(out, _rows(references, results, names), references.separator)
        case ".jsonl":
            write_text(out, _json_lines(references, results, names))
        case _:
            write_text(out, _annotated(references, results))


def _rows(
    references: ReferenceList, results: Iterable[Outcome], names: Sequence[str]
) -> Iterator[list[str]]:
    has_own = has_reference(references.columns)
    added = result_names(names, references.columns)
    yield [*references.columns, *([] if has_own else [REFERENCE]), *added]
    for item, result in zip(references.items(), results, strict=True):
        own = item.cells if has_own else (*item.cells, item.id)
        yield [*own, *map(as_text, result.values().values())]


def _json_lines(
    references: ReferenceList, results: Iterable[Outcome], names: Sequence[str]
) -> Iterator[str]:
    keys = _distinct(references.columns)

    def echo(item: Item) -> dict[str, Any]:
        if references.format == "json":
            return load_object(item.raw) or {}
        return dict(zip(keys, item.cells, strict=True))

    # A key has to mean the same on every line, so any line's "title" renames ours on all.
    taken = keys or {key for item in references.read() for key in echo(item)}
    added = result_names(names, taken)
    for item, result in zip(references.items(), results, strict=True):
        fields = echo(item)
        if not has_reference(fields):
            fields[REFERENCE] = item.id
        fields.update(zip(added, result.values().values(), strict=True))
        yield msgspec.json.encode(fields).decode() + "\n"


def _annotated(references: ReferenceList, results: Iterable[Outcome]) -> Iterator[str]:
    assert isinstance(references, EntryList)
    pending = iter(results)
    for piece in references.pieces():
        if isinstance(piece, Item):
            doi, notes = next(pending).annotation()
            texts = {name: one_line(as_text(note)) for name, note in notes.items()}
            piece = references.annotated(piece, doi, {k: text for k, text in texts.items() if text})
        yield piece
    if next(pending, None) is not None:
        raise ValueError("there are more results than items")


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.{_SCORE_DIGITS}f}"
        case list():
            return " | ".join("{field}: {stated} -> {found}".format(**one) for one in value)
    return str(value)


def has_reference(own_names: Iterable[str]) -> bool:
    return REFERENCE in _casefolded(own_names)


def result_names(added: Iterable[str], own_names: Iterable[str]) -> list[str]:
    taken = _casefolded(own_names)
    names = []
    for name in added:
        while name in taken:
            name = f"matched_{name}"
        names.append(name)
    return names


def _casefolded(names: Iterable[str]) -> set[str]:
    return {name.strip().casefold() for name in names}


def _distinct(columns: Iterable[str]) -> list[str]:
    """Makes column names unique, so that they can be the keys of a JSON object."""
    keys: dict[str, None] = {}
    for number, name in enumerate(columns, 1):
        key = name if name and name not in keys else f"{name or 'column'}_{number}"
        while key in keys:
            key += "_"
        keys[key] = None
    return list(keys)
