import pytest
from pyspark.sql import functions as F

from citelake.engine.scratch import Scratch
from citelake.engine.session import applied
from citelake.engine.store import Store
from citelake.graph.tables import CITED_BY, WORK_KEYS, WORKS
from citelake.graph.works.build import write_numbered
from citelake.lake.data_files import pending_write, write_rows
from citelake.lake.snapshot import Snapshot
from citelake.lake.sorted_table import SortedTable
from citelake.storage.location import Location
from tests.conftest import ENGINE, SMALL_PARTITIONS
from tests.helpers import frame_of, rows_of

pytestmark = pytest.mark.both_engines

SORTED_FILE_COUNT = 3 if ENGINE == "spark" else 1


def test_a_look_up_finds_the_rows_of_a_sorted_table(spark, tmp_path):
    rows = spark.range(300_000).select(
        F.xxhash64("id").alias("key"),
        F.col("id").alias("work_number"),
        F.lit(1).alias("work_count"),
    )
    with applied(spark, SMALL_PARTITIONS):
        Store(spark, Location.parse(tmp_path)).replace(WORK_KEYS, rows)
    keys = [row.key for row in rows.where("work_number IN (7, 299999)").collect()]

    snapshot = Snapshot(Location.parse(tmp_path / "work_keys"))
    table = SortedTable(WORK_KEYS, snapshot)
    found = table.rows_with([*keys, 12345], ["work_number"])
    assert sorted(found["work_number"].to_pylist()) == [7, 299_999]
    assert len(snapshot.files) == SORTED_FILE_COUNT
    assert len(table.rows_with([], ["key"])) == 0


def test_works_are_numbered_densely_across_partitions(spark, tmp_path):
    ids = sorted(f"doi:{number * 7919 % 1000}" for number in range(1000))
    works = frame_of(spark, WORKS, [{"work_id": name} for name in ids]).drop("work_number")
    lake = Location.parse(tmp_path)
    with applied(spark, SMALL_PARTITIONS), pending_write(lake, WORKS) as write:
        files = write_numbered(works, ["work_id"], iter, write, Scratch(spark, lake / "scratch"))
    Store(spark, lake).commit(WORKS, files, replace=True)

    assert len(files) == SORTED_FILE_COUNT
    assert sorted(rows_of(tmp_path, "works", "work_number, work_id")) == list(enumerate(ids))
    table = SortedTable(WORKS, Snapshot(lake / "works"))
    found = table.rows_with([0, 999], ["work_id"], key="work_number")
    assert sorted(found["work_id"].to_pylist()) == [ids[0], ids[-1]]


def test_versions_from_before_a_checkpoint_can_be_read(spark, tmp_path):
    store = Store(spark, Location.parse(tmp_path))
    for version in range(12):
        edge = {"cited_id": str(version), "citing_id": "a"}
        write_rows(store.root, CITED_BY, [edge], replace=True)
    log = tmp_path / "cited_by" / "_delta_log"
    assert list(log.glob("*.checkpoint.parquet"))
    for version in (2, 9, 10, 11):
        assert store.read_delta(CITED_BY, version).first().cited_id == str(version)

    # `compact` leaves the log of `runs` so.
    for version in range(10):
        (log / f"{version:020}.json").unlink()
    assert Snapshot(store.root / "cited_by").version == 11
    assert store.read_delta(CITED_BY).first().cited_id == "11"


def test_a_session_gets_its_settings_back_after_a_failure(spark):
    changes = {"spark.sql.session.timeZone": "Asia/Tokyo", "parquet.block.size": "1"}
    with pytest.raises(ZeroDivisionError), applied(spark, changes):
        raise ZeroDivisionError
    assert spark.conf.get("spark.sql.session.timeZone") == "UTC"
    assert spark.conf.get("parquet.block.size", None) is None
