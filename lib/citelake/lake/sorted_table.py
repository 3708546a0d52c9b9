"""Look-ups in a sorted table. They read only the files and row groups that can hold a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.schema.tables import Table

Bounds = tuple[Any, Any] | None  # None where the writer gave none
# Rows that are not asked for are dropped after each such batch.
_GROUPS_PER_READ = 16


class SortedTable:
    def __init__(self, table: Table, snapshot: Snapshot) -> None:
        self.bytes_read = 0  # of row groups, as stored
        self._table = table
        self._snapshot = snapshot
        self._key = table.sort_by[0]
        self._opened: dict[str, tuple[pq.ParquetFile, dict[str, list[Bounds]]]] = {}

    def rows_with(
        self, values: Iterable[Any], columns: Sequence[str], key: str | None = None
    ) -> pa.Table:
        """Reads the rows whose `key` has one of the values. The default key is the sort key."""
        return pa.concat_tables(self.batches_with(values, columns, key))

    def batches_with(
        self, values: Iterable[Any], columns: Sequence[str], key: str | None = None
    ) -> Iterator[pa.Table]:
        """Yields the same rows, a few row groups at a time."""
        key = key or self._key
        wanted = sorted(set(values))
        schema = pa.schema([self._table.arrow_schema.field(name) for name in columns])
        value_set = pa.array(wanted, self._table.arrow_schema.field(key).type)

        yield schema.empty_table()
        for file in self._snapshot.files.to_pylist():
            if not _may_hold(_file_bounds(file, key), wanted):
                continue
            parquet, bounds = self._open(file["path"], key)
            groups = [group for group, pair in enumerate(bounds) if _may_hold(pair, wanted)]
            for start in range(0, len(groups), _GROUPS_PER_READ):
                rows = self._read(
                    parquet, groups[start : start + _GROUPS_PER_READ], {key, *columns}
                )
                # A hash table of just the values that can occur is quicker to build and to ask.
                least, greatest = pc.min_max(rows[key]).as_py().values()
                possible = value_set[bisect_left(wanted, least) : bisect_right(wanted, greatest)]
                yield conform(rows.filter(pc.is_in(rows[key], possible)), schema)

    def keys_near(self, value: str, count: int = 200) -> list[str]:
        """Returns the keys on either side of where the value would stand."""
        for file in self._snapshot.files.to_pylist():
            if _may_hold(_file_bounds(file, self._key), [value]):
                parquet, bounds = self._open(file["path"], self._key)
                before = [
                    group for group, pair in enumerate(bounds) if not pair or pair[0] <= value
                ]
                keys = self._read(parquet, before[-1:], {self._key})[self._key].to_pylist()
                place = bisect_left(keys, value)
                return list(keys[max(place - count, 0) : place + count])
        return []

    def _open(self, path: str, key: str) -> tuple[pq.ParquetFile, list[Bounds]]:
        if path not in self._opened:
            self._opened[path] = self._snapshot.open(self._snapshot.data_file(path)), {}
        parquet, bounds = self._opened[path]
        if key not in bounds:
            bounds[key] = _row_group_bounds(parquet.metadata, key)
        return parquet, bounds[key]

    def _read(self, parquet: pq.ParquetFile, groups: list[int], columns: set[str]) -> pa.Table:
        for group in map(parquet.metadata.row_group, groups):
            chunks = map(group.column, range(group.num_columns))
            self.bytes_read += sum(chunk.total_compressed_size for chunk in chunks)
        return parquet.read_row_groups(groups, sorted(columns))


def _file_bounds(file: dict[str, Any], key: str) -> Bounds:
    least, greatest = file.get(f"min.{key}"), file.get(f"max.{key}")
    return None if least is None or greatest is None else (least, greatest)


def _row_group_bounds(metadata: pq.FileMetaData, key: str) -> list[Bounds]:
    column = [leaf.path for leaf in metadata.schema].index(key)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    statistics = (group.column(column).statistics for group in groups)
    return [(s.min, s.max) if s is not None and s.has_min_max else None for s in statistics]


def _may_hold(bounds: Bounds, wanted: Sequence[Any]) -> bool:
    if bounds is None:
        return bool(wanted)
    return bisect_left(wanted, bounds[0]) < bisect_right(wanted, bounds[1])
