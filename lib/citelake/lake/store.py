"""Reads and writes the declared tables through Spark."""

from collections.abc import Collection, Iterable, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from citelake.lake.data_files import DataFile, commit_files
from citelake.lake.location import Location
from citelake.lake.settings import applied
from citelake.lake.state import Build
from citelake.lake.tables import Table


def spark_schema(table: Table) -> StructType:
    return StructType(
        [
            StructField(name, from_arrow_type(arrow_type), metadata={"comment": comment})
            for name, arrow_type, comment in table.columns
        ]
    )


def sort_globally(frame: DataFrame, columns: Iterable[str]) -> DataFrame:
    """Reads `frame` twice, the first time to sample it, so it should be cheap to compute."""
    return frame.repartitionByRange(*columns).sortWithinPartitions(*columns)


class Store:
    def __init__(self, spark: SparkSession, root: Location, provenance: str = "{}") -> None:
        self.spark = spark
        self.root = root
        self.provenance = provenance  # recorded with each commit

    def read(self, table: Table, version: int | None = None) -> DataFrame:
        reader = self.spark.read.format("delta")
        if version is not None:
            reader = reader.option("versionAsOf", version)
        return reader.load(self._uri(table))

    def built(self, table: Table, build: Build) -> DataFrame:
        return self.read(table, build.version_of(table.name))

    def replace(self, table: Table, rows: DataFrame, *, already_sorted: bool = False) -> None:
        if table.sort_by and not already_sorted:
            rows = sort_globally(rows, table.sort_by)
        self._write(table, rows, "overwrite")

    def append(self, table: Table, rows: DataFrame) -> None:
        self._write(table, rows, "append")

    def _write(self, table: Table, rows: DataFrame, mode: str) -> None:
        # Under ANSI rules the casts fail on a frame that does not fit the declaration.
        declared = [
            F.col(field.name).cast(field.dataType).alias(field.name, metadata=field.metadata)
            for field in spark_schema(table)
        ]
        writer = rows.select(declared).write.format("delta").mode(mode)
        # Delta passes no Parquet options on, so this has to be a setting of the session.
        with applied(self.spark, {"parquet.block.size": str(table.row_group_bytes)}):
            writer.option("userMetadata", self.provenance).save(self._uri(table))

    def commit(
        self,
        table: Table,
        files: Sequence[DataFile],
        *,
        replace: bool = False,
        sources: Collection[str] = (),
    ) -> None:
        """Add the table's files among those that tasks wrote. `sources` limits what is replaced."""
        commit_files(self.root / table.name, table, files, self.provenance, replace, sources)

    def empty(self, table: Table) -> DataFrame:
        nulls = [F.lit(None).cast(f.dataType).alias(f.name) for f in spark_schema(table)]
        return self.spark.range(0).select(nulls)

    def _uri(self, table: Table) -> str:
        return (self.root / table.name).spark_uri
