"""Look-ups in a sorted table. They read only the pages or row groups that can hold a value."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citelake.lake.pages import Map, PageReader
from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.schema.tables import Table
from citelake.storage.s3 import CONNECTIONS

Bounds = tuple[Any, Any] | None  # None where the writer gave none
# Rows that are not asked for are dropped after each such batch.
_GROUPS_PER_READ = 16
_PARQUET_FILES_AT_ONCE = 8
# For more values in one file, its row groups are quicker to read than its pages.
_MAX_PAGED_VALUES = 1000
_MAX_FOOTERS_KEPT = 200


class _Sought(NamedTuple):
    path: str
    values: list[Any]  # those that the file can hold, in order


class SortedTable:
    """Keeps no file open. On an object store, its requests overlap."""

    def __init__(self, table: Table, snapshot: Snapshot) -> None:
        self._table = table
        self._snapshot = snapshot
        self._files = snapshot.files.to_pylist()
        self._key = table.sort_by[0]
        self._reader = PageReader()
        self._footers: dict[tuple[str, str], tuple[pq.FileMetaData, list[Bounds]]] = {}

    def rows_with(
        self, values: Iterable[Any], columns: Sequence[str], key: str | None = None
    ) -> pa.Table:
        """Reads the rows whose `key` has one of the values. The default key is the sort key."""
        return pa.concat_tables(self.batches_with(values, columns, key))

    def batches_with(
        self, values: Iterable[Any], columns: Sequence[str], key: str | None = None
    ) -> Iterator[pa.Table]:
        """Yields the same rows, a few pages or row groups at a time."""
        key = key or self._key
        declared = self._table.arrow_schema
        schema = pa.schema([declared.field(name) for name in columns])

        def chosen(rows: pa.Table, values: list[Any]) -> pa.Table:
            # A hash table of just the values that can occur is quicker to build and to ask.
            possible = _within(tuple(pc.min_max(rows[key]).as_py().values()), values)
            is_wanted = pc.is_in(rows[key], pa.array(possible, declared.field(key).type))
            return conform(rows.filter(is_wanted), schema)

        def from_row_groups(file: _Sought) -> list[pa.Table]:
            return [chosen(rows, file.values) for rows in self._row_groups(file, key, columns)]

        def near_in_pages(file: _Sought) -> pa.Table | None:
            has_pages = self._table.page_bytes and key in self._table.sorted_columns
            if not has_pages or len(file.values) > _MAX_PAGED_VALUES:
                return None
            location = self._snapshot.data_file(file.path)
            return self._reader.rows_near(location, file.values, key, map_reads)

        yield schema.empty_table()
        files, others = self._files_with(sorted(set(values)), key), []
        with self._threads(CONNECTIONS) as map_reads, self._threads(CONNECTIONS) as map_files:
            for file, rows in zip(files, map_files(near_in_pages, files), strict=True):
                if rows is None:
                    others.append(file)
                elif len(rows):
                    yield chosen(rows, file.values)
        with self._threads(_PARQUET_FILES_AT_ONCE) as map_files:
            yield from chain.from_iterable(map_files(from_row_groups, others))

    def keys_near(self, value: str, count: int = 200) -> list[str]:
        """Returns the keys on either side of where the value would stand."""
        for file in self._files_with([value], self._key):
            with self._open(file.path, self._key) as (parquet, bounds):
                before = [
                    group for group, pair in enumerate(bounds) if not pair or pair[0] <= value
                ]
                keys = parquet.read_row_groups(before[-1:], [self._key])[self._key].to_pylist()
            place = bisect_left(keys, value)
            return list(keys[max(place - count, 0) : place + count])
        return []

    def _files_with(self, values: list[Any], key: str) -> list[_Sought]:
        files = (_Sought(f["path"], _within(_file_bounds(f, key), values)) for f in self._files)
        return [file for file in files if file.values]

    def _row_groups(self, file: _Sought, key: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        with self._open(file.path, key) as (parquet, bounds):
            groups = [group for group, pair in enumerate(bounds) if _within(pair, file.values)]
            for start in range(0, len(groups), _GROUPS_PER_READ):
                batch = groups[start : start + _GROUPS_PER_READ]
                yield parquet.read_row_groups(batch, sorted({key, *columns}))

    @contextmanager
    def _open(self, path: str, key: str) -> Iterator[tuple[pq.ParquetFile, list[Bounds]]]:
        if len(self._footers) > _MAX_FOOTERS_KEPT:
            self._footers.clear()
        footer, bounds = self._footers.get((path, key), (None, None))
        with self._snapshot.open(self._snapshot.data_file(path), footer) as parquet:
            bounds = bounds or _row_group_bounds(parquet.metadata, key)
            self._footers[path, key] = parquet.metadata, bounds
            yield parquet, bounds

    @contextmanager
    def _threads(self, count: int) -> Iterator[Map]:
        """Gives a `map` that works on so many items at once, unless the table is on a disk."""
        with ThreadPoolExecutor(count) as pool:
            yield map if self._snapshot.folder.is_local else partial(_map_ahead, pool, count)


def _map_ahead(
    pool: ThreadPoolExecutor, count: int, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Unlike the pool's own `map`, this lets only `count` results wait for a slow consumer."""
    running: deque[Future[Any]] = deque()
    for item in items:
        running.append(pool.submit(function, item))
        if len(running) > count:
            yield running.popleft().result()
    for future in running:
        yield future.result()


def _file_bounds(file: dict[str, Any], key: str) -> Bounds:
    least, greatest = file.get(f"min.{key}"), file.get(f"max.{key}")
    return None if least is None or greatest is None else (least, greatest)


def _row_group_bounds(metadata: pq.FileMetaData, key: str) -> list[Bounds]:
    column = [leaf.path for leaf in metadata.schema].index(key)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    statistics = (group.column(column).statistics for group in groups)
    return [(s.min, s.max) if s is not None and s.has_min_max else None for s in statistics]


def _within(bounds: Bounds, values: list[Any]) -> list[Any]:
    if bounds is None:
        return values
    return values[bisect_left(values, bounds[0]) : bisect_right(values, bounds[1])]
