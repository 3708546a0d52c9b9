"""Reads and writes the declared tables through Spark."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from citelake.engine.backend import Batches, empty_frame, is_embedded, read_files, uri, widened
from citelake.engine.parts import for_each_part
from citelake.engine.tasks import for_each_partition
from citelake.errors import require_equal_counts
from citelake.lake.data_files import DataFile, commit_files, pending_write, write_files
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
        self, table: Table, count: int, produce: Callable[[int], Iterable[pa.Table]]
    ) -> None:
        """Overwrites the table with the rows that `produce` gives, in order, for each number."""
        with pending_write(self.root, table) as write:
            files = for_each_part(
                self.spark, count, lambda number: write_files(write, table, produce(number))
            )
        self.commit(table, list(chain(*files)), replace=True)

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

        def write_partition(batches: Batches) -> list[DataFile]:
            return write_files(write, table, map(pa.table, (through or iter)(batches)))

        with pending_write(self.root, table) as write:
            together = 1 if through else None
            files = for_each_partition(rows, write_partition, table.sort_by, together=together)
            if row_count is not None:
                written_count = sum(file.row_count for file in files)
                require_equal_counts(f"rows of {table.name}", row_count, written_count)
        return files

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
