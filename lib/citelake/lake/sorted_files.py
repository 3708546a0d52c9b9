"""The data files of a sorted table, from which a task reads one range of rows."""

from collections.abc import Callable, Iterable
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


def read_range(
    files: Iterable[SortedFile],
    column: str,
    start: Any,
    end: Any,
    schema: pa.Schema,
    order: Callable[[SortedFile], Any] = lambda file: (file.least, file.greatest),
) -> pa.Table:
    """Reads the rows from `start` to before `end`, which is None for no limit."""
    is_inside = pc.field(column) >= start
    if end is not None:
        is_inside &= pc.field(column) < end
    chosen = (one for one in files if one.greatest >= start and (end is None or one.least < end))
    pieces = [schema.empty_table()]
    for file in sorted(chosen, key=order):
        path, filesystem = file.location.arrow_path, file.location.filesystem
        rows = pq.read_table(
            path, columns=schema.names, filters=is_inside, filesystem=filesystem, use_threads=False
        )
        pieces.append(rows.cast(schema))
    return pa.concat_tables(pieces)
