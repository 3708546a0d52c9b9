"""Reads OAI-PMH records from a server's pages, metha's cache, or oaiscrape's JSON lines."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from lxml import etree
from msgspec import Struct, defstruct

from citelake.identifiers.credentials import Secrets, without_secrets
from citelake.identifiers.doi import find_dois, normalize_doi, repair_doi
from citelake.identifiers.url import RESOLVER_HOST, clean_url, find_urls
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.schema.record import License, Notice, Record
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.fields import first, text
from citelake.sources.cleaning.vocabularies import (
    creative_commons,
    first_language,
    license_of,
    work_type,
)
from citelake.sources.problems import NO_IDENTIFIER, BadRecord, NotRecords, WrongSource
from citelake.sources.source import Deletion, Entry, Json, JsonFormat, Origin, Source, XmlFormat
from citelake.sources.xml_elements import Element, content, local_name

Values = list[str] | None

_ELEMENTS = (
    "title creator contributor date relation source description format language publisher subject"
    " type"
)
# In JSON, scholkit has these elements under their own names, and metha in the plural.
_PLURALS = {name: f"{name}s" for name in _ELEMENTS.split()}
_MARKED_UP = ("title", "description")
# MARC has a `record` too, but only the protocol's begins with a header.
RECORD_START = re.compile(
    rb"<((?:\w{1,20}:)?record)(?:\s[^<>]*)?>\s*(?:<!--[^<>]*-->\s*)?<(?:\w+:)?header[\s>/]"
)
_REQUEST = re.compile(rb"<request(?:\s[^<>]*)?>([^<]*)")
_ERROR = re.compile(rb"""<(?:\w+:)?error\s[^<>]*code=["'](\w+)""")
_OTHER_VERB = re.compile(rb"<(?:\w+:)?(Identify|ListSets|ListMetadataFormats|ListIdentifiers)[\s>]")

# These read the values of Dublin Core.
_RESOLVERS = re.compile(rf"{RESOLVER_HOST}|(?:^|\.)(?:orcid|creativecommons)\.org$")
# A sentence of arXiv's comment or abstract. A paper can also be withdrawn from a journal.
_WITHDRAWN = re.compile(
    r"(?:^|[.:;,] )(?:(?:this |the )?(?:paper|article|manuscript|submission|preprint) "
    r"(?:has been |is |was )?withdrawn\b(?! from (?!arxiv))|withdrawn(?: by | due |\.?$))",
    re.IGNORECASE,
)
# OJS writes dc:source as `Journal; Vol. 1 No. 2 (2020): Theme; 10-20`, in many languages.
_OJS_SOURCE = re.compile(r"([^;]+); ([^;0-9]*[0-9][^;]*)(?:; *(\w+(?: ?[-–] ?\w+)?))?")
_VOLUME = re.compile(r"\b(?:vol|v|bd|tom|том)\.? ?([0-9]+)", re.IGNORECASE)
_ISSUE = re.compile(r"(?:\b(?:no|n|nr|núm|num|issue)|№)\.? ?([0-9]+)", re.IGNORECASE)
_PMID_LABEL = re.compile(r"pmid|pubmed", re.IGNORECASE)
_PDF = re.compile(r"\.pdf(?:\?|$)", re.IGNORECASE)
# One in eleven numbers of ten digits passes for an ISBN, so those need a label or hyphens.
_MAY_BE_ISBN = re.compile(r"isbn|^97[89]|^[0-9]+-[0-9]+-[0-9]+-[0-9x]", re.IGNORECASE)


def read(record: Element, origin: Origin) -> Iterator[Entry]:
    repository, secrets = _source_of(origin.endpoint, origin.path)
    if secrets:
        for element in record.iter(etree.Element):
            element.text = element.text and secrets.hide(element.text)
    return read_record(record, repository)


def read_record(record: Element, repository: str | None) -> Iterator[Entry]:
    header, metadata = record.find("{*}header"), record.find("{*}metadata")
    identifier = content(record.find("{*}header/{*}identifier"))
    if not identifier:
        if content(record):
            raise BadRecord(NO_IDENTIFIER)
        return  # each of metha's files has one empty record
    datestamp = content(header.find("{*}datestamp"))
    if header.get("status") == "deleted":
        yield Deletion(identifier, dates.deletion_version(datestamp), repository)
        return

    dc = defaultdict(list)
    for element in () if metadata is None else metadata.iterdescendants(etree.Element):
        name = local_name(element.tag)
        # An element that starts with another only groups fields, unless it is marked-up text.
        has_text = name in _MARKED_UP or (element.text and not element.text.isspace())
        if has_text and (value := content(element)):
            dc[name].append(value)
    yield _from_dublin_core(identifier, datestamp, repository, dc)


