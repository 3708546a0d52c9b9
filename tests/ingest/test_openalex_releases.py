"""OpenAlex's works are deleted, merged and restored from one release to the next."""

import pyarrow as pa

import citelake
from citelake.ingest.current import current_rows, rows_to_keep
from citelake.ingest.misread_openalex import mended, without_misread
from citelake.schema.tables import RECORDS
from tests.helpers import rows_of, write_lines
from tests.ingest.test_current import log_of, places

REFERENCES = "/data/references/updated_date=2026-12-01/part_0.gz"


def work(number, month, *cited, copies=()):
    return {
        "id": f"https://openalex.org/W{number}",
        "doi": f"https://doi.org/10.5555/{number}",
        "title": f"Work {number}",
        "updated_date": f"2026-{month}-01",
        "referenced_works": [f"https://openalex.org/W{one}" for one in cited],
        "locations": [{"doi": f"https://doi.org/10.5555/{one}"} for one in copies],
    }


def test_merged_ids_and_the_dois_of_copies_lead_to_their_work(spark, cli, tmp_path):
    dump, lake = tmp_path / "works", tmp_path / "lake"
    works = [work(1, 10, 8, 4285719527), work(2, 10, copies=[1, "draft"]), work(9, 10)]
    write_lines(dump / "part_0.jsonl", works)
    (dump / "deleted_ids.csv").write_text("work_id,deleted_date\nW8,2026-11-09\nW9,2026-11-09\n")
    assert cli("ingest", "openalex", dump, "--lake", lake).code == 0
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    assert rows_of(lake, "citations", "cited_id") == []

    # This changes no record, and still makes the graph stale.
    merges = "id,merge_into_id,merge_date\nW8,W9,2026-11-01\nW9,W2,2026-11-02\n"
    (dump / "merged_ids.csv").write_text(merges)
    assert cli("ingest", "openalex", dump, "--lake", lake).code == 0
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    assert rows_of(lake, "works", "work_id") == [("doi:10.5555/1",), ("doi:10.5555/2",)]
    assert rows_of(lake, "matches", "ref_index, status") == [(1, "exact"), (2, "unmatched")]
    found = [citelake.Lake(lake).work(name)["doi"] for name in ("W8", "10.5555/draft", "10.5555/1")]
    assert found == ["10.5555/2", "10.5555/2", "10.5555/1"]


def row(kind, record_id, version, path, reading=0, **fields):
    own = {"kind": kind, "record_id": record_id, "version": version, "path": path}
    return {"source": "openalex", "reading": reading, **own, **fields}


def test_which_rows_of_the_log_count(spark):
    current = [
        row("version", "restored", "2026-12-01", "works"),
        row("version", "unmerged", "2026-12-01", "works"),
        row("deletion", "merged", "2026-10-01T24", "merges", merged_into="W2"),
        row("version", "blanked", "2026-09-01", "works"),
        row("version", "in a namesake", "2026-09-01", REFERENCES, type="book"),
        row("version", "no longer listed", "2026-12-01", "works"),
    ]
    others = [
        row("deletion", "restored", "2026-10-01T24", "list", 1),
        row("deletion", "unmerged", "2026-10-01T24", "merges", merged_into="W2"),
        row("deletion", "merged", "2026-10-02T24", "list", 1),
        row("deletion", "merged", "2026-01-01T24", "older merges", merged_into="W3"),
        row("version", "blanked", "2026-12-01", REFERENCES),
        row("version", "W4285719527", "2026-12-01", "works"),
        row("deletion", "no longer listed", "9999", "list"),
        row("version", "still listed", "2026-12-01", "works"),
        row("deletion", "still listed", "9999", "list", 1),
        row("file", None, None, "list", 1, file={"outcome": "complete"}),
    ]
    log = without_misread(log_of(spark, current + others))
    compacted = log.join(rows_to_keep(log), on="place", how="left_semi")
    assert len(current) + 2 in places(compacted)  # or an old dump would bring the work back
    for rows in (log, spark.createDataFrame(compacted.collect(), compacted.schema)):
        chosen = current_rows(rows, ["openalex"])
        assert places(chosen) == list(range(len(current)))


def test_what_an_earlier_reader_stored_is_mended():
    refs = [
        {"target": f"openalex:{one}", "asserted_by": "openalex"} for one in ("W4285719527", "W5")
    ]
    rows = [{"published": day, "refs": refs} for day in (None, "2001-01-01", "2001-01-10")]
    records = mended(pa.Table.from_pylist(rows, RECORDS.arrow_schema).slice(1)).to_pylist()
    assert [one["published"] for one in records] == ["2001", "2001-01-10"]
    for record in records:
        stated = [{name: value for name, value in one.items() if value} for one in record["refs"]]
        assert stated == [{}, refs[1]]
