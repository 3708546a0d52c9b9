"""Old ids resolve, a copy can follow the graph, named builds last, and a large loss stops a run."""

import csv
import json
import shutil

import pytest

import citelake
from citelake.graph import redirects, tables
from tests.helpers import crossref_work, frame_of, read_table, rows_of, status, write_lines

# The works of three builds, each with its other identifiers, and the redirects after the third.
# `a` is a catalog, and a title follows the =.
FATES = {
    "gains a DOI": (
        [{"pmid:1": "pubmed:1"}, {"doi:a": "pubmed:1 pmid:1"}, {"doi:a": "pubmed:1 pmid:1"}],
        [("pmid:1", "doi:a", "renamed", 2)],
    ),
    "corrected twice": (
        [{"doi:b1": "tei:b"}, {"doi:b2": "tei:b"}, {"doi:b3": "tei:b"}],
        [("doi:b1", "doi:b3", "renamed", 3), ("doi:b2", "doi:b3", "renamed", 3)],
    ),
    "comes back to life": (
        [{"doi:c1": "tei:c"}, {"doi:c2": "tei:c"}, {"doi:c1": "tei:c"}],
        [("doi:c2", "doi:c1", "renamed", 3)],
    ),
    "merged by mistake, and parted": (
        [{"doi:d1": "tei:d", "doi:d2": ""}, {"doi:d2": "tei:d"}, {"doi:d2": "", "doi:d3": "tei:d"}],
        [("doi:d1", "doi:d3", "renamed", 3)],
    ),
    "merged, and its record deleted": (
        [{"doi:e1": "tei:e", "doi:e2": ""}, {"doi:e2": "tei:e"}, {"doi:e2": ""}],
        [("doi:e1", "doi:e2", "merged", 2)],
    ),
    "merged, and renamed without its record": (
        [{"tei:f": "", "doi:f1": "dblp:f"}, {"doi:f1": "dblp:f tei:f"}, {"doi:f2": "dblp:f"}],
        [("doi:f1", "doi:f2", "renamed", 3), ("tei:f", "doi:f2", "renamed", 3)],
    ),
    "split, with the leading record": (
        [{}, {"doi:g": "a:g pubmed:7 tei:g"}, {"a:g": "", "pmid:7": "pubmed:7", "tei:g": ""}],
        [("doi:g", "pmid:7", "split", 3)],
    ),
    "a catalog's entry": (
        [{"doi:j1": "a:1=Moths"}, {"doi:j2": "a:1=MOTHS"}, {"doi:j2": "a:1=Butterflies"}],
        [("doi:j1", "doi:j2", "renamed", 2)],
    ),
    "a catalog's row, which another work takes": (
        [{"doi:k1": "a:2=Moths", "doi:k2": "a:3=Owls"}, {"doi:k2": "a:2=Owls"}, {"doi:k2": ""}],
        [("doi:k1", None, "removed", 2)],
    ),
    "removed": ([{"doi:h": "tei:h"}, {}, {}], [("doi:h", None, "removed", 2)]),
    "removed, and back from another source": (
        [{"openalex:W1": "arxiv:1"}, {}, {"doi:i": "arxiv:1"}],
        [("openalex:W1", "doi:i", "renamed", 3)],
    ),
}
PAPERS = 60
EDGE = "citing_id, cited_id"


def test_where_old_ids_lead(spark, materialize):
    def identifiers_of(build):
        works = {id: own for builds, _ in FATES.values() for id, own in builds[build - 1].items()}
        names = [(id, *name.split("=")) for id, own in works.items() for name in [id, *own.split()]]
        rows = [(name, id, True) for id, name, *_ in names]
        identifiers = frame_of(spark, tables.WORK_IDENTIFIERS, rows)
        entries = [(*name.split(":"), *title) for _, name, *title in names if title]
        records = spark.createDataFrame(entries, "source string, record_id string, title string")
        return identifiers.select("work_id").distinct(), identifiers, records

    rows = frame_of(spark, tables.WORK_REDIRECTS, [])
    for build in (2, 3):
        (old_ids, *old), (ids, *new) = identifiers_of(build - 1), identifiers_of(build)
        ended = redirects.with_identifiers(old_ids.join(ids, "work_id", "left_anti"), *old)
        owners = redirects.list_owners(*new)
        rows = redirects.follow(rows, ended, owners, old_ids, ids, build, materialize)
    expected = {row for _, own in FATES.values() for row in own}
    assert set(map(tuple, rows.drop("identifiers").collect())) == expected