def last_endpoint(data: bytes, otherwise: str) -> str:
    """Returns the endpoint, possibly "", of the last page that begins in the data."""
    end = len(data)
    while (end := data.rfind(b"<request", 0, end)) >= 0:
        if request := _REQUEST.match(data, end):
            return request[1].decode(errors="replace").strip()
    return otherwise


def check_page_without_records(page: bytes) -> None:
    """Raises if the page is an error or answers another verb. An empty list is fine."""
    error, verb = _ERROR.search(page), _OTHER_VERB.search(page)
    if error and error[1] != b"noRecordsMatch":
        raise WrongSource(f"is an OAI-PMH error response ({error[1].decode()})")
    if verb and b"ListRecords" not in page:
        raise NotRecords(f"is a response to {verb[1].decode()}")


def metha_scope(path: str) -> tuple[str, ...] | None:
    """Decodes the set, format and endpoint from a folder name that metha wrote."""
    folder = path.rpartition("/")[0].rpartition("/")[2]
    try:
        return tuple(base64.urlsafe_b64decode(folder + "==").decode().rsplit("#", 2))
    except ValueError:
        return None


def metha_repository(path: str) -> str | None:
    scope = metha_scope(path)
    return _repository_name(without_secrets(scope[-1])) if scope else None


@lru_cache(maxsize=256)
def _source_of(endpoint: str, path: str) -> tuple[str | None, Secrets]:
    """Returns the repository of a saved page, and the keys with which it was asked."""
    name = _repository_name(without_secrets(endpoint)) or metha_repository(path)
    return name, Secrets([endpoint, path, *(metha_scope(path) or ())])


class Line(Struct, gc=False):
    """A JSON line, without the keys of `_PLURALS`."""

    datestamp: str | None = None
    # metha's keys
    oai: str | None = None
    status: str | None = None
    ids: Values = None
    urls: Values = None
    doi: Values = None
    issn: Values = None
    fulltext_uri: Values = None
    # scholkit's keys
    identifier: str | None = None
    dc_identifier: Values = None
    # both
    rights: Values = None
    coverage: Values = None


def read_line(line: Line) -> Record | Deletion | None:
    identifier = text(line.oai or line.identifier)
    if not identifier or not (line.oai or line.datestamp or line.dc_identifier):
        return None
    elements = {
        "identifier": [*(line.ids or line.dc_identifier or ()), *(line.urls or ())],
        "fulltext": line.fulltext_uri,
        **{name: getattr(line, many) or getattr(line, name) for name, many in _PLURALS.items()},
        "rights": line.rights,
        "coverage": line.coverage,
    }
    dc = {name: [value.strip() for value in values] for name, values in elements.items() if values}
    # scholkit has no status: it writes a deleted record as a header alone.
    if line.status == "deleted" or not (dc or line.oai):
        return Deletion(identifier, dates.deletion_version(line.datestamp))

    record = _from_dublin_core(identifier, line.datestamp, None, dc)
    record.issns = fields.issns([*record.issns, *(line.issn or ())])
    if record.doi is None:
        # metha also takes DOIs from dc:source, where OJS has those of the issue and the journal.
        sources = " ".join(dc.get("source", ()))
        record.doi = first(repair_doi(doi) for doi in line.doi or () if doi not in sources)
    return record


def _is_line(value: Json) -> bool:
    return bool(value.keys() & {"oai", "datestamp", "dc_identifier"})


