import json
from functools import partial

import pytest

from citelake import Lake
from citelake.lake.ingest_log import FileResult
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines

TITLE = "A field guide to the birds of coastal reed beds"
LISTS = {
    "a.csv": f"My shelf\n\nID;Title;Author;Year;ISBN\nw50;{TITLE};Wren, W.;1950;0306406152\n",
    "a.bib": f"@book{{w50, title={{{TITLE}}}, author={{W. Wren}}, year=1950, isbn={{0306406152}}}}",
    "a.ris": f"TY  - BOOK\nID  - w50\nTI  - {TITLE}\nAU  - Wren, W.\nPY  - 1950\n"
    "SN  - 0306406152\nER  - \n",
    "a.jsonl": json.dumps(
        {"id": "w50", "title": TITLE, "author": "W. Wren", "year": 1950, "isbn": "0306406152"}
    ),
}


@pytest.fixture
def ingest(cli, spark, tmp_path):
    def run(name, content, *flags):
        (tmp_path / name).write_text(content)
        return cli(
            "ingest", "Shelf", tmp_path / name, "--catalog", "--lake", tmp_path / "lake", *flags
        )

    return run


@pytest.mark.parametrize("name", LISTS)
def test_every_format_gives_the_same_work(cli, ingest, tmp_path, name):
    assert ingest(name, LISTS[name]).code == 0
    (record,) = read_table(tmp_path / "lake", "records")
    assert (record["source"], record["record_id"], record["title"]) == ("shelf", "w50", TITLE)
    assert (record["authors"][0]["family"], record["isbns"]) == ("Wren", ["9780306406157"])

    references = tmp_path / "references.txt"
    references.write_text(f"Wren W (1950) {TITLE}. Heron Press\nISBN 0-306-40615-2\n")
    out = tmp_path / "out.jsonl"
    assert (
        cli("match", "--references", references, "--works", tmp_path / name, "--out", out).code == 0
    )
    assert [json.loads(line)["work"] for line in out.read_text().splitlines()] == ["w50"] * 2


def test_a_changed_file_updates_and_removes_only_its_own_records(cli, ingest, tmp_path):
    lake = tmp_path / "lake"

    def titles():
        return dict(rows_of(lake, "records", "record_id, title"))

    ingest("a.csv", "id,title\n1,One\n2,Two\n3,Three\n")
    ingest("b.csv", "id,title\n3,Three: a trio\n4,Four\n4,Again\n5,\n")
    assert titles() == {"1": "One", "2": "Two", "3": "Three: a trio", "4": "Four"}
    assert status(cli, lake)["sources"]["shelf"]["reject_count"] == 2
    assert cli("compact", "--lake", lake).code == 0
    ingest("b.csv", "id,title\n4,Fourth\n")
    assert titles() == {"1": "One", "2": "Two", "3": "Three", "4": "Fourth"}

    before = status(cli, lake)
    assert "Read 0 files" in ingest("b.csv", "id,title\n4,Fourth\n").out
    assert ingest("b.csv", "id,shelf mark\n4,A\n").code == 2
    after = status(cli, lake)
    assert after["runs"][-1]["number"] == before["runs"][-1]["number"] + 1
    for report in (before, after):
        del report["runs"], report["tables"]["runs"]
    assert after == before

    ingest("moved.csv", "id,title\n4,Fourth\n")
    ingest("moved.csv", "id,title\n6,Six\n")
    assert titles().keys() == {"1", "2", "3", "6"}
    ingest("moved.csv", "id,title\n6,Six\n", "--replace")
    assert titles() == {"6": "Six"}
    assert cli("drop", "shelf", "--lake", lake).code == 0
    assert status(cli, lake)["sources"] == {}


def test_two_files_that_number_their_rows_keep_their_works(ingest, tmp_path):
    def titles():
        return dict(rows_of(tmp_path / "lake", "records", "record_id, title"))

    ingest("a.csv", "id,title\n1,Reeds\n2,Rushes\n")
    done = ingest("b.csv", "id,title\n1,Herons\n2,Egrets\n3,Storks\n")
    assert (done.code, "shelf:1@b.csv" in done.out) == (0, True)
    of_b = {"1@b.csv": "Herons", "2@b.csv": "Egrets", "3": "Storks"}
    assert titles() == {"1": "Reeds", "2": "Rushes", **of_b}
    assert Lake(tmp_path / "lake").records.where("record_id = '1@b.csv'").count() == 1

    (tmp_path / "b.csv").unlink()
    ingest("moved.csv", "id,title\n1,Herons\n2,Egrets\n3,Storks\n")
    ingest("a.csv", "id,title\n1,Sedges\n")
    assert titles() == {"1": "Sedges", **of_b}


