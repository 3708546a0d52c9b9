import pytest
from pyspark.sql import functions as F

from citelake.graph.numbering import numbered_works
from citelake.lake.location import Location
from citelake.lake.settings import applied
from citelake.lake.snapshot import Snapshot
from citelake.lake.sorted_table import SortedTable
from citelake.lake.store import Store
from citelake.lake.tables import WORK_KEYS

SEVERAL_PARTITIONS = {
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}


def test_a_look_up_reads_a_small_part_of_a_sorted_table(spark, tmp_path):
    rows = spark.range(300_000).select(
        F.xxhash64("id").alias("key"),
        F.col("id").alias("work_number"),
        F.lit(1).alias("work_count"),
    )
    with applied(spark, SEVERAL_PARTITIONS):
        Store(spark, Location.parse(tmp_path)).replace(WORK_KEYS, rows)
    keys = [row.key for row in rows.where("work_number IN (7, 299999)").collect()]

    snapshot = Snapshot(Location.parse(tmp_path / "work_keys"))
    table = SortedTable(WORK_KEYS, snapshot)
    found = table.rows_with([*keys, 12345], ["work_number"])
    assert sorted(found["work_number"].to_pylist()) == [7, 299_999]
    assert len(snapshot.files) == 3
    assert table.bytes_read < snapshot.size_bytes() / 10
    assert len(table.rows_with([], ["key"])) == 0


def test_works_are_numbered_densely_across_partitions(spark):
    works = spark.range(1000).select(F.md5(F.col("id").cast("string")).alias("work_id"))
    with applied(spark, SEVERAL_PARTITIONS), numbered_works(works) as numbered:
        rows = sorted(numbered.collect())
    assert [row.work_number for row in rows] == list(range(1000))


def test_a_session_gets_its_settings_back_after_a_failure(spark):
    changes = {"spark.sql.session.timeZone": "Asia/Tokyo", "parquet.block.size": "1"}
    with pytest.raises(ZeroDivisionError), applied(spark, changes):
        raise ZeroDivisionError
    assert spark.conf.get("spark.sql.session.timeZone") == "UTC"
    assert spark.conf.get("parquet.block.size", None) is None
