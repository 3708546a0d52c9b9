"""Reads what a reference states of a work: from its fields, or around the title in its text."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import words
from citelake.matching.references import NOT_DESCRIPTION
from citelake.matching.venue_names import is_same_venue, venue_name
from citelake.schema.record import Reference
from citelake.sources.cleaning.fields import plain
from citelake.verification import authors, titles
from citelake.verification.spelling import CLOSE, SAME, letters_of

Work = Mapping[str, Any]


def _any_of(*kinds: int) -> str:
    return "|".join(word for kind in kinds for word in words.LISTS[kind].split())


_MAX_TITLE_ENDS = 80
_MIN_TITLE_LETTERS, _MIN_TITLE_WORDS, _MAX_NAME_WORDS = 4, 3, 4
_LABEL = re.compile(r"(?i)\b(?:doi|url|available(?: online)?(?: at| from)?)\b:?")
# Where a title can start or end: at punctuation, or after initials, "et al" or a year.
_TITLE_END = re.compile(
    r"""[.,:;?!]+(?=\W|$|[A-Z])|["“”«»()\[\]。，]|//?|(?<!\w)['‘]|['’](?!\w)|\s[-–—]\s"""
    r"|(?<=\b[A-Z]) |(?<=\b[A-Z]{2}) |(?<=\bal) |(?<=\d{4}) | (?=In\b)"
)
_NAMES_BEFORE_VENUE = re.compile(r"\D*[,;] (?=[^\W\d])")
_QUOTED = re.compile(r"(?:^|[.,:)] ?)[“\"«]([^“”\"«»]{15,})[”\"»]")
_PHRASE = re.compile(r"[^.,:;?!()]+")
_SENTENCE_END, _CLAUSE_END = re.compile(r"[.?!](?= |$)|//"), re.compile(r"[.,?!](?= |$)|//")
_AND = re.compile(r" and | & ")
_LOWER_CASE_WORD = re.compile(
    rf"(?<!\S)(?!(?:{_any_of(words.PARTICLE, words.STOPWORD, words.FILLER)})\b)[a-zа-яα-ω]\w\w"
)
_VENUE = re.compile(rf"In [A-Z]|.*\b(?i:{_any_of(words.JOURNAL, words.MEETING)})\b")
# "Data for:" and "Reply to" make the title that of another work.
_SEQUEL = re.compile(r"(?:\w+ ){1,3}(?:for|to|on|of|from)\W*$")
_MONTH = _any_of(words.MONTH)
_DAYS = r"\b[0-3]?\d(?: ?[-–]+ ?[0-3]?\d)?\b"
_DATE = re.compile(rf"(?i)\b(?:{_MONTH})\b\.? {_DAYS}(?![:(])|(?<![:;\d]){_DAYS} (?:{_MONTH})\b")
_YEAR = re.compile(r"(?<![\d–-])(?:1[5-9]|20)\d\d(?![\d]| ?[-–]+ ?\d)")
_MARKED_YEAR = re.compile(rf"(?<=\(){_YEAR.pattern}(?=\))|{_YEAR.pattern}(?= ?\w* ?;)")
_PAGE_RANGE = re.compile(r"(?<![\d(])[A-Za-z]?(\d+) ?[-–−—]+ ?[A-Za-z]?(\d+)(?![\d)])")
_VOLUME = re.compile(r"(?i)\bvol(?:ume)?\.? ?(\d+)|(?<![\w(–-])(\d{1,3}) ?(?:\((\d{1,3})\)|:)")
_LONE_NUMBER = re.compile(r"(?<![\w.(–-])\d+(?![\w–-])")
_NO_VENUE = re.compile(
    r"(?i)^\W*(?:\(?(?:1[5-9]|20)\d\d[a-z]?\)?\W+)?(?:in\b:?)?\W*|\bin press\b|\bforthcoming\b"
    r"|\bto appear(?: in)?\b|\b(?:accepted|submitted)(?: at| to| in)?\b|\(in \w+\)|\bpages?\b"
)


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


def has_fields(reference: Reference) -> bool:
    """Tells whether the reference's fields say more than its text."""
    stated = [reference.container, reference.volume, reference.first_page]
    length = sum(len(one or "") for one in stated)
    return bool(reference.title) or len(reference.unstructured or "") <= length


def from_fields(reference: Reference, last_page: str | None, work: Work | None) -> Statement:
    title, venue = reference.title, reference.container
    # Crossref has the title of a book or report as its container.
    may_be_title = not title and not reference.first_page
    if work and may_be_title and titles.compare_titles(venue, work["title"]) in (SAME, CLOSE):
        title, venue = venue, None
    names = (" ".join(filter(None, [one.given, one.family])) for one in reference.authors)
    numbers = reference.volume, reference.issue, reference.first_page, last_page
    return Statement(title, "; ".join(names), reference.year, venue, *numbers)


