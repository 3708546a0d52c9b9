import csv

import pytest

from citelake.graph.rules import IDENTIFIER_FIELDS
from citelake.resolve import match
from tests.helpers import read_table, write_lines

TIDES = {
    "id": "tides",
    "doi": "10.5555/tides",
    "title": "Tidal mixing of nutrients in shallow coastal lagoons",
    "authors": [{"given": "Ann", "family": "Alder"}],
    "year": 2011,
    "container": "Journal of Coastal Studies",
    "volume": "12",
    "first_page": "345",
}
TEXT = "Alder A. Tidal mixing of nutrients in shallow coastal lagoons. J Coast Stud. 2011;12:345."
FIELDS = ["unstructured", "title", "authors", "year", "container", "volume", "issue", "first_page"]


def read_tsv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture(params=["in process", "in Spark"])
def engine(request, monkeypatch):
    if request.param == "in Spark":
        request.getfixturevalue("spark")
        monkeypatch.setattr(match, "MAX_LOCAL_REFERENCES", 1)


def test_bad_items_are_rejected_and_the_rest_is_matched(cli, engine, tmp_path):
    works = write_lines(
        tmp_path / "works.jsonl", [TIDES, {"title": "No id"}, {"id": "tides", "title": "Again"}]
    )
    references = write_lines(
        tmp_path / "references.jsonl",
        [
            {"id": "long", "unstructured": "x" * 1_000_000},
            {"id": "a", "unstructured": TEXT},
            {"id": "a", "title": TIDES["title"], "authors": TIDES["authors"], "year": "2011"},
            {"id": "doi", "unstructured": "https://doi.org/10.5555/TIDES"},
            {"id": "book", "unstructured": "Wren W. A field guide to hedges. 1950."},
        ],
    )
    out = tmp_path / "out.tsv"
    outcome = cli("match", "--references", references, "--works", works, "--out", out)

    assert outcome.code == 0
    assert [(row["reference"], row["work"], row["status"]) for row in read_tsv(out)] == [
        ("long", "", "rejected"),
        ("a", "tides", "strong"),
        ("a", "tides", "strong"),
        ("doi", "tides", "exact"),
        ("book", "", "unmatched"),
    ]
    assert read_tsv(out)[1]["title"] == TIDES["title"]
    assert "left out 1 line" in outcome.err


@pytest.fixture(scope="module")
def graph_verdicts(demo_lake):
    """Each of the demo's references that has text and no identifier field, with its match."""
    records = read_table(demo_lake, "records", "source, record_id, refs")
    lists = {(record["source"], record["record_id"]): record["refs"] for record in records}
    pairs = [
        (lists[match["source"], match["record_id"]][match["ref_index"] - 1], match)
        for match in read_table(demo_lake, "matches")
        if match["status"] != "self"
    ]
    return [
        ({name: reference[name] for name in FIELDS if reference[name]}, match)
        for reference, match in pairs
        if any(reference[name] for name in FIELDS)
        and not any(reference[name] for name in [*IDENTIFIER_FIELDS, "url"])
    ]


@pytest.mark.parametrize("looked_up", [5000, 1], ids=["stored keys", "in Spark"])
@pytest.mark.both_engines
def test_match_gives_the_graphs_verdicts(
    cli, demo_lake, graph_verdicts, tmp_path, monkeypatch, looked_up
):
    monkeypatch.setattr(match, "_MAX_LOOKED_UP_REFERENCES", looked_up)
    references = write_lines(tmp_path / "in.jsonl", [fields for fields, _ in graph_verdicts[:5000]])
    out = tmp_path / "out.tsv"
    assert cli("match", "--references", references, "--out", out, "--lake", demo_lake).code == 0

    results = read_tsv(out)
    matches = [match for _, match in graph_verdicts[:5000]]
    assert {"exact", "strong", "unmatched"} <= {match["status"] for match in matches}
    assert [(row["work"] or None, row["status"], row["reason"]) for row in results] == [
        (match["cited_id"], match["status"], match["reason"]) for match in matches
    ]
    assert [float(row["score"] or -1) for row in results] == pytest.approx(
        [-1 if match["score"] is None else match["score"] for match in matches], abs=1e-3
    )


@pytest.mark.parametrize("status", ["exact", "strong", "unmatched"])
def test_explain_gives_the_graphs_verdict(cli, demo_lake, graph_verdicts, status):
    text, match = next(
        (fields["unstructured"], match)
        for fields, match in graph_verdicts
        if list(fields) == ["unstructured"] and match["status"] == status
    )
    shown = cli("explain", text, "--lake", demo_lake).out
    assert f"Verdict: {status} ({match['reason']}" in shown
    assert (match["cited_id"] or "") in shown
    if status == "strong":
        assert f"Candidate 1: {match['cited_id']}" in shown


def test_keys_of_another_scheme_are_refused(cli, demo_lake, monkeypatch):
    monkeypatch.setattr("citelake.resolve.local.KEY_SCHEME", 99)
    assert "run `citelake graph`" in cli("explain", TEXT, "--lake", demo_lake).err


def test_evaluate_scores_a_labelled_set(cli, tmp_path):
    write_lines(tmp_path / "works.jsonl", [TIDES, {"id": "other", "title": "Hedges"}])
    texts = {"right": TEXT, "wrong": TEXT, "missed": "Unknown", "none": "Op. cit."}
    write_lines(tmp_path / "references.jsonl", [{"id": i, "unstructured": texts[i]} for i in texts])
    (tmp_path / "truth.tsv").write_text(
        "reference\twork\nright\ttides\nwrong\tother\nmissed\ttides\nnone\t\n"
    )
    row = cli("evaluate", tmp_path).out.splitlines()[4].split()
    assert row == ["4", "3", "2", "1", "0.500", "(0.095-0.905)", "0.333", "(0.061-0.792)", "0.400"]


@pytest.mark.both_engines
def test_evaluate_measures_the_lake_itself(spark, cli, demo_lake):
    shown = cli("evaluate", "--lake", demo_lake, "--sample", 500).out
    overall = shown.partition("All sampled references")[2].splitlines()[3].split()
    matchable, precision, recall = int(overall[1].replace(",", "")), overall[4], overall[6]
    assert matchable > 100
    assert float(precision) > 0.95
    assert float(recall) > 0.9
    assert "raw string" in shown
    assert "with nothing but an identifier (crossref" in shown