def articles(folder, number, dois, deleted=()):
    """Writes an update of PubMed. Each article cites the same book."""
    listed = "".join(
        f"""<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>
        <ArticleTitle>Hedge number {pmid}</ArticleTitle></Article></MedlineCitation><PubmedData>
        <ArticleIdList><ArticleId IdType="doi">{doi}</ArticleId></ArticleIdList><ReferenceList>
        <Reference><Citation>doi:10.5555/book</Citation></Reference></ReferenceList></PubmedData>
        </PubmedArticle>"""
        for pmid, doi in dois.items()
    )
    gone = "".join(f"<PMID>{pmid}</PMID>" for pmid in deleted)
    file = folder / f"pubmed25n{number:04}.xml"
    file.write_text(
        f"<PubmedArticleSet>{listed}<DeleteCitation>{gone}</DeleteCitation></PubmedArticleSet>"
    )
    return file


@pytest.fixture(scope="module")
def built(spark, cli, tmp_path_factory):
    """In its second build, every article but a deleted one has had its DOI corrected."""
    folder = tmp_path_factory.mktemp("history")
    wrong = {pmid: f"10.5555/wrong.{pmid}" for pmid in range(1, PAPERS + 1)}
    right = {pmid: f"10.5555/right.{pmid}" for pmid in range(2, PAPERS + 1)}
    rules = folder / "rules.csv"
    rules.write_text("action,citing,reference,cited\nforbid,10.5555/wrong.3,,10.5555/book\n")
    (folder / "library.csv").write_text("id,title\n1,Moths of the lagoon\n")
    for command in [
        ["ingest", "library", folder / "library.csv", "--catalog"],
        ["ingest", "crossref", write_lines(folder / "book.jsonl", [crossref_work("book")])],
        ["ingest", "pubmed", articles(folder, 1, wrong)],
        ["graph", "--exact-only"],
        ["keep", "Study-1"],
        ["ingest", "pubmed", articles(folder, 2, right, deleted=[1])],
        ["graph", "--exact-only", "--overrides", rules],
    ]:
        outcome = cli(*command, "--lake", folder / "lake")
        assert outcome.code == 0, outcome.err
    return folder / "lake"


@pytest.fixture
def lake(built, tmp_path):
    return shutil.copytree(built, tmp_path / "lake")


def changes(cli, lake, since):
    out = lake.with_name("changes.csv")
    export = ["export", "csv", "--table", "citation_changes", "--out", out, "--lake", lake]
    outcome = cli(*export, "--since", since)
    assert outcome.code == 0, outcome.err
    with out.open() as file:
        return [
            ((row["citing_id"], row["cited_id"]), row["change"]) for row in csv.DictReader(file)
        ]


def test_old_ids_resolve_in_look_ups_lists_and_overrides(built, tmp_path):
    opened = citelake.Lake(built)
    assert opened.work("https://doi.org/10.5555/WRONG.2")["work_id"] == "doi:10.5555/right.2"
    assert opened.cites("doi:10.5555/wrong.3").empty  # by the override
    with pytest.raises(citelake.CitelakeError, match=r"wrong\.1 was removed in build 2"):
        opened.work("10.5555/wrong.1")
    (tmp_path / "list.csv").write_text("work_id,title\ndoi:10.5555/wrong.2,Hedge\n")
    (tmp_path / "list.txt").write_text("10.5555/wrong.2\n")
    for ids in (["10.5555/wrong.2"], tmp_path / "list.csv", tmp_path / "list.txt"):
        assert list(opened.related(ids, "citation")["work_id"]) == ["doi:10.5555/book"]


