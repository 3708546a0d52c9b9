"""The guides to a journal and its report run on a stand-in's journal, whose tables are known."""

import csv
from pathlib import Path

import pytest

import citelake
from citelake.lake.folder import LakeFolder
from citelake.queries.selection_tables import TABLES
from citelake.report.selection_files import TableFolder
from citelake.storage.location import Location
from tests.fetch.services import Crossref
from tests.helpers import crossref_work
from tests.manual.pages import PAGES
from tests.manual.reader import Reader
from tests.servers import StandIn

PRINT, ONLINE, OTHER, ROR = "0002-8282", "1944-7981", "0012-9682", "05a28rw58"
TIDES = "Tidal mixing and the salinity of shallow coastal lagoons"
REEDS = "Seasonal growth of reed beds along regulated lowland rivers"
HOSTILE = "=1+1 <img src=x onerror=alert(1) {{ 7 * 7 }} $x^$"


def article(name, title, year, family, issns, *references, **fields):
    institution = {"name": "Tide Institute", "id": [{"id": ROR, "id-type": "ROR"}]}
    affiliations = [institution] if family == "Alder" else []
    journal = "Annals of Water" if issns == [OTHER] else "Lagoon Review"
    return crossref_work(
        name,
        title,
        author=[{"given": "Ann", "family": family, "affiliation": affiliations}],
        issued={"date-parts": [[year]]},
        ISSN=issns,
        reference=[{"DOI": f"10.5555/{r}"} if isinstance(r, str) else r for r in references],
        **{"container-title": [journal]} | fields,
    )


RETRACTION = {"type": "retraction", "DOI": "10.5555/notice", "updated": {"date-parts": [[2012]]}}
MISSING = {"unstructured": f"Birch A. {TIDES}. Annals of Water, 2010."}
WRONG = {"DOI": "10.5555/tides", "unstructured": f"Cedar A. {REEDS}. Annals of Water, 2011."}
WORKS = [
    article(
        "a", HOSTILE, 2018, "Alder", [PRINT, ONLINE], "tides", "reeds", "gone", "old", "online"
    ),
    article("b", "B", 2020, "Alder", [PRINT, ONLINE], "a", "gone", MISSING, funder=[{"name": "F"}]),
    article("c", "C", 2020, "Elm", [PRINT, ONLINE], "a", WRONG, **{"is-referenced-by-count": 40}),
    article("online", "D", 2016, "Fir", [ONLINE]),
    article("old", "E", 2000, "Gum", [PRINT, ONLINE]),
    article("tides", TIDES, 2010, "Birch", [OTHER], "old", **{"updated-by": [RETRACTION]}),
    article("reeds", REEDS, 2011, "Cedar", [OTHER]),
]
EXPECTED = {
    "works": (
        "doi citation_count known_citation_count counted_by",
        "c,0,40,crossref a,2,2,lake online,1,1,lake b,0,0,lake",
    ),
    "years": ("year work_count reference_count linked_count", "2016,1,, 2018,1,5,4 2020,2,5,4"),
    "types": ("type work_count", "journal-article,4"),
    "authors": ("name work_count", "Ann_Alder,2 Ann_Elm,1 Ann_Fir,1"),
    "institutions": ("ror work_count", f"{ROR},2"),
    "funders": ("name work_count", "F,1"),
    "open_access": ("open_access work_count", ",4"),
    "cited_journals": ("journal citation_count", ",2 Lagoon_Review,4 Annals_of_Water,4"),
    "ages": ("age citation_count", ",2 2,3 7,1 8,1 9,1 10,1 18,1"),
    "outside_works": ("doi citation_count", "gone,2"),
    "citing_journals": ("journal citation_count", "Lagoon_Review,3"),
    "citing_authors": ("name work_count", "Ann_Alder,2 Ann_Elm,1"),
    "self_citations": (
        "direction kind compared_count self_citation_count",
        "made,author,8,1 made,journal,8,4 received,author,3,1 received,journal,3,3",
    ),
    "retracted": ("doi", ""),
    "retracted_references": ("citing_doi cited_doi after_retraction", "a,tides,True b,tides,True"),
    "wrong_dois": ("citing_doi ref_index refused_identifier cited_doi", "c,2,doi:tides,reeds"),
    "missing_dois": ("citing_doi ref_index cited_doi", "b,3,tides"),
    "without_references": ("doi", "online"),
}


