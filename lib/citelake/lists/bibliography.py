"""Writes works as a table, as RIS, as BibTeX, or as one line for a person to read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from citelake.lists import latex
from citelake.lists.bibtex_list import OWN_KEY
from citelake.lists.cells import one_line
from citelake.lists.text import write_table, write_text

Work = Mapping[str, Any]
SUFFIXES = (".csv", ".tsv", ".ris", ".bib")
FIELDS = [
    *("doi", "pmid", "title", "authors", "year", "container", "volume", "issue"),
    *("first_page", "last_page", "type", "is_retracted", "abstract"),
]
# By Crossref's type: the type in RIS, and in BibTeX.
_TYPES = {
    "journal-article": ("JOUR", "article"),
    "proceedings-article": ("CPAPER", "inproceedings"),
    "book-chapter": ("CHAP", "incollection"),
    "dataset": ("DATA", "misc"),
    "dissertation": ("THES", "phdthesis"),
    "report": ("RPRT", "techreport"),
    **dict.fromkeys(("book", "edited-book", "monograph"), ("BOOK", "book")),
}
_RIS_TAGS = {
    **{"TI": "title", "PY": "year", "T2": "container", "VL": "volume", "IS": "issue"},
    **{"SP": "first_page", "EP": "last_page", "DO": "doi", "PM": "pmid", "AB": "abstract"},
}
_SPLITS_A_NAME = re.compile(r",|\band\b", re.IGNORECASE)
_AUTHORS_SHOWN = 3


def cite(work: Work) -> str:
    """Formats a work or a reference as one line."""
    names = [author.get("family") or "" for author in work.get("authors") or []]
    authors = ", ".join(names[:_AUTHORS_SHOWN]) + (" et al" if names[_AUTHORS_SHOWN:] else "")
    place = " ".join(filter(None, [work.get("container"), work.get("volume")]))
    parts = [authors, work.get("year"), work.get("title"), place, work.get("first_page")]
    return ". ".join(str(part).rstrip(".") for part in parts if part)


def write_works(
    works: Iterable[Work], measures: Sequence[str], out: Path, last: Sequence[str] = ()
) -> None:
    """Writes works that have `work_id`, the FIELDS, and the measures, which become notes.

    A table has the measures before the FIELDS, except those that are named in `last`.
    """
    match out.suffix.lower():
        case ".ris":
            write_text(out, (_ris_entry(work, measures) for work in works))
        case ".bib":
            write_text(out, (_bibtex_entry(work, measures, n) for n, work in enumerate(works, 1)))
        case _:
            columns = ["work_id", *measures, *FIELDS]
            write_table(out, _rows(works, sorted(columns, key=lambda name: name in last)))


def author_list(work: Work) -> str:
    return "; ".join(map(_name, work["authors"] or ()))


def _rows(works: Iterable[Work], columns: list[str]) -> Iterator[list[str]]:
    yield columns
    for work in works:
        cells = {**work, "authors": author_list(work)}
        yield [_text(cells[name]) for name in columns]


def _ris_entry(work: Work, measures: Sequence[str]) -> str:
    lines = [
        ("TY", _types(work)[0]),
        *(("AU", _name(author)) for author in work["authors"] or ()),
        *((tag, work[field]) for tag, field in _RIS_TAGS.items()),
        *(("N1", f"citelake {name}: {note}") for name, note in _notes(work, measures).items()),
    ]
    return "".join(f"{tag}  - {_text(value)}\n" for tag, value in lines if value) + "ER  - \n\n"


def _bibtex_entry(work: Work, measures: Sequence[str], number: int) -> str:
    kind = _types(work)[1]
    texts = {
        "title": work["title"],
        "year": work["year"],
        "journal" if kind == "article" else "booktitle": work["container"],
        "volume": work["volume"],
        "number": work["issue"],
        "pmid": work["pmid"],
        "abstract": work["abstract"],
    }
    pages, notes = (work["first_page"], work["last_page"]), _notes(work, measures)
    fields = {
        "author": " and ".join(map(_bibtex_name, work["authors"] or ())),
        **{name: latex.escaped(_text(value)) for name, value in texts.items()},
        "pages": "--".join(latex.literal(_text(page)) for page in pages if page),
        **{f"citelake_{name}": latex.percent_encoded(_text(note)) for name, note in notes.items()},
        "doi": latex.percent_encoded(work["doi"] or ""),
    }
    body = "".join(f",\n  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@{kind}{{{OWN_KEY}{number}{body}\n}}\n\n"


def _types(work: Work) -> tuple[str, str]:
    usual = "journal-article" if work["container"] else None
    return _TYPES.get(work["type"] or usual or "", ("GEN", "misc"))


def _notes(work: Work, measures: Sequence[str]) -> dict[str, str]:
    notes = {"work": work["work_id"], **{name: _text(work[name]) for name in measures}}
    notes["retracted"] = "true" if work["is_retracted"] else ""
    return {name: note for name, note in notes.items() if note}


def _name(author: Mapping[str, str | None]) -> str:
    return ", ".join(filter(None, [author["family"], author["given"]]))


def _bibtex_name(author: Mapping[str, str | None]) -> str:
    # Braces keep BibTeX from splitting a name at a comma or an "and" of its own.
    parts = [latex.literal(_text(part)) for part in (author["family"], author["given"]) if part]
    is_plain = len(parts) == 2 and not any(map(_SPLITS_A_NAME.search, parts))
    return ", ".join(parts if is_plain else (f"{{{part}}}" for part in parts))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else one_line(str(value))
