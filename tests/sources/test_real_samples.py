"""Holds the readers to counts that were made from real files with plain `json` and `lxml`."""

import csv

import pyarrow as pa

from citelake.sources.model import Deletion, Record, Reject
from citelake.sources.reading import NotRecords, WrongSource, cut, parse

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


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def count(source, path):
    with pa.OSFile(str(path)) as file:
        try:
            entries = [e for chunk in cut(source, str(path), file) for e in parse(source, chunk)]
        except (NotRecords, WrongSource) as error:
            return type(error)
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
        found[path] = count(path.split("/")[0], samples / "sources" / path)
    assert found == expected


def test_pages_of_many_oai_servers(samples):
    folder = samples / "web" / "oai"
    found, expected = {}, {}
    for row in table(folder / "index.tsv"):
        name = row["file"]
        # A list of identifiers has headers, but no records.
        if row["headers"] != "0" and "identifiers" not in name:
            counts = count("oai", folder / name)
            found[name] = (counts["records"] + counts["deletions"], counts["deletions"])
            expected[name] = (int(row["headers"]), int(row["deleted"]))
    assert found == expected
