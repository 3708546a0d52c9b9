"""Reads TEI documents, as GROBID and Pub2TEI write them."""

import re
from collections.abc import Iterator

from citelake.identifiers.doi import repair_doi
from citelake.identifiers.url import clean_url
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.schema.record import Author, Funder, Record, Reference
from citelake.sources.cleaning import dates, fields, paper_paths, people
from citelake.sources.cleaning.fields import first, text
from citelake.sources.cleaning.paper_paths import JATS_COPY
from citelake.sources.cleaning.vocabularies import creative_commons, first_language, license_of
from citelake.sources.source import Entry, Origin, Source, XmlFormat
from citelake.sources.xml_elements import (
    XML_LANG,
    Element,
    by_attribute,
    content,
    drop_namespaces,
    text_at,
    texts_at,
)

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_START = rb"<((?:\w{1,20}:)?TEI)[\s>]"
_URL_PARTS = "teiHeader/fileDesc|teiHeader/profileDesc|text/body|text/back/*[not(.//listBibl)]"


def read(document: Element, origin: Origin) -> Iterator[Entry]:
    yield paper_paths.identify(read_document(document), origin.path)


def read_document(document: Element) -> Record:
    drop_namespaces(document)
    header = _part(document, "teiHeader/fileDesc")
    own = _part(header, "sourceDesc/biblStruct")
    ids = by_attribute(_part(header, "sourceDesc"), ".//idno", "type")
    doi, pmid = repair_doi(ids.get("doi")), normalize_pmid(ids.get("pmid"))
    pmcid = normalize_pmcid(ids.get("pmcid") or ids.get("pmc"))
    published = _published(header, "publicationStmt/date") or _published(own, ".//imprint/date")
    first_page, last_page = _pages(own)
    journal = text_at(own, "monogr/title[@level='j'][@type='main']", "monogr/title[@level='j']")
    application = _part(document, "teiHeader/encodingDesc/appInfo/application")
    authors, affiliations = people.affiliated(
        (_author(name), map(_institution, name.iterchildren("affiliation"))) for name in _names(own)
    )
    profile = _part(document, "teiHeader/profileDesc")
    grants = {
        org.get(_XML_ID): (place, text_at(org, "idno[@type='grant-number']"))
        for place, org in enumerate(document.iterfind("text/back//org"))
    }
    return Record(
        record_id="",
        version=dates.version(application.get("when")),
        doi=doi,
        pmid=pmid,
        pmcid=pmcid,
        arxiv=normalize_arxiv(ids.get("arxiv")) or fields.arxiv_of(doi),
        type="journal-article" if journal else None,
        title=text_at(header, "titleStmt/title[@type='main']", "titleStmt/title")
        or text_at(own, "analytic/title"),
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=text_at(header, "publicationStmt/publisher", ".//imprint/publisher"),
        container=journal or text_at(own, "monogr/title"),
        container_short=text_at(own, "monogr/title[@type='abbrev']"),
        issns=fields.issns(value for kind, value in ids.items() if "issn" in kind),
        volume=_scope(own, "volume", "vol"),
        issue=_scope(own, "issue"),
        first_page=first_page,
        last_page=last_page,
        urls=_urls(document),
        refs=[reference for _, reference in cited_works(document)],
        language=first_language(part.get(XML_LANG) for part in document.xpath("text | teiHeader")),
        isbns=fields.isbns(value for kind, value in ids.items() if "isbn" in kind),
        licenses=fields.distinct(
            license_of(one.get("target"), creative_commons(content(one)))
            for one in header.iterfind("publicationStmt/availability/licence")
        ),
        abstract=fields.abstract_in(profile.find("abstract")),
        funders=fields.merged_funders(
            _funder(funder, grants) for funder in header.iterfind("titleStmt/funder")
        ),
        affiliations=affiliations,
        subjects=fields.subjects(texts_at(profile, "textClass/keywords//term")),
    )


def _part(element: Element, path: str) -> Element:
    """Returns the element at a path, or an empty one: any part of a document can be absent."""
    found = element.find(path)
    return element.makeelement("absent") if found is None else found


def _published(element: Element, path: str) -> str | None:
    found = sorted(element.iterfind(path), key=lambda date: "publi" not in date.get("type", ""))
    return first(dates.from_text(date.get("when") or content(date)) for date in found)


