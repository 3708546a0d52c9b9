import json

import msgspec
import pytest

import citelake
from citelake.indicators.known_counts import without_absurd
from citelake.ingest.log_rows import _content_checksum
from citelake.schema.record import Figures, Record
from tests.helpers import crossref_work, rows_of, status, write_lines

# A work's year, and its figures' date, count and impact; then the count and impact that stay.
FIGURES = {
    "a classic": ((1951, "2025-01-01", 400_000, 900.0), (400_000, 900.0)),
    "more than any work has": ((1951, "2025-01-01", 5_000_000, 2.0), (None, None)),
    "too many for its age": ((2024, "2024-03-08", 300_000, None), (None, None)),
    "cited before its year": ((2026, "2025-01-01", 3, None), (3, None)),
    "no year or date": ((None, None, 300_000, 1.5), (300_000, 1.5)),
    "no date, and too many": ((2000, None, 5_000_000, None), (None, None)),
    "negative": ((2000, "2025-01-01", -1, None), (None, None)),
    "an absurd impact": ((2000, "2025-01-01", 7, 1e12), (7, None)),
    "no count": ((2000, "2025-01-01", None, 0.0), (None, 0.0)),
}


def test_absurd_figures_are_null(spark):
    schema = "name string, year int, date string, cited_by_count int, fwci double"
    given = spark.createDataFrame([(name, *row) for name, (row, _) in FIGURES.items()], schema)
    found = {row.name: (row.cited_by_count, row.fwci) for row in without_absurd(given).collect()}
    assert found == {name: kept for name, (_, kept) in FIGURES.items()}


def test_figures_are_no_part_of_a_checksum():
    figures = Figures(3, topic='Sets {a} and "b\\', date="2020-01-01")
    records = [Record("a", "1", title="A"), Record("a", "2", title="A", figures=figures)]
    records.append(Record("a", "2", title="B", figures=figures))
    old, counted, retitled = (_content_checksum(msgspec.json.encode(one)) for one in records)
    assert old == counted != retitled


def work(name, year, count, *cited, **fields):
    fields |= {"issued": {"date-parts": [[year]]}, "is-referenced-by-count": count}
    references = [{"DOI": f"10.5555/{one}"} for one in cited]
    return crossref_work(name, f"On {name}", reference=references, **fields)


def copy_of_modest(number, count, **fields):
    identity = {"id": f"https://openalex.org/W{number}", "doi": "10.5555/modest"}
    return identity | {"title": "On modest", "cited_by_count": count, **fields}


def test_figures_rank_works_and_change_without_the_graph(spark, cli, tmp_path):
    lake = tmp_path / "lake"

    def ingest(source, name, *records):
        dump = write_lines(tmp_path / f"{name}.jsonl", records)
        assert cli("ingest", source, dump, "--lake", lake).code == 0

    def ranking():
        rows = citelake.Lake(lake, spark=spark).most_cited().collect()
        return [(row.doi[8:], *row[-4:]) for row in rows]

    works = [
        work("famous", 2000, None, "x", "y", "z"),
        work("modest", 2000, 2, "x", "y", "z"),
        work("unread", 2000, 0),
        work("absurd", 2001, 200_000_000, "famous", "modest"),
        work("citing", 2001, 40, "modest"),
    ]
    ingest("crossref", "first", *works)
    described = {"open_access": {"oa_status": "gold"}, "primary_topic": {"display_name": "Tides"}}
    leading = copy_of_modest(2, "3", fwci=2, updated_date="2024-05-06T07:08:09", **described)
    ingest("openalex", "copies", copy_of_modest(1, 2), leading, copy_of_modest(3, 9**9))
    assert "counts of citations, left out: 2" in cli("graph", "--exact-only", "--lake", lake).out
    assert ranking() == [
        ("citing", 0, 40, "crossref", "2020-01-01"),
        ("modest", 2, 3, "openalex", "2024-05-06"),
        ("famous", 1, 1, "lake", None),
    ]
    _, of_openalex = citelake.Lake(lake).work("10.5555/modest")["source_figures"]
    assert list(of_openalex.values()) == ["openalex", 3, "gold", "Tides", 2.0, "2024-05-06"]

    ingest("crossref", "restamped", work("unread", 2000, 0, indexed="2020-06-01T00:00:00Z"))
    assert status(cli, lake)["stale"] == []

    before = citelake.Lake(lake).versions
    counted = work("famous", 2000, 500, "x", "y", "z", indexed="2021-02-03T00:00:00Z")
    ingest("crossref", "second", counted)
    assert status(cli, lake)["stale"] == ["figures"]
    assert "Dropped 2 superseded rows" in cli("compact", "--lake", lake).out
    assert "known citations: 2 works" in cli("indicators", "--lake", lake).out
    after = citelake.Lake(lake).versions
    assert {name for name in before if before[name] != after[name]} == {
        "ingest_log",
        "source_figures",
    }
    assert ranking()[0] == ("famous", 1, 500, "crossref", "2021-02-03")

    rows = rows_of(lake, "work_indicators", "work_id, citation_percentile, disruption_5y")
    scores = {work_id[12:]: rest for work_id, *rest in rows}
    # The famous work still outranks the modest one, which the lake cites more often.
    assert (scores["famous"], scores["modest"]) == ([None, None], [pytest.approx(0.5), 1.0])

    cli("export", "vosviewer", "--by", "citation", "--out", tmp_path / "map.json", "--lake", lake)
    first = json.loads((tmp_path / "map.json").read_text())["network"]["items"][0]
    assert first["weights"] == {"Citations": 1, "Known citations": 500}
    assert first["description"].endswith(
        "1 citation within the lake, and 500 by crossref&#x27;s count"
    )
