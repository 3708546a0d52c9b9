"""A lake of format 3 with every stage built. `write_built_lake.py` says what it holds."""

import os
import tarfile

import pytest

import citelake
from citelake.stages import STAGES
from tests.conftest import CHECKOUT
from tests.helpers import read_table, rows_of, status

ARCHIVE = CHECKOUT / "tests" / "fixtures" / "release" / "format-3.tar.xz"
# Neither the log nor the dumps can give these again.
FETCHED = ("endpoints", "sitemap_urls", "link_checks", "captures", "keeper_coverage")
DERIVED = ("records", "works", "matches", "work_versions", "outside_works", "work_indicators")


@pytest.fixture
def lake(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    lake = tmp_path / "built" / "lake"
    # The archive has rounded the dumps' times, which a move would keep.
    for row in read_table(lake, "ingest_log", "path, file", "path LIKE '/%' AND kind = 'file'"):
        os.utime(
            tmp_path / row["path"].removeprefix("/example/"), ns=(0, row["file"]["modified_ns"])
        )
    return lake


def test_it_opens_whole_and_reading_changes_nothing(spark, cli, lake):
    files = {file: file.read_bytes() for file in lake.rglob("*") if file.is_file()}
    report = status(cli, lake)
    assert (report["format_version"], list(report["stages"])) == (3, list(STAGES.names))
    assert (report["deleted_tables"], report["edited_stages"], report["missing"]) == ([], [], [])

    opened = citelake.Lake(lake)
    assert opened.versions.keys() == {path.parent.name for path in lake.glob("*/_delta_log")}
    for name in opened.versions:
        assert opened.table(name).count() == len(read_table(lake, name)), name
    assert opened.work("library:1")["title"] == "A thesis on tidal lagoons"
    assert [row.change for row in opened.changes().collect()] == ["lost"]  # by the override
    assert {file: file.read_bytes() for file in lake.rglob("*") if file.is_file()} == files


def test_it_rebuilds_to_the_same_rows(spark, cli, lake):
    # The catalog's file has moved, so its records get a new version. The model was fitted anew.
    changed = {"version", "checksum", "score"}
    columns = {
        name: ", ".join(sorted(read_table(lake, name)[0].keys() - changed))
        for name in (*FETCHED, *DERIVED)
    }
    # The release wrote 0 for what it did not know.
    columns["works"] = columns["works"].replace("reference_count", "nullif(reference_count, 0)")
    columns["work_indicators"] = "work_id, citation_count, disruption_5y"
    before = {name: rows_of(lake, name, stored) for name, stored in columns.items()}
    statuses = rows_of(lake, "work_preservation", "work_id, status")

    outcome = cli("run", lake.parent / "run.toml", "--rebuild", "--lake", lake)
    assert (outcome.code, "citelake:" in outcome.err) == (0, False), outcome.err
    assert cli("compact", "--lake", lake).code == 0
    assert status(cli, lake)["stale"] == []
    for name, stored in columns.items():
        assert rows_of(lake, name, stored) == before[name], name
    assert rows_of(lake, "work_preservation", "work_id, status") == statuses
