import pyarrow as pa
import pytest
from pyspark.sql.pandas.types import to_arrow_schema

from citelake.engine.scratch import Scratch
from citelake.graph.works.build import MERGING_ORDER, for_merging
from citelake.graph.works.details import work_details
from citelake.graph.works.identity import (
    MAX_ALIAS_DEPTH,
    follow_aliases,
    list_identifiers,
    with_copies_joined,
    with_work_ids,
)
from citelake.graph.works.precedence import PRECEDENCE, merge_records, resolve_claims
from citelake.matching.works import is_book
from citelake.schema.tables import RECORDS
from citelake.sources.registry import SOURCES
from tests.helpers import frame_of

ALDER = {"given": "A", "family": "Alder", "orcid": None}
PRIME = "doi:10.1/prime"
LICENSE = "https://creativecommons.org/licenses/by/4.0"
RELATIONS = [
    {"type": "has-review", "target": "doi:10.1/review"},
    {"type": "has-preprint", "target": "doi:10.1/preprint"},
    {"type": "has-version", "target": "https://a.test/1"},
]

# source:record_id, its fields, and the work that it belongs to
IDENTITIES = {
    "crossref:a": (
        {"doi": "10.1/a", "title": "Registered", "container_short": "C.", "relations": RELATIONS},
        "doi:10.1/a",
    ),
    "openalex:W1": (
        {"doi": "10.1/a", "pmid": "1", "title": "Guessed", "year": 2001, "reference_count": 2},
        "doi:10.1/a",
    ),
    "pubmed:1": (
        {"pmid": "1", "pmcid": "PMC1", "year": 2000, "authors": [ALDER], "container_short": "P."},
        "doi:10.1/a",
    ),
    # Its PMCID is on a record that only adopted a DOI: that would be a second hop.
    "oai:second-hop": ({"pmcid": "PMC1"}, "oai:second-hop"),
    "openalex:W2": ({"doi": "10.1/b", "pmid": "2"}, "doi:10.1/b"),
    "openalex:W3": ({"doi": "10.1/c", "pmid": "2", "arxiv": "2001.00001"}, "doi:10.1/c"),
    "pubmed:2": ({"pmid": "2"}, "pmid:2"),
    "fatcat:torn": ({"pmid": "1", "arxiv": "2001.00001"}, "pmid:1"),
    "dblp:preprint": ({"arxiv": "2001.00001"}, "doi:10.1/c"),
    "doaj:y": ({"doi": "10.1/d", "title": "Second"}, "doi:10.1/d"),
    "doaj:x": ({"doi": "10.1/d", "title": "First"}, "doi:10.1/d"),
    "crossref:prime": ({"doi": "10.1/prime", "aliases": ["10.1/old", "10.1/bare"]}, PRIME),
    "crossref:old": ({"doi": "10.1/old", "aliases": ["10.1/older"], "title": "Old"}, PRIME),
    "openalex:W4": ({"doi": "10.1/older", "pmid": "4"}, PRIME),
    "openalex:W5": ({"doi": "10.1/prime", "pmid": "4"}, PRIME),
    "pubmed:4": ({"pmid": "4"}, PRIME),
    "crossref:p": ({"doi": "10.1/p", "aliases": ["10.1/a"]}, "doi:10.1/p"),
    "crossref:q": ({"doi": "10.1/q", "aliases": ["10.1/a"]}, "doi:10.1/q"),
    "oai:x:1@a.test/alpha/oai": ({"urls": ["http://a.test/1"]}, "oai:x:1@a.test/alpha/oai"),
    "oai:x:1@a.test/index/oai": ({"urls": ["http://a.test/1"]}, "oai:x:1@a.test/alpha/oai"),
    "oai:x:1@b.test/oai": ({"urls": ["http://b.test/1"]}, "oai:x:1@b.test/oai"),
    "oai:x:2@a.test/alpha/oai": ({"urls": ["http://a.test/1"]}, "doi:10.1/d"),
    "oai:x:2@a.test/index/oai": ({"urls": ["http://a.test/1"], "doi": "10.1/d"}, "doi:10.1/d"),
    "oai:x:3@a.test/oai": ({"urls": [LICENSE]}, "oai:x:3@a.test/oai"),
    "oai:x:3@b.test/oai": ({"urls": [LICENSE]}, "oai:x:3@b.test/oai"),
}


