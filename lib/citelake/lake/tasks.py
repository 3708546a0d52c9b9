"""Plain Python work, spread over Spark tasks."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

Plan = TypeVar("Plan")
Item = TypeVar("Item")


def run_tasks(
    spark: SparkSession,
    plans: Sequence[Plan],
    work: Callable[[Plan], Iterator[pa.RecordBatch]],
    schema: pa.Schema,
) -> DataFrame:
    """The rows that `work` gives, with a task for each plan. Plans are msgspec structs."""
    plan_type = type(plans[0])

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for plan in batch["plan"].to_pylist():
                yield from work(msgspec.msgpack.decode(plan, type=plan_type))

    rows = [(bytearray(msgspec.msgpack.encode(plan)),) for plan in plans]
    # Dealt out in turn from a single partition, every plan gets a partition of its own.
    dealt = spark.createDataFrame(rows, "plan binary").coalesce(1).repartition(len(plans))
    return dealt.mapInArrow(run, from_arrow_schema(schema))  # type: ignore[arg-type]


def balance(items: Sequence[Item], weight: Callable[[Item], int], count: int) -> list[list[Item]]:
    """At most `count` groups of about equal weight."""
    groups: list[list[Item]] = [[] for _ in range(min(count, len(items)))]
    lightest = [(0, number) for number in range(len(groups))]
    for item in sorted(items, key=weight, reverse=True):
        load, number = lightest[0]
        groups[number].append(item)
        heapq.heapreplace(lightest, (load + weight(item), number))
    return groups
