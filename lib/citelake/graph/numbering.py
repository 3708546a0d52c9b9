"""Dense row numbers in sort order, without a window over everything."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.lake.store import sort_globally

# monotonically_increasing_id counts a partition's rows in this many low bits.
_ROW_BITS = 33


@contextmanager
def numbered_works(works: DataFrame) -> Iterator[DataFrame]:
    """The works sorted by work_id, with work_number from 0. Valid within the block."""
    # Cached, because each action would otherwise sample its own partition borders.
    ordered = sort_globally(works, ["work_id"]).persist(StorageLevel.DISK_ONLY)
    try:
        partition = F.spark_partition_id().alias("partition")
        sizes = dict(ordered.select(partition).groupBy("partition").count().collect())  # type: ignore[var-annotated]
        in_order = (sizes.get(number, 0) for number in range(max(sizes, default=0)))
        starts = F.lit(list(accumulate(in_order, initial=0))).cast("array<long>")
        row_in_partition = F.monotonically_increasing_id() % 2**_ROW_BITS
        yield ordered.withColumn("work_number", F.get(starts, partition) + row_in_partition)
    finally:
        ordered.unpersist()
