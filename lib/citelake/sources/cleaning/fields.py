"""Cleans the values that many formats have: texts, abstracts, pages, identifiers and funders."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from citelake.identifiers import works
from citelake.identifiers.doi import normalize_doi, repair_doi
from citelake.identifiers.url import clean_url, find_urls
from citelake.identifiers.works import normalize_isbn, normalize_ror
from citelake.schema.record import Funder, Reference
from citelake.sources.xml_elements import Element

# Attributes need their "=", or "a<b and c>d" would be a tag.
_TAG = re.compile(r"""</?([A-Za-z][\w:.-]*)(?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*\s*/?>""")
_BREAKING_TAGS = {"br", "p", "div", "break", "jats:p", "jats:break"}
_ENTITY = re.compile(r"&#?\w{1,32};")
_NAMESPACE = re.compile(r"""(?:xmlns(?::\w+)?|schemaLocation)\s*=\s*(?:"[^"]*"|'[^']*')""")
_PAGE_RANGE = re.compile(r"[-‐‑‒–—−]+")
_OPENALEX_FUNDER = re.compile(r"https?://openalex\.org/(F[0-9]+)")

_Value = TypeVar("_Value")

# Journals and licences repeat from record to record.
_issn = lru_cache(maxsize=1 << 14)(works.normalize_issn)
_url = lru_cache(maxsize=1 << 10)(clean_url)

_HEADING_WORDS = "Abstract|Abstrakt?|Summary|Résumé|Resumen|Resumo|Zusammenfassung|Аннотация"
# "Abstract algebra" begins a sentence. Before a capital, the word is far more often a heading.
_HEADING = re.compile(
    rf"(?i:{_HEADING_WORDS})(?: ?[:.–—]+ ?| - |$)|(?:{_HEADING_WORDS.upper()}) "
    rf"|(?:{_HEADING_WORDS}) ?(?=[A-ZÀ-ÞА-Я0-9“\"(])"
)
_TITLE_END = re.compile(r"(?:[:.]|(?<!\s))\s*</(?:jats:)?title>")
_NOT_TEXT = re.compile(r"<!\[CDATA\[|\]\]>|<!--[^<>]*-->|<\?[^<>]*\?>")
_BLOCKS = {"p", "sec", "div", "list-item", "td", "th", "break", "s"}
_TITLES = {"title", "head"}


def text(value: str | int | None) -> str | None:
    """Returns the value with its white space collapsed, or None if it is blank."""
    if value is None:
        return None
    return " ".join(str(value).split()) or None


def plain(value: str | None) -> str | None:
    """Returns the text without the tags and entities that publishers leave in titles."""
    if not value:
        return None
    if "&" in value:
        # Twice, for `&amp;lt;`.
        value = _ENTITY.sub(_unescape, _ENTITY.sub(_unescape, value))
    if "<" in value:
        value = _TAG.sub(lambda tag: " " if tag[1].lower() in _BREAKING_TAGS else "", value)
    # Of all white space, only the plain space is printable.
    if "  " not in value and value.isprintable():
        return value.strip() or None
    return " ".join(value.split()) or None


_subject = lru_cache(maxsize=1 << 12)(plain)


def first(values: Iterable[str | None] | None) -> str | None:
    """Returns the first value that is not blank."""
    for value in values or ():
        if value and not value.isspace():
            return value
    return None


def distinct(values: Iterable[_Value | None]) -> list[_Value]:
    return list(dict.fromkeys(filter(None, values)))


def count(value: int | str | None) -> int | None:
    """Returns a count that fits its column, or None."""
    digits = str(value).strip()
    return int(digits) if len(digits) < 10 and digits.isdecimal() else None


def pages(value: str | None) -> tuple[str | None, str | None]:
    """Splits `12-19` into first and last page. A short last page, as in `330-5`, is expanded."""
    if not value:
        return None, None
    start, *ends = _PAGE_RANGE.split(value.partition(",")[0].partition(";")[0])
    first_page, end = text(start), text(ends[-1]) if ends else None
    return first_page, last_page(first_page, end)


def last_page(first_page: str | None, end: str | None) -> str | None:
    """Expands a shortened last page: `5` after `330` is `335`."""
    if first_page and end and len(end) < len(first_page) and end.isdigit():
        whole = first_page[: -len(end)] + end
        if first_page[-len(end) :].isdigit() and whole >= first_page:
            return whole
    return end


