"""`citelake run` on real records of all ten sources."""

import json
from collections import Counter

import pytest

from citelake.sources.registry import SOURCES
from tests.helpers import read_table, rows_of


@pytest.fixture(scope="module")
def lake(spark, cli, samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    paths = {source: samples / "sources" / source for source in SOURCES}
    paths["fatcat"] /= "releases"
    lines = [f"{source} = {json.dumps(str(path))}" for source, path in paths.items()]
    (folder / "run.toml").write_text("\n".join(['lake = "lake"', "[sources]", *lines]))
    outcome = cli("run", folder / "run.toml")
    assert outcome.code == 0, outcome.err
    return folder / "lake"


def test_the_overlap_is_the_independently_counted_one(lake):
    pairs = rows_of(lake, "overlap_pairs", "source_a, source_b, shared_count")
    assert len(pairs) == 21
    assert [pair for pair in pairs if pair[2]] == [
        ("crossref", "datacite", 2),
        ("crossref", "oai", 1),
        ("crossref", "openalex", 11),
    ]
    assert read_table(lake, "rejects") == []


def test_the_economics_journals_cite_each_other(lake):
    log = read_table(lake, "ingest_log", "path, record_id")
    economics = {row["record_id"] for row in log if "/economics/" in row["path"]} - {None}
    matches = read_table(lake, "matches", "record_id")
    edges = rows_of(lake, "citations", "citing_doi, cited_doi, status")
    statuses = Counter(status for *ends, status in edges if economics.issuperset(ends))

    assert len(economics) == 10_892
    assert sum(row["record_id"] in economics for row in matches) == 371_766
    assert len({row["record_id"] for row in matches} & economics) == 7061
    assert statuses["exact"] >= 45_501
    assert statuses["strong"] > 2000
