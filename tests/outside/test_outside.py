import shutil

import pytest

from citelake import CitelakeError, Lake, Pipeline
from tests.helpers import crossref_work, read_table, rows_of, write_lines

TIDES = "Tidal mixing and the residence time of coastal lagoons"
BOOK = "Wren, Wilma, and Björn Åsp. 1950. Über die Vögel der Küste. London: Heron Press."
SALT = "Birch B. Salt marsh creeks after storms. J Coast Stud 2009;10:77-89."
REFERENCES = {
    "a": [
        {"unstructured": f"{SALT} doi:10.5555/SALT PMID: 990000001"},
        {"unstructured": BOOK},
        {"DOI": "10.5555/paper", "article-title": TIDES, "author": "Alder", "year": "2009"},
        {"DOI": "10.5555/article"},
        {"key": "empty"},
    ],
    "b": [
        {"unstructured": "PMID: 990000001"},
        {"unstructured": SALT},
        {"volume-title": "Über die Vögel der Küste", "author": "Wren", "year": "1950"},
        {"DOI": "10.5555/paper"},
        {"DOI": "10.48550/arXiv.2101.00001"},
    ],
    "c": [
        {"unstructured": SALT.replace("2009;10:77-89", "10, 77 (2009)")},
        {"unstructured": "arXiv:2101.00001v2"},
        {"ISBN": "0-306-40615-2"},
        {"unstructured": f'Alder, A. 2011. Data for: "{TIDES}." doi:10.5555/data'},
    ],
}


