"""Reads and writes the declared tables through Spark."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from citelake.engine.backend import (
    Batches,
    empty_frame,
    is_embedded,
    map_sorted,
    read_files,
    uri,
    widened,
)
from citelake.engine.parts import for_each_part
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.errors import require_equal_counts
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    PendingWrite,
    commit_files,
    pending_write,
)
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.schema.arrow import require_columns
from citelake.schema.tables import Table
from citelake.storage.location import Location

# The driver asks for each file that it is given. For more, reading the log is quicker.
_MAX_NAMED_FILES = 500


def spark_schema(table: Table) -> StructType:
    return StructType(
        [
            StructField(name, from_arrow_type(arrow_type), metadata={"comment": comment})
            for name, arrow_type, comment in table.columns
        ]
    )


class Store:
    def __init__(
        self,
        spark: SparkSession,
        root: Location,
        provenance: str = "{}",
        before_commit: Callable[[], None] = lambda: None,
    ) -> None:
        self.spark = spark
        self.root = root
        self.provenance = provenance  # recorded with each commit
        self._before_commit = before_commit

    def read(self, table: Table, version: int | None = None) -> DataFrame:
        """Reads a table for a job. Spark needs seconds to read a log, so it is given the files."""
        snapshot = Snapshot(self.root / table.name, version)
        if is_embedded(self.spark) or len(snapshot.files) > _MAX_NAMED_FILES:
            return self.read_delta(table, snapshot.version)
        if not len(snapshot.files):
            return self.empty(table)
        rows = read_files(self.spark, snapshot.folder, snapshot.data_files(), spark_schema(table))
        return rows.select(*table.column_names)

    def read_if_present(self, table: Table) -> DataFrame:
        latest = Snapshot.if_present(self.root / table.name)
        return self.read(table, latest.require_whole().version) if latest else self.empty(table)

    def read_delta(self, table: Table, version: int | None = None) -> DataFrame:
        """Reads a table through its log, so that a filter can skip files."""
        reader = self.spark.read.format("delta")
        if version is not None:
            reader = reader.option("versionAsOf", version)
        rows = reader.load(uri(self.spark, self.root / table.name))
        declared = spark_schema(table)
        if rows.schema.simpleString() == declared.simpleString():
            return rows
        # A version from before the table gained a column has it as null.
        return widened(rows, declared)

    def built(self, table: Table, build: Build) -> DataFrame:
        return self.read(table, build.version_of(table.name))

    def replace(
        self,
        table: Table,
        rows: DataFrame,
        through: Callable[[Batches], Batches] | None = None,
        *,
        row_count: int | None = None,
    ) -> None:
        """Overwrites the table, in its declared order.

        `through` turns the sorted rows into the table's. It sees all that share the first key.
        With `row_count`, nothing is committed unless the table gets that many rows.
        """
        self.commit(table, self._write(table, rows, through, row_count), replace=True)

    def replace_parts(
        self,
        table: Table,
        count: int,
        produce: Callable[[int], Iterable[pa.Table]],
        *,
        row_count: int | None = None,
    ) -> None:
        """Overwrites the table with the rows that `produce` gives, in order, for each number."""
        with pending_write(self.root, table) as write:
            written = write_table_parts(self.spark, write, table, count, produce)
            files = _counted(table, written, row_count)
        self.commit(table, files, replace=True)

    def append(self, table: Table, rows: DataFrame) -> None:
        self.commit(table, self._write(table, rows, None, None))

    def _write(
        self,
        table: Table,
        rows: DataFrame,
        through: Callable[[Batches], Batches] | None,
        row_count: int | None,
    ) -> list[DataFile]:
        if through is None:
            require_columns(table.name, table.column_names, rows.columns)
            # Under ANSI rules the casts fail on a frame that does not fit the declaration.
            rows = rows.select([F.col(one.name).cast(one.dataType) for one in spark_schema(table)])
        with pending_write(self.root, table) as write:
            task = partial(_write_partition, table=table, write=write, through=through or iter)
            if table.sort_by:
                results = map_sorted(
                    rows, table.sort_by, task, RESULTS, together=1 if through else None
                )
            else:
                results = rows.mapInArrow(task, RESULTS)
            return _counted(table, collect_results(results, list[DataFile]), row_count)

    def commit(
        self,
        table: Table,
        files: Sequence[DataFile],
        *,
        replace: bool = False,
        sources: Collection[str] = (),
    ) -> None:
        """Commits the table's files among those that tasks wrote. `sources` limits an overwrite."""
        self._before_commit()
        commit_files(self.root, table, files, self.provenance, replace=replace, sources=sources)

    def empty(self, table: Table) -> DataFrame:
        return empty_frame(self.spark, spark_schema(table))


def write_table_parts(
    spark: SparkSession,
    write: PendingWrite,
    table: Table,
    count: int,
    produce: Callable[[int], Iterable[pa.Table]],
) -> list[list[DataFile]]:
    def write_part(number: int) -> list[DataFile]:
        writer = DataFileWriter(write)
        for rows in produce(number):
            writer.write(table, rows)
        return writer.finish()

    return for_each_part(spark, count, write_part, list[DataFile])


def _counted(table: Table, written: list[list[DataFile]], expected: int | None) -> list[DataFile]:
    files = [file for of_task in written for file in of_task]
    if expected is not None:
        require_equal_counts(f"rows of {table.name}", expected, sum(f.row_count for f in files))
    return files


def _write_partition(
    batches: Batches, table: Table, write: PendingWrite, through: Callable[[Batches], Batches]
) -> Batches:
    writer = DataFileWriter(write)
    for batch in through(batches):
        writer.write(table, pa.table(batch))
    yield as_result(writer.finish())
