"""The report in a real browser, and a small lake that is built twice through the Python API."""

import pytest

import citelake
from tests.helpers import crossref_work, rows_of, write_lines

HOSTILE = "&amp;amp;lt;<img src=x onerror=document.title=1 {{ 7 * 7 }} $x^$"
PHONE = {"width": 360, "height": 740}


def opened(browser, file):
    """On a phone with no network."""
    page, requested = browser.new_context(viewport=PHONE, offline=True).new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(file.as_uri())
    assert [url for url in requested if not url.startswith("data:")] == [file.as_uri()]
    assert page.locator("table:visible").count() == 0
    for summary in page.locator("summary").all():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    return page


def cells(page, caption):
    rows = page.get_by_role("table", name=caption, exact=True).locator("tbody tr").all()
    return [row.locator("td").all_inner_texts() for row in rows]


def test_the_demos_report(browser, cli, demo_run, tmp_path):
    lake, outcome = demo_run
    assert f"The report is {lake / 'report.html'}" in outcome.out
    assert cli("report", "--lake", lake, "--out", tmp_path / "new" / "a.html").code == 0
    page = opened(browser, tmp_path / "new" / "a.html")
    assert page.locator("h2").count() == page.locator("h2 + .finding").count() == 6
    assert page.locator(".finding + figure, .finding + .pair:has(figure)").count() == 6

    pairs = [
        [a, b, *(f"{n:,}" for n in counts)] for a, b, *counts in rows_of(lake, "overlap_pairs", "*")
    ]
    assert cells(page, "Pairwise overlap") == pairs
    fates = cells(page, "References by status, reason and source")
    assert sum(int(row[2].replace(",", "")) for row in fates) == len(
        rows_of(lake, "matches", "status")
    )
    assert "No work in the lake resembles it" in [row[1] for row in fates]
    assert not any("_" in row[1] for row in fates)
    indicators = rows_of(lake, "work_indicators", "self_citation_count")
    own_count = sum(count or 0 for (count,) in indicators)
    assert cells(page, "Doubtful citations")[0] == ["Author self-citations", f"{own_count:,}"]
    for caption in [
        "Top hosts",
        "The most cited works",
        "A sample of fuzzy links",
        "Rejects by reason",
    ]:
        assert cells(page, caption), caption


