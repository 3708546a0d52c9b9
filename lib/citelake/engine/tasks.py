"""Spreads plain Python work over Spark tasks. Results come to the driver, so they must be small."""

import heapq
import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from citelake.engine.backend import Batches, map_plans, map_sorted

Plan = TypeVar("Plan")
Result = TypeVar("Result")
Item = TypeVar("Item")
RESULTS = "result binary"  # the schema of what `as_result` makes


def run_tasks(
    spark: SparkSession, plans: Sequence[Plan], work: Callable[[Plan], Result]
) -> list[Result]:
    """Runs a task for each plan. `work` gets a copy of it."""

    def run(plan: bytes) -> bytes:
        return pickle.dumps(work(pickle.loads(plan)))

    return list(map(pickle.loads, map_plans(spark, list(map(pickle.dumps, plans)), run)))


def for_each_partition(
    frame: DataFrame,
    work: Callable[[Batches], Iterable[Result]],
    order: Sequence[str] = (),
    **partitioning: int | None,
) -> list[Result]:
    """Collects what `work` gives for each partition. The other arguments are for `map_sorted`."""

    def run(batches: Batches) -> Batches:
        yield from map(as_result, work(batches))

    if order:
        return collect_results(map_sorted(frame, order, run, RESULTS, **partitioning))
    return collect_results(frame.mapInArrow(run, RESULTS))


def collect_results(results: DataFrame) -> list[Any]:
    """Collects what a function has yielded through `as_result`, for each partition."""
    return [pickle.loads(row.result) for row in results.collect()]


def as_result(result: object) -> pa.RecordBatch:
    return pa.record_batch({"result": [pickle.dumps(result)]})


def balance(items: Sequence[Item], weight: Callable[[Item], int], count: int) -> list[list[Item]]:
    """Splits the items into at most `count` groups of about equal weight."""
    groups: list[list[Item]] = [[] for _ in range(min(count, len(items)))]
    lightest = [(0, number) for number in range(len(groups))]
    for item in sorted(items, key=weight, reverse=True):
        load, number = lightest[0]
        groups[number].append(item)
        heapq.heapreplace(lightest, (load + weight(item), number))
    return groups
