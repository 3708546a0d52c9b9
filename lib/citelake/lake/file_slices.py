"""Cuts Parquet files into slices that one task can hold. Imports no Spark."""

import math
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.storage.location import Location


class FileSlice(NamedTuple):
    file: Location
    start: int
    row_count: int

    def read(self, schema: pa.Schema) -> pa.Table:
        return conform(self.read_fields(schema.names), schema)

    def read_fields(self, paths: list[str]) -> pa.Table:
        """Reads columns, or fields of nested ones, by their paths in the Parquet file."""
        parquet = Snapshot.open(self.file)
        sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
        starts = list(accumulate(sizes, initial=0))
        groups = [
            group
            for group in range(len(sizes))
            if starts[group] < self.start + self.row_count and starts[group + 1] > self.start
        ]
        rows = parquet.read_row_groups(groups, paths, use_threads=False)
        return rows.slice(self.start - starts[groups[0]], self.row_count)


def slice_file(file: Location, row_count: int, max_rows: int) -> list[FileSlice]:
    """Cuts a file into slices of equal length, of which the last may be a little shorter."""
    if not row_count:
        return []
    length = math.ceil(row_count / math.ceil(row_count / max_rows))
    starts = range(0, row_count, length)
    return [FileSlice(file, start, min(length, row_count - start)) for start in starts]


def slice_table(table: Snapshot, max_bytes: int, **partition: str) -> list[FileSlice]:
    """Cuts the table's files into slices of at most about this size, as stored."""
    slices = []
    for file in table.files_in(partition).to_pylist():
        max_rows = file["num_records"] * max_bytes // file["size_bytes"] + 1
        slices += slice_file(table.data_file(file["path"]), file["num_records"], max_rows)
    return slices


def slices_by_source(table: Snapshot, max_bytes: int) -> list[tuple[str, FileSlice]]:
    sources = sorted(table.partition_values("source"))
    return [(name, one) for name in sources for one in slice_table(table, max_bytes, source=name)]
