"""Deleted tables, an edited state file, other people's files and odd paths."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import citelake
from tests.helpers import crossref_work, rows_of, status, write_config, write_lines

SPARK_NAME = "part-00000-0a1b2c3d-0000-4000-8000-000000000000-c000.zstd.parquet"
WORKS = [crossref_work("a", reference=[{"key": "1", "DOI": "10.5555/b"}]), crossref_work("b")]


@pytest.fixture(scope="module")
def built(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built") / "my%20files"
    for number, work in enumerate(WORKS):
        dump = write_lines(folder / "dump" / f"{number}.jsonl", [work])
        assert cli("ingest", "crossref", dump, "--lake", folder / "lake").code == 0
    assert cli("graph", "--exact-only", "--lake", folder / "lake").code == 0
    return folder


@pytest.fixture
def lake(built, tmp_path):
    return shutil.copytree(built / "lake", tmp_path / "lake")


def one_line(outcome):
    (line,) = (line for line in outcome.err.splitlines() if not line.startswith("["))
    return outcome.code, line


def test_a_percent_escape_in_the_path(built):
    for name in (built / "lake", (built / "lake").as_uri()):
        assert citelake.Lake(name).cited_by("10.5555/b")["doi"].tolist() == ["10.5555/a"]
    assert citelake.Lake(built / "lake").records.count() == 2
    assert [path.name for path in built.parent.iterdir()] == ["my%20files"]


def test_only_records_with_references_count_as_such(cli, lake):
    assert status(cli, lake)["sources"]["crossref"]["with_references_count"] == 1


def test_deleted_records_are_named_and_then_mended(cli, lake):
    shutil.rmtree(lake / "records")
    assert status(cli, lake)["stale"] == ["records", "graph"]
    with pytest.raises(citelake.CitelakeError, match=r"records of the build .* was deleted"):
        citelake.Lake(lake).table("records")
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    assert citelake.Lake(lake).records.count() == 2
    assert (status(cli, lake)["stale"], status(cli, lake)["deleted_tables"]) == ([], [])
    with pytest.raises(citelake.CitelakeError, match="was deleted"):
        citelake.Lake(lake, build="previous").table("records")
    assert cli("compact", "--lake", lake).code == 0


@pytest.mark.parametrize("pattern", ["rejects", "cited_by/_delta_log", "works/*.parquet"])
def test_any_deleted_part_of_a_table_is_noticed(cli, lake, pattern):
    for path in lake.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    report = status(cli, lake)
    assert (report["deleted_tables"], report["stale"][-1]) == ([pattern.split("/")[0]], "graph")


def test_a_commit_that_was_not_copied_does_not_bring_older_rows_back(cli, lake):
    max(lake.glob("records/_delta_log/*.json")).write_bytes(b"")
    code, line = one_line(cli("status", "--lake", lake))
    assert (code, "records is missing or damaged" in line) == (1, True)
    with pytest.raises(citelake.CitelakeError, match="cut short"):
        citelake.Lake(lake).table("records")


def test_a_table_that_no_job_can_rebuild_is_missed_and_its_files_are_kept(cli, lake):
    state = json.loads((lake / "citelake.json").read_text())
    (lake / "citelake.json").write_text(json.dumps(state | {"tables": ["audits"]}))
    (lake / "audits").mkdir()
    remains = shutil.copy(next(lake.glob("works/*.parquet")), lake / "audits")
    assert "the table audits; restore it" in cli("status", "--lake", lake).out
    assert cli("compact", "--lake", lake).code == 0
    assert list(map(str, (lake / "audits").iterdir())) == [remains]


@pytest.mark.parametrize("command", ["status", "ingest"])
def test_a_deleted_log_is_named(cli, built, lake, command):
    shutil.rmtree(lake / "ingest_log")
    dump = ["crossref", built / "dump"] if command == "ingest" else []
    code, line = one_line(cli(command, *dump, "--lake", lake))
    assert (code, "has lost its table ingest_log" in line) == (2, True)


EDITS = {
    "a version": lambda builds: builds[0]["tables"].update(works=99),
    "a lost table": lambda builds: builds[0]["inputs"].clear(),
    "a count": lambda builds: builds[0]["summary"]["verdicts"][0].update(reference_count=7),
    "no builds": lambda builds: builds.clear(),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_state_file_is_noticed(cli, lake, edit):
    state = json.loads((lake / "citelake.json").read_text())
    edit(state["stages"]["graph"])
    (lake / "citelake.json").write_text(json.dumps(state))
    report = status(cli, lake)
    assert (report["stale"], report["edited_stages"]) == (["graph"], ["graph"])
    with pytest.raises(citelake.CitelakeError, match="was edited"):
        citelake.Lake(lake)


def test_a_lake_whose_build_was_compacted_away_says_so(cli, lake):
    opened, used = citelake.Lake(lake), citelake.Lake(lake)
    used.work("10.5555/a")
    state = json.loads((lake / "citelake.json").read_text())
    (lake / "citelake.json").write_text(json.dumps(state | {"stages": {}}))
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    assert cli("compact", "--lake", lake).code == 0
    for ask in (
        lambda: opened.works,
        lambda: opened.work("10.5555/a"),
        lambda: used.cites("10.5555/a"),
    ):
        with pytest.raises(citelake.CitelakeError, match="compacted away"):
            ask()


def test_compact_deletes_its_own_leftovers_and_nothing_else(cli, lake):
    own = next(lake.glob("works/*.parquet"))
    leftovers = [own.with_name(f"{'0' * 12}-{'0' * 32}.zstd.parquet"), own.with_name(SPARK_NAME)]
    leftovers[0].write_bytes(b"PAR1 and then a kill")
    (pages,) = lake.glob("works/_pages/*")
    leftovers.append(Path(shutil.copy(pages, pages.with_stem(f"{'0' * 12}-{'0' * 32}"))))
    (lake / "works" / "backup").mkdir()
    others = [
        own.with_name("copy.parquet"),
        own.parent / "backup" / own.name,
        pages.with_stem("mine"),
    ]
    for file in (leftovers[1], *others):
        shutil.copy(own, file)
    others.append(lake / "matches" / SPARK_NAME)
    pq.write_table(pa.table({"id": [1], "title": ["mine"]}), others[-1])

    out = cli("compact", "--lake", lake).out
    assert [file.exists() for file in (*leftovers, pages)] == [False, False, False, True]
    assert all(file.exists() and f"Left {file}, " in out for file in others)
    assert rows_of(lake, "works", "doi") == [("10.5555/a",), ("10.5555/b",)]


@pytest.mark.parametrize("path", ["works", "."])
def test_a_dump_in_a_tables_folder_is_refused(cli, tmp_path, path):
    dump = write_lines(tmp_path / "works" / "part_0.jsonl", [{"id": "https://openalex.org/W1"}])
    code, line = one_line(cli("ingest", "openalex", tmp_path / path, "--lake", tmp_path))
    assert (code, line.startswith(f"citelake: {dump} lies in the folder of")) == (2, True)


def test_a_table_is_not_created_among_other_files(cli, lake):
    write_lines(lake / "urls" / ".DS_Store", [])
    write_lines(lake / "hosts" / "mine.jsonl", [])
    code, line = one_line(cli("domains", "--lake", lake))
    assert (code, "hosts, which holds other files" in line) == (2, True)

    write_deltalake(lake / "overlap_pairs", pa.table({"source_a": ["mine"], "score": [1]}))
    assert "overlap_pairs is not citelake's table" in cli("overlap", "--lake", lake).err


def test_someone_elses_report_stays(cli, built, lake, tmp_path):
    (lake / "report.html").write_text("mine")
    config = write_config(tmp_path / "run.toml", {"crossref": [built / "dump"]}, stages=[])
    for call in (["report"], ["run", config]):
        assert "is not citelake's report" in cli(*call, "--lake", lake).err
    assert (lake / "report.html").read_text() == "mine"


def test_overrides_that_were_typed_in_the_lake_are_set_aside(cli, lake, tmp_path):
    header = "action,citing,reference,cited\n"
    (lake / "overrides.csv").write_text(f"{header}forbid,10.5555/a,,10.5555/b\n")
    (tmp_path / "new.csv").write_text(header)
    assert (
        cli("graph", "--exact-only", "--overrides", tmp_path / "new.csv", "--lake", lake).code == 0
    )
    assert ["forbid" in file.read_text() for file in lake.glob("overrides-*.csv")] == [True]
