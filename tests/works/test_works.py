import pyarrow as pa
import pytest
from pyspark.sql.pandas.types import to_arrow_schema

from citelake.schema.tables import RECORDS
from citelake.sources.registry import SOURCES
from citelake.works.identity import (
    MERGING_ORDER,
    adopted_dois,
    for_merging,
    list_identifiers,
    with_work_ids,
)
from citelake.works.merging import PRECEDENCE, merge_records
from tests.helpers import frame_of

ALDER = {"given": "A", "family": "Alder", "orcid": None}

# source:record_id, its fields, and the work that it belongs to
IDENTITIES = {
    "crossref:a": ({"doi": "10.1/a", "title": "Registered", "container_short": "C."}, "doi:10.1/a"),
    "openalex:W1": (
        {"doi": "10.1/a", "pmid": "1", "title": "Guessed", "year": 2001, "refs": [{}, {}]},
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
}


@pytest.fixture(scope="module")
def records(spark):
    rows = [
        dict(zip(["source", "record_id"], name.split(":"), strict=True))
        | {"refs": [], "authors": []}
        | fields
        for name, (fields, _) in IDENTITIES.items()
    ]
    frame = frame_of(spark, RECORDS, rows)
    return with_work_ids(frame, adopted_dois(frame))


def test_identity_takes_one_hop(records):
    found = {f"{row.source}:{row.record_id}": row.work_id for row in records.collect()}
    assert found == {name: work_id for name, (_, work_id) in IDENTITIES.items()}


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_each_field_comes_from_the_first_source_that_has_it(records, batch_size):
    ordered = for_merging(records).orderBy(*MERGING_ORDER)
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
    }
    assert works["doi:10.1/d"]["title"] == "First"
    assert len(works) == len(merged) == 7


def test_a_shared_identifier_resolves_only_by_its_issuer(records):
    claims = list_identifiers(records).collect()
    assert sorted(claim for claim in claims if claim.identifier.startswith("pmid:")) == [
        ("pmid:1", "doi:10.1/a", True),
        ("pmid:1", "pmid:1", False),
        ("pmid:2", "doi:10.1/b", False),
        ("pmid:2", "doi:10.1/c", False),
        ("pmid:2", "pmid:2", True),
    ]
    assert not any(claim.resolves for claim in claims if claim.identifier == "arxiv:2001.00001")
    assert ("openalex:W1", "doi:10.1/a", True) in claims


def test_every_source_has_a_rank():
    assert sorted(PRECEDENCE) == sorted(SOURCES)