@pytest.fixture(scope="module")
def twice_built(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one source")

    def citing(name, year, *cited, **fields):
        references = [{"DOI": f"10.5555/{one}"} for one in cited]
        return crossref_work(name, reference=references, issued={"date-parts": [[year]]}, **fields)

    pipeline = citelake.Pipeline(folder / "lake", spark)
    first = [
        citing("a", 2000, "a", "b", '"><x>'),
        citing("b", 2005, title=HOSTILE),
        citing("c", 2001, "b"),
    ]
    second = [citing("c", 2001, "a", indexed="2021-01-01T00:00:00Z")]
    for number, works in enumerate([first, second]):
        pipeline.ingest("crossref", write_lines(folder / f"{number}.jsonl", works))
        pipeline.graph(exact_only=True)
    pipeline.overlap()
    return folder / "lake"


def test_each_build_has_its_own_tables(spark, twice_built):
    last, previous = (
        citelake.Lake(twice_built, build=one, spark=spark) for one in ("last", "previous")
    )
    assert [list(lake.cites("10.5555/c").doi) for lake in (last, previous)] == [
        ["10.5555/a"],
        ["10.5555/b"],
    ]
    assert previous.records.where("doi = '10.5555/c'").first().refs[0].doi == "10.5555/b"
    with pytest.raises(citelake.CitelakeError, match="same records"):
        previous.table("overlap_sources")
    assert sorted(map(tuple, last.changes().collect())) == [
        ("gained", "doi:10.5555/c", "doi:10.5555/a"),
        ("lost", "doi:10.5555/c", "doi:10.5555/b"),
    ]


def test_a_lake_of_one_source_whose_data_stays_text(browser, spark, twice_built, tmp_path):
    lake = citelake.Lake(twice_built, spark=spark)
    lake.report(tmp_path / "report.html")
    page = opened(browser, tmp_path / "report.html")
    assert "Of its 3 works, 66.7% have references." in page.inner_text(".covers")
    assert "Of its 4 references, 50.0% lead to a work" in page.inner_text(".covers")
    assert "nothing to compare" in page.inner_text("main")
    assert page.locator("main img:not(figure img), x").count() == 0
    title = lake.work("10.5555/b")["title"]
    assert "<img" in title
    assert cells(page, "The most cited works")[1] == [f"{title} (2005)\n10.5555/b", "1"]
    assert (
        page.get_by_role("link", name="<x")
        .get_attribute("href")
        .startswith("https://doi.org/10.5555/%22")
    )
    assert [row[1] for row in cells(page, "Doubtful citations")] == ["0", "0", "1", "1"]
    assert "run citelake indicators" in page.inner_text("main")


def test_a_source_that_overlap_leaves_out_is_named(browser, spark, cli, tmp_path):
    def linking(name, *hosts):
        return crossref_work(name, link=[{"URL": f"https://{host}/{name}"} for host in hosts])

    works = [linking("a", "doi.org", "a.example.org"), linking("b", "doi.org")]
    write_lines(tmp_path / "works.jsonl", works)
    (tmp_path / "own.csv").write_text("doi,title,url\n10.5555/c,On c,https://a.example.org/c\n")
    config = tmp_path / "run.toml"
    config.write_text(
        'stages = []\n[sources]\ncrossref = "works.jsonl"\n[catalogs]\nown = "own.csv"'
    )
    assert cli("run", config, "--lake", tmp_path / "lake").code == 0

    text = opened(browser, tmp_path / "lake" / "report.html").inner_text("main")
    assert "Of the lake's 2 sources, only crossref was counted" in text
    assert "citelake overlap --sources crossref,own" in text
    hosts = citelake.Lake(tmp_path / "lake", spark=spark).summary("hosts")
    assert hosts.values.tolist() == [["a.example.org", 2, False], ["doi.org", 2, True]]


EXPORT = [
    "PT\tAU\tTI\tSO\tJ9\tSN\tPY\tVL\tBP\tDI\tCR\tUT",
    "J\tTern, A\tTides\tTIDAL AND COASTAL PATTERN ANALYSIS\tTIDAL COAST PATTERN\t0002-8282\t2004"
    "\t12\t33\t10.5555/tides\t\tWOS:1",
    "J\tAlder, B\tReeds\tTIDAL AND COASTAL PATTERN ANALYSIS\tTIDAL COAST PATTERN\t0002-8282\t2010"
    "\t18\t5\t10.5555/reeds\tTern A, 2004, TIDAL COAST PATTERN, V12, P33; "
    "Elm C, 1999, TIDAL COAST PATTERN, V7, P1; Fir D, 1998, TID COAST PATT ANAL, V6, P9; "
    "Gum E, 1997, TIDAL COAST POLICY, V5, P2\tWOS:2",
]


def test_a_journals_page_from_two_exports_that_overlap(browser, spark, cli, tmp_path):
    lake, export = tmp_path / "lake", tmp_path / "savedrecs.txt"
    export.write_text("\n".join(EXPORT))
    for name in ("first", "second"):
        assert cli("ingest", name, export, "--catalog", "--lake", lake).code == 0
    for stage in ("graph", "outside"):
        assert cli(stage, "--lake", lake).code == 0
    out = tmp_path / "journal.html"
    assert cli("report", "--issn", "0002-8282", "--out", out, "--lake", lake).code == 0

    page = opened(browser, out)
    assert cells(page, "Cited journals") == [
        ["TIDAL AND COASTAL PATTERN ANALYSIS", "3"],
        ["TIDAL COAST POLICY", "1"],
    ]
    for finding in ("25.0% of their 4 references", "75.0% of the 4 whose jour", "1 missing DOI."):
        assert finding in page.inner_text("body")
