"""Lakes that the first release wrote, in format 1. `write_lakes.py` says what they hold."""

import os
import re
import shlex
import sys
import tarfile

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import citelake
from citelake.engine.choice import Engine
from citelake.ingest import upgrade
from citelake.lake.folder import LakeFolder
from citelake.lake.state import FORMAT_VERSION
from citelake.runs import running
from citelake.storage.location import Location
from tests.conftest import CHECKOUT
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines

ARCHIVE = CHECKOUT / "tests" / "fixtures" / "release" / "format-1.tar.xz"
NOT_COMPARED = ("ingest_log", "work_keys", "cited_by")
# A new matcher may find other works, but a reference with an identifier keeps its link.
COMPARED_ROWS = {"matches": "status IN ('exact', 'forbidden')", "citations": "status = 'exact'"}


@pytest.fixture
def unpacked(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    # The archive has rounded the dumps' times, which a move would keep.
    for lake in tmp_path.glob("*/lake"):
        for row in read_table(lake, "ingest_log", "path, file", "path LIKE '/%' AND kind = 'file'"):
            dump = tmp_path / row["path"].removeprefix("/example/")
            os.utime(dump, ns=(0, row["file"]["modified_ns"]))
    return tmp_path


def row_types(lake):
    """The type of a row of each table, before any job has added to it."""
    folders = (log.parent for log in lake.glob("*/_delta_log"))
    return {
        folder.name: pa.struct(pa.schema(DeltaTable(folder).schema().to_arrow()))
        for folder in folders
        if folder.name not in NOT_COMPARED
    }


def released_part(value, row_type):
    """The value without the columns and fields that were added since."""
    if isinstance(value, list):
        return [released_part(item, row_type.value_type) for item in value]
    if isinstance(value, dict):
        return {field.name: released_part(value[field.name], field.type) for field in row_type}
    return value


def contents(lake, types):
    return {
        name: sorted(
            repr(released_part(row, row_type))
            for row in read_table(lake, name, where=COMPARED_ROWS.get(name, "true"))
        )
        for name, row_type in types.items()
    }


def respelt(records):
    """PubMed's versions as the upgrade spells them. Those of this lake are all first versions."""
    old, new = r"'version': '(\d{4})(n\d{4}-\d+)'", r"'version': '\1-00-v001-\2-'"
    return sorted(re.sub(old, new, record) for record in records)


def edges(lake):
    return set(rows_of(lake, "cited_by", "citing_id, cited_id"))


@pytest.mark.both_engines
def test_it_opens_whole_and_reading_changes_nothing(spark, cli, unpacked):
    lake = unpacked / "sound" / "lake"
    files = {file: file.read_bytes() for file in lake.rglob("*") if file.is_file()}
    report = status(cli, lake)
    assert (report["format_version"], len(report["sources"]), report["missing"]) == (1, 10, [])
    assert (report["deleted_tables"], report["edited_stages"]) == ([], [])

    opened = citelake.Lake(lake)
    citing, cited = min(edges(lake))
    assert citing in set(opened.cited_by(cited)["work_id"])
    assert opened.records.where("source = 'oai'").count() == 33
    assert opened.records.where("abstract IS NOT NULL OR get(refs, 0).isbn > ''").count() == 0
    assert opened.work_details().count() == opened.works.count()
    assert opened.link_checks.count() == opened.sitemap_urls.count() == 2
    assert [row.change for row in opened.changes().collect()] == ["lost"]  # by the override
    assert {file: file.read_bytes() for file in lake.rglob("*") if file.is_file()} == files


def test_it_takes_more_and_rebuilds_to_the_same_rows(spark, cli, unpacked):
    folder, lake = unpacked / "sound", unpacked / "sound" / "lake"
    types = row_types(lake)
    before, edges_before = contents(lake, types), edges(lake)
    before["records"] = respelt(before["records"])
    unknown = "'reference_count': 0,", "'reference_count': None,"
    before["works"] = sorted(work.replace(*unknown) for work in before["works"])
    assert {"endpoints", "sitemap_urls", "sitemap_sites", "link_checks"} <= before.keys()

    # The dumps have moved with the lake.
    outcome = cli("run", folder / "run.toml", "--rebuild", "--lake", lake)
    assert (outcome.code, "citelake:" in outcome.err) == (0, False), outcome.err
    assert contents(lake, types) == before
    assert len(edges(lake) & edges_before) > 0.98 * len(edges(lake) | edges_before)

    assert cli("compact", "--lake", lake).code == 0
    report = status(cli, lake)
    assert (report["format_version"], report["stale"]) == (FORMAT_VERSION, [])
    assert contents(lake, types) == before
    # Spark wrote the first build, which is no longer kept, and the second, which is.
    assert len(list(lake.glob("cited_by/part-*"))) == len(list(lake.glob("cited_by/.part-*"))) == 1

    new = write_lines(folder / "dumps" / "crossref" / "new.jsonl", [crossref_work("new")])
    assert "Read 1 file; 3 unchanged" in cli("ingest", "crossref", new.parent, "--lake", lake).out
    added = set(contents(lake, types)["records"]) ^ set(before["records"])
    assert ["10.5555/new" in row for row in added] == [True]


def test_reading_again_fills_the_fields_that_the_release_lacked(spark, cli, unpacked):
    lake = unpacked / "sound" / "lake"
    assert len(status(cli, lake)["to_reread"]) == 10
    types = row_types(lake)
    before = respelt(contents(lake, types)["records"])

    dump = lake.parent / "dumps" / "datacite"
    assert cli("ingest", "datacite", dump, "--reread", "--lake", lake).code == 0
    described = read_table(lake, "records", "DISTINCT source", "abstract IS NOT NULL")
    assert (described, contents(lake, types)["records"]) == ([{"source": "datacite"}], before)
    assert "datacite" not in {one["source"] for one in status(cli, lake)["to_reread"]}


def test_an_upgrade_that_is_killed_loses_nothing_and_is_done_once(spark, unpacked, monkeypatch):
    lake, commit = unpacked / "faulty" / "lake", upgrade.commit_files

    def take_the_lock():
        with running(LakeFolder(Location.parse(lake)), Engine()):
            return DeltaTable(lake / "ingest_log").version()

    def rows():
        columns = "source, kind, reading, position, path, record_id, digest, title"
        return sorted(map(repr, read_table(lake, "ingest_log", columns)))

    def commit_one_source(*arguments, **options):
        monkeypatch.setattr(upgrade, "commit_files", lambda *_, **__: sys.exit())
        commit(*arguments, **options)

    before = rows()
    monkeypatch.setattr(upgrade, "commit_files", commit_one_source)
    with pytest.raises(SystemExit):
        take_the_lock()
    assert rows() == before
    assert citelake.Lake(lake).work("W1")["title"] == "Mine"

    monkeypatch.setattr(upgrade, "commit_files", commit)
    assert take_the_lock() == take_the_lock()
    assert rows() == before
    flagged = read_table(lake, "ingest_log", "DISTINCT path", "is_unverified")
    assert flagged == [{"path": "/example/faulty/dumps/crossref/0.jsonl.gz"}]
    versions = read_table(lake, "ingest_log", "version", "source = 'pubmed' AND kind != 'file'")
    assert {row["version"][:18] for row in versions} == {"2025-00-v002-n1400", "2026-00-v001-n0001"}


def test_what_the_release_misread_is_mended(spark, cli, unpacked):
    folder, lake = unpacked / "faulty", unpacked / "faulty" / "lake"

    def ids(source):
        return {
            row["record_id"] for row in read_table(lake, "records", where=f"source = '{source}'")
        }

    def to_reread():
        return {one["source"]: one["command"] for one in status(cli, lake)["to_reread"]}

    assert "10.5555/w" in ids("crossref")
    assert to_reread().keys() == {"crossref", "datacite", "jats", "openalex", "pubmed"}

    (folder / "good.jsonl.gz").replace(folder / "dumps" / "crossref" / "0.jsonl.gz")
    for source in ("crossref", "datacite", "jats"):
        assert cli("ingest", source, folder / "dumps" / source, "--lake", lake).code == 0
    assert ids("crossref") == {f"10.5555/{name}" for name in [*range(300), "whole"]}
    assert (ids("pubmed"), read_table(lake, "rejects")) == ({"1"}, [])

    assert ids("datacite") == {"10.5072/a", "10.5072/b"}
    for source in ("datacite", "jats"):
        assert cli(*shlex.split(to_reread()[source])[1:]).code == 0
    assert ids("datacite") == {"10.5072/a"}
    (chemistry,) = read_table(lake, "records", where="source = 'jats'")
    assert [cited["doi"] for cited in chemistry["refs"]] == [None, "10.5555/second"]
    assert to_reread().keys() == {"crossref", "openalex", "pubmed"}  # these still lack fields

    # The false record does not come back once the log has forgotten the corrupt reading.
    dump = lake / "works" / "updated_date=2026-01-01" / "part_0000.parquet"
    (lake / "works" / ".DS_Store").touch()
    assert f"Left {dump}, which citelake did not write" in cli("compact", "--lake", lake).out
    assert "10.5555/w" not in {row["record_id"] for row in read_table(lake, "ingest_log")}
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    assert citelake.Lake(lake).work("W1")["title"] == "Mine"
    assert dump.exists()
