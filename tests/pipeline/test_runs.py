"""Each job leaves a row in `runs`, and never depends on it."""

import csv
import json
import shutil
from contextlib import nullcontext

import pytest

import citelake
from citelake.engine.choice import Engine
from citelake.errors import CitelakeError, UsageError
from citelake.lake.folder import LakeFolder
from citelake.runs import running
from citelake.storage.location import Location
from tests.conftest import ENGINE
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines


@pytest.fixture(scope="module")
def built(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_lines(folder / "a.jsonl", [crossref_work("a"), crossref_work("b")])
    assert cli("ingest", "crossref", folder / "a.jsonl", "--lake", folder / "lake").code == 0
    return folder / "lake"


@pytest.fixture
def lake(built, tmp_path):
    return shutil.copytree(built, tmp_path / "lake")


def job(lake, name="test"):
    return running(LakeFolder(Location.parse(lake)), Engine(), name)


def test_a_row_says_what_the_job_read_and_wrote(cli, built, tmp_path):
    report = status(cli, built)
    (run,), sizes = report["runs"], {n: one["size_bytes"] for n, one in report["tables"].items()}
    named = [run[name] for name in ("job", "outcome", "problem", "engine", "release")]
    assert named == ["ingest", "done", None, ENGINE, citelake.__version__]
    counted = ("name", "input_row_count", "input_bytes", "output_row_count", "output_bytes")
    # The log also has a row for the file.
    assert [tuple(map(stage.get, counted)) for stage in run["stages"]] == [
        ("ingest", 2, (built.parent / "a.jsonl").stat().st_size, 3, sizes["ingest_log"]),
        ("records", 3, sizes["ingest_log"], 2, sizes["records"]),
    ]
    assert run["output_row_count"] == 5

    out = tmp_path / "runs.csv"
    assert cli("export", "csv", "--table", "runs", "--out", out, "--lake", built).code == 0
    (exported,) = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    assert json.loads(exported["stages"])[1]["name"] == "records"
    assert [row.job for row in citelake.Lake(built).runs.collect()] == ["ingest"]


ENDINGS = {
    "our error": (CitelakeError("it broke: mend it"), [("failed", "it broke: mend it")]),
    "keys": (
        CitelakeError("https://u:pw@a.example/?apikey=k3y-v4lue&set=x said k3y-v4lue, t0ken"),
        [("failed", "https://a.example/?set=x said REDACTED, REDACTED")],
    ),
    "a name that is not UTF-8": (CitelakeError("caf\udce9"), [("failed", r"caf\udce9")]),
    "a full disk": (OSError(28, "anything"), [("failed", "No space left on device")]),
    "another library's": (ValueError("password hunter2"), [("failed", "ValueError")]),
    "Ctrl-C": (KeyboardInterrupt(), [("interrupted", None)]),
    "a wrong call": (UsageError("no such thing"), []),
}


@pytest.mark.parametrize(("error", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_how_a_job_ended(lake, monkeypatch, error, expected):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "t0ken")
    with pytest.raises(type(error)), job(lake):
        raise error
    assert rows_of(lake, "runs", "outcome, problem") == [("done", None), *expected]


def test_a_bad_file_leaves_a_job_partial(cli, lake, tmp_path):
    (tmp_path / "cut.jsonl").write_text('{"DOI": "10.5555/c", "type": "book"}\n{"DOI": "10.')
    assert cli("ingest", "crossref", tmp_path / "cut.jsonl", "--lake", lake).code == 1
    shown = cli("status", "--lake", lake).out
    assert " partial " in shown
    assert f"The last job's problem: {tmp_path / 'cut.jsonl'}" in shown


def test_the_next_job_writes_the_row_of_a_killed_one(lake, tmp_path):
    with job(lake, "graph"):
        left = shutil.copytree(lake, tmp_path / "as a kill leaves it")
    with job(left, "keep"):
        pass
    assert rows_of(left, "runs", "number, job, outcome, seconds IS NULL, stages IS NULL")[1:] == [
        (2, "graph", "killed", True, True),
        (3, "keep", "done", False, False),
    ]


@pytest.mark.parametrize("error", [None, CitelakeError("its own")])
def test_a_row_that_cannot_be_written_hides_nothing(lake, capsys, error):
    shutil.rmtree(lake / "runs")
    (lake / "runs").mkdir()
    (lake / "runs" / "notes.txt").write_text("mine")
    with pytest.raises(CitelakeError, match="its own") if error else nullcontext(), job(lake):
        if error:
            raise error
    assert "the table runs may lack a job" in capsys.readouterr().err
    assert [path.name for path in (lake / "runs").iterdir()] == ["notes.txt"]


def test_compact_keeps_every_row_in_few_files_and_needs_no_engine(cli, lake, monkeypatch):
    monkeypatch.delattr(Engine, "session")
    for _ in range(5):
        with job(lake):
            pass
    assert cli("compact", "--lake", lake).code == 0
    assert len(read_table(lake, "runs")) == 7
    # The merged rows, and that of compact itself.
    assert len(list(lake.glob("runs/*.parquet"))) == len(list(lake.glob("runs/*/*.json"))) == 2
    shown = [(run["number"], run["engine"]) for run in status(cli, lake)["runs"]]
    assert shown == [(number, None) for number in range(3, 8)]
