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
        parquet = Snapshot.open(self.file)
        sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
        starts = list(accumulate(sizes, initial=0))
        groups = [
            group
            for group in range(len(sizes))
            if starts[group] < self.start + self.row_count and starts[group + 1] > self.start
        ]
        rows = parquet.read_row_groups(groups, schema.names, use_threads=False)
        return conform(rows.slice(self.start - starts[groups[0]], self.row_count), schema)


def slice_file(file: Location, row_count: int, max_rows: int) -> list[FileSlice]:
    """Cuts a file into slices of equal length, of which the last may be a little shorter."""
    if not row_count:
        return []
    length = math.ceil(row_count / math.ceil(row_count / max_rows))
    starts = range(0, row_count, length)
    return [FileSlice(file, start, min(length, row_count - start)) for start in starts]
