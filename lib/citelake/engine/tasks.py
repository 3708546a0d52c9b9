"""Spreads plain Python work over Spark tasks. Plans and results are msgspec structs."""

import heapq
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from citelake.engine.backend import map_plans

Plan = TypeVar("Plan")
Result = TypeVar("Result")
Item = TypeVar("Item")
RESULTS = "result binary"  # the schema of what `as_result` makes


def run_tasks(
    spark: SparkSession,
    plans: Sequence[Plan],
    work: Callable[[Plan], Result],
    result_type: type[Result],
) -> list[Result]:
    """Runs a task for each plan. The results come to the driver, so they must be small."""
    plan_type = type(plans[0])

    def run(plan: bytes) -> bytes:
        return msgspec.msgpack.encode(work(msgspec.msgpack.decode(plan, type=plan_type)))

    results = map_plans(spark, list(map(msgspec.msgpack.encode, plans)), run)
    return [msgspec.msgpack.decode(result, type=result_type) for result in results]


def collect_results(results: DataFrame, result_type: type[Result]) -> list[Result]:
    """Collects what a function has yielded through `as_result`, for each partition."""
    return [msgspec.msgpack.decode(row.result, type=result_type) for row in results.collect()]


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