def issns(values: Iterable[str | None] | None) -> list[str]:
    return distinct(map(_issn, values or ()))


def isbns(values: Iterable[str | None] | None) -> list[str]:
    return distinct(map(normalize_isbn, values or ()))


def subjects(values: Iterable[str | None] | None) -> list[str]:
    return distinct(map(_subject, values or ()))


def urls(links: Iterable[str | None], prose: Iterable[str | None] = ()) -> list[str]:
    """Collects the distinct URLs of link fields and of running text."""
    found: list[str | None] = []
    for link in links:
        url = _url(link)
        # Such a field can hold several URLs, or a remark, after all.
        is_list = link and (not url or " " in link) and link.count("://") > bool(url)
        found += find_urls(link) if is_list else [url]
    for passage in prose:
        if passage:
            found += find_urls(_NAMESPACE.sub("", passage) if "xmlns" in passage else passage)
    return distinct(found)


def funder(
    name: str | None, ids: Iterable[str | None] = (), awards: Iterable[str | None] = ()
) -> Funder:
    """Builds a funder with the first of the ids that is valid."""
    funder_id = first(map(_funder_id, ids))
    return Funder(plain(name), funder_id, distinct(map(text, awards)))


def merged_funders(funders: Iterable[Funder]) -> list[Funder]:
    """Gives each funder once with all its awards: most sources repeat it for each award."""
    by_key: dict[str | None, Funder] = {}
    awards: dict[str | None, list[str]] = defaultdict(list)
    for one in funders:
        known = by_key.setdefault(one.id or one.name, one)
        known.name = known.name or one.name
        awards[one.id or one.name] += one.awards
    for key, one in by_key.items():
        one.awards = distinct(awards[key])
    return [one for one in by_key.values() if one.id or one.name or one.awards]


def cited_doi(value: str | None) -> tuple[str | None, str | None]:
    """Returns a reference's repaired DOI, and its spelling if that is another legal DOI."""
    doi = repair_doi(value)
    if doi is None or doi == value:
        return doi, None
    written = normalize_doi(value)
    return doi, written if written != doi else None


def add_identifiers(reference: Reference, ids: Mapping[str, str | None], source: str) -> Reference:
    """Sets the reference's identifiers and, if it has any, the source that asserts them."""
    reference.doi, reference.doi_as_written = cited_doi(ids.get("doi"))
    reference.pmid = works.normalize_pmid(ids.get("pmid"))
    reference.pmcid = works.normalize_pmcid(ids.get("pmcid") or ids.get("pmc"))
    reference.arxiv = works.normalize_arxiv(ids.get("arxiv"))
    reference.isbn = normalize_isbn(ids.get("isbn"))
    if reference.doi or reference.pmid or reference.pmcid or reference.arxiv or reference.target:
        reference.asserted_by = source
    return reference


def arxiv_of(doi: str | None) -> str | None:
    return works.normalize_arxiv(doi) if doi and doi.startswith("10.48550/") else None


def abstract(value: str | None) -> str | None:
    """Returns text, HTML or JATS as a plain abstract. A section's title is followed by a colon."""
    if not value:
        return None
    if "title>" in value:
        value = _TITLE_END.sub(": ", value)
    if "<!" in value or "<?" in value:
        value = _NOT_TEXT.sub("", value)
    return without_heading(plain(value))


def abstract_in(element: Element | None) -> str | None:
    """Returns the text of a JATS or TEI abstract, in the same form."""
    return None if element is None else without_heading(text(_text_of(element)))


def without_heading(value: str | None) -> str | None:
    heading = _HEADING.match(value) if value else None
    return heading.string[heading.end() :] or None if heading else value


@lru_cache(maxsize=1 << 12)
def _funder_id(value: str | None) -> str | None:
    if doi := normalize_doi(value):
        return f"doi:{doi}"
    # Bare, a ROR id could be another registry's number.
    if value and "ror" in value and (ror := normalize_ror(value)):
        return f"ror:{ror}"
    found = _OPENALEX_FUNDER.fullmatch(value or "")
    return f"openalex:{found[1]}" if found else None


def _unescape(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _text_of(element: Element) -> str:
    if element.tag == "object-id":
        return ""
    inner = (element.text or "") + "".join(_text_of(part) + (part.tail or "") for part in element)
    if element.tag in _TITLES and inner.strip():
        return f" {inner.strip().rstrip(':.')}: "
    return f" {inner} " if element.tag in _BLOCKS else inner
