"""Finds the works that a user has chosen: by identifiers, in a table, or in a list's file."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from citelake.errors import UsageError
from citelake.graph.stage import STAGE as GRAPH
from citelake.lists.item import Item, ReferenceList
from citelake.lists.json_list import load_object
from citelake.lists.references import open_references
from citelake.lists.values import MISSING
from citelake.queries.look_ups import LookUps
from citelake.queries.related import MAX_STARTING_WORKS
from citelake.queries.view import LakeView
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.schema.record import Reference
from citelake.sources.cleaning.fields import first

Works = str | int | os.PathLike[str] | Iterable[Any]
# As `match` and `related` name the column. Of several, the last is theirs.
_WORK_COLUMN = re.compile(r"(?:matched_)*work|work_id", re.IGNORECASE)
_WORK_NOTE = re.compile(r"^(?:N1  - citelake work: | *citelake_work = \{)([^}\r\n]+)", re.MULTILINE)
_LIST_NAME = re.compile(
    r"(?!10\.)[^:]*\.(?:ris|bib|csv|tsv|txt|jsonl?|xlsx|docx|nbib|enw|xml|gz)", re.IGNORECASE
)
_EXAMPLE_LENGTH = 80
MAX_SCREENED = 100_000


class Chosen(NamedTuple):
    work_ids: list[str]  # each once, in the user's order
    warnings: list[str]


class Entries(NamedTuple):
    names: list[str]
    found: list[str | None]  # each entry's work
    warnings: list[str]
    references: list[Reference]  # each entry's, if they are from a file

    @property
    def work_ids(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.found)))

    @property
    def unknown(self) -> list[str]:
        return [name for name, work_id in zip(self.names, self.found, strict=True) if not work_id]


def find_entries(
    works: Works, look_ups: LookUps, outside: bool, limit: int = MAX_STARTING_WORKS
) -> Entries:
    if not is_path(works):
        names = _limited(_identifiers(works, limit), limit)
        return Entries(names, look_ups.find(names, outside), [], [])
    references = open_references(Path(str(works)))
    items = _limited(references.items(), limit)
    found = _find_listed(references, items, look_ups, outside)
    stated = [item.reference or Reference() for item in items]
    return Entries(list(map(_name_of, items)), found, references.warnings, stated)


def find_works(works: Works, look_ups: LookUps, outside: bool) -> Chosen:
    """Leaves out, with a warning, what leads to no work. Raises if nothing does."""
    entries = find_entries(works, look_ups, outside)
    if not entries.work_ids:
        raise none_found(works, entries, look_ups.view, outside)
    warnings = entries.warnings
    if unknown := entries.unknown:
        share = f"{len(unknown):,} of {len(entries.names):,}"
        warnings.append(f"left out {share} that lead to no work{_example(unknown)}")
    return Chosen(entries.work_ids, warnings)


def none_found(works: Works, entries: Entries, view: LakeView, outside: bool) -> UsageError:
    option = "" if outside else ", or add the outside option for works that it only cites"
    if is_path(works) and not _can_match_texts(view):
        option += "; a lake built with --exact-only finds works by their identifiers alone"
    example = _example(entries.names)
    return UsageError(f"the lake has none of these works{example}: name some that it has{option}")


def _example(names: list[str]) -> str:
    return f", such as {names[0][:_EXAMPLE_LENGTH]!r}" if names else ""


def is_path(works: Works) -> bool:
    if isinstance(works, str):
        return bool(_LIST_NAME.fullmatch(works))
    return isinstance(works, os.PathLike)


def _can_match_texts(view: LakeView) -> bool:
    build = view.build_of(GRAPH)
    return bool(build and GRAPH.summary_of(build).keys)


def _limited(entries: Iterable[Any], limit: int) -> list[Any]:
    head = list(islice(entries, limit + 1))
    if len(head) > limit:
        raise UsageError(f"those are over {limit:,} works: give fewer at a time")
    return head


def _identifiers(works: Any, limit: int) -> Iterable[str]:
    if isinstance(works, str | int):
        return [str(works)]
    if hasattr(works, "columns"):
        names = [name for name in map(str, works.columns) if _WORK_COLUMN.fullmatch(name)]
        if not names:
            raise UsageError("the table has no column work or work_id: pass the column to use")
        if hasattr(works, "toPandas"):
            works = works.select(names[-1]).limit(limit + 1).toPandas()
        works = works[names[-1]]
    texts = (str(one).strip() for one in works)
    return (text for text in texts if text not in ("", "<NA>", *MISSING))


def _find_listed(
    references: ReferenceList, items: list[Item], look_ups: LookUps, outside: bool
) -> list[str | None]:
    # The matcher is slow to import.
    from citelake.graph.verdicts import with_identifiers
    from citelake.resolve.local import LakeIndex
    from citelake.resolve.match import match_locally

    found = look_ups.find([_stated_work(references, item) for item in items], outside)
    if all(found):
        return found
    # These lead to outside works, and are all there is in a lake built with --exact-only.
    rows = table_of([item.reference or Reference() for item in items], pa.schema(REFERENCE))
    stated = [first(own) or "" for own in with_identifiers(rows)["identifiers"].to_pylist()]
    if _can_match_texts(view := look_ups.view):
        matched = list(match_locally(items, LakeIndex(view.folder, view.build)))
        found = [one or result.work for one, result in zip(found, matched, strict=True)]
        stated = ["" if b.refused_identifier else a for a, b in zip(stated, matched, strict=True)]
    stated = ["" if work else one for work, one in zip(found, stated, strict=True)]
    return [a or b for a, b in zip(found, look_ups.find(stated, outside), strict=True)]


def _stated_work(references: ReferenceList, item: Item) -> str:
    if note := _WORK_NOTE.search(item.raw):
        return note[1].replace("\\", "")
    fields: dict[str, Any] = dict(zip(references.columns, item.cells, strict=False))
    if references.format == "json":
        fields = load_object(item.raw) or {}
    values = [str(value) for name, value in fields.items() if _WORK_COLUMN.fullmatch(name.strip())]
    # A number of the user's own would pass for a PMID.
    return values[-1] if values and ":" in values[-1] else ""


def _name_of(item: Item) -> str:
    reference = item.reference
    text = reference and (reference.doi or reference.title or reference.unstructured)
    return text or f"item {item.id}"
