"""The demo against a pipeline that does no work, and a run with nothing new."""

import tempfile
from importlib.metadata import version
from pathlib import Path

from citelake.engine.jars import DELTA_SETTINGS, local_jars
from tests.benchmarks.measuring import citelake, parse_options, peer, report, report_ratio

WRITES = 15


def empty_pipeline(folder):
    """Each write is from a read of the one before. Plain Spark, with Delta tuned for it."""
    from pyspark.sql import SparkSession

    settings = {
        **DELTA_SETTINGS,
        "spark.jars": ",".join(jar.as_uri() for jar in local_jars()),
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.ui.enabled": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    rows = spark.range(1)
    for number in range(WRITES):
        rows.write.format("delta").save(f"{folder}/{number}")
        rows = spark.read.format("delta").load(f"{folder}/{number}")


if __name__ == "__main__":
    parse_options(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        lake = Path(folder) / "lake"
        floor = report(
            f"{WRITES} empty writes, Spark {version('pyspark')}", peer(empty_pipeline, folder)
        )
        demo = report("citelake demo", citelake("demo", "--lake", lake))
        report("the same again", citelake("demo", "--lake", lake))
        print(f"{len(list(lake.glob('*/_delta_log/*.json')))} Delta commits")
        report_ratio("demo / empty writes", demo.seconds / floor.seconds, "at most 2")
