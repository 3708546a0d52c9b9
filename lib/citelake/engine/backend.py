"""All that differs between classic Spark, Spark Connect and the embedded engine.

Jobs and transforms use these functions, and never ask which engine runs them.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import AtomicType, StructType

from citelake.engine import embedded, machine
from citelake.lake.odd_paths import plain_path
from citelake.schema.arrow import conform
from citelake.storage.listed_files import remove_files
from citelake.storage.location import Location

Batches = Iterator[pa.RecordBatch]


def is_embedded(spark: SparkSession) -> bool:
    return spark is embedded.running_session()


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if is_embedded(spark):
        return machine.embedded_cores()
    if hasattr(spark, "_jsc"):
        return spark.sparkContext.defaultParallelism
    # Spark Connect does not tell, but a range gets a partition for each slot.
    return spark.range(100_000).select(F.spark_partition_id()).distinct().count()


def is_on_one_machine(spark: SparkSession) -> bool:
    """Whether tasks are sure to see the driver's files."""
    is_local = hasattr(spark, "_jsc") and spark.sparkContext._jsc.isLocal()
    return is_embedded(spark) or bool(is_local)


def task_number() -> int:
    """The number of the running task's partition. The embedded engine sorts into a single one."""
    context = TaskContext.get()
    return context.partitionId() if context else 0


def running_tasks() -> tuple[int, int]:
    """Counts the finished tasks, and all tasks, of the stages that classic Spark is running."""
    spark = SparkSession._instantiatedSession
    if spark is None:
        return 0, 0
    tracker = spark.sparkContext.statusTracker()
    stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
    return sum(one.numCompletedTasks for one in stages), sum(one.numTasks for one in stages)


def map_plans(
    spark: SparkSession, plans: Sequence[bytes], work: Callable[[bytes], bytes]
) -> list[bytes]:
    """Runs a task for each plan. The embedded engine's are processes, to use every core."""
    if not plans:
        return []
    if not is_embedded(spark):
        mapped = one_plan_per_partition(spark, plans).mapInArrow(
            partial(_each, work), "plan binary"
        )
        return [bytes(row.plan) for row in mapped.collect()]
    slots = machine.task_slots(machine.memory_bytes(), machine.embedded_cores())
    if len(plans) == 1 or slots == 1:
        return list(map(work, plans))
    from loky import get_reusable_executor

    # The pool replaces a worker that has grown or timed out, and no task is lost by that.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")
    # Workers take a second to start, so they wait for the job's next step.
    pool = get_reusable_executor(slots, timeout=60)
    try:
        return list(pool.map(work, plans))
    except BaseException:
        # Other tasks must not go on writing after the job has cleared up.
        pool.shutdown(kill_workers=True)
        raise


def one_plan_per_partition(spark: SparkSession, plans: Sequence[bytes]) -> DataFrame:
    """Makes a frame with a column `plan`, and a partition for each."""
    numbered = spark.createDataFrame(list(enumerate(map(bytearray, plans))), "id long, plan binary")
    if is_embedded(spark):
        return numbered.select("plan").repartition(len(plans))
    # A range has exactly the partitions asked for, and a broadcast join keeps them.
    partitions = spark.range(0, len(plans), numPartitions=len(plans))
    return partitions.join(F.broadcast(numbered), on="id", how="left").select("plan")


def map_sorted(
    frame: DataFrame,
    order: Sequence[str | Column],
    work: Callable[[Batches], Batches],
    schema: StructType | str,
    *,
    together: int | None = None,
    hash_partitions: int | None = None,
) -> DataFrame:
    """Like `mapInArrow`, but `work` gets its rows in this order.

    Rows that agree in the first `together` sort keys, by default all, share a partition. The
    partitions are ranges of the order, unless `hash_partitions` gives a number of them. For ranges,
    Spark samples `frame` first, so that should be cheap to compute.
    """
    keys = order[:together]
    if is_embedded(frame.sparkSession):
        # Sail drops a sort that nothing seems to need, and an offset needs one.
        ordered = frame.orderBy(*order).offset(0)
    elif hash_partitions:
        ordered = frame.repartition(hash_partitions, *keys).sortWithinPartitions(*order)
    else:
        ordered = frame.repartitionByRange(*keys).sortWithinPartitions(*order)
    return ordered.mapInArrow(work, schema)


def map_repeatably(
    frame: DataFrame, work: Callable[[Batches], Batches], schema: StructType | str
) -> DataFrame:
    """Like `mapInArrow` on a stored table, with the same partitions and order in every run."""
    if not is_embedded(frame.sparkSession):
        return frame.mapInArrow(work, schema)
    # Sail's threads take files as they come.
    order = [field.name for field in frame.schema if isinstance(field.dataType, AtomicType)]
    return map_sorted(frame, order, work, schema)


