"""A folder for what a job computes once and reads several times."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from citelake.engine.backend import Batches, map_sorted, read_parquet, task_number, uri
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.storage.location import Location

Materialize = Callable[[DataFrame], DataFrame]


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
        """Makes a frame of one or more of the driver's tables."""
        file = self.new_folder() / "0.parquet"
        return self.read(file, write_tables(file, tables))

    def stream(self, frame: DataFrame, order: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yields the frame's rows in this order, without holding them all."""
        folder = self.new_folder()
        folder.make_folder()

        def write_partition(batches: Batches) -> Batches:
            if first := next(filter(len, batches), None):
                name = f"{task_number():08}-{uuid.uuid4().hex}"
                write_tables(folder / name, map(pa.table, chain([first], batches)))
                yield as_result(name)

        for name in sorted(
            collect_results(map_sorted(frame, order, write_partition, RESULTS), str)
        ):
            yield from pq.ParquetFile((folder / name).open()).iter_batches()

    def read(self, place: Location, schema: StructType) -> DataFrame:
        return read_parquet(self.spark, [place], schema)

    def clear(self) -> None:
        self.folder.remove_folder()

    def write(self, frame: DataFrame, partition_by: str | None = None) -> Location:
        self.folder.make_folder()
        folder = self.new_folder()
        frame.write.parquet(uri(self.spark, folder), partitionBy=partition_by, compression="snappy")
        return folder


def write_tables(file: Location, tables: Iterable[pa.Table]) -> StructType:
    """Writes one or more tables to a Parquet file, holding one at a time. Returns their schema."""
    first = next(rest := iter(tables))
    file.parent.make_folder()
    with file.create() as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)
    return from_arrow_schema(first.schema)


@contextmanager
def temporary_folder() -> Iterator[Location]:
    """Makes a scratch folder for a job that writes no lake.

    On a cluster, CITELAKE_SCRATCH must name a place that the executors share.
    """
    parent = Location.parse(os.environ.get("CITELAKE_SCRATCH") or tempfile.gettempdir())
    folder = parent / f"citelake-{uuid.uuid4().hex}"
    try:
        yield folder
    finally:
        folder.remove_folder()