@pytest.fixture(scope="module")
def folder(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guides")
    with pytest.MonkeyPatch.context() as patch, StandIn(Crossref(WORKS)) as service:
        patch.chdir(folder)
        patch.setenv("CITELAKE_CROSSREF_URL", service.url)
        reader = Reader(cli, patch)
        for guide in ("journal", "report"):
            reader.follow(PAGES[f"docs/guides/{guide}.md"], compares_output=False)
    assert "Graph: 7 works, 11 references" in reader.printed
    assert "What is cited most" in (folder / "journal" / "report.html").read_text()
    return folder


@pytest.mark.parametrize("name", EXPECTED)
def test_the_tables(folder, name):
    columns, expected = (text.split() for text in EXPECTED[name])
    with (folder / "review-tables" / f"{name}.csv").open(newline="") as file:
        rows = [",".join(row[one] for one in columns) for row in csv.DictReader(file)]
    assert [row.replace("10.5555/", "").replace(" ", "_") for row in rows] == expected


def test_the_page_says_what_it_covers_and_lacks(folder):
    page = (folder / "review.html").read_text()
    assert "<h1>Lagoon Review</h1>" in page
    assert "It was fetched whole from crossref" in page
    assert "75.0% have references, and 80.0% of their 10 references lead to a work" in page
    assert f"fetch openalex --issn {PRINT} --years 2015- --citing --lake journal" in page
    assert "The lake holds 3 of their 43 known citations" in page
    assert "citelake preservation --keepers" in page
    assert {path.stem for path in folder.glob("review-tables/*.csv")} == {*TABLES} - {
        "not_preserved"
    }


def test_text_stays_text(folder):
    page = (folder / "review.html").read_text()
    assert "&lt;img src=x onerror=alert(1) {{ 7 * 7 }}" in page
    assert "<img src=x" not in page
    assert "'=1+1" in (folder / "review-tables" / "works.csv").read_text()


@pytest.mark.parametrize(
    ("selection", "work_count"),
    [
        ({"issn": ONLINE}, 5),
        ({"ror": ROR}, 2),
        ({"works": ["10.5555/a", "10.5555/c"], "years": 2020}, 1),
    ],
)
def test_each_way_to_select(spark, folder, selection, work_count):
    with citelake.Lake(folder / "journal", spark=spark) as lake:
        selected = lake.select(**selection)
        assert selected.table("types").first()["work_count"] == work_count
        with pytest.raises(citelake.CitelakeError, match="run `citelake preservation"):
            selected.table("not_preserved")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--issn 0002-8283", "wrong check digit"),
        ("--issn=", "is empty"),
        ("--years 2020", "add --issn, --ror or --list"),
        (f"--ror {ROR} --years 1990 --out new.html", f"fetch openalex --ror {ROR} --years 1990"),
        (f"--ror {ROR}", "is not citelake's report"),
        (f"--ror {ROR} --out mine.html --tables", "works.csv is not as citelake wrote it"),
        ("--list mine.txt --years 1990", "fetch crossref --ids mine.txt"),
        ("--list mine.txt --out mine.txt", "is the list itself"),
    ],
)
def test_a_mistake_overwrites_nothing(cli, folder, tmp_path, monkeypatch, flags, advice):
    monkeypatch.chdir(tmp_path)
    Path("mine-tables").mkdir()
    mine = [Path(f"report-{ROR}.html"), Path("mine-tables/works.csv"), Path("mine.txt")]
    for file in mine:
        file.write_text("10.5555/a")
    outcome = cli("report", "--lake", folder / "journal", *flags.split())
    assert outcome.code == 2
    assert advice in outcome.err
    assert {file: file.read_text() for file in Path().rglob("*.*")} == dict.fromkeys(
        mine, "10.5555/a"
    )


def test_tables_are_replaced_unless_they_were_edited(spark, tmp_path):
    def write(name):
        page, lake = Location.of(tmp_path / "a.html"), LakeFolder(Location.of(tmp_path / "lake"))
        TableFolder(page, TABLES, lake).write({name: spark.range(1)})

    write("types")
    write("works")
    (file,) = tmp_path.glob("a-tables/*.csv")
    file.write_text("id,my note\n")
    with pytest.raises(citelake.CitelakeError, match="move it"):
        write("works")
