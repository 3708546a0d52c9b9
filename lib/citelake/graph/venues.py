"""Writes the table by which `verify` tells which venues and years the lake covers."""

from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from citelake.engine.scratch import Scratch
from citelake.engine.store import Store, spark_schema
from citelake.graph.tables import VENUES, WORKS
from citelake.matching import volumes

# Fewer works say nothing about their volume, and most books have no more in a lake.
_MIN_WORKS = 3


def write_venues(store: Store, scratch: Scratch) -> None:
    schema = spark_schema(VENUES)
    works = store.read(WORKS).select(volumes.COUNTED_COLUMNS)
    by_batch = works.mapInArrow(volumes.count_batches, StructType(schema.fields[1:]))
    totals = by_batch.groupBy(volumes.VOLUME).agg(
        F.sum("work_count").alias("work_count"),
        F.sum("page_count").alias("page_count"),
        F.min("first_page").alias("first_page"),
        F.max("last_page").alias("last_page"),
    )
    telling = scratch.materialize(totals.where(F.col("work_count") >= _MIN_WORKS))
    store.replace(VENUES, telling.mapInArrow(volumes.with_keys, schema))
