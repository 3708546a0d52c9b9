"""Count the requests that the driver makes one after another, for few parts on S3 and for many."""

import argparse
import time
from contextlib import contextmanager
from unittest.mock import patch

import pyarrow as pa
from pyspark import TaskContext

from citelake.engine import session
from citelake.engine.choice import Engine
from citelake.engine.parts import split, write_parts
from citelake.engine.workspace import open_workspace
from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.schema.columns import Column
from citelake.schema.tables import Table
from citelake.storage.location import Location
from tests.s3 import s3_server, serial_count

NUMBERS = Table("numbers", "a number", (Column("part", pa.int64(), "Its part"),))
SCHEMA = NUMBERS.arrow_schema
ROWS_PER_PART = 10
# Tasks mostly wait here, so they outnumber the cores. Each may fail once.
MASTER = "local[6,2]"


def job_times(spark):
    """When each of Spark's jobs began and ended, by `time.monotonic`."""
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    jobs, offset = context.statusStore().jobsList(None), time.time() - time.monotonic()
    for job in map(jobs.apply, range(jobs.size())):
        times = job.submissionTime(), job.completionTime()
        yield [one.get().getTime() / 1000 - offset for one in times]


def measure(s3, count):
    def rows_of(number):
        return [pa.table([[number] * ROWS_PER_PART], SCHEMA.names)]

    def failing_once(number):
        yield from rows_of(number)
        if number == count - 1 and TaskContext.get().attemptNumber() == 0:
            raise OSError("a lost disk")

    @contextmanager
    def step(name):
        s3.take_requests()
        yield
        requests, jobs = s3.take_requests(), list(job_times(spark))
        own = [r for r in requests if not any(began <= r.began_at <= end for began, end in jobs)]
        print(f"{count:>6} {name:<28}{serial_count(own):>8}{len(own):>8}{len(requests):>8}")

    folder = LakeFolder(Location.parse(s3.bucket) / f"lake-{count}")
    with open_workspace(folder, Engine("spark"), "{}", 0) as workspace:
        spark, store, scratch = workspace.spark, workspace.store, workspace.scratch
        row_count = count * ROWS_PER_PART
        with step("write parts"):
            parts = write_parts(scratch, count, SCHEMA, rows_of)
        with step("read and split them"):
            dealt = split(scratch, parts.frame(spark), count)
        with step("materialize"):
            whole = scratch.materialize(dealt.frame(spark))
        assert whole.count() == row_count
        with step("commit a table"):
            store.replace_parts(NUMBERS, count, rows_of)
            assert Snapshot(store.root / NUMBERS.name).row_count() == row_count
        with step("open the table"):
            store.read(NUMBERS)
        with step("with a retried task"):
            retried = write_parts(scratch, count, SCHEMA, failing_once).frame(spark)
        assert retried.count() == row_count
        with step("clear scratch"):
            scratch.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also 10,000 parts")
    parser.add_argument("--parts", type=int, nargs="+", default=[10, 1000])
    options = parser.parse_args()
    settings = session._local_settings
    retrying = patch.object(
        session, "_local_settings", lambda jars: settings(jars) | {"spark.master": MASTER}
    )
    print(f"{'parts':>6} {'step':<28}{'serial':>8}{'driver':>8}{'all':>8}")
    with s3_server() as s3, retrying:
        for count in options.parts + [10_000] * options.full:
            measure(s3, count)


if __name__ == "__main__":
    main()