def test_a_spoilt_file_removes_no_work(ingest, tmp_path):
    good = "id,title\n" + "".join(f"{n},Work {n}\n" for n in range(10))
    spoilt = "id,title\n0,Mended\n" + "".join(f"{n},\n" for n in range(1, 10))
    ingest("a.csv", good)
    for flags, message in [
        (["--replace"], "nothing was replaced"),
        ([], "9 of the 10"),
        ([], "9 of"),
    ]:
        done = ingest("a.csv", spoilt, *flags)
        assert (done.code, message in done.err, "no text, field" in done.err) == (1, True, True)
    found = rows_of(tmp_path / "lake", "records", "title")
    assert found == [("Mended",), *((f"Work {n}",) for n in range(1, 10))]

    unfinished = ingest("a.csv", good + "x,A long title\n" * 5000 + "\0" * 100)
    assert (unfinished.code, "has zeros" in unfinished.err) == (2, True)


def test_a_work_without_an_id_keeps_its_name_when_rows_move(ingest, tmp_path):
    ingest("a.csv", "title,doi\nOne,\nTwo,10.5555/two\n")
    before = set(rows_of(tmp_path / "lake", "records", "record_id, title"))
    ingest("a.csv", "title,doi\nZero,\nTwo,10.5555/two\nOne,\n")
    assert ("10.5555/two", "Two") in before
    assert before < set(rows_of(tmp_path / "lake", "records", "record_id, title"))


def test_a_file_that_an_earlier_release_read_gains_its_references(ingest, tmp_path, monkeypatch):
    content = 'id,title,Cited References\n1,One,"Tern A, 2004, REEDS"\n'
    with monkeypatch.context() as earlier:
        earlier.setattr("citelake.lists.works.add_details", lambda *_: None)
        earlier.setattr(
            "citelake.ingest.catalogs.FileResult", partial(FileResult, reader_revision=5)
        )
        ingest("a.csv", content)
    assert rows_of(tmp_path / "lake", "records", "record_id, reference_count") == [("1", 0)]
    ingest("a.csv", content)
    assert rows_of(tmp_path / "lake", "records", "record_id, reference_count") == [("1", 1)]


def test_its_records_are_works_like_any_other(cli, spark, tmp_path):
    (tmp_path / "a.csv").write_text(f"id,title,author,doi\nw50,{TITLE},Wren,\nc,Mine,,10.5555/c\n")
    cited = [{"unstructured": f"Wren W (1950) {TITLE}."}, {"unstructured": "That other guide"}]
    write_lines(tmp_path / "a.jsonl", [crossref_work("c", reference=cited), crossref_work("d")])
    (tmp_path / "fixes.csv").write_text(
        "action,citing,reference,cited\nforce,shelf:c,other,10.5555/d"
    )
    config = tmp_path / "run.toml"
    config.write_text(
        'lake = "lake"\noverrides = "fixes.csv"\n[sources]\ncrossref = "a.jsonl"\n'
        '[catalogs]\nshelf = "a.csv"\n'
    )
    done = cli("run", config)
    assert (done.code, "does not list" in done.err) == (0, False)

    lake = Lake(tmp_path / "lake", spark=spark)
    assert list(lake.cites("Shelf:c").work_id) == ["doi:10.5555/d", "shelf:w50"]
    merged = lake.work("shelf:c")
    assert (merged["title"], merged["sources"]) == ("A title", ["crossref", "shelf"])
    assert [row.doi for row in lake.dois("crossref", "shelf").collect()] == ["10.5555/d"]
    assert cli("overlap", "--sources", "shelf,crossref", "--lake", tmp_path / "lake").code == 0
    assert rows_of(tmp_path / "lake", "overlap_pairs", "source_b, shared_count") == [("shelf", 1)]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["shelf"], "add --catalog"),
        (["crossref", "--catalog"], "cannot name a catalog"),
        (["doi", "--catalog"], "cannot name a catalog"),
        (["../shelf", "--catalog"], "cannot name a catalog"),
        (["shelf", "--catalog"], 'a field such as "title"'),
    ],
)
def test_a_wrong_call_gets_its_remedy(cli, tmp_path, arguments, advice):
    (tmp_path / "a.txt").write_text(f"Wren W (1950) {TITLE}.\n")
    name, *flags = arguments
    done = cli("ingest", name, tmp_path / "a.txt", *flags, "--lake", tmp_path / "lake")
    assert done.code == 2
    assert advice in done.err