@pytest.fixture(scope="module")
def path(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    fields = {"author": [{"given": "A", "family": "Alder"}], "issued": {"date-parts": [[2011]]}}
    works = [crossref_work("article", TIDES, **fields)]
    works += [crossref_work(name, reference=listed) for name, listed in REFERENCES.items()]
    pipeline = Pipeline(folder / "lake", spark)
    pipeline.ingest("crossref", write_lines(folder / "dump.jsonl", works))
    pipeline.graph()
    with pytest.raises(CitelakeError, match="run `citelake outside`"):
        Lake(folder / "lake").cited_by("10.5555/salt", outside=True)
    pipeline.outside()
    pipeline.versions()
    return folder / "lake"


@pytest.fixture
def lake(path, spark):
    return Lake(path, spark=spark)


def test_each_reference_goes_under_one_identifier_or_cluster(path):
    *identified, (book, book_count) = rows_of(path, "outside_works", "outside_id, cited_by_count")
    assert identified == [
        ("arxiv:2101.00001", 2),
        ("doi:10.5555/data", 1),
        ("doi:10.5555/paper", 2),
        ("doi:10.5555/salt", 3),
        ("isbn:9780306406157", 1),
    ]
    assert (book[:5], book_count) == ("text:", 2)
    assert len(read_table(path, "outside_citations")) == 12
    assert rows_of(path, "citations", "citing_doi, cited_doi") == [("10.5555/a", "10.5555/article")]


def test_a_work_is_described_as_its_references_write_it(lake):
    salt = lake.work("PMID: 990000001", outside=True)
    assert (salt["doi"], salt["year"], salt["container"]) == ("10.5555/salt", 2009, "J Coast Stud")
    assert salt["title"] == "Salt marsh creeks after storms"
    assert [author["family"] for author in salt["authors"]] == ["Birch"]

    cited = lake.cites("10.5555/b", titles=True, outside=True)
    assert list(cited.reason) == ["arxiv", "doi", "doi", "text"]
    assert cited.title.iloc[-1] == "Über die Vögel der Küste"
    assert list(lake.cited_by(cited.work_id.iloc[-1], outside=True).doi) == [
        "10.5555/a",
        "10.5555/b",
    ]
    assert lake.cites("10.48550/arxiv.2101.00001", outside=True).empty


SCREENED = {
    "title, author and year": ("UBER DIE VOGEL DER KUSTE.,Wren,1950,,,", ["text:"]),
    "no year": ("Über die Vögel der Küste,Wren,,,,", ["text:"]),
    "another edition": ("Über die Vögel der Küste,Wren,1960,,,", []),
    "a long title": ("Salt marsh creeks after storms,Burch,2009,,,", ["doi:1"]),
    "volume and page": (",Birch,2009,10,77,", ["doi:1"]),
    "a twin of the entry's work": ("Über die Vögel der Küste,Wren,1950,,,10.5555/data", ["text:"]),
    "another DOI": ("Salt marsh creeks after storms,Birch,2009,,,10.5555/preprint", []),
}


@pytest.mark.parametrize(("entry", "expected"), SCREENED.values(), ids=SCREENED)
def test_a_screened_entry_removes_the_work_that_it_describes(lake, tmp_path, entry, expected):
    listed = tmp_path / "screened.csv"
    listed.write_text(f"title,authors,year,volume,first_page,doi\n{entry}\n", encoding="utf-8")
    before, after = (
        set(lake.related("10.5555/b", "citation", outside=True, screened=one).work_id)
        for one in ((), listed)
    )
    assert [work_id[:5] for work_id in before - after] == expected


def test_related_writes_volume_and_page(cli, path, tmp_path):
    listed, out = write_lines(tmp_path / "b.jsonl", [{"doi": "10.5555/b"}]), tmp_path / "out.ris"
    cli("related", listed, "--by", "citation", "--outside", "--out", out, "--lake", path)
    assert "T2  - J Coast Stud\nVL  - 10\nSP  - 77\n" in out.read_text(encoding="utf-8")


def test_the_id_of_a_cluster_leads_to_its_work_once_the_lake_has_that(lake, path, tmp_path):
    old_id = lake.cites("10.5555/b", outside=True).work_id.iloc[-1]
    fields = {"author": [{"given": "W", "family": "Wren"}], "issued": {"date-parts": [[1950]]}}
    book = crossref_work("book", "Über die Vögel der Küste", type="book", **fields)
    pipeline = Pipeline(shutil.copytree(path, tmp_path / "lake"))
    pipeline.ingest("crossref", write_lines(tmp_path / "book.jsonl", [book]))
    pipeline.outside()
    assert Lake(tmp_path / "lake").work(old_id)["doi"] == "10.5555/book"


def test_without_the_option_nothing_changes(lake):
    with pytest.raises(CitelakeError, match=r"no work doi:10.5555/salt.*outside=True"):
        lake.cited_by("10.5555/salt")
    assert [row.doi for row in lake.most_cited().collect()] == ["10.5555/article"]
    assert list(lake.cites("10.5555/a").doi) == ["10.5555/article", "10.5555/paper", "10.5555/salt"]
    top = lake.most_cited(1, outside=True).first()
    assert (top.doi, top.year, top.cited_by_count) == ("10.5555/salt", 2009, 3)


def test_an_outside_version_counts_for_the_family(lake, path):
    versions = read_table(path, "outside_works", "outside_id, version_of", "version_of IS NOT NULL")
    assert versions == [{"outside_id": "doi:10.5555/paper", "version_of": "doi:10.5555/article"}]
    counts = {
        row.doi: row.cited_by_count
        for row in lake.most_cited(by_family=True, outside=True).collect()
    }
    assert (counts["10.5555/article"], counts.get("10.5555/paper")) == (2, None)
    for doi in ("10.5555/article", "10.5555/paper"):
        citing = lake.cited_by(doi, by_family=True, outside=True)
        assert list(citing.doi) == ["10.5555/a", "10.5555/b"]
    assert list(lake.cited_by("10.5555/article", by_family=True).doi) == ["10.5555/a"]


def test_a_wrong_doi_neither_names_a_cluster_nor_joins_another(spark, tmp_path):
    def cites(text, name=None):
        return {"unstructured": text, "DOI": name and f"10.5555/{name}"}

    moss = "Cedar C. Moss growth on old orchard walls. Hedge Sci 2004;3:21-30."
    reeds = "Elm E. Reed beds as nutrient traps. Hedge Sci 2001"
    listed = [
        (cites(moss, "moss"), "doi:10.5555/moss"),
        (cites(moss.replace("Hedge Sci", "Hedge Science"), "moss"), "doi:10.5555/moss"),
        (cites(f"{SALT} PMID: 990000001", "moss"), "pmid:990000001"),
        (cites(SALT), "pmid:990000001"),
        (cites(moss, "article"), "doi:10.5555/moss"),  # the graph refuses this one
        *[(cites(reeds, "reeds"), "doi:10.5555/reeds")] * 2,
        (cites(f"{reeds};1:44-49.", "typo"), "doi:10.5555/typo"),
        (cites(f"{reeds};1:44-49."), "doi:10.5555/reeds"),
    ]
    fields = {"author": [{"family": "Alder"}], "issued": {"date-parts": [[2011]]}}
    works = [crossref_work("article", TIDES, **fields)]
    works.append(crossref_work("a", reference=[reference for reference, _ in listed]))
    pipeline = Pipeline(tmp_path / "lake", spark)
    pipeline.ingest("crossref", write_lines(tmp_path / "dump.jsonl", works))
    pipeline.outside()
    found = rows_of(tmp_path / "lake", "outside_citations", "ref_index, outside_id")
    assert found == list(enumerate((outside_id for _, outside_id in listed), 1))


def test_a_verdict_stands_beside_its_identifier_and_text(lake):
    references = lake.references()
    assert references.count() == sum(map(len, REFERENCES.values()))
    row = references.where("record_id = '10.5555/b' AND ref_index = 1").first()
    assert (row.status, row.identifier) == ("external", "pmid:990000001")
    assert row.unstructured == "PMID: 990000001"


def test_the_export_and_the_report_put_the_most_cited_first(cli, path, tmp_path):
    assert cli("export", "dois", "--outside", "--lake", path, "--out", tmp_path / "a.txt").code == 0
    assert (tmp_path / "a.txt").read_text().split() == [
        "10.5555/salt",
        "10.5555/paper",
        "10.5555/data",
    ]
    assert cli("report", "--lake", path, "--out", tmp_path / "a.html").code == 0
    page = (tmp_path / "a.html").read_text().partition("most cited works outside")[2]
    assert 0 < page.index("Salt marsh creeks") < page.index("Über die Vögel")
