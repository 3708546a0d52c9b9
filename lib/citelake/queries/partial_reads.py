"""Reads the rows of a few works from a lake's tables, in tasks, and keeps them in scratch."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.backend import Batches, empty_frame, map_sorted, one_plan_per_partition
from citelake.engine.scratch import Scratch
from citelake.lake.data_files import DataFile, stored_files
from citelake.lake.snapshot import Snapshot
from citelake.lake.sorted_table import SortedTable
from citelake.queries.view import LakeView
from citelake.schema.arrow import conform
from citelake.schema.tables import Table

Test = Callable[[pa.Table], np.ndarray]  # says which rows are wanted
_ROWS_PER_BATCH = 2000


class PartialReader:
    def __init__(self, view: LakeView, scratch: Scratch) -> None:
        self.view, self.materialize, self.spark = view, scratch.materialize, scratch.spark

    def empty(self, table: Table, columns: Sequence[str] = ()) -> DataFrame:
        return empty_frame(self.spark, from_arrow_schema(_schema(table, columns)))

    def look_up(self, table: Table, keys: DataFrame, columns: Sequence[str] = ()) -> DataFrame:
        """Returns a sorted table's rows with these keys. One that the lake lacks has none."""
        if not self.view.has(table):
            return self.empty(table, columns)
        snapshot, schema = self.view.snapshot(table, for_look_ups=True), _schema(table, columns)
        folder, version = snapshot.folder, snapshot.version

        def read(batches: Batches) -> Batches:
            stored = SortedTable(table, Snapshot(folder, version))
            for batch in batches:
                for rows in stored.batches_with(batch["key"].to_pylist(), schema.names):
                    yield from rows.to_batches()

        # With its keys in order, a task needs each row group about once.
        distinct = keys.toDF("key").dropna().distinct()
        return self.materialize(map_sorted(distinct, ["key"], read, from_arrow_schema(schema)))

    def scan(
        self, table: Table, tested: list[str], test: Test, columns: Sequence[str] = ()
    ) -> DataFrame:
        """Returns the rows that pass a test of some columns, or of fields by their Parquet paths.

        Those are read throughout, and the others only in the row groups that have such a row.
        """
        snapshot, schema = self.view.snapshot(table), _schema(table, columns)
        lake, seen = self.view.folder.root, _schema(table, [one.split(".")[0] for one in tested])

        def read_file(stored: DataFile) -> Batches:
            file = Snapshot.open(stored.location(lake))
            for group in range(file.num_row_groups):
                is_wanted = test(conform(file.read_row_group(group, tested), seen))
                if not is_wanted.any():
                    continue
                for batch in file.iter_batches(_ROWS_PER_BATCH, [group], schema.names):
                    rows = pa.table(batch.filter(is_wanted[: len(batch)]))
                    is_wanted = is_wanted[len(batch) :]
                    for name, value in stored.partition.items():
                        rows = rows.append_column(name, pa.repeat(value, len(rows)))
                    yield from conform(rows, schema).to_batches()

        def read(batches: Batches) -> Batches:
            for plan in (plan for batch in batches for plan in batch["plan"].to_pylist()):
                yield from read_file(msgspec.json.decode(plan, type=DataFile))

        plans = list(map(msgspec.json.encode, stored_files(table, snapshot)))
        if not plans:
            return self.empty(table, columns)
        files = one_plan_per_partition(self.spark, plans)
        return self.materialize(files.mapInArrow(read, from_arrow_schema(schema)))


def _schema(table: Table, columns: Sequence[str]) -> pa.Schema:
    return pa.schema(map(table.arrow_schema.field, columns or table.column_names))
