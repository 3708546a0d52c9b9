"""A stage's declaration is enforced, and decides what a run builds."""

from dataclasses import replace

import pyarrow as pa
import pytest

import citelake
from citelake.engine.choice import Engine
from citelake.lake.data_files import write_rows
from citelake.lake.folder import LakeFolder
from citelake.pipeline.dependencies import Stages
from citelake.pipeline.runner import Runner
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, Summary
from citelake.schema.arrow import as_declared
from citelake.schema.columns import AUTHORS, INT, SOURCE, STRING, Column
from citelake.schema.tables import RECORDS, REJECTS, Table
from citelake.stages import STAGES
from citelake.storage.location import Location
from tests.helpers import crossref_work, rows_of, status, write_config, write_lines

DOIS = Table("dois", "a record", (SOURCE, Column("doi", STRING, "The DOI")))
WIDER = replace(DOIS, columns=(*DOIS.columns, Column("year", INT, "The year")))


@pytest.fixture(scope="module")
def lake(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("declared")
    dump = write_lines(folder / "a.jsonl", [crossref_work("a", issued={"date-parts": [[2001]]})])
    assert cli("ingest", "crossref", dump, "--lake", folder / "lake").code == 0
    return folder / "lake"


def build(lake, table, work, *, rebuild=True):
    def job(run):
        work(run, run.workspace.store)
        return Summary()

    declared = {"inputs": (RECORDS,), "outputs": (table,), "settings": Settings, "summary": Summary}
    stage = Stage(name="dois", help="", revision=1, job=job, **declared)
    folder = LakeFolder(Location.parse(lake))
    with folder.writing():
        runner = Runner(folder, Stages([*STAGES, stage]), Engine(), [stage] if rebuild else [])
        return runner.build(stage)


def copying(table):
    return lambda run, store: store.replace(table, run.read(RECORDS).select(table.column_names))


FAULTS = {
    "a column is missing": (
        lambda run, store: store.replace(WIDER, run.read(RECORDS).select("doi")),
        "lack the declared source, year",
    ),
    "a column is undeclared": (
        lambda run, store: store.replace(
            WIDER, run.read(RECORDS).select("source", "doi", "year", "title")
        ),
        "have the undeclared title",
    ),
    "a task leaves a column out": (
        lambda run, store: store.replace(WIDER, run.read(RECORDS).select("doi"), through=iter),
        "lack the declared source, year",
    ),
    "a row on the driver leaves a column out": (
        lambda run, store: write_rows(store.root, WIDER, [{"doi": "10.5555/a"}], replace=True),
        "lack the declared source, year",
    ),
    "an undeclared input": (lambda run, store: run.read(REJECTS), "not among its stage's inputs"),
    "an output is not written": (lambda run, store: None, "did not write dois"),
}


@pytest.mark.parametrize(("work", "message"), FAULTS.values(), ids=FAULTS)
def test_a_job_that_departs_from_its_declaration_fails(lake, work, message):
    build(lake, WIDER, copying(WIDER), rebuild=False)
    with pytest.raises(Exception, match=message):
        build(lake, WIDER, work)
    assert rows_of(lake, "dois", "doi, year") == [("10.5555/a", 2001)]


def test_a_field_within_a_column_is_not_filled_in():
    rows = pa.table({"authors": [[{"family": "Alder"}]]})
    with pytest.raises(ValueError, match=r"works\.authors lack the declared given"):
        as_declared(rows, pa.schema({"authors": AUTHORS}), "works")


def test_a_new_column_makes_the_stage_stale_and_a_new_comment_does_not(lake):
    build(lake, DOIS, copying(DOIS))
    reworded = replace(DOIS, columns=(SOURCE, Column("doi", STRING, "Its DOI")))
    assert build(lake, reworded, copying(reworded), rebuild=False).was_current
    assert not build(lake, WIDER, copying(WIDER), rebuild=False).was_current
    assert rows_of(lake, "dois", "doi, year") == [("10.5555/a", 2001)]


def test_what_a_run_builds(spark, cli, tmp_path):
    lake, dump = tmp_path / "lake", write_lines(tmp_path / "a.jsonl", [crossref_work("a")])

    def built(**keys):
        config = write_config(tmp_path / "run.toml", {"crossref": [dump]}, **keys)
        citelake.Pipeline(lake).run(config)
        return list(status(cli, lake)["stages"])[5:]

    assert built(stages=[]) == []
    assert built(stages=["indicators"]) == ["outside", "indicators"]
    assert built() == ["versions", "outside", "indicators"]

    (tmp_path / "held.cdx").write_text(
        "org,example)/a 20200101000000 http://example.org/a text/html 200 ABC 100\n"
    )
    assert (
        cli(
            "seeds", "--holdings", tmp_path / "held.cdx", "--out", tmp_path / "job", "--lake", lake
        ).code
        == 0
    )
    assert "preservation" not in built(stages=["versions"])
    assert "preservation" in built()