def description_in(text: str) -> str:
    """Returns the text without its label, identifiers and notes on other works."""
    for note in words.NOTE_PATTERNS if re.search(words.MENTIONS_NOTICE, text) else ():
        text = re.sub(note, words.WITHOUT_NOTE, text)
    return plain(_LABEL.sub(" ", re.sub(NOT_DESCRIPTION, " ", text))) or ""


def find_title(text: str, title: str) -> tuple[int, int] | None:
    """Returns the stretch between punctuation that is likest the title, if any is like it."""
    ends = [0, *(found.end() for found in _TITLE_END.finditer(text)), len(text)]
    # A title follows its authors, however many they are.
    spans = {
        span: letters_of(text[slice(*span)]) for span in combinations(ends[-_MAX_TITLE_ENDS:], 2)
    }
    sought = [
        (title, titles.MIN_CLOSE_SIMILARITY),
        *((one, 1) for one in titles.main_titles(title)),
    ]
    for form, least in sought:
        letters, scorer = letters_of(form), Indel.normalized_similarity
        found = process.extractOne(letters, spans, scorer=scorer, score_cutoff=least)
        if found and len(letters) >= _MIN_TITLE_LETTERS:
            start, end = found[2]
            return start - len((_SEQUEL.findall(text[:start]) or [""])[0]), end
    return None


def guess_title(text: str) -> tuple[int, int] | None:
    """Returns what is in quotation marks, else the first phrase that is neither names nor venue."""
    if quoted := _QUOTED.search(text):
        return quoted.span(1)
    for phrase in _PHRASE.finditer(text):
        before, found = text[: phrase.start()].rstrip(), phrase[0]
        if _VENUE.match(found.strip()) and not _LOWER_CASE_WORD.search(found):
            return None
        lengths = [len(re.findall(r"\b[^\W\d]{2,}", name)) for name in _AND.split(found)]
        follows_names = bool(re.search(r"(?:\w\w\.|\d\)|\d\)\.|\.:)$", before))
        is_prose = _LOWER_CASE_WORD.search(found) or follows_names or max(lengths) > _MAX_NAME_WORDS
        if is_prose and sum(lengths) >= _MIN_TITLE_WORDS:
            # A style that opens a title with a comma also ends it with one.
            end = (_CLAUSE_END if before.endswith(",") else _SENTENCE_END).search(
                text, phrase.end()
            )
            return phrase.start(), end.end() if end else len(text)
    return None


def from_text(text: str, work: Work | None) -> Statement:
    span = find_title(text, full_title(work) or "") if work else None
    if not span and (span := guess_title(text)) and work:
        guessed = venue_name(text[slice(*span)])
        span = None if is_same_venue(guessed, venue_name(work["container"] or "")) else span
    start, end = span or [_venue_start(text, work)] * 2
    head, title, tail = text[:start], text[start:end], _DATE.sub(" ", text[end:])
    years = _YEAR.findall(head) or _MARKED_YEAR.findall(tail)[-1:] or _YEAR.findall(tail)[-1:]
    pages = _PAGE_RANGE.findall(tail)
    volume = _VOLUME.search(tail)
    lone = [one for one in _LONE_NUMBER.findall(tail) if one not in years]
    first_page, last_page = pages[-1] if pages else (lone[-1] if lone[1:] else None, None)
    return Statement(
        title=title.strip(' .,:;"“”«»/()[]') or None,
        authors=_YEAR.split(head)[0].strip(' ,:;"“(['),
        year=int(years[0]) if years else None,
        venue=_NO_VENUE.sub("", tail).strip(" .,;") or None,
        volume=(volume[1] or volume[2]) if volume else lone[0] if lone and first_page else None,
        issue=volume[3] if volume else None,
        first_page=first_page,
        last_page=last_page,
        numbers=frozenset(map(int, re.findall(r"\d{1,9}", f"{head} {tail}"))),
    )


def _venue_start(text: str, work: Work | None) -> int:
    """With no title, the venue follows the work's authors, or the last comma before a number."""
    found = _NAMES_BEFORE_VENUE.match(text)
    return (work and authors.names_end(text, people_of(work))) or (found.end() if found else 0)


def full_title(work: Work) -> str | None:
    title, subtitle = work["title"], work["subtitle"]
    return f"{title}: {subtitle}" if title and subtitle and subtitle not in title else title


def people_of(work: Work) -> list[tuple[str, str]]:
    return [(one["given"] or "", one["family"] or "") for one in work["authors"] or ()]
