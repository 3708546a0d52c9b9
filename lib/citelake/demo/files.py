"""Writes the demo corpus as dumps, each packaged as its source packages it."""

import bz2
import csv
import gzip
import io
import tarfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import msgspec
from lxml import etree
from lxml.builder import E

from citelake.demo import json_records, xml_records
from citelake.demo.corpus import Work, corpus
from citelake.demo.xml_records import OAI, jats, tei
from citelake.sources.xml_elements import Element
from citelake.storage.location import Location

Files = dict[str, bytes]  # by their paths within a dump

_EARLIER, _LATER = "2025-01-15", "2025-03-01"
_REVISED_COUNT = 5
_README = b"""\
Everything in this folder is synthetic. `citelake demo` invented the works, authors, journals and
identifiers, and wrote them in the formats of the real sources. A few records are broken on
purpose, to show how rejects are reported.
"""


def write_corpus(folder: Location) -> dict[str, list[Location]]:
    """Write the dumps, and return each source's folder. Every call writes the same bytes."""
    files = {"README.txt": _README}
    for source, dump in _DUMPS.items():
        own = dump(corpus().listed_by(source))
        files |= {f"{source}/{path}": content for path, content in own.items()}
    for path, content in files.items():
        file = folder / path
        # A new modification time would make the next run ingest the file again.
        if not file.exists() or file.read_bytes() != content:
            file.replace_bytes(content)
    return {source: [folder / source] for source in _DUMPS}


def _crossref(works: list[Work]) -> Files:
    parts = [_lines(json_records.crossref(work, _LATER) for work in part) for part in _split(works)]
    parts[0] = b'{"DOI": "10.5555/demo.broken", "title": [broken on purpose]}\n' + parts[0]
    parts.append(_lines(json_records.crossref(work, _EARLIER) for work in _drafts(works)))
    return {f"{number}.jsonl.gz": _gzip(part) for number, part in enumerate(parts)}


def _datacite(works: list[Work]) -> Files:
    parts = [_lines(json_records.datacite(work, _LATER) for work in part) for part in _split(works)]
    folder = "dois/updated_2025-03"
    members = {f"{folder}/part_{n:04}.jsonl.gz": _gzip(part) for n, part in enumerate(parts)}
    return {"datacite-synthetic.tar": _tar(members)}


def _dblp(works: list[Work]) -> Files:
    records = [xml_records.dblp(work, _LATER) for work in works]
    without_key = E.article(E.title("Broken on purpose."), mdate=_LATER)
    return {"dblp.xml.gz": _gzip(_xml(E.dblp(*records, without_key)))}


def _doaj(works: list[Work]) -> Files:
    name, encode = f"doaj_article_data_{_LATER}", msgspec.json.encode
    parts = [[json_records.doaj(work, _LATER) for work in part] for part in _split(works)]
    members = {f"{name}/article_batch_{n}.json": encode(part) for n, part in enumerate(parts, 1)}
    return {f"{name}.tar.gz": _gzip(_tar(members))}


def _oai(works: list[Work]) -> Files:
    pages, parts = {}, _split(works)
    for number, part in enumerate(parts, 1):
        token = OAI.resumptionToken(f"page-{number + 1}" if number < len(parts) else "")
        page = OAI(
            "OAI-PMH",
            OAI.responseDate(f"{_LATER}T00:00:00Z"),
            OAI.request("https://repository.example.org/oai", verb="ListRecords"),
            OAI.ListRecords(*(xml_records.oai(work, _LATER) for work in part), token),
        )
        pages[f"page-{number}.xml"] = _xml(page)
    return pages


def _openalex(works: list[Work]) -> Files:
    return {
        f"data/works/updated_date={day}/part_000.gz": _gzip(
            _lines(json_records.openalex(work, day) for work in part)
        )
        for day, part in ((_EARLIER, _drafts(works)), (_LATER, works))
    }


def _pubmed(works: list[Work]) -> Files:
    withdrawn = corpus().withdrawn
    baseline = [*_drafts(works), *works[_REVISED_COUNT:-20], withdrawn]
    update = [*works[:_REVISED_COUNT], *works[-20:]]
    without_pmid = E.PubmedArticle(E.MedlineCitation(E.Article(E.ArticleTitle("Broken."))))
    deletion = E.DeleteCitation(E.PMID(withdrawn.pmid, Version="1"))
    documents = {
        "baseline/pubmed25n0001.xml.gz": [*map(xml_records.pubmed, baseline), without_pmid],
        "updatefiles/pubmed25n0002.xml.gz": [*map(xml_records.pubmed, update), deletion],
    }
    return {path: _gzip(_xml(E.PubmedArticleSet(*parts))) for path, parts in documents.items()}


def _fatcat(works: list[Work]) -> Files:
    return {"release_export_expanded.json.gz": _gzip(_lines(map(json_records.fatcat, works)))}


def _retractionwatch(works: list[Work]) -> Files:
    events = [(work, event) for work in works for event in work.events]
    rows = [
        {
            "Record ID": 990_000 + number,
            "Title": work.title,
            "Author": ";".join(person.name for person in work.authors),
            "RetractionDate": f"{event.day.month}/{event.day.day}/{event.day.year} 0:00",
            "RetractionDOI": event.notice_doi,
            "OriginalPaperDOI": work.doi,
            "OriginalPaperPubMedID": work.pmid or 0,
            "RetractionNature": event.nature,
        }
        for number, (work, event) in enumerate(events)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return {"retraction_watch.csv": text.getvalue().encode()}


def _openlibrary(books: list[Work]) -> Files:
    lines = [
        f"{item['type']['key']}\t{item['key']}\t1\t{_LATER}T00:00:00\t".encode() + _lines([item])
        for book in books
        for item in json_records.openlibrary(book)
    ]
    return {f"ol_dump_{_LATER}.txt.gz": _gzip(b"".join(lines))}


def _wikipedia(entries: list[Work]) -> Files:
    site = E.siteinfo(E.base("https://wiki.example.org/wiki/Main_Page"))
    pages = [xml_records.wikipedia(entry, _LATER) for entry in entries]
    return {"pages-articles.xml.bz2": bz2.compress(_xml(E.mediawiki(site, *pages)))}


_DUMPS: dict[str, Callable[[list[Work]], Files]] = {
    "crossref": _crossref,
    "datacite": _datacite,
    "dblp": _dblp,
    "doaj": _doaj,
    "oai": _oai,
    "openalex": _openalex,
    "pubmed": _pubmed,
    "fatcat": _fatcat,
    "retractionwatch": _retractionwatch,
    "tei": lambda works: {f"{one.number}.grobid.tei.xml": _xml(tei(one)) for one in works},
    "jats": lambda works: {f"{one.number}.nxml": _xml(jats(one)) for one in works},
    "openlibrary": _openlibrary,
    "wikipedia": _wikipedia,
}


def _drafts(works: list[Work]) -> list[Work]:
    """Make earlier versions of the first few works."""
    revised = works[:_REVISED_COUNT]
    return [replace(work, title="Title to be announced", references={}) for work in revised]


def _split(works: list[Work]) -> Sequence[list[Work]]:
    middle = len(works) // 2
    return works[:middle], works[middle:]


def _lines(records: Iterable[json_records.Json]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def _xml(root: Element) -> bytes:
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))


def _gzip(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def _tar(members: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in members.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
