"""Session settings that jobs rely on, set while they run and then put back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import SparkSession

from citelake.engine.backend import task_slots
from citelake.storage import s3

JOB_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.adaptive.enabled": "true",
    # A hash join saves sorting both sides, where each partition of one is this small.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
    # Spark broadcasts what is small on disk, and a sorted table can unpack to gigabytes.
    "spark.sql.sources.fileCompressionFactor": "4",
    # These tables have short logs, for which Delta's 50 partitions only cost seconds a commit.
    "spark.databricks.delta.snapshotPartitions": "1",
}

_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
# Compressed input grows several times over in a shuffle; Spark merges partitions that stay small.
_INPUT_BYTES_PER_PARTITION = 16 * 2**20


@contextmanager
def applied(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, old_value in before.items():
            if old_value is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, old_value)


@contextmanager
def job_settings(spark: SparkSession, input_bytes: int) -> Iterator[None]:
    """Applies the jobs' settings, and sizes shuffles to the input unless the user has done so."""
    settings, slots = JOB_SETTINGS | s3.hadoop_settings(), task_slots(spark)
    # By default Spark starts a task for each file that it is given by name.
    settings["spark.sql.sources.parallelPartitionDiscovery.parallelism"] = str(slots)
    if spark.conf.get(_SHUFFLE_PARTITIONS, None) is None:
        partitions = max(slots, input_bytes // _INPUT_BYTES_PER_PARTITION)
        settings[_SHUFFLE_PARTITIONS] = str(partitions)
    with applied(spark, settings):
        yield
