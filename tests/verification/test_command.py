import csv
import json
import shutil

import pytest

import citelake
from citelake.lists.references import open_references
from tests.helpers import crossref_work, write_lines
from tests.report.test_report import HOSTILE, PHONE
from tests.verification.catalog import DUNES, TIDES, WORKS

SOUND = f"Alder A, et al. {TIDES['title']}. J Coast Stud. 2011;12:345-59."
SLIP = SOUND.replace("2011", "2008")
WRONG = SOUND.replace("Alder A, et al", "Fir H")
INVENTED = "Fir H. Quantum effects govern sediment transport. J Coast Stud. 2011;12:402-11."
BOOK = "Elm, G. (2004). A field guide to hedges. Oslo: Fjord Press."
RETRACTED = "https://doi.org/10.5555/retracted"
PREPRINT = "https://doi.org/10.5555/preprint"
BIBTEX = f"""@article{{alder,
  author = {{Alder, Ann and others}},
  title = {{{TIDES["title"]}}},
  journal = {{J Coast Stud}},
  year = {{2008}}
}}
"""


@pytest.fixture(scope="module")
def lake(spark, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    relation = {"is-preprint-of": [{"id-type": "doi", "id": "10.5555/tides"}]}
    records = [
        crossref_work("retracted", "RETRACTED: Moonlight salts the sea"),
        crossref_work("preprint", "An early title", type="posted-content", relation=relation),
    ]
    for command in (
        ("ingest", "library", write_lines(folder / "works.jsonl", WORKS), "--catalog"),
        ("ingest", "crossref", write_lines(folder / "crossref.jsonl", records)),
        ("versions",),
    ):
        assert cli(*command, "--lake", folder / "lake").code == 0
    return folder / "lake"


@pytest.fixture
def verify(cli, lake, tmp_path):
    def run(texts, *arguments, name="list.txt"):
        (tmp_path / name).write_text("\n".join(texts))
        return cli("verify", tmp_path / name, "--lake", lake, *arguments)

    return run


@pytest.mark.both_engines
def test_each_reference_gets_its_row_in_order(verify, tmp_path):
    outcome = verify(
        [SOUND, SLIP, WRONG, INVENTED, BOOK, RETRACTED, PREPRINT],
        "--out",
        out := tmp_path / "out.csv",
    )
    rows = list(csv.DictReader(out.open(encoding="utf-8-sig")))
    columns = ("reference", "verdict", "doi", "retracted", "published")
    assert [tuple(map(row.get, columns)) for row in rows] == [
        ("1", "verified", "10.5555/tides", "false", ""),
        ("2", "slip", "10.5555/tides", "false", ""),
        ("3", "wrong", "10.5555/tides", "false", ""),
        ("4", "not_found", "", "", ""),
        ("5", "not_covered", "", "", ""),
        ("6", "verified", "10.5555/retracted", "true", ""),
        ("7", "verified", "10.5555/preprint", "false", "doi:10.5555/tides"),
    ]
    assert rows[1]["differences"] == "year: 2008 -> 2011"
    assert outcome.out.startswith(f"[3] wrong: {WRONG}\n    authors: Fir H. -> Ann Alder; ")


@pytest.mark.parametrize(
    ("texts", "code"),
    [([SOUND, SLIP, BOOK, PREPRINT], 0), ([WRONG], 1), ([INVENTED], 1), ([RETRACTED], 1)],
)
def test_exit_code(verify, texts, code):
    assert verify(texts).code == code


def test_a_column_for_the_first_author_drops_no_other(verify):
    rows = ["First Author,Title", f"Ann Alder,{TIDES['title']}"]
    assert "verified" in verify(rows, name="list.csv").out
    assert "slip" in verify([rows[0].removeprefix("First "), rows[1]], name="list.csv").out


def test_an_entry_keeps_its_fields_and_gains_suggestions(verify, tmp_path):
    verify([BIBTEX], "--out", out := tmp_path / "out.bib", name="list.bib")
    assert out.read_text() == BIBTEX.replace(
        "{2008}",
        "{2008},\n  doi = {10.5555/tides},\n  citelake_verdict = {slip},\n"
        "  citelake_suggested_year = {2011}",
    )


@pytest.mark.parametrize("suffix", [".bib", ".ris"])
def test_a_text_becomes_entries_with_the_works_own_fields(verify, tmp_path, suffix):
    verify([SLIP, WRONG, BOOK], "--out", out := tmp_path / f"out{suffix}")
    first, *others = open_references(out).items()
    assert (first.reference.year, first.reference.doi) == (2011, "10.5555/tides")
    assert [item.values.get("doi") for item in others] == [None, None]
    assert "A field guide to hedges" in out.read_text()


def test_the_page_has_the_worst_first_and_marks_differences(verify, browser, tmp_path):
    hostile = SOUND.replace("shallow", HOSTILE.replace("<", "< "))
    verify(
        [SOUND, SLIP, RETRACTED, WRONG, f"{BOOK} {HOSTILE}", hostile],
        "--out",
        out := tmp_path / "out.html",
    )
    page = browser.new_context(viewport=PHONE, offline=True).new_page()
    page.goto(out.as_uri())
    assert page.locator("h2").all_inner_texts()[:3] == [
        "4: wrong",
        "3: verified, and the work is retracted",
        "2: slip",
    ]
    assert page.locator("article.slip").first.locator("mark").all_inner_texts() == ["2008", "2011"]
    assert page.locator("img").count() == 0
    assert HOSTILE in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_notebook_gets_what_the_command_writes(verify, lake, tmp_path):
    texts = [SOUND, SLIP, INVENTED, RETRACTED, PREPRINT]
    verify(texts, "--out", out := tmp_path / "out.jsonl")
    frame = citelake.Lake(lake).verify(texts)
    assert json.loads(frame.to_json(orient="records")) == list(map(json.loads, out.open()))
    assert frame["differences"][1] == [{"field": "year", "stated": "2008", "found": "2011"}]


def test_a_graph_that_is_behind_accuses_nobody_of_invention(cli, lake, tmp_path):
    shutil.copytree(lake, copy := tmp_path / "lake")
    more = write_lines(tmp_path / "more.jsonl", [{**DUNES, "id": "more"}])
    cli("ingest", "more", more, "--catalog", "--lake", copy)
    with pytest.warns(UserWarning, match="older than the last ingest"):
        frame = citelake.Lake(copy).verify([INVENTED, RETRACTED])
    assert frame["verdict"].tolist() == ["not_covered", "verified"]
    assert frame["retracted"].isna().all()


def test_mistakes_get_one_line(cli, verify, tmp_path, monkeypatch):
    assert "end the name in" in verify([SOUND], "--out", tmp_path / "out.pdf").err
    assert "is the list itself" in verify([BIBTEX], "--out", tmp_path / "a.bib", name="a.bib").err
    monkeypatch.chdir(tmp_path)
    outcome = cli("verify", "list.txt")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert "give --lake, --works or --online" in outcome.err
