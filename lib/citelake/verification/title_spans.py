"""Finds where the title stands in the text of a reference."""

import re
from itertools import combinations

from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import words
from citelake.verification import titles
from citelake.verification.spelling import letters_of

Span = tuple[int, int]

_MAX_BOUNDARIES, _MAX_MARGIN = 80, 20
_MIN_LETTERS, _MIN_WORDS, _MAX_NAME_WORDS = 4, 3, 4
# Where a title can start or end: at punctuation, or after initials, "et al" or a year.
_BOUNDARY = re.compile(
    r"""[.,:;?!]+(?![a-z\d])|["“”«»()\[\]。]|//?|(?<!\w)['‘]|['’](?!\w)|\s[-–—]\s"""
    r"|(?<=\b[A-Z]) |(?<=\b[A-Z]{2}) |(?<=\bal) |(?<=\d{4}) | (?=In\b)"
)
_QUOTED = re.compile(r"(?:^|[.,:)] ?)(?:[“\"«]([^“”\"«»]{3,})[”\"»]|['‘](.{3,}?)['’](?!\w))")
_PHRASE = re.compile(r"(?:(?!//| / )[^.,:;?!()])+")
_SENTENCE_END = re.compile(r"[.?!](?![a-zA-Z\d])|//?|[”\"]|\[|$")
_CLAUSE_END = re.compile(rf",(?= )|{_SENTENCE_END.pattern}")
_NAMES_END = re.compile(r"(?:\w\w\.|\d\w?\)\.?|\.:)$|^\w+ [A-Z]+,[^.]*\.$")
_BEFORE_VENUE = re.compile(r"\. In\b|, in:|//| / ")
_AND = re.compile(r" and | & ")
_FUNCTION_WORDS = words.any_of(words.PARTICLE, words.STOPWORD, words.FILLER)
_IDEOGRAPHS = re.compile("[\u3040-\u9fff]{6}")
_LOWER_CASE_WORD = re.compile(
    rf"(?<!\S)(?!(?:{_FUNCTION_WORDS})\b)[a-zа-яα-ω]\w\w|{_IDEOGRAPHS.pattern}"
)
_VENUE = re.compile(rf"In [A-Z]|.*\b(?i:{words.any_of(words.JOURNAL, words.MEETING)})\b")
# "Data for:" and "Reply to" make the title that of another work.
_SEQUEL = re.compile(r"(?:\w+ ){1,3}(?:for|to|on|of|from|For:|To:|From:)\W*$")
# After "In" and any editors stands the title of the book, and not of the chapter.
_BEFORE_BOOK = re.compile(r"\w\w[.,?]?['’”\"]?[.,]? [Ii]n:? (?:.*\b(?i:eds?|editors?|hrsg)\W+)?$")


def boundaries(text: str) -> list[int]:
    # A title follows its authors, however many they are.
    return [0, *(found.end() for found in _BOUNDARY.finditer(text)), len(text)][-_MAX_BOUNDARIES:]


def find_title(text: str, title: str) -> Span | None:
    """Returns the stretch between punctuation that is likest the title, if any is like it."""
    stretches = combinations(boundaries(text), 2)
    short_enough = (span for span in stretches if span[1] - span[0] <= 2 * len(title) + _MAX_MARGIN)
    spans = {span: letters_of(text[slice(*span)]) for span in short_enough}
    forms = dict.fromkeys(titles.main_titles(title), 1.0)
    for form, least in ({title: titles.MIN_CLOSE_SIMILARITY} | forms).items():
        letters, scorer = letters_of(form), Indel.normalized_similarity
        found = process.extractOne(letters, spans, scorer=scorer, score_cutoff=least)
        if found and len(letters) >= _MIN_LETTERS:
            start, end = found[2]
            if text[start:end].rstrip().endswith(":"):  # a subtitle follows
                end = _end_of_title(text, start, end)
            sequel = _SEQUEL.search(text[:start])
            is_book = _BEFORE_BOOK.search(text[:start]) or text[start:end].lstrip()[:3] == "In "
            if is_book and not title.startswith("In "):
                return None
            return sequel.start() if sequel else start, end
    return None


def guess_title(text: str, *, may_be_short: bool) -> Span | None:
    """Returns what is in quotation marks, else the first phrase that is neither names nor venue.

    A title of one or two words cannot be told from the start of an abbreviated journal.
    """
    if quoted := _QUOTED.search(text):
        return quoted.span(quoted.lastindex or 1)
    for phrase in _PHRASE.finditer(text):
        found, follows_names = phrase[0], _NAMES_END.search(text[: phrase.start()].rstrip())
        is_prose = _LOWER_CASE_WORD.search(found)
        if _VENUE.match(found.strip()) and not is_prose:
            return None
        lengths = [len(re.findall(r"\b[^\W\d]{2,}", name)) for name in _AND.split(found)]
        is_long = sum(lengths) >= _MIN_WORDS or _IDEOGRAPHS.search(found)
        is_long_title = is_long and (is_prose or follows_names or max(lengths) > _MAX_NAME_WORDS)
        is_sentence = follows_names and sum(lengths) > 1 and text[phrase.end() :][:1] in ".:?"
        is_short_title = is_sentence or (sum(lengths) and _BEFORE_VENUE.match(text, phrase.end()))
        if is_long_title or (may_be_short and is_short_title):
            return phrase.start(), _end_of_title(text, phrase.start(), phrase.start())
    return None


def _end_of_title(text: str, start: int, least: int) -> int:
    # A style that opens a title with a comma also ends it with one.
    pattern = _CLAUSE_END if text[:start].rstrip().endswith(",") else _SENTENCE_END
    return next(pattern.finditer(text, least)).end()