def _from_dublin_core(
    identifier: str, datestamp: str | None, repository: str | None, dc: Mapping[str, Sequence[str]]
) -> Record:
    """Builds a record from `dc`, which has the values of each element by its local name."""
    identifiers, sources = dc.get("identifier", ()), dc.get("source", ())
    # The identifiers come first: they are the likeliest to be on the repository's own host.
    values = [*identifiers, *(v for name in dc if name != "identifier" for v in dc[name])]
    urls = fields.urls((), values)
    doi = _own_doi(identifiers)
    published = _published(dc.get("issued") or dc.get("date", ()))
    arxiv = first(normalize_arxiv(v) for v in (identifier, *identifiers) if "arxiv" in v.lower())
    record = Record(
        record_id=identifier,
        version=dates.version(datestamp),
        repository=repository or _first_host(urls),
        doi=doi,
        pmid=first(normalize_pmid(value) for value in identifiers if _PMID_LABEL.search(value)),
        pmcid=first(normalize_pmcid(value) for value in identifiers if "PMC" in value),
        arxiv=arxiv,
        type="posted-content" if arxiv and not doi else work_type(dc.get("type", ())),
        title=text(first(dc.get("title"))),
        authors=people.present(map(people.split_author, dc.get("creator", ()))),
        year=dates.year(published),
        published=published,
        publisher=text(first(dc.get("publisher"))),
        issns=fields.issns(value for value in (*identifiers, *sources) if not value.isdigit()),
        urls=urls,
        language=first_language(dc.get("language")),
        isbns=fields.isbns(
            [*(v for v in identifiers if _MAY_BE_ISBN.search(v)), *dc.get("isbn", ())]
        ),
        licenses=fields.distinct(map(_license, (*dc.get("rights", ()), *dc.get("license", ())))),
        abstract=first(map(fields.abstract, dc.get("abstract") or dc.get("description", ()))),
        subjects=fields.subjects(dc.get("subject")),
        full_text_urls=fields.urls([*dc.get("fulltext", ()), *filter(_PDF.search, identifiers)]),
    )
    _add_journal(record, sources)
    if arxiv and any(_WITHDRAWN.search(text(one) or "") for one in dc.get("description", ())):
        own = relations.own_id(record, "oai")
        record.notices = [Notice("withdrawal", own, asserted_by="publisher")]
    return record


def _repository_name(endpoint: str | None) -> str | None:
    """Returns an endpoint's URL without scheme, `www.`, query and trailing slash."""
    url = clean_url(endpoint)
    if url is None:
        return None
    return re.split(r"\?|%3F", url.partition("://")[2])[0].removeprefix("www.").rstrip("/")


def _license(rights: str) -> License | None:
    """Reads a URL or the name of a Creative Commons licence. The rest are notes of copyright."""
    urls = find_urls(rights)
    url = first(filter(creative_commons, urls)) or first(urls)
    return license_of(url, creative_commons(rights))


def _first_host(urls: list[str]) -> str | None:
    hosts = (url.split("/")[2].removeprefix("www.") for url in urls)
    return first(host for host in hosts if not _RESOLVERS.search(host))


def _own_doi(identifiers: Sequence[str]) -> str | None:
    """Finds the record's DOI in dc:identifier. dc:relation and dc:source hold other works'."""
    candidates = [value for value in identifiers if "10." in value]
    for value in candidates:
        if normalize_doi(value):
            return repair_doi(value)
    # A whole citation of the work itself. In a URL, what follows a DOI is rarely part of it.
    citations = (value for value in candidates if " " in value or "/doi/" in value)
    return first(doi for citation in citations for doi in find_dois(citation))


def _published(values: Sequence[str]) -> str | None:
    """Returns the earliest date: the others are those of deposit, embargo and revision."""
    known = fields.distinct(map(dates.from_text, values))
    return min(known, key=lambda date: (date[:4], len(date) == 4, date), default=None)


def _add_journal(record: Record, sources: Sequence[str]) -> None:
    for source in sources:
        if found := _OJS_SOURCE.fullmatch(text(source) or ""):
            volume, issue = _VOLUME.search(found[2]), _ISSUE.search(found[2])
            record.container = text(found[1])
            record.volume = volume[1] if volume else None
            record.issue = issue[1] if issue else None
            record.first_page, record.last_page = fields.pages(found[3])
            return


_ELEMENT_FIELDS: list[Any] = [(key, Values, None) for key in (*_PLURALS, *_PLURALS.values())]
_WHOLE_LINE = defstruct("WholeLine", _ELEMENT_FIELDS, bases=(Line,))
_XML = XmlFormat(
    "oai",
    RECORD_START,
    (b"OAI-PMH", b"Response"),
    read,
    marker=rb"<(?:\w+:)?OAI-PMH[\s>]|<Response>|" + RECORD_START.pattern,
    last_endpoint=last_endpoint,
    check_empty=check_page_without_records,
)
SOURCE = Source(
    "oai",
    precedence=90,
    json=JsonFormat(_WHOLE_LINE, read_line, _is_line),
    xml=(_XML,),
    meaning_of_path=metha_repository,
)