def assigned(scratch, fields_by_name):
    rows = [
        dict(zip(["source", "record_id"], name.split(":", 1), strict=True))
        | {"reference_count": 0, "authors": [], "urls": []}
        | fields
        for name, fields in fields_by_name.items()
    ]
    frame = scratch.materialize(frame_of(scratch.spark, RECORDS, rows))
    return scratch.materialize(with_work_ids(frame, scratch.materialize))


@pytest.fixture(scope="module")
def records(spark, tmp_path_factory):
    scratch = Scratch(spark, str(tmp_path_factory.mktemp("scratch")))
    return assigned(scratch, {name: fields for name, (fields, _) in IDENTITIES.items()})


def test_identity_takes_one_hop(records):
    found = {f"{row.source}:{row.record_id}": row.work_id for row in records.collect()}
    assert found == {name: work_id for name, (_, work_id) in IDENTITIES.items()}


def test_a_work_without_a_doi_joins_its_copies_in_the_catalogs(spark, tmp_path):
    unplaced = {"title": "Seeds and soil in coastal reed beds", "year": 2004, "container": "Ecol"}
    paper = unplaced | {"volume": "12", "first_page": "33", "authors": [ALDER]}
    respelt = {"title": "SEEDS AND SOIL IN COASTAL REED-BEDS.", "container": "E.", "authors": []}
    editorial = paper | {"title": "Editorial"}
    cases = {
        "a:1": (paper, "a:1"),
        "b:1": (paper | respelt, "a:1"),
        "c:1": (paper | {"issue": "SUPPL. 1"}, "a:1"),
        "c:2": (paper | {"issue": "2"}, "c:2"),
        "dblp:1": (paper, "dblp:1"),
        "a:2": (paper | {"first_page": "71"}, "doi:10.1/a"),
        "b:2": (paper | {"first_page": "71", "doi": "10.1/a"}, "doi:10.1/a"),
        "a:torn": (paper | {"year": 2005}, "a:torn"),
        "b:3": (paper | {"year": 2005, "doi": "10.1/b"}, "doi:10.1/b"),
        "b:4": (paper | {"year": 2005, "doi": "10.1/c"}, "doi:10.1/c"),
        "a:5": (editorial | {"issue": "1"}, "a:5"),
        "a:6": (editorial | {"issue": "2"}, "a:6"),
        "b:6": (editorial | {"issue": "2"}, "a:6"),
        "a:7": (unplaced, "a:7"),
        "b:7": (unplaced, "a:7"),
        "b:8": (unplaced, "b:8"),
    }
    scratch = Scratch(spark, str(tmp_path))
    records = assigned(scratch, {name: fields for name, (fields, _) in cases.items()})
    joined = with_copies_joined(records, scratch.materialize).collect()
    found = {f"{row.source}:{row.record_id}": row.work_id for row in joined}
    assert found == {name: work_id for name, (_, work_id) in cases.items()}


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_each_field_comes_from_the_first_source_that_has_it(records, batch_size):
    ordered = for_merging(records, records.where("record_id = 'q'")).orderBy(*MERGING_ORDER)
    rows = [row.asDict(recursive=True) for row in ordered.collect()]
    batches = pa.Table.from_pylist(rows, to_arrow_schema(ordered.schema)).to_batches(batch_size)
    merged = [row for batch in merge_records(iter(batches)) for row in batch.to_pylist()]
    works = {row["work_id"]: row for row in merged}
    assert {name: value for name, value in works["doi:10.1/a"].items() if value} == {
        "work_id": "doi:10.1/a",
        "sources": ["crossref", "openalex", "pubmed"],
        "reference_count": 2,
        "doi": "10.1/a",
        "pmid": "1",
        "pmcid": "PMC1",
        "title": "Registered",
        "year": 2000,
        "authors": [ALDER],
        "container_short": "P.",
        "version_dois": ["10.1/preprint"],
    }
    assert works["doi:10.1/d"]["title"] == "First"
    assert (works[PRIME]["doi"], works[PRIME]["title"]) == ("10.1/prime", "Old")
    assert [name for name, work in works.items() if work["is_retracted"]] == ["doi:10.1/q"]
    assert len(works) == len(merged) == len({work_id for _, work_id in IDENTITIES.values()})


