"""Reads what a reference states of a work: from its fields, or around the title in its text."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from citelake.graph.rules import without_notes
from citelake.lists.values import with_subtitle
from citelake.matching import words
from citelake.matching.references import NOT_DESCRIPTION
from citelake.matching.venue_names import starts_with_venue
from citelake.schema.record import Reference
from citelake.sources.cleaning.fields import plain
from citelake.verification import titles
from citelake.verification.authors import names_end
from citelake.verification.names import is_group
from citelake.verification.spelling import CLOSE, SAME, letters_of
from citelake.verification.title_spans import Span, boundaries, find_title, guess_title

Work = Mapping[str, Any]

_ACCESS_DATE = re.compile(
    r"(?i)\b(?:accessed|retrieved|visited|cited|viewed|acesso em|consult[ée]\w*|abgerufen|zugriff"
    r"|дата (?:обращения|доступа))\b[^()\[\]]{0,25}?\d{4}(?:-\d\d-\d\d| \w{3} \d\d?)?"
)
_BROKEN_WORD = re.compile(r"(?<=\w[a-z])- (?!and |or )(?=[a-z])")
_LABEL = re.compile(
    r"(?i)\b(?:doi|url) ?(?::|\W*$)|(?-i:\bDOI\b)|\bavailable(?: online)?(?: at| from|:)"
    r"|\[[A-Z]{1,2}(?:/OL)?\]"  # the kind of work, in China's standard
    r"|(?<=\d{4})\. \d\d?(?:, \d\d?)*$"  # the pages of the manuscript that cite it
)
_NAMES_BEFORE_VENUE = re.compile(r"\D*[,;] (?=[^\W\d])")
_MORE_NAMES = re.compile(r"^\W*(?:and\b|&|[\w-]+\W*$)|[ .]\w\.")
# Russia's standard repeats the authors between slashes.
_NAMES_AFTER_TITLE = re.compile(r" ?/? ?([^/\d]+)//")
_MONTH = words.any_of(words.MONTH)
_DAYS = r"\b[0-3]?\d(?: ?[-–]+ ?[0-3]?\d)?\b"
_DATE = re.compile(rf"(?i)\b(?:{_MONTH})\b\.? {_DAYS}(?![:(])|(?<![:;\d]){_DAYS} (?:{_MONTH})\b")
_YEAR = re.compile(r"(?<![\d–-])(?:1[5-9]|20)\d\d(?![\d]| ?[-–]+ ?\d)")
_MARKED_YEAR = re.compile(rf"(?<=\(){_YEAR.pattern}(?=\))|{_YEAR.pattern}(?= ?\w* ?;|, \d+[,(])")
_PAGE_RANGE = re.compile(r"(?<![\d(])[A-Za-z]?(\d+) ?[-–−—]+ ?(?:\d+:)?[A-Za-z]?(\d+)(?![\d)])")
_VOLUME = re.compile(r"(?i)\bvol(?:ume)?\.? ?(\d+)|(?<![\w(–-])(\d{1,3}) ?(?:\((\d{1,3})\)|:)")
_LONE_NUMBER = re.compile(r"(?<![\w.(–-])\d+(?![\w–-])")
_NO_VENUE = re.compile(
    r"(?i)^\W*(?:\(?(?:1[5-9]|20)\d\d[a-z]?\)?\W+)?(?:in\b(?! press):?)?\W*|\(in \w+\)|\bpages?\b"
)
_PUNCTUATION = " .,:;\"'“”‘’«»/()[]"


class Statement(NamedTuple):
    title: str | None = None
    authors: str = ""
    year: int | None = None
    venue: str | None = None  # from a text, with all that follows it
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    last_page: str | None = None
    # A text's numbers beside its title. Any of them may be one that was taken for another.
    numbers: frozenset[int] = frozenset()
    type: str | None = None  # in Crossref's vocabulary, if the list's format gives one


def has_fields(reference: Reference) -> bool:
    """Tells whether to go by the fields. Beside a whole text, they are often a parser's guess."""
    text = letters_of(reference.unstructured or "")
    stated = [reference.title, reference.container, reference.volume, reference.first_page]
    length = sum(len(letters_of(one or "")) for one in stated)
    return len(text) <= length or letters_of(reference.title or "") not in text


