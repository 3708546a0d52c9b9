"""The verdict on each kind of reference, in Spark and in one process alike."""

import pyarrow as pa
import pytest

from citelake.engine.scratch import Scratch
from citelake.graph import rules, tables
from citelake.graph.links import link_references
from citelake.graph.matches import as_matches, distinct_edges, in_order
from citelake.graph.overrides import apply_overrides, override_warnings, resolve_overrides
from citelake.graph.references import write_references
from citelake.lists.overrides import Override
from citelake.resolve.local import FileIndex, link_locally
from citelake.schema.arrow import columns_of, table_of
from citelake.schema.columns import REFERENCE
from citelake.schema.record import Author, Reference
from tests.graph.indexes import index_of
from tests.helpers import frame_of


def work(doi, **fields):
    return {"work_id": f"doi:{doi}", "doi": doi, **fields}


WORKS = [
    work("10.1234/citing"),
    work("10.1234/dot."),
    work("10.1234/dot"),
    work("10.1234/other", pmid="1", pmcid="PMC1001", arxiv="2001.00001", year=1999),
    work(
        "10.1234/tides.2011.17",
        title="Tidal mixing of nutrients in shallow coastal lagoons",
        authors=[{"given": "Ann", "family": "Alder"}, {"given": "Bo", "family": "Birch"}],
        year=2011,
        container="Journal of Coastal Studies",
        volume="12",
        first_page="345",
        last_page="360",
        type="journal-article",
    ),
    work(
        "10.1234/creeks",
        pmid="3",
        title="Salt marsh creeks after a decade of winter storms",
        authors=[{"given": "Cy", "family": "Cedar"}],
        year=2011,
        container="Journal of Coastal Studies",
        volume="12",
        first_page="77",
        type="journal-article",
    ),
    work("10.1234/twin-a", pmid="2"),
    work("10.1234/twin-b", pmid="2"),
]
TIDES, OTHER = "doi:10.1234/tides.2011.17", "doi:10.1234/other"
TEXT = (
    "Alder A, Birch B. Tidal mixing of nutrients in shallow coastal lagoons. "
    "Journal of Coastal Studies. 2011;12:345-360."
)
ALDER = [Author(family="Alder")]
BOOK = "Wren W. A field guide to hedges. Example Press; 1950."

CASES = {
    "doi": (Reference(doi="10.1234/other"), OTHER, "exact", "doi"),
    "pmid": (Reference(pmid="1"), OTHER, "exact", "pmid"),
    "pmcid": (Reference(pmcid="PMC1001"), OTHER, "exact", "pmcid"),
    "arxiv": (Reference(arxiv="2001.00001"), OTHER, "exact", "arxiv"),
    "unknown doi, known pmid": (Reference(doi="10.1234/x", pmid="1"), OTHER, "exact", "pmid"),
    "as written": (
        Reference(doi="10.1234/dot", doi_as_written="10.1234/dot."),
        *("doi:10.1234/dot.", "exact", "doi"),
    ),
    "in text": (Reference(unstructured="X. doi:10.1234/OTHER."), OTHER, "exact", "doi_in_text"),
    "pmid in text": (Reference(unstructured="X. PMID: 1"), OTHER, "exact", "pmid_in_text"),
    "in url": (
        Reference(url="https://arxiv.org/abs/2001.00001v2"),
        OTHER,
        "exact",
        "arxiv_in_text",
    ),
    "identifier before text": (Reference(pmid="1", unstructured=TEXT), OTHER, "exact", "pmid"),
    "wrong doi": (
        Reference(doi="10.1234/creeks", asserted_by="crossref", unstructured=TEXT),
        *(TIDES, "strong", "doi_of_another_work"),
    ),
    "wrong pmid, right doi": (
        Reference(doi=TIDES[4:], unstructured=f"{TEXT} PMID: 3"),
        *(TIDES, "exact", "doi"),
    ),
    "wrong pmid, no work": (
        Reference(pmid="3", unstructured=BOOK),
        *(None, "conflict", "pmid_of_another_work"),
    ),
    "another work's page": (
        Reference(doi="10.1234/creeks", authors=ALDER, year=2011, volume="12", first_page="345"),
        *(TIDES, "strong", "doi_of_another_work"),
    ),
    "mistyped page": (
        Reference(doi=TIDES[4:], unstructured=TEXT.replace("345-360", "45")),
        *(TIDES, "exact", "doi"),
    ),
    "shared": (Reference(pmid="2"), None, "ambiguous", "shared_pmid"),
    "external": (Reference(doi="10.1234/x"), None, "external", "doi"),
    "external record": (Reference(target="openalex:W9"), None, "external", "openalex"),
    "external in text": (Reference(unstructured="doi:10.1234/y"), None, "external", "doi_in_text"),
    "fuzzy": (Reference(unstructured=TEXT), TIDES, "strong", "title_author"),
    "mistyped": (
        Reference(doi="10.1234/tides.2011.l7", unstructured=TEXT),
        *(TIDES, "strong", "mistyped_doi"),
    ),
    "mistyped, no text": (Reference(doi="10.1234/tides.2011.l7"), None, "external", "doi"),
    "another version": (Reference(doi="10.9999/wp5", unstructured=TEXT), None, "external", "doi"),
    "pmid the work lacks": (
        Reference(pmid="9", unstructured=TEXT),
        TIDES,
        "strong",
        "title_author",
    ),
    "a book": (Reference(unstructured=BOOK), None, "unmatched", "no_candidate"),
    "empty": (Reference(key="r1"), None, "unmatched", "no_text"),
    "itself": (Reference(doi="10.1234/citing"), "doi:10.1234/citing", "exact", "doi"),
}
EXPECTED = {name: tuple(case[1:]) for name, case in CASES.items()}