def test_a_shared_identifier_resolves_only_by_its_issuer(records):
    claims = list_identifiers(records).collect()
    assert sorted(claim for claim in claims if claim.identifier.startswith("pmid:")) == [
        ("pmid:1", "doi:10.1/a", True),
        ("pmid:1", "pmid:1", False),
        ("pmid:2", "doi:10.1/b", False),
        ("pmid:2", "doi:10.1/c", False),
        ("pmid:2", "pmid:2", True),
        ("pmid:4", PRIME, True),
    ]
    assert not any(claim.resolves for claim in claims if claim.identifier == "arxiv:2001.00001")
    assert ("openalex:W1", "doi:10.1/a", True) in claims


def test_a_lost_id_still_resolves(records):
    resolving = {
        row.identifier: row.work_id for row in list_identifiers(records).collect() if row[2]
    }
    assert {resolving[f"doi:10.1/{name}"] for name in ("old", "older", "bare")} == {PRIME}
    assert resolving["oai:x:1@a.test/index/oai"] == "oai:x:1@a.test/alpha/oai"
    # Two others call it their alias.
    assert resolving["doi:10.1/a"] == "doi:10.1/a"


def test_chains_of_aliases_end_at_a_bounded_depth(spark):
    chain = [(str(step + 1), str(step)) for step in range(MAX_ALIAS_DEPTH + 2)]
    aliases = spark.createDataFrame([*chain, ("x", "y"), ("y", "x")], "alias string, prime string")
    followed = {row.alias: row.prime for row in follow_aliases(aliases).collect()}
    assert followed == {str(step + 1): "0" for step in range(MAX_ALIAS_DEPTH)}


def test_details_are_merged_without_counting_twice(scratch):
    named, placed = {"name": "Moss Institute"}, {"name": "Moss Inst.", "country": "NO"}
    records = assigned(
        scratch,
        {
            "crossref:a": {"doi": "10.1/a", "affiliations": [named], "subjects": ["Moss"]}
            | {"funders": [{"name": "Fund", "awards": ["7"]}], "language": "en"}
            | {"declared_reference_count": 0},
            "openalex:W1": {"doi": "10.1/a", "affiliations": [placed], "abstract": "Grows."}
            | {"funders": [{"name": "The Fund"}], "language": "de", "subjects": ["Wall", "Moss"]},
            "dblp:bare": {},
        },
    )
    details = work_details(records.drop("work_id"), list_identifiers(records))
    full, bare = details.orderBy("work_id", ascending=False).collect()
    assert (full.language, full.abstract, full.subjects) == ("en", "Grows.", ["Moss", "Wall"])
    assert [tuple(one) for one in full.funders] == [("Fund", None, ["7"])]
    assert full.declared_reference_count is None
    assert [one.country for one in full.affiliations] == ["NO"]
    assert (bare.work_id, any(bare[1:])) == ("dblp:bare", False)


def test_an_isbn_names_just_what_the_matcher_takes_for_a_book(scratch):
    kinds = {
        "typed": {"type": "monograph", "container": "A series"},
        "bare": {"type": None, "container": None},
        "chapter": {"type": "book-chapter", "container": None},
        "contained": {"type": None, "container": "A book"},
    }
    listed = {f"dblp:{name}": fields | {"isbns": [name]} for name, fields in kinds.items()}
    claims = list_identifiers(assigned(scratch, listed)).where("identifier LIKE 'isbn:%'")
    assert {row.identifier for row in claims.collect()} == {"isbn:typed", "isbn:bare"}
    assert is_book(pa.Table.from_pylist([*kinds.values()])).to_pylist() == [
        True,
        True,
        False,
        False,
    ]


def test_every_source_has_a_rank():
    assert sorted(PRECEDENCE) == sorted(SOURCES)


@pytest.mark.parametrize("batch_size", [1, 2, 3, 100])
def test_claims_resolve_alike_in_batches_of_any_size(batch_size):
    claims = [
        ("alone", "a", False),
        ("issued", "a", False),
        ("issued", "b", False),
        ("issued", "b", True),
        ("repeated", "a", False),
        ("repeated", "a", False),
        ("shared", "a", True),
        ("shared", "b", True),
        ("shared", "c", False),
    ]
    table = pa.table(list(zip(*claims, strict=True)), ["identifier", "work_id", "by_authority"])
    resolved = pa.Table.from_batches(resolve_claims(iter(table.to_batches(batch_size))))
    assert [tuple(row.values()) for row in resolved.to_pylist()] == [
        ("alone", "a", True),
        ("issued", "a", False),
        ("issued", "b", True),
        ("repeated", "a", True),
        ("shared", "a", False),
        ("shared", "b", False),
        ("shared", "c", False),
    ]
