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
    fetched_at: str
    problem: str | None
    issns: list[str] | None
    rors: list[str] | None
    first_year: int | None
    last_year: int | None
    filter: str | None
    folder: str
    is_complete: bool = False
    complete_at: str | None = None
    work_count: int | None = None
    expected_count: int | None = None
    missing_count: int | None = None
    release: str | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source, self.folder, self.part


class Fetched(NamedTuple):
    """What a fetch has stored, to be ingested."""

    paths: list[Location]
    rows: list[CoverageRow]
    problems: list[str]
    replaces: bool = False  # whether they take the place of all the source's records
    finish: Callable[[], None] = lambda: None  # to call after the ingest


class Coverage:
    """Makes the rows of one selection."""

    def __init__(self, folder: LakeFolder, selection: Selection, name: str) -> None:
        self._selection, self._name = selection, name
        self._earlier = {row.key: row for row in read_coverage(folder)}

    def last(self, part: str) -> CoverageRow | None:
        return self._earlier.get((self._selection.source, self._name, part))

    def row(self, part: str, started_at: str, problem: str | None) -> CoverageRow:
        selection = self._selection
        first_year, last_year = selection.year_range or (None, None)
        return CoverageRow(
            source=selection.source,
            selection=selection.flags or None,
            part=part,
            fetched_at=started_at,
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
    """Stores the rows, and fills in whether each is complete, and when it last was."""
    stored = {row.key: row for row in read_coverage(folder)}
    for row in rows:
        earlier = stored[row.key].complete_at if row.key in stored else None
        row.is_complete = not row.problem
        row.complete_at = row.fetched_at if row.is_complete else earlier
        stored[row.key] = row
    _write(folder, stored.values())


def asked_outside_file(folder: LakeFolder, source: str) -> Location:
    """Lists the outside works that were asked for, so that unknown ones make way for others."""
    return folder.fetch_progress_folder / f"{source}-outside.txt.gz"


def forget_coverage(folder: LakeFolder, source: str) -> None:
    """Call it when the source's records are dropped or replaced."""
    asked_outside_file(folder, source).remove_file()
    rows = read_coverage(folder)
    if any(row.source == source for row in rows):
        _write(folder, (row for row in rows if row.source != source))


def _write(folder: LakeFolder, rows: Iterable[CoverageRow]) -> None:
    write_rows(folder.root, SELECTIONS, list(map(msgspec.structs.asdict, rows)), replace=True)
