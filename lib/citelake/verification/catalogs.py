"""Opens what references are checked against: a lake, or a file of works."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from citelake.graph.tables import VENUES
from citelake.lake.sorted_table import SortedTable
from citelake.matching import volumes
from citelake.queries.view import LakeView
from citelake.resolve.local import FileIndex, LakeIndex, LocalIndex
from citelake.resolve.match import LISTED_WORKS, MAX_LOCAL_WORKS, first_of_each_id
from citelake.schema.record import Reference
from citelake.schema.tables import Table
from citelake.verification.candidates import list_candidates
from citelake.verification.coverage import Coverage
from citelake.versions.stage import WORK_VERSIONS


@dataclass(frozen=True)
class Catalog:
    index: LocalIndex
    coverage: Coverage
    versions: SortedTable | None = None  # if the stage `versions` has been built
    is_behind: bool = False  # whether the lake has records that its graph has not seen


def lake_catalog(view: LakeView, index: LakeIndex | None = None) -> Catalog:
    def opened(table: Table) -> SortedTable:
        return SortedTable(table, view.snapshot(table, for_look_ups=True))

    index = index or LakeIndex(view.folder, view.build)
    coverage = Coverage(partial(opened(VENUES).rows_with, columns=VENUES.column_names))
    versions = opened(WORK_VERSIONS) if view.has(WORK_VERSIONS) else None
    return Catalog(index, coverage, versions, view.is_behind)


def file_catalog(tables: Iterable[pa.Table], references: Sequence[Reference]) -> Catalog:
    """Of a file that is too large to hold, keeps only the works that the references may mean."""
    held = [LISTED_WORKS.empty_table()]
    counted: list[pa.RecordBatch] = []
    for works in tables:
        if sum(map(len, held)) >= MAX_LOCAL_WORKS:
            held = [_candidates_among(first_of_each_id(held), references)]
        held.append(works)
        counted += volumes.with_keys(volumes.count_batches([works]))
    venues = pa.Table.from_batches(counted) if counted else VENUES.arrow_schema.empty_table()
    coverage = Coverage(lambda keys: _rows_with(venues, "key", keys))
    return Catalog(FileIndex(first_of_each_id(held)), coverage)


def _candidates_among(works: pa.Table, references: Sequence[Reference]) -> pa.Table:
    _, candidates = list_candidates(references, FileIndex(works))
    return _rows_with(works, "work_id", set().union(*candidates))


def _rows_with(rows: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), pa.string())))
