"""A folder for what a job computes once and reads several times."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from citelake.engine.session import get_session, require_delta
from citelake.storage.listing import list_files
from citelake.storage.location import Location


class Scratch:
    """Keeps frames as Parquet files, which outlive a lost executor and let readers skip columns."""

    def __init__(self, spark: SparkSession, folder: Location | str) -> None:
        self.spark = spark
        self.folder = folder if isinstance(folder, Location) else Location.parse(folder)

    def new_folder(self) -> Location:
        return self.folder / uuid.uuid4().hex

    def materialize(self, frame: DataFrame) -> DataFrame:
        return self.read(self.write(frame), frame.schema)

    def materialize_tables(self, tables: Iterable[pa.Table]) -> DataFrame:
        """Makes a frame of one or more of the driver's tables, holding one at a time."""
        folder = self.new_folder()
        folder.make_folder()
        for number, table in enumerate(tables):
            file = folder / f"{number}.parquet"
            pq.write_table(table, file.arrow_path, filesystem=file.filesystem)
        return self.read(folder, from_arrow_schema(table.schema))

    def stream(self, frame: DataFrame) -> Iterator[pa.RecordBatch]:
        """Yields the frame's rows in its own order, without holding them all."""
        for file in list_files(self.write(frame)):
            location = file.location
            if location.name.endswith(".parquet"):
                yield from pq.ParquetFile(location.open()).iter_batches()

    def read(self, folder: Location, schema: StructType) -> DataFrame:
        return self.spark.read.schema(schema).parquet(folder.spark_pattern)

    def size_bytes(self) -> int:
        return sum(file.size for file in list_files(self.folder))

    def clear(self) -> None:
        self.folder.remove_folder()

    def write(self, frame: DataFrame) -> Location:
        folder = self.new_folder()
        frame.write.parquet(folder.spark_uri, compression="snappy")
        return folder


@contextmanager
def temporary_scratch(*lakes: Location) -> Iterator[Scratch]:
    """Opens a session and a temporary folder, for a job that only reads these lakes.

    On a cluster, CITELAKE_SCRATCH must name a place that the executors share.
    """
    parent = Location.parse(os.environ.get("CITELAKE_SCRATCH") or tempfile.gettempdir())
    scratch = Scratch(get_session(parent, *lakes), parent / f"citelake-{uuid.uuid4().hex}")
    if lakes:
        require_delta(scratch.spark)
    try:
        yield scratch
    finally:
        scratch.clear()
