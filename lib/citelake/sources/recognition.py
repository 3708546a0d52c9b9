"""Tells what a file or a JSON value is, by its name or its content."""

import re
from typing import Any

from citelake.sources.cleaning import paper_paths
from citelake.sources.formats import oai, pubmed
from citelake.sources.xml_layouts import LAYOUTS

# The keys under which APIs and exports put a list of records, or a single one.
LIST_KEYS = ("items", "data", "results", "hits")
WRAPPER_KEYS = ("message", "data", "hits", "_source")

BIBLIOREF = "refcat's references (biblioref), which are an export and not a source"
OPENALEX_ENTITY = "OpenAlex entities other than works"
DOAJ_JOURNAL = "DOAJ journals"

_COMPRESSION = re.compile(r"\.(?:gz|zst|bz2|xz)$")
_NEVER_RECORDS = re.compile(
    r"""(?:^|/)(?:
        \.[^/]* | __macosx/.* | _(?:success|started|committed)[^/]* | robots\.txt
      | (?:manifest|status)(?:\.(?:json|txt|csv))?
      | (?:readme|licen[cs]e|copying|changelog|changes|release_notes)
        (?:[\w-]*\.(?:txt|md|html|pdf))?
      | (?:checksums?|(?:md5|sha[0-9]+)(?:sums?)?)(?:\.txt)?
      | [^/]*\.(?:md5|sha[0-9]*|crc|asc|sig|dtd|ent|xsd|xsl|torrent)
    )$""",
    re.VERBOSE,
)
_ENTITIES = (
    "authors|awards|concepts|continents|countries|domains|fields|funders|institutions|keywords"
    "|languages|licenses|publishers|sdgs|sources|subfields|topics|venues|[a-z]+-types"
)
_BESIDE_FULL_TEXT = (
    r"\.(?:pdf|png|jpe?g|gif|tiff?|svg|eps|bmp|webp|mp[34]|mov|avi|mpg|wmv|wav|docx?|xlsx?|pptx?"
    r"|csv|tsv|txt|md|log|json)$"
)
# PMC keeps each version of an article in a folder, with media and supplements of any kind.
_IN_PMC_FOLDER = r"(?:^|/)pmc[0-9]+\.[0-9]+/"
_NOT_RECORDS_OF = {
    "doaj": r"(?:^|/)(?:journal_batch_|doaj_journal_data_)[^/]*$",
    "openalex": r"/browse\.html$",
    "pubmed": r"_stats\.html$",
    "tei": _BESIDE_FULL_TEXT,
    "jats": rf"{_BESIDE_FULL_TEXT}|{_IN_PMC_FOLDER}(?![^/]*xml$)[^/]*$",
}
# Here only the content tells: a user's own folder of works can be called "sources" too.
_MAYBE_NOT_RECORDS_OF = {
    "datacite": r"(?<![0-9]{4}-[0-9]{2})\.csv$",
    "openalex": rf"(?:^|/)(?:{_ENTITIES})/(?:updated_date=[^/]*/[^/]*|[0-9-]+\.csv)$",
    "jats": rf"{_IN_PMC_FOLDER}(?!pmc[0-9.]+xml$)[^/]*$",
}

