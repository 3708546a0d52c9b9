"""Session settings that jobs rely on, set while they run and then put back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import SparkSession

_TABLE_DEFAULT = "spark.databricks.delta.properties.defaults"
# The state file, not age, decides which versions are still needed.
_FOR_EVER = "interval 36500 days"

JOB_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.parquet.compression.codec": "zstd",
    # Writing a few partitions side by side saves sorting whole records by partition.
    "spark.sql.maxConcurrentOutputFileWriters": "16",
    "spark.sql.sources.partitionOverwriteMode": "static",
    # These would shuffle or rewrite the sorted tables.
    "spark.databricks.delta.optimizeWrite.enabled": "false",
    "spark.databricks.delta.autoCompact.enabled": "false",
    # Rows are selected by the very condition that they replace.
    "spark.databricks.delta.replaceWhere.constraintCheck.enabled": "false",
    f"{_TABLE_DEFAULT}.dataSkippingNumIndexedCols": "5",
    f"{_TABLE_DEFAULT}.deletedFileRetentionDuration": _FOR_EVER,
    f"{_TABLE_DEFAULT}.logRetentionDuration": _FOR_EVER,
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
    """Also sizes shuffles to the input, unless the user has chosen a number of partitions."""
    settings = dict(JOB_SETTINGS)
    if spark.conf.get(_SHUFFLE_PARTITIONS, None) is None:
        partitions = max(task_slots(spark), input_bytes // _INPUT_BYTES_PER_PARTITION)
        settings[_SHUFFLE_PARTITIONS] = str(partitions)
    with applied(spark, settings):
        yield


def task_slots(spark: SparkSession) -> int:
    return spark.sparkContext.defaultParallelism