def empty_frame(spark: SparkSession, schema: StructType) -> DataFrame:
    # In a union with the frame below, Sail takes every column for constant, and drops sorts.
    if is_embedded(spark):
        return spark.createDataFrame([], schema)
    # Spark knows this one to be empty, and so starts no task for it.
    return (
        spark.range(1).select([F.lit(None).cast(f.dataType).alias(f.name) for f in schema]).limit(0)
    )


def streamed(rows: DataFrame) -> DataFrame:
    """Returns the same rows, for the right side of a join that must not hold them in memory.

    Sail holds the side that it takes for the smaller, and underrates the size of a join. After a
    generator it has no estimate, and holds the left side.
    """
    return rows.select(F.inline(F.array(F.struct(*rows.columns))))


def widened(frame: DataFrame, schema: StructType) -> DataFrame:
    """Gives a frame this schema, with nulls for the columns and nested fields that it lacks."""
    if not is_embedded(frame.sparkSession):
        return frame.to(schema)
    # Sail's `to` adds no nested field, but its cast matches them by name.
    nulls = [F.lit(None).alias(name) for name in schema.names if name not in frame.columns]
    return frame.select("*", *nulls).select([F.col(one.name).cast(one.dataType) for one in schema])


def read_files(
    spark: SparkSession, table: Location, files: Sequence[Location], schema: StructType
) -> DataFrame:
    """Reads data files of a table, with its partition columns. The embedded engine cannot."""
    reader = spark.read.schema(schema).option("basePath", table.spark_uri)
    return reader.parquet(*(file.spark_pattern for file in files))


def read_with_positions(
    spark: SparkSession, table: Location, files: Sequence[Location], schema: pa.Schema, to: Location
) -> DataFrame:
    """Reads data files of a table, and adds each row's `file_name` and `row_index`.

    The embedded engine tells neither, so it gets a numbered copy of these columns in `to`.
    """
    if files and not is_embedded(spark):
        rows = read_files(spark, table, files, from_arrow_schema(schema))
        return rows.select("*", "_metadata.file_name", "_metadata.row_index")

    numbered = pa.schema([*schema, ("file_name", pa.string()), ("row_index", pa.int64())])
    to.make_folder()
    with (to / "0.parquet").create() as stream, pq.ParquetWriter(stream, numbered) as writer:
        for file in files:
            partition = re.findall(r"/(\w+)=([^/]+)", file.path.removeprefix(table.path))
            stored, start = pq.ParquetFile(file.open()), 0
            for batch in stored.iter_batches(columns=schema.names, use_threads=False):
                keys = pa.table(batch).append_column("row_index", [start + np.arange(len(batch))])
                for name, value in [*partition, ("file_name", file.name)]:
                    keys = keys.append_column(name, pa.repeat(value, len(keys)))
                writer.write_table(conform(keys, numbered))
                start += len(batch)
    return read_parquet(spark, [to / "0.parquet"], from_arrow_schema(numbered))


def read_parquet(
    spark: SparkSession, places: Sequence[Location], schema: StructType | str
) -> DataFrame:
    """Reads files or folders."""
    # Spark takes a path for a glob.
    paths = [uri(spark, one) if is_embedded(spark) else one.spark_pattern for one in places]
    return spark.read.schema(schema).option("ignoreMissingFiles", "false").parquet(*paths)


def read_named(
    spark: SparkSession, folder: Location, paths: Sequence[str], schema: StructType
) -> DataFrame:
    """Reads just these files of a scratch folder, and may delete those of tasks' other runs."""
    if not paths:
        return empty_frame(spark, schema)
    # The driver asks for each file that it is given, but lists a thousand in one request. Only
    # classic Spark keeps that listing for as long as the frame lives.
    for _ in range(2 if hasattr(spark, "_jsc") else 0):
        rows = read_parquet(spark, [folder], schema)
        listed = {file.rpartition(f"/{folder.name}/")[2] for file in rows.inputFiles()}
        if listed == set(paths):
            return rows.select(*schema.names)
        remove_files(folder / path for path in listed.difference(paths))
    return read_parquet(spark, [folder / path for path in paths], schema).select(*schema.names)


def uri(spark: SparkSession, place: Location) -> str:
    """Names a place to the engine."""
    if not is_embedded(spark):
        return place.spark_uri
    return f"file://{plain_path(Path(place.path))}" if place.is_local else str(place)


def _each(work: Callable[[bytes], bytes], batches: Batches) -> Batches:
    for batch in batches:
        for plan in batch["plan"].to_pylist():
            yield pa.record_batch({"plan": [work(plan)]})