def test_history_and_named_builds_outlast_a_kill_a_rebuild_and_compact(cli, lake, monkeypatch):
    (lake / "overrides.csv").unlink()
    monkeypatch.setattr("citelake.lake.state.State.add_build", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        citelake.Pipeline(lake).graph(exact_only=True)
    monkeypatch.undo()
    assert "This is build 3" in cli("graph", "--exact-only", "--rebuild", "--lake", lake).out
    assert cli("compact", "--lake", lake).code == 0

    assert citelake.Lake(lake).work("10.5555/wrong.2")["doi"] == "10.5555/right.2"
    regained = {"citing_id": "doi:10.5555/right.3", "change": "gained"}
    assert read_table(lake, "citation_changes", "citing_id, change", "build = 3") == [regained]
    study = citelake.Lake(lake, build="study-1")
    assert (study.build_number, study.references().count()) == (1, PAPERS)
    first = set(map(tuple, study.citations.select("citing_id", "cited_id").collect()))
    last = set(rows_of(lake, "citations", EDGE))
    assert dict(changes(cli, lake, 0)) == dict.fromkeys(last, "gained")
    expected = dict.fromkeys(last - first, "gained") | dict.fromkeys(first - last, "lost")
    assert sorted(changes(cli, lake, "study-1")) == sorted(expected.items())

    out = lake.with_name("pairs")
    assert cli("export", "doi-pairs", "--build", "study-1", "--out", out, "--lake", lake).code == 0
    manifest = json.loads((out / "_manifest.json").read_text())
    assert (manifest["build_number"], manifest["row_count"]) == (1, PAPERS)
    assert status(cli, lake)["kept"]["study-1"]["stages"] == ["records", "graph", "figures"]
    assert cli("keep", "study-1", "--release", "--lake", lake).code == 0
    assert cli("compact", "--lake", lake).code == 0
    with pytest.raises(citelake.CitelakeError, match="compacted away"):
        study.table("citations")


WRONG_CALLS = {
    "keep study-1": "already keeps study-1",
    "keep 2026": "not a number",
    "keep Previous": "cannot name builds",
    "keep study-2 --release": "did you mean study-1?",
    "export csv --table works --build study --out a": "did you mean study-1?",
    "export csv --table hosts --build study-1 --out a": "study-1 was kept without hosts",
    "export csv --table works --since 1 --out a": "--table citation_changes",
    "export csv --table citation_changes --since 3 --out a": "later than build 2",
    "graph --max-loss 20": "from 0 to 1",
}


@pytest.mark.parametrize(("call", "remedy"), WRONG_CALLS.items(), ids=WRONG_CALLS)
def test_a_wrong_call(cli, built, tmp_path, monkeypatch, call, remedy):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*call.split(), "--lake", built)
    assert (outcome.code, remedy in outcome.err) == (2, True), outcome.err


def test_a_catalogs_row_keeps_its_id_when_its_doi_is_added_or_corrected(spark, cli, tmp_path):
    lake, file = tmp_path / "lake", tmp_path / "shelf.csv"
    ids = []
    for dois in (["", "10.5555/typo"], ["10.5555/peat", "10.5555/moss"]):
        rows = zip(["Peat cutting,Alder,1980", "Moss walls,Birch,1990"], dois, strict=True)
        file.write_text("title,author,year,doi\n" + "".join(f"{a},{b}\n" for a, b in rows))
        assert cli("ingest", "shelf", file, "--catalog", "--lake", lake).code == 0
        assert cli("graph", "--exact-only", "--lake", lake).code == 0
        ids.append([work_id for _, work_id in rows_of(lake, "works", "year, work_id")])
    assert set(rows_of(lake, "work_redirects", "old_id, new_id")) == set(zip(*ids, strict=True))


def test_changes_are_not_listed_across_a_lost_table(cli, lake):
    shutil.rmtree(lake / "citation_changes")
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
    export = ["export", "csv", "--table", "citation_changes", "--out", lake.with_name("out")]
    assert "only since build 2" in cli(*export, "--since", 1, "--lake", lake).err


def test_a_loss_of_works_stops_the_run_until_it_is_allowed(cli, lake, tmp_path):
    works = rows_of(lake, "works", "work_id")
    cli("ingest", "pubmed", articles(tmp_path, 3, {}, range(2, 57)), "--lake", lake)
    stopped = cli("graph", "--exact-only", "--lake", lake)
    assert (stopped.code, "lose 55 of its 61 works" in stopped.err) == (1, True)
    assert stopped.err.endswith("`citelake graph --exact-only --max-loss 1`\n")
    assert rows_of(lake, "works", "work_id") == works
    assert citelake.Lake(lake, build="previous").build_number == 1

    assert "build 3" in cli("graph", "--exact-only", "--max-loss", 1, "--lake", lake).out
    assert len(read_table(lake, "citation_changes", where="build = 3")) == 54
    assert status(cli, lake)["stages"]["graph"]["settings"].keys() == {"exact_only", "keep_state"}


def test_only_its_own_source_explains_a_loss_of_edges(cli, lake, tmp_path):
    emptied = articles(tmp_path, 3, dict.fromkeys(range(2, PAPERS + 1), ""))
    emptied.write_text(emptied.read_text().replace("10.5555/book", "10.5555/other"))
    cli("ingest", "pubmed", emptied, "--lake", lake)
    assert cli("drop", "library", "--lake", lake).code == 0
    assert "lose 58 of its 58 citations" in cli("graph", "--exact-only", "--lake", lake).err
    assert len(list(lake.glob("citations/*.parquet"))) == 2

    assert cli("ingest", "pubmed", emptied, "--replace", "--lake", lake).code == 0
    assert cli("graph", "--exact-only", "--lake", lake).code == 0
