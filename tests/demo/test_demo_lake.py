"""The whole pipeline on the demo corpus, whose true citations are known."""

import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from citelake.demo.corpus import corpus
from citelake.schema.tables import INGEST_LOG
from citelake.stages import STAGES
from tests.demo.truth import expected_record_counts, true_edges
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines


@pytest.fixture
def lake_copy(demo_lake, tmp_path):
    return shutil.copytree(demo_lake, tmp_path / "lake")


def test_a_person_sees_the_tables(demo_run):
    _, outcome = demo_run
    for title in ["Sources", "Pairwise overlap", "Top hosts", "by status and reason", "synthetic"]:
        assert title in outcome.out
    assert "Merging records into works" in outcome.err


def test_every_source_arrives(cli, demo_lake):
    sources = status(cli, demo_lake)["sources"]
    assert {name: row["record_count"] for name, row in sources.items()} == expected_record_counts()


def test_the_edges_are_the_true_ones(demo_lake):
    edges = rows_of(demo_lake, "citations", "citing_doi, cited_doi")
    found = {edge for edge in edges if all(edge)}
    assert len(found & true_edges()) > 0.98 * len(found | true_edges())


def test_the_retracted_works_are_the_true_ones(demo_lake):
    found = {row["doi"] for row in read_table(demo_lake, "works", "doi", "is_retracted")}
    assert found == {work.doi for work in corpus().works if work.is_retracted}
    assert found < {work.doi for work in corpus().works if work.events}


def test_the_graph_tables_agree(demo_lake):
    references = read_table(demo_lake, "records", "cardinality(refs) AS n")
    matches = rows_of(demo_lake, "matches", "source, record_id, ref_index")
    assert len(matches) == len(set(matches)) == sum(row["n"] for row in references)

    edges = rows_of(demo_lake, "citations", "citing_id, cited_id")
    assert len(edges) == len(set(edges))
    assert edges == rows_of(demo_lake, "cited_by", "citing_id, cited_id")
    works = {row["work_id"] for row in read_table(demo_lake, "works", "work_id")}
    assert {end for edge in edges for end in edge} <= works


DEMO_TABLES = [table for table, stage in STAGES.producers.items() if stage.name != "preservation"]
EMPTY_AT_FIRST = (
    "merged_records",
    "work_redirects",
    "citation_changes",
    "source_figures",
    "outside_redirects",
)


@pytest.mark.parametrize("table", [*DEMO_TABLES, INGEST_LOG], ids=lambda table: table.name)
def test_delta_rs_opens_the_table_as_declared(demo_lake, table):
    delta = DeltaTable(str(demo_lake / table.name))
    assert (delta.protocol().min_reader_version, delta.protocol().min_writer_version) == (1, 2)
    comments = {field.name: field.metadata["comment"] for field in delta.schema().fields}
    assert comments == {column.name: column.comment for column in table.columns}
    assert bool(read_table(demo_lake, table.name)) == (table.name not in EMPTY_AT_FIRST)

    for file in (demo_lake / table.name).glob("*.parquet") if table.sort_by else []:
        keys = pq.ParquetFile(file).read([table.sort_by[0]]).column(0).to_pylist()
        assert all(earlier <= later for earlier, later in pairwise(keys))


@pytest.mark.parametrize("command", ["demo", "status", "graph"])
def test_nothing_to_do_needs_no_java(demo_lake, command):
    done = subprocess.run(
        [sys.executable, "-m", "citelake", command],
        env={**os.environ, "JAVA_HOME": "/absent", "CITELAKE_LAKE": str(demo_lake)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_demo_and_real_data_stay_apart(cli, lake_copy, tmp_path):
    dump = write_lines(tmp_path / "dump.jsonl", [crossref_work("a")])
    assert "synthetic demo corpus" in cli("ingest", "crossref", dump, "--lake", lake_copy).err

    state = lake_copy / "citelake.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"synthetic": False}))
    refused = cli("demo", "--lake", lake_copy)
    assert refused.code == 2
    assert "holds real data" in refused.err


def test_only_what_depends_on_a_change_goes_stale(spark, cli, lake_copy):
    assert status(cli, lake_copy)["stale"] == []
    (lake_copy / "overrides.csv").write_text("action,citing,reference,cited\n")
    assert status(cli, lake_copy)["stale"] == ["graph", "versions", "outside", "indicators"]

    assert cli("drop", "tei", "--lake", lake_copy).code == 0
    after = status(cli, lake_copy)
    assert after["stale"] == ["domains", "graph", "versions", "outside", "indicators"]
    assert after["sources"].keys() == expected_record_counts().keys() - {"tei"}

    assert cli("overlap", "--sources", "PubMed, crossref", "--lake", lake_copy).code == 0
    assert rows_of(lake_copy, "overlap_pairs", "source_a, source_b") == [("crossref", "pubmed")]
    shutil.rmtree(lake_copy / "overlap_pairs")
    shutil.rmtree(lake_copy / "work_keys")
    assert "work_keys of the build of" in cli("explain", "a", "--lake", lake_copy).err
    assert status(cli, lake_copy)["stale"] == [
        "overlap",
        "domains",
        "graph",
        "versions",
        "outside",
        "indicators",
    ]


def test_overrides_stay_in_the_lake_and_exact_only_has_no_fuzzy_edges(spark, cli, lake_copy):
    edges = read_table(lake_copy, "citations", "citing_id, cited_id, status")
    exact = sorted((row["citing_id"], row["cited_id"]) for row in edges if row["status"] == "exact")
    file = lake_copy.parent / "mine.csv"
    file.write_text("action,citing,reference,cited\nforbid,{},,{}\n".format(*exact[0]))

    assert cli("graph", "--exact-only", "--overrides", file, "--lake", lake_copy).code == 0
    assert sorted(rows_of(lake_copy, "citations", "citing_id, cited_id")) == exact[1:]
    file.unlink()
    assert "Already up to date" in cli("graph", "--exact-only", "--lake", lake_copy).out
    assert "--exact-only" in cli("explain", "anything", "--lake", lake_copy).err
