"""Writes the results of `verify`: as a table, as entries with suggestions, or as a page."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from citelake import __version__
from citelake.identifiers.doi import doi_url
from citelake.lists import bibliography
from citelake.lists.item import ReferenceList
from citelake.lists.results import ENTRY_FORMATS, TABLE_SUFFIXES, as_text, write_results
from citelake.lists.text import write_text
from citelake.verification.results import COLUMNS, Verification
from citelake.verification.spelling import letters_of
from citelake.verification.venues import is_meeting
from citelake.verification.verdicts import MEANINGS

SUFFIXES = (*TABLE_SUFFIXES, *ENTRY_FORMATS, ".html")
_MAX_MARKED_WORDS = 1000


def write_output(references: ReferenceList, results: Sequence[Verification], out: Path) -> None:
    suffix = out.suffix.lower()
    if suffix == ".html":
        write_text(out, [_page(references, results)])
    elif ENTRY_FORMATS.get(suffix, references.format) == references.format:
        write_results(references, results, out, COLUMNS)
    else:
        notes = ["reference", "cited_as", "verdict", "differences", "published", "note"]
        bibliography.write_works(map(_as_work, results), notes, out)


def worst_first(results: Sequence[Verification]) -> list[Verification]:
    order = list(MEANINGS)
    return sorted(
        results,
        key=lambda one: (not one.fails, order.index(one.judgement.verdict), not one.needs_reading),
    )


def _as_work(result: Verification) -> dict[str, Any]:
    """Gives the work's own fields if it is plainly meant, else those that the reference states."""
    stated: dict[str, Any] = {"title": result.statement.title, "year": result.statement.year}
    fields = result.plain_work or stated | (msgspec.to_builtins(result.item.reference) or {})
    if result.plain_work and is_meeting(fields):
        fields = {**fields, "type": "proceedings-article"}
    authors = [{"given": None, **one} for one in fields.get("authors") or ()]
    notes = {name: as_text(value) for name, value in result.values().items()}
    notes |= {"work_id": notes["work"], "reference": result.item.id, "cited_as": result.text}
    return notes | {name: fields.get(name) for name in bibliography.FIELDS} | {"authors": authors}


def _page(references: ReferenceList, results: Sequence[Verification]) -> str:
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(cite=bibliography.cite, doi_url=doi_url, marked=_marked)
    template = (files(__package__) / "page.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        name=references.path.name,
        results=worst_first(results),
        counts=Counter(one.judgement.verdict for one in results),
        meanings=MEANINGS,
        warnings=references.warnings,
        version=__version__,
    )


def _marked(text: str, other: str) -> list[tuple[str, bool]]:
    """Cuts the text into words and gaps, and tells for each whether the other text lacks it."""
    ours, theirs = (re.split(r"(\W+)", one, maxsplit=_MAX_MARKED_WORDS) for one in (text, other))
    a, b = ([letters_of(word) for word in pieces[::2]] for pieces in (ours, theirs))
    blocks = SequenceMatcher(a=a, b=b, autojunk=False).get_matching_blocks()
    shared = {2 * n for start, _, size in blocks for n in range(start, start + size)}
    # An initial stands for its name.
    initials = {word[:1].casefold() for word in theirs[::2]}
    return [
        (piece, n % 2 == 0 and n not in shared and piece.casefold() not in initials)
        for n, piece in enumerate(ours)
    ]
