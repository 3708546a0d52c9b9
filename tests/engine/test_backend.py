import os
import subprocess
import sys
from itertools import groupby

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from citelake.engine import backend, embedded
from citelake.engine.backend import empty_frame, map_sorted
from citelake.engine.parts import for_each_part
from citelake.errors import UsageError

pytestmark = pytest.mark.both_engines


@pytest.mark.parametrize("count", [2, 16, 64])
def test_each_partition_gets_one_plan(spark, count):
    plans = backend.one_plan_per_partition(spark, [bytes([n]) for n in range(count)])

    def join(batches):
        yield pa.record_batch({"plans": [b"".join(p for b in batches for p in b[0].to_pylist())]})

    dealt = plans.mapInArrow(join, "plans binary").collect()
    assert sorted(bytes(row.plans) for row in dealt) == [bytes([n]) for n in range(count)]


def test_plans_run_in_other_processes_and_answer_in_order(spark):
    results = backend.map_plans(spark, [b"a", b"b", b"c"], lambda p: p + b"%d" % os.getpid())
    assert [result[:1] for result in results] == [b"a", b"b", b"c"]
    assert os.getpid() not in {int(result[1:]) for result in results}


SLOW_TASKS = """
import time
from citelake.engine.embedded import embedded_session
from citelake.engine.tasks import run_tasks

with embedded_session() as spark:
    print(run_tasks(spark, range(8), lambda number: time.sleep(1.1) or number))
"""


@pytest.mark.skipif(not embedded.is_available(), reason="needs PySpark 4")
def test_a_worker_that_has_grown_is_replaced_silently(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "-1e12")
    done = subprocess.run([sys.executable, "-c", SLOW_TASKS], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{list(range(8))}\n", "")


@pytest.mark.parametrize("hash_partitions", [None, 3])
def test_a_function_gets_each_key_whole_and_in_order(spark, hash_partitions):
    def describe_runs(batches):
        rows = (row for batch in batches for row in batch.to_pylist())
        for key, run in groupby(rows, lambda row: row["key"]):
            ids = [row["id"] for row in run]
            yield pa.record_batch({"key": [key], "is_whole": [ids == list(range(key, 50_000, 7))]})

    rows = spark.range(50_000).repartition(5).withColumn("key", F.col("id") % 7)
    runs = backend.map_sorted(
        rows,
        ["key", "id"],
        describe_runs,
        "key long, is_whole boolean",
        together=1,
        hash_partitions=hash_partitions,
    )
    assert sorted(map(tuple, runs.collect())) == [(key, True) for key in range(7)]


def test_a_union_with_an_empty_frame_is_still_sorted(spark):
    rows = spark.range(5).select((10 - F.col("id")).alias("n"))
    both = empty_frame(spark, rows.schema).union(rows)
    assert [row.n for row in map_sorted(both, ["n"], lambda rows: rows, "n long").collect()] == [
        6,
        7,
        8,
        9,
        10,
    ]


def test_the_results_of_parts_come_in_order(spark):
    assert for_each_part(spark, 50, lambda number: number) == list(range(50))


def test_a_folder_that_the_executors_do_not_see_is_refused(scratch, monkeypatch):
    monkeypatch.setattr("citelake.engine.scratch.is_on_one_machine", lambda _: False)
    with scratch.checked():
        pass
    # As on another machine's disk, the tasks find no such file.
    monkeypatch.setattr(type(scratch), "_mark", lambda self: self.folder / "elsewhere")
    with pytest.raises(UsageError, match="the executors do not see"), scratch.checked():
        pass
