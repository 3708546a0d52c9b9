"""Keeps the table `selections`, which says what was fetched, when, and whether it is complete."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from citelake.fetch.selection import Selection
from citelake.lake.data_files import read_rows, write_rows
from citelake.lake.folder import LakeFolder
from citelake.schema.web_tables import SELECTIONS
from citelake.storage.location import Location

WORKS, CITED, CITING, DUMP = "works", "cited", "citing", "dump"


class CoverageRow(msgspec.Struct):
    source: str
    selection: str | None
    part: str
    is_complete: bool
    fetched_at: str
    complete_at: str | None
    problem: str | None
    issns: list[str] | None
    rors: list[str] | None
    first_year: int | None
    last_year: int | None
    filter: str | None
    folder: str
    work_count: int | None = None
    expected_count: int | None = None
    missing_count: int | None = None
    release: str | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source, self.folder, self.part


class Fetched(NamedTuple):
    """What a fetch has stored, to be ingested."""

    folder: Location | None  # None if there is nothing to ingest
    rows: list[CoverageRow]
    problems: list[str]
    replaces: bool = False  # whether the folder takes the place of all the source's records
    finish: Callable[[], None] = lambda: None  # to call after the ingest


class Coverage:
    """Makes the rows of one selection."""

    def __init__(self, folder: LakeFolder, selection: Selection, name: str) -> None:
        self._selection, self._name = selection, name
        self._earlier = {row.key: row for row in read_coverage(folder)}

    def last(self, part: str) -> CoverageRow | None:
        return self._earlier.get((self._selection.source, self._name, part))

    def row(self, part: str, started_at: str, problem: str | None) -> CoverageRow:
        selection, last = self._selection, self.last(part)
        first_year, last_year = selection.year_range or (None, None)
        return CoverageRow(
            source=selection.source,
            selection=selection.flags or None,
            part=part,
            is_complete=not problem,
            fetched_at=started_at,
            complete_at=(last.complete_at if last else None) if problem else started_at,
            problem=problem,
            issns=selection.issn,
            rors=selection.ror,
            first_year=first_year,
            last_year=last_year,
            filter=selection.filter,
            folder=self._name,
        )


def read_coverage(folder: LakeFolder) -> list[CoverageRow]:
    return msgspec.convert(read_rows(folder, SELECTIONS), list[CoverageRow])


def add_coverage(folder: LakeFolder, rows: list[CoverageRow]) -> None:
    _write(folder, {row.key: row for row in [*read_coverage(folder), *rows]}.values())


def forget_coverage(folder: LakeFolder, source: str) -> None:
    rows = read_coverage(folder)
    if any(row.source == source for row in rows):
        _write(folder, (row for row in rows if row.source != source))


def _write(folder: LakeFolder, rows: Iterable[CoverageRow]) -> None:
    write_rows(folder.root, SELECTIONS, list(map(msgspec.structs.asdict, rows)), replace=True)
