"""A job that loses rows commits nothing, and no answer mixes builds or outruns the graph."""

import csv
import shutil
import warnings

import pytest

import citelake
from citelake.engine import scratch
from citelake.graph import matches
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines

WORKS = [
    crossref_work("a", "Tidal mixing in shallow lagoons", URL="https://example.org/a"),
    crossref_work("b", "Hedges and their birds", reference=[{"DOI": "10.5555/a"}]),
    crossref_work("c", reference=[{"DOI": "10.5555/a"}, {"DOI": "10.5555/absent"}]),
]
RETRACTIONS = (
    "Record ID,Title,RetractionDate,RetractionDOI,OriginalPaperDate,OriginalPaperDOI,"
    "RetractionNature\n"
    "1,Tidal mixing,1/20/2021 0:00,10.5555/notice,1/20/2019 0:00,10.5555/a,Retraction\n"
    "2,Moths,1/20/2021 0:00,10.5555/other,1/20/2019 0:00,10.5555/absent,Retraction\n"
)


@pytest.fixture(scope="module")
def built(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    cli("ingest", "crossref", write_lines(folder / "works.jsonl", WORKS), "--lake", folder / "lake")
    for stage in ("indicators", "domains"):
        assert cli(stage, "--lake", folder / "lake").code == 0
    return folder / "lake"


@pytest.fixture
def lake(built, tmp_path):
    return shutil.copytree(built, tmp_path / "lake")


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def delete_after_write(monkeypatch, number, delete):
    """Calls `delete` with the folder that is written to scratch as that number, once it is."""
    note_files, written = scratch.Scratch.note_files, []

    def noting_and_deleting(self, place, files=None):
        written.append(note_files(self, place, files))
        if len(written) == number:
            delete(place)
        return place

    monkeypatch.setattr(scratch.Scratch, "note_files", noting_and_deleting)


def everything(place):
    shutil.rmtree(place.parent.parent.path)


def one_folder(place):
    shutil.rmtree(place.path)


LOSSES = {
    "graph, early": ("graph", 2, everything),
    "graph, late": ("graph", 14, everything),
    "graph, one folder": ("graph", 12, one_folder),
    "domains": ("domains", 4, everything),
    "indicators": ("indicators", 2, one_folder),
    "outside": ("outside", 3, one_folder),
    "versions": ("versions", 2, everything),
}


@pytest.mark.parametrize(("stage", "number", "delete"), LOSSES.values(), ids=LOSSES)
def test_a_job_that_loses_scratch_files_fails(cli, lake, monkeypatch, stage, number, delete):
    state = (lake / "citelake.json").read_bytes()
    delete_after_write(monkeypatch, number, delete)
    outcome = cli(stage, "--rebuild", "--lake", lake)
    assert (outcome.code, "were deleted while the job needed them" in outcome.err) == (1, True)
    assert (lake / "citelake.json").read_bytes() == state
    assert len(read_table(lake, "citations")) == 2
    assert not (lake / "_citelake_scratch").exists()


def test_references_are_counted_in_and_out(cli, lake, monkeypatch):
    shuffle = matches.shuffle

    def losing_a_row(scratch, count, produce, *rest):
        return shuffle(scratch, count, lambda number: [produce(number)[0][1:]], *rest)

    monkeypatch.setattr(matches, "shuffle", losing_a_row)
    outcome = cli("graph", "--rebuild", "--lake", lake)
    assert outcome.code == 1
    assert "2 rows of matches where there must be 3" in outcome.err
    assert len(read_table(lake, "matches")) == 3


def test_a_table_of_an_older_graph_is_refused_until_it_is_built_again(cli, lake, tmp_path):
    rules = tmp_path / "rules.csv"
    rules.write_text("action,citing,reference,cited\nforbid,10.5555/b,,10.5555/a\n")
    assert cli("graph", "--overrides", rules, "--lake", lake).code == 0
    export = ["export", "csv", "--table", "work_indicators", "--out", tmp_path / "out.csv"]

    refused = cli(*export, "--lake", lake)
    assert (refused.code, refused.err.endswith("run `citelake indicators`\n")) == (2, True)
    opened = citelake.Lake(lake)
    assert "work_indicators" not in opened.versions
    for ask in (lambda: opened.work_indicators, lambda: opened.summary("self_citations")):
        with pytest.raises(citelake.CitelakeError, match="citelake indicators"):
            ask()
    assert citelake.Lake(lake, build="previous").work_indicators.count() == 3
    assert cli("report", "--lake", lake).code == 0
    assert "The stage indicators is left out" in (lake / "report.html").read_text()

    assert cli("indicators", "--lake", lake).code == cli(*export, "--lake", lake).code == 0
    counts = {row["work_id"]: row["citation_count"] for row in read_csv(tmp_path / "out.csv")}
    assert counts["doi:10.5555/a"] == "1"


def test_a_rebuilt_graph_makes_what_read_it_stale(cli, lake):
    assert cli("graph", "--rebuild", "--lake", lake).code == 0
    assert status(cli, lake)["stale"] == ["outside", "indicators"]


def test_what_new_records_could_change_is_null(cli, lake, tmp_path):
    def matched():
        out = tmp_path / "matched.csv"
        outcome = cli("match", "--references", tmp_path / "list.txt", "--out", out, "--lake", lake)
        return outcome.err, [(row["status"], row["retracted"]) for row in read_csv(out)]

    (tmp_path / "list.txt").write_text("doi:10.5555/a\ndoi:10.5555/absent\n")
    assert matched()[1] == [("exact", "false"), ("external", "")]
    (tmp_path / "notices.csv").write_text(RETRACTIONS)
    assert cli("ingest", "retractionwatch", tmp_path / "notices.csv", "--lake", lake).code == 0

    said, rows = matched()
    assert ("`citelake graph`" in said, rows) == (True, [("exact", ""), ("", "")])
    assert read_csv(tmp_path / "matched.csv")[1]["reason"] == "graph_is_behind"
    assert "Verdict: unknown" in cli("explain", "doi:10.5555/absent", "--lake", lake).out
    with pytest.warns(UserWarning, match="older than the last ingest"):
        behind = citelake.Lake(lake)
    assert behind.work("10.5555/a")["is_retracted"] is None
    found = behind.match(tmp_path / "list.txt")
    assert (found["reason"][1], found["retracted"].isna().all()) == ("graph_is_behind", True)
    assert behind.works.where("is_retracted IS NOT NULL").count() == 0
    for ask in (behind.citations_of_retracted, lambda: behind.work("10.5555/absent")):
        with pytest.raises(citelake.CitelakeError, match="`citelake graph`"):
            ask()
    assert cli("report", "--lake", lake).code == 0
    assert "Retractions are not counted" in (lake / "report.html").read_text()
    refused = cli("export", "csv", "--table", "hosts", "--out", tmp_path / "h.csv", "--lake", lake)
    assert (refused.code, "run `citelake domains`" in refused.err) == (2, True)

    assert cli("graph", "--lake", lake).code == 0
    assert matched()[1] == [("exact", "true"), ("exact", "true")]
    with warnings.catch_warnings(action="error"):
        assert citelake.Lake(lake).work("10.5555/a")["is_retracted"] is True


CUTS = {
    "cut short": ("records/*/*.parquet", lambda content: content[:-100]),
    "empty": ("matches/*.parquet", lambda content: b""),
    "ends in zeros": ("works/*.parquet", lambda content: content[:-100] + bytes(100)),
}


@pytest.mark.parametrize(("pattern", "cut"), CUTS.values(), ids=CUTS)
def test_a_file_that_was_copied_in_part_is_noticed_and_rebuilt(cli, lake, pattern, cut):
    table = pattern.partition("/")[0]
    before = rows_of(lake, table, "*")
    file = next(lake.glob(pattern))
    file.write_bytes(cut(file.read_bytes()))
    report = status(cli, lake)
    assert (report["deleted_tables"], "graph" in report["stale"]) == ([table], True)
    with pytest.raises(citelake.CitelakeError, match="cut short"):
        citelake.Lake(lake).table(table)
    assert cli("graph", "--lake", lake).code == 0
    assert (rows_of(lake, table, "*"), status(cli, lake)["deleted_tables"]) == (before, [])


def test_no_command_writes_over_what_it_reads(cli, lake, tmp_path):
    works, references = tmp_path / "works.csv", tmp_path / "list.txt"
    works.write_text("title,doi\nHedges and their birds,10.5555/b\n")
    references.write_text("doi:10.5555/b\n")
    (tmp_path / "link.csv").symlink_to(works)
    (lake / "overrides.csv").write_text("action,citing,reference,cited\n")
    data_file = next(lake.glob("works/*.parquet"))
    kept = {file: file.read_bytes() for file in (works, data_file, *lake.glob("*.*"))}
    for *call, out in [
        ("match", "--references", references, "--works", works, works),
        ("match", "--references", references, "--works", tmp_path / "link.csv", works),
        ("match", "--references", references, lake / "overrides.csv"),
        ("related", references, lake / "overrides.csv"),
        ("export", "parquet", "--table", "works", data_file),
        ("export", "vosviewer", lake / "citelake.json"),
        ("report", lake / "citelake.json"),
    ]:
        assert cli(*call, "--out", out, "--lake", lake).code == 2, call
    assert {file: file.read_bytes() for file in kept} == kept
