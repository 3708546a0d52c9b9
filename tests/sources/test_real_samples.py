"""Holds the readers to counts that were made from real files with plain `json` and `lxml`."""

import csv
from collections import Counter
from functools import cache

import pyarrow as pa

from citelake.schema.record import Record
from citelake.sources.problems import NotRecords, Reject, WrongSource
from citelake.sources.reading import cut, parse
from citelake.sources.source import Deletion

DIFFERENCES = {
    # 68 of its elements are the pages of persons, which are not works.
    "dblp/dblp-mixed-types.xml": {"records": 20},
    # A DOI inside a citation of the work itself, in dc:identifier, counts as its own.
    "oai/listrecords/cambridge-1.xml.gz": {"records_with_doi": 58, "distinct_dois": 58},
    "oai/listrecords/lshtm-1.xml.gz": {"records_with_doi": 87, "distinct_dois": 87},
    # This format has its references among the comments, as RefType="Cites".
    "pubmed/legacy/medline16n0902.xml.gz": {"references": 3547},
}
REFUSED = {
    "dblp/dblp.dtd": NotRecords,
    "openalex/snapshot/merged_ids/authors/2023-04-13.csv.gz": NotRecords,
    "openalex/snapshot/works/manifest": NotRecords,
    # These show an export format, and are no input.
    "fatcat/biblioref/elastic_refs_in_release.json": WrongSource,
    "fatcat/biblioref/elastic_refs_out_release.json": WrongSource,
}

# For each field, what the independent count calls it.
MEASURES = {
    "isbns": ["ISBN"],
    "language": ["language", "journal.language"],
    "licenses": ["license", "journal.license", "license_slug", "locations.license", "rightsList"],
    "abstract": ["abstract", "abstracts", "description"],
    "funders": ["funder", "fundingReferences", "funders", "grant", "grants", "award-group"],
    "affiliations": ["affiliation"],
    "subjects": ["subject", "subjects", "topics"],
    "full_text_urls": ["link.fulltext", "locations.pdf_url"],
    "aliases": ["aliases"],
    "ror": ["affiliation.ROR", "affiliation.id=ROR"],
    "funder_id": ["funder.DOI"],
    "creative_commons": ["license.creativecommons", "rights.creativecommons"],
    "tdm": ["license.content-version=tdm"],
    "vor": ["license.content-version=vor"],
    "has-preprint": ["relation=has-preprint"],
    "is-version-of": ["relation=is-version-of", "relation=IsVersionOf"],
    "is-identical-to": ["relation=IsIdenticalTo"],
    "is-previous-version-of": ["relation=IsPreviousVersionOf", "CommentsCorrections=UpdateIn"],
}
FIELD_DIFFERENCES = {
    ("crossref", "abstract"): -3,  # nothing but the heading "Abstract"
    # One is of the editors, who stand in for authors. Two are nothing but "(email: )".
    ("crossref", "affiliations"): 1 - 2,
    ("datacite", "language"): -1,  # no language's code
    ("datacite", "licenses"): -24,  # only an access right
    ("doaj", "language"): -53,  # of a journal in several languages
    ("oai", "language"): -1,  # no language's code
    ("pubmed", "language"): -2,  # "und"
}


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read(source, path):
    with pa.OSFile(str(path)) as file:
        return [entry for chunk in cut(source, str(path), file) for entry in parse(source, chunk)]


@cache
def measure(source, path):
    """The file's counts, and how many of its records have each field."""
    try:
        entries = read(source, path)
    except (NotRecords, WrongSource) as error:
        return type(error), None
    records = (entry for entry in entries if isinstance(entry, Record))
    return count(entries), Counter(field for one in records for field in present_fields(one))


def count(entries):
    records = [entry for entry in entries if isinstance(entry, Record)]
    dois = [record.doi for record in records if record.doi]
    return {
        "records": len(records),
        "records_with_doi": len(dois),
        "distinct_dois": len(set(dois)),
        "references": sum(len(record.refs) for record in records),
        "deletions": sum(isinstance(entry, Deletion) for entry in entries),
        "rejects": sum(isinstance(entry, Reject) for entry in entries),
    }


def test_counts_of_every_sample_file(samples):
    found, expected = {}, {}
    for row in table(samples / "sources" / "expected.tsv"):
        path = row.pop("path")
        counts = {name: int(value) for name, value in row.items()} | {"rejects": 0}
        expected[path] = REFUSED.get(path) or counts | DIFFERENCES.get(path, {})
        found[path] = measure(path.split("/")[0], samples / "sources" / path)[0]
    assert found == expected


def present_fields(record):
    found = {name for name in record.__struct_fields__ if getattr(record, name)}
    found |= {one.applies_to for one in record.licenses} | {one.type for one in record.relations}
    found |= {"ror" for one in record.affiliations if one.ror}
    found |= {"funder_id" for one in record.funders if one.id}
    return found | {"creative_commons" for one in record.licenses if "creativecommons" in str(one)}


def test_counts_of_the_wide_fields(samples):
    field_of = {measure: field for field, measures in MEASURES.items() for measure in measures}
    rows = table(samples / "enrichment" / "field-counts.tsv")
    expected, found = Counter(FIELD_DIFFERENCES), Counter()
    for row in rows:
        if field := field_of.get(row["measure"]):
            expected[row["path"].split("/")[0], field] += int(row["records"])
    for path in {row["path"] for row in rows}:
        source = path.split("/")[0]
        _, fields = measure(source, samples / "sources" / path)
        found.update({(source, field): number for field, number in fields.items()})
    assert {key: found[key] for key in expected} == expected


def test_pages_of_many_oai_servers(samples):
    folder = samples / "web" / "oai"
    found, expected = {}, {}
    for row in table(folder / "index.tsv"):
        name = row["file"]
        # A list of identifiers has headers, but no records.
        if row["headers"] != "0" and "identifiers" not in name:
            counts = count(read("oai", folder / name))
            found[name] = (counts["records"] + counts["deletions"], counts["deletions"])
            expected[name] = (int(row["headers"]), int(row["deleted"]))
    assert found == expected
