"""Spreads plain Python work over Spark tasks. Plans and results are msgspec structs."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Plan = TypeVar("Plan")
Result = TypeVar("Result")
Item = TypeVar("Item")
Batches = Iterator[pa.RecordBatch]


def run_tasks(
    spark: SparkSession,
    plans: Sequence[Plan],
    work: Callable[[Plan], Result],
    result_type: type[Result],
) -> list[Result]:
    """Runs a task for each plan. The results come to the driver, so they must be small."""
    plan_type = type(plans[0])

    def run(batches: Batches) -> Batches:
        return (as_result(work(plan)) for plan in plans_in(batches, plan_type))

    return collect_results(one_plan_per_partition(spark, plans), run, result_type)


def one_plan_per_partition(spark: SparkSession, plans: Sequence[Plan]) -> DataFrame:
    """Makes a frame with one plan in each partition, for `plans_in` to read."""
    rows = [(number, bytearray(msgspec.msgpack.encode(plan))) for number, plan in enumerate(plans)]
    numbered = spark.createDataFrame(rows, "id long, plan binary")
    # A range has exactly the partitions asked for, and a broadcast join keeps them.
    partitions = spark.range(0, len(plans), numPartitions=len(plans))
    return partitions.join(F.broadcast(numbered), on="id", how="left").select("plan")


def plans_in(batches: Batches, plan_type: type[Plan]) -> Iterator[Plan]:
    for batch in batches:
        for plan in batch["plan"].to_pylist():
            yield msgspec.msgpack.decode(plan, type=plan_type)


def collect_results(
    frame: DataFrame, work: Callable[[Batches], Batches], result_type: type[Result]
) -> list[Result]:
    """Runs `work` on each partition, and collects what it yields through `as_result`."""
    rows = frame.mapInArrow(work, "result binary").collect()
    return [msgspec.msgpack.decode(row.result, type=result_type) for row in rows]


def as_result(result: object) -> pa.RecordBatch:
    return pa.record_batch({"result": [msgspec.msgpack.encode(result)]})


def balance(items: Sequence[Item], weight: Callable[[Item], int], count: int) -> list[list[Item]]:
    """Splits the items into at most `count` groups of about equal weight."""
    groups: list[list[Item]] = [[] for _ in range(min(count, len(items)))]
    lightest = [(0, number) for number in range(len(groups))]
    for item in sorted(items, key=weight, reverse=True):
        load, number = lightest[0]
        groups[number].append(item)
        heapq.heapreplace(lightest, (load + weight(item), number))
    return groups
