"""The data files of a sorted table, from which a task reads one range of rows."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citelake.lake.data_files import DataFile
from citelake.lake.snapshot import Snapshot
from citelake.storage.location import Location


class SortedFile(NamedTuple):
    least: Any
    greatest: Any
    row_count: int
    location: Location

    def read(self, column: str, start: Any, end: Any, schema: pa.Schema) -> pa.Table:
        """Reads the rows from `start` to before `end`, which is None for no limit."""
        is_inside = pc.field(column) >= start
        if end is not None:
            is_inside &= pc.field(column) < end
        path, filesystem = self.location.arrow_path, self.location.filesystem
        rows = pq.read_table(
            path, columns=schema.names, filters=is_inside, filesystem=filesystem, use_threads=False
        )
        return rows.cast(schema)


def sorted_files(table: Snapshot, column: str) -> list[SortedFile]:
    return [
        SortedFile(one[f"min.{column}"], one[f"max.{column}"], one["num_records"], file)
        for one, file in zip(table.files.to_pylist(), table.data_files(), strict=True)
        if one["num_records"]
    ]


def uncommitted_files(root: Location, files: Iterable[DataFile], column: str) -> list[SortedFile]:
    return [
        SortedFile(one.least[column], one.greatest[column], one.row_count, one.location(root))
        for one in files
    ]


def overlapping(files: Sequence[SortedFile], start: Any, end: Any) -> list[SortedFile]:
    return [one for one in files if one.greatest >= start and (end is None or one.least < end)]