def _scope(entry: Element, *units: str) -> str | None:
    return text_at(entry, *(f".//biblScope[@unit='{unit}']" for unit in units))


def _pages(entry: Element) -> tuple[str | None, str | None]:
    scopes = entry.findall(".//biblScope[@unit='page']")
    start = text(first(scope.get("from") for scope in scopes))
    if not start:
        return fields.pages(first(map(content, scopes)))
    return start, fields.last_page(start, text(first(scope.get("to") for scope in scopes)))


def _names(entry: Element) -> list[Element]:
    names = entry.findall("analytic/author") or entry.findall("monogr/author")
    return names or entry.findall("author")


def _author(element: Element) -> Author | None:
    name = next(element.iterchildren("persName"), element)
    orcid = by_attribute(element, "idno", "type").get("orcid")
    given, family = " ".join(texts_at(name, "forename")), " ".join(texts_at(name, "surname"))
    if given or family:
        return people.author(given, family, orcid)
    # GROBID makes an author without a name for an affiliation that it could not place.
    return people.split_author(name.text, orcid) or people.author(None, text_at(name, "orgName"))


def _institution(affiliation: Element) -> people.Institution | None:
    name = ", ".join(texts_at(affiliation, "orgName")) or text_at(affiliation, "note")
    ror = by_attribute(affiliation, ".//idno", "type").get("ror")
    return people.institution(name, ror, _part(affiliation, "address/country").get("key"))


def _funder(funder: Element, grants: dict[str | None, tuple[int, str | None]]) -> Funder:
    """Reads a funder, which points to its grants: each a place in the back matter and a number."""
    keys = funder.get("ref", "").replace("#", "").split()
    awards = [number for _, number in sorted(grants[key] for key in set(keys) if key in grants)]
    name = text_at(funder, "orgName[@type='full']", "orgName") or funder.text
    return fields.funder(name, texts_at(funder, "idno"), awards)


def _urls(document: Element) -> list[str]:
    """Returns the URLs of the header and the text, but not of the bibliography."""
    parts = [part for part in document.xpath(_URL_PARTS) if part.tag != "listBibl"]
    links = [link.get("target") for part in parts for link in part.iter("ptr", "ref", "licence")]
    return fields.urls(links, (" ".join(part.itertext()) for part in parts))


def cited_works(root: Element) -> Iterator[tuple[Element, Reference]]:
    """Yields each reference with its element."""
    for entry in root.xpath("(text//listBibl | TEI/text//listBibl | self::listBibl)/*"):
        if entry.tag in ("biblStruct", "bibl"):
            yield entry, _reference(entry)


def _reference(entry: Element) -> Reference:
    ids = by_attribute(entry, ".//idno", "type")
    ids["arxiv"] = ids.get("arxiv") or ids.get("", "")
    article = text_at(entry, "analytic/title")
    book = text_at(entry, "monogr/title[@level='m']")
    journals = entry.iterfind("monogr/title[@level='j']")
    journal = first(map(content, sorted(journals, key=lambda title: title.get("type") == "abbrev")))
    raw = content(entry) if entry.tag == "bibl" else text_at(entry, "note[@type='raw_reference']")
    reference = Reference(
        key=text(entry.get(_XML_ID)),
        url=first(clean_url(link.get("target")) for link in entry.iter("ptr", "ref")),
        unstructured=raw,
        title=article or book,
        authors=people.present(map(_author, _names(entry))),
        year=dates.year(_published(entry, ".//date")),
        container=journal or (article and book) or text_at(entry, "monogr/title[@level='s']"),
        volume=_scope(entry, "volume", "vol"),
        issue=_scope(entry, "issue"),
        first_page=_pages(entry)[0],
    )
    return fields.add_identifiers(reference, ids, "tei")


_MARKER = rb"<teiCorpus[\s>]|" + _START
SOURCE = Source(
    "tei",
    precedence=100,
    is_compared=False,
    xml=(XmlFormat("tei", re.compile(_START), (b"teiCorpus",), read, _MARKER),),
    side_files=paper_paths.SIDE_FILES,
    read_as={JATS_COPY: "jats"},
    meaning_of_path=paper_paths.identifying_part,
)