def from_fields(reference: Reference, work: Work | None) -> Statement:
    title, venue = reference.title, reference.container
    # Crossref has the title of a book or report as its container.
    may_be_title = not title and not reference.first_page
    if work and may_be_title and titles.compare_titles(venue, work["title"]) in (SAME, CLOSE):
        title, venue = venue, None
    names = (" ".join(filter(None, [one.given, one.family])) for one in reference.authors)
    numbers = reference.volume, reference.issue, reference.first_page
    return Statement(title, "; ".join(names), reference.year, venue, *numbers)


def description_in(text: str) -> str:
    """Returns the text without its label, identifiers, dates of access and notes on other works."""
    text = unicodedata.normalize("NFKC", without_notes(text))
    text = _BROKEN_WORD.sub("", _ACCESS_DATE.sub(" ", text))
    return plain(_LABEL.sub(" ", re.sub(NOT_DESCRIPTION, " ", text).rstrip())) or ""


def from_text(text: str, work: Work | None) -> Statement:
    start, end = _title_span(text, work)
    head, title, tail = text[:start], text[start:end], _DATE.sub(" ", text[end:])
    names = _YEAR.split(head)[0].strip(' ,:;"“([')
    has_slash = title.endswith("/") or tail.startswith(" / ")
    if (has_slash or not names) and (found := _NAMES_AFTER_TITLE.match(tail)):
        names, tail = found[1].strip(), tail[found.end() :]
    elif title and not names and work:
        after_names = names_end(tail, people_of(work))
        cut = _venue_start(tail, after_names, work) or after_names
        names, tail = tail[:cut].strip(_PUNCTUATION), tail[cut:]

    years = _YEAR.findall(head) or _MARKED_YEAR.findall(tail)[-1:] or _YEAR.findall(tail)[-1:]
    pages, volume = _PAGE_RANGE.findall(tail), _VOLUME.search(tail)
    lone = [one for one in _LONE_NUMBER.findall(tail) if one not in years]
    first_page, last_page = pages[-1] if pages else (lone[-1] if lone[1:] else None, None)
    return Statement(
        title=title.strip(_PUNCTUATION) or None,
        authors=names,
        year=int(years[0]) if years else None,
        venue=_NO_VENUE.sub("", tail).strip(" .,;") or None,
        volume=(volume[1] or volume[2]) if volume else lone[0] if lone and first_page else None,
        issue=volume[3] if volume else None,
        first_page=first_page,
        last_page=last_page,
        numbers=frozenset(map(int, re.findall(r"\d{1,9}", f"{head} {tail}"))),
    )


def _title_span(text: str, work: Work | None) -> Span:
    """If there is no title, the span is empty, and lies between the authors and the venue."""
    found = _NAMES_BEFORE_VENUE.match(text)
    before_venue = found.end() if found else 0
    if not work:
        return guess_title(text, may_be_short=True) or (before_venue, before_venue)
    if span := find_title(text, full_title(work) or ""):
        return span
    span, start = guess_title(text, may_be_short=False), names_end(text, people_of(work))
    if span and not _has_venue_at(text, span[0], work):
        return span
    # Whatever stands between the work's authors and its venue is a title, or more authors.
    end = _venue_start(text, start, work) if start else None
    if end and (between := re.search(r"[^\W\d]{3}", text[start:end])):
        is_name = _MORE_NAMES.search(text[start:end]) or is_group(text[start:end])
        return (end, end) if is_name else (start + between.start(), end)
    return (start, start) if start else (before_venue, before_venue)


def _venue_start(text: str, least: int, work: Work) -> int | None:
    places = (least, *(one for one in boundaries(text) if one > least))
    return next((one for one in places if _has_venue_at(text, one, work)), None)


def _has_venue_at(text: str, place: int, work: Work) -> bool:
    names = filter(None, [work["container"], work["container_short"]])
    return any(starts_with_venue(text[place:], name) for name in names)


def full_title(work: Work) -> str | None:
    return with_subtitle(work["title"], work["subtitle"])


def people_of(work: Work) -> list[tuple[str, str]]:
    return [(one["given"] or "", one["family"] or "") for one in work["authors"] or ()]