@pytest.fixture(scope="module")
def scratch(spark, tmp_path_factory):
    return Scratch(spark, str(tmp_path_factory.mktemp("scratch")))


@pytest.fixture(scope="module")
def index(scratch):
    return index_of(WORKS, scratch)


@pytest.fixture(scope="module")
def linked(index, scratch):
    others = [Reference(unstructured=TEXT), Reference(doi="10.1234/tides.2011.17")]
    references = table_of([*(case[0] for case in CASES.values()), *others], pa.schema(REFERENCE))
    places = pa.table(
        {
            "citing_id": [WORKS[0]["work_id"]] * len(references),
            "source": ["crossref"] * len(CASES) + ["pubmed", "jats"],
            "record_id": ["r"] * len(references),
            "ref_index": range(len(references)),
        }
    )
    rows = pa.table(columns_of(references) | columns_of(places))
    parts = write_references(scratch, 1, lambda _: rows, list(places.schema), with_texts=True)
    columns = [name for name in parts.schema.names if name != "text_digest"]
    return link_references(parts, index, scratch).read(0, columns)


def by_case(table, *columns):
    rows = in_order(table).slice(0, len(CASES)).select(columns).to_pylist()
    return {name: tuple(row.values()) for name, row in zip(CASES, rows, strict=True)}


def test_verdicts_in_spark(linked):
    assert by_case(linked, "cited_id", "status", "reason") == EXPECTED


def test_verdicts_without_spark_are_the_same(linked):
    works = pa.Table.from_pylist(WORKS, tables.WORKS.arrow_schema).drop_columns("work_number")
    works = works.append_column("isbns", pa.nulls(len(works), pa.list_(pa.string())))
    links = link_locally([case[0] for case in CASES.values()], FileIndex(works))
    assert dict(zip(CASES, links, strict=True)) == by_case(
        linked, "cited_id", "status", "reason", "score", "refused_identifier"
    )


def test_matches_keep_outside_dois_and_mark_self_citations(linked):
    matches = by_case(as_matches(linked), "status", "cited_doi", "asserted_by")
    assert matches["itself"] == ("self", "10.1234/citing", None)
    assert matches["external"] == ("external", "10.1234/x", None)
    assert matches["external in text"] == ("external", "10.1234/y", "text")
    assert matches["mistyped"] == ("strong", "10.1234/tides.2011.17", "citelake")
    assert matches["wrong pmid, no work"] == ("conflict", None, None)
    assert matches["a book"] == ("unmatched", None, None)


def test_matches_keep_the_refused_identifiers(linked):
    found = by_case(linked, "refused_identifier", "refused_asserted_by")
    assert {name: refused for name, refused in found.items() if refused[0]} == {
        "wrong doi": ("doi:10.1234/creeks", "crossref"),
        "wrong pmid, right doi": ("pmid:3", "text"),
        "wrong pmid, no work": ("pmid:3", None),
        "another work's page": ("doi:10.1234/creeks", None),
    }


def test_an_edge_stands_once_with_all_its_sources(linked):
    edges = distinct_edges(in_order(as_matches(linked)))
    rows = edges.select(["cited_doi", "cited_year", "status", "sources"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("10.1234/dot.", None, "exact", ["crossref"]),
        ("10.1234/other", 1999, "exact", ["crossref"]),
        ("10.1234/tides.2011.17", 2011, "exact", ["crossref", "jats", "pubmed"]),
    ]


def test_overrides_find_references_by_their_words(spark, linked, index):
    citing = "works:doi:10.1234/citing"
    overrides = [
        Override(2, "force", citing, "WREN, field guide (1950)", "pmid:1"),
        Override(3, "forbid", citing, None, "tei:old"),
        Override(4, "forbid", citing, "PMC1001", OTHER),
        Override(5, "force", citing, "no such words", OTHER),
        Override(6, "force", citing, "Wren", "doi:10.1234/absent"),
    ]
    redirects = frame_of(spark, tables.WORK_REDIRECTS, [{"old_id": "tei:old", "new_id": TIDES}])
    placed = resolve_overrides(overrides, index, redirects)
    ruled = apply_overrides(linked, placed)

    forbidden = (TIDES, "forbidden", "override")
    assert by_case(ruled, "cited_id", "status", "reason") == EXPECTED | {
        **dict.fromkeys(["a book", "wrong pmid, no work"], (OTHER, "forced", "override")),
        "pmcid": (OTHER, "forbidden", "override"),
        **dict.fromkeys([name for name in EXPECTED if EXPECTED[name][0] == TIDES], forbidden),
    }
    applied = [(row["override_line"], row["status"], 1) for row in ruled.to_pylist()]
    assert override_warnings(applied, placed) == [
        "line 6 is not applied: doi:10.1234/absent names no single work",
        "line 5 fits no reference or link: check its words",
    ]


RESCUES = {
    "one wrong character": ("10.1234/abc.l23", 0.99, "mistyped_doi"),
    "cut at a line break": ("10.1234/abc", 0.99, "mistyped_doi"),
    "a word glued on": ("10.1234/abc.123received", 0.99, "mistyped_doi"),
    "a supplement's DOI": ("10.1234/abc.123.s001", 0.99, None),
    "another registrant": ("10.3386/w123", 0.99, None),
    "weak evidence": ("10.1234/abc.l23", 0.9, None),
}


@pytest.mark.parametrize(("written", "score", "expected"), RESCUES.values(), ids=RESCUES)
def test_only_a_slip_is_rescued(written, score, expected):
    own = {"doi": "10.1234/abc.123", "pmid": None, "pmcid": None, "arxiv": None}
    assert rules.fallback_reason([f"doi:{written}"], own, "title_author", score) == expected