_MAGIC = {
    b"\xff\xfe": "UTF-16 text; convert it to UTF-8",
    b"\xfe\xff": "UTF-16 text; convert it to UTF-8",
    b"{\0": "UTF-16 text; convert it to UTF-8",
    b"<\0": "UTF-16 text; convert it to UTF-8",
    b"\0{": "UTF-16 text; convert it to UTF-8",
    b"\0<": "UTF-16 text; convert it to UTF-8",
    b"%PDF-": "a PDF",
    b"PAR1": "Parquet, which is read only for openalex and only as a file of its own",
    b"PK\3\4": "a zip archive inside another packaging; unpack that first",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!": "a RAR archive; unpack it first",
    b"\x04\x22\x4d\x18": "LZ4 data; unpack it first",
}
_MARKUP = {
    "an HTML page": re.compile(rb"<!doctype html|<html[\s>]", re.IGNORECASE),
    "oai": re.compile(rb"<(?:\w+:)?OAI-PMH[\s>]|<Response>|" + LAYOUTS["oai"].start.pattern),
    "pubmed": re.compile(rb"<Pubmed(?:Book)?Article|<MedlineCitation"),
    "dblp": re.compile(rb"<dblp[\s>]|<\w+ (?:key=\S+ )?mdate="),
    "tei": re.compile(rb"<teiCorpus[\s>]|" + LAYOUTS["tei"].start.pattern),
    "jats": re.compile(rb"<pmc-articleset[\s>]|" + LAYOUTS["jats"].start.pattern),
}

_CROSSREF_PARTS = {"key", "doi-asserted-by", "name", "award", "label"}
_DATACITE_KEYS = {"titles", "creators", "types", "publicationYear", "relatedIdentifiers", "state"}
_OPENALEX_ID = re.compile(r"https?://openalex\.org/(W[0-9]+$)?|(W[0-9]+$)")


def passed_over(source: str, path: str) -> bool:
    """Whether the name alone says that the file is part of a dump but holds no records."""
    name = _COMPRESSION.sub("", path.lower())
    own_pattern = _NOT_RECORDS_OF.get(source)
    return bool(_NEVER_RECORDS.search(name) or (own_pattern and re.search(own_pattern, name)))


def may_hold_no_records(source: str, path: str) -> bool:
    """Whether the file lies where a dump keeps other things too."""
    pattern = _MAYBE_NOT_RECORDS_OF.get(source)
    return bool(pattern and re.search(pattern, _COMPRESSION.sub("", path.lower())))


def meaning_of_path(source: str, path: str) -> str:
    """What a reader takes from a file's path. Files alike in this and in content are the same."""
    meanings = {
        "oai": oai.metha_repository,
        "pubmed": pubmed.file_number,
        "tei": paper_paths.telling_part,
        "jats": paper_paths.telling_part,
    }
    return (meanings[source](path) if source in meanings else None) or ""


def unreadable_format(head: bytes) -> str | None:
    return next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)


def source_of_markup(head: bytes) -> str | None:
    places = {name: found.start() for name, tag in _MARKUP.items() if (found := tag.search(head))}
    return min(places, key=places.__getitem__, default=None)


def unwrapped(value: Any) -> Any:
    """The record inside a single-record envelope, or the value itself."""
    while isinstance(value, dict):
        key = next((key for key in WRAPPER_KEYS if isinstance(value.get(key), dict)), None)
        if key is None:
            break
        value = value[key]
    return value


def source_of_json(value: Any) -> str | None:
    """The source that a record is from, or a description of a known thing that is no record."""
    value = unwrapped(value)
    if not isinstance(value, dict):
        return None
    keys = value.keys()
    if found := _OPENALEX_ID.match(str(value.get("id"))):
        if found[1] or found[2]:
            return "openalex"
        return OPENALEX_ENTITY if keys & {"works_count", "updated_date"} else None
    if isinstance(bibjson := value.get("bibjson"), dict):
        is_journal = bibjson.keys() & {"apc", "editorial", "eissn", "pissn"}
        return DOAJ_JOURNAL if is_journal else "doaj"
    signs = {
        BIBLIOREF: keys & {"source_release_ident", "source_wikipedia_article", "ref_source"},
        "fatcat": keys & {"ext_ids", "work_id"} or ("ident" in keys and "state" in keys),
        "crossref": "deposited" in keys or ("DOI" in keys and not keys & _CROSSREF_PARTS),
        "oai": keys & {"oai", "datestamp", "dc_identifier"},
        "datacite": "attributes" in keys or ("doi" in keys and keys & _DATACITE_KEYS),
    }
    return next((name for name, sign in signs.items() if sign), None)
