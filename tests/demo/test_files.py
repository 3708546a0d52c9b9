import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from citelake.demo.files import write_corpus
from citelake.identifiers.doi import find_dois
from citelake.schema.record import Record
from citelake.sources.formats import SOURCE_NAMES
from citelake.sources.problems import Reject
from citelake.sources.reading import cut, parse
from citelake.sources.source import Deletion
from citelake.storage.location import Location
from tests.demo.truth import expected_record_counts, true_edges

REGISTRIES_AND_INDEXES = ("crossref", "datacite", "dblp", "doaj", "oai", "openalex", "pubmed")


def files_in(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def entries(folder):
    found = {}
    for source, [dump] in write_corpus(Location.parse(folder)).items():
        found[source] = []
        for path in files_in(dump.path):
            with path.open("rb") as stream:
                for chunk in cut(source, str(path), stream):
                    found[source] += parse(source, chunk)
    return found


@pytest.fixture(scope="module")
def live(entries):
    records = {}
    for source, found in entries.items():
        versions = [entry for entry in found if not isinstance(entry, Reject)]
        newest = {entry.record_id: entry for entry in sorted(versions, key=lambda e: e.version)}
        records[source] = [entry for entry in newest.values() if isinstance(entry, Record)]
    return records


def test_the_readers_find_the_expected_records(live):
    assert live.keys() == set(SOURCE_NAMES)
    assert {source: len(records) for source, records in live.items()} == expected_record_counts()


def test_some_records_are_broken_deleted_or_revised(entries, live):
    def sources_of(kind):
        return [source for source in entries for e in entries[source] if isinstance(e, kind)]

    assert sources_of(Reject) == ["crossref", "dblp", "pubmed"]
    assert sources_of(Deletion) == ["pubmed"]
    superseded = Counter(sources_of(Record)) - Counter(expected_record_counts())
    assert superseded == {"crossref": 5, "openalex": 5, "pubmed": 6}
    assert not [r for records in live.values() for r in records if "announced" in (r.title or "")]


@pytest.mark.parametrize("source", REGISTRIES_AND_INDEXES)
def test_a_source_has_dois_that_no_other_has(live, source):
    others = {record.doi for name in live if name != source for record in live[name]}
    assert {record.doi for record in live[source] if record.doi} - others


def test_every_field_of_a_record_is_shown(live):
    records = [record for source in live for record in live[source]]
    empty = {
        name for name in Record.__struct_fields__ if not any(getattr(r, name) for r in records)
    }
    assert empty == {"pmcid", "arxiv", "subtitle", "figures"}
    (alias,) = (alias for record in records for alias in record.aliases)
    assert alias in {ref.doi for record in records for ref in record.refs}
    assert any(ref.isbn for record in records for ref in record.refs)


def test_dois_and_hosts_are_marked_as_examples(live):
    records = [record for source in live for record in live[source]]
    hosts = {urlsplit(url).hostname for record in records for url in record.urls}
    assert "gitlab.example.org" in hosts
    assert {host.split(".")[-2] for host in hosts} == {"example"}
    assert {record.doi.split("/")[0] for record in records if record.doi} == {"10.5555", "10.5072"}


def test_identifiers_give_most_true_edges_and_no_others(live):
    doi_of = {f"{source}:{r.record_id}": r.doi for source in live for r in live[source]}
    prime = {alias: r.doi for r in live["crossref"] for alias in r.aliases}
    stated = {
        (record.doi, prime.get(doi, doi))
        for source in live
        for record in live[source]
        for ref in record.refs
        for doi in (
            ref.doi,
            doi_of.get(ref.target or f"pubmed:{ref.pmid}"),
            *find_dois(ref.unstructured),
        )
        if doi and record.doi
    }
    held = set(doi_of.values())
    self_citations = {(citing, cited) for citing, cited in stated if citing == cited}
    external = {(citing, cited) for citing, cited in stated if cited not in held}
    exact = stated - self_citations - external
    assert self_citations
    assert external
    assert exact < true_edges()
    assert 0.7 < len(exact) / len(true_edges()) < 0.9


@pytest.mark.usefixtures("entries")
def test_another_process_finds_every_file_as_it_would_write_it(folder):
    changed = folder / "README.txt"
    changed.write_text("changed")
    before = {path: path.stat().st_mtime_ns for path in files_in(folder) if path != changed}
    script = (
        "import sys; from citelake.demo.files import Location, write_corpus; "
        "write_corpus(Location.parse(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True)

    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert "synthetic" in changed.read_text()
