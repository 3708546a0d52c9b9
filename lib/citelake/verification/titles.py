"""Compares the title that a reference states with a work's, word for word."""

import re
from functools import lru_cache

from rapidfuzz.distance import Indel

from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE
from citelake.verification.spelling import (
    CLOSE,
    OTHER,
    SAME,
    UNKNOWN,
    Agreement,
    differ_in_script,
    letters_of,
    words_of,
)

# A title with this share of another's letters, in order, is a mistaken form of it.
MIN_CLOSE_SIMILARITY = 0.7

# Publishers and indexes add these to a title.
_REMARK = re.compile(
    r"(?i)^\W*(?:retracted|withdrawn)(?: article)? ?:|^(?:the|an?) "
    r"|[\[(][^\[\]()]*(?:abstract|paper|report|version|article|in \w+)[\])]\W*$"
    r"|(?-i:(?<=[a-z]{3})[12]$)"  # a footnote's mark
)
_LATEX = re.compile(r"\\(?:text|math|mbox|emph|operatorname)[a-z]*|\\(?=ell\b)el|</?[a-z:]+>")
_SUBTITLE = re.compile(r"\s*(?::|[.?!] | [-–—]+ |[–—]|--| \()")
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_NUMERALS = {numeral: str(number) for number, numeral in enumerate(_ROMAN.split(), 1)}
# British spellings, which become American ones.
_SPELLINGS = {
    r"(?<=[iy])s(?=e|ing|ation)": "z",
    r"(?<=\w\wo)u(?=r)": "",
    r"[ao](?=e\w\w)": "",
    r"(?<=[tb])re(?=s?\b)": "er",
    r"(?<=\w\w\wl)l(?=ing|ed)": "",
    r"(?<=gram)me(?=s?\b)": "",
    r"(?<=sul)ph": "f",
    r"(?<=ag)e(?=ing)": "",
    r"(?<=toward)s": "",
}


def compare_titles(stated: str | None, title: str | None) -> Agreement:
    if not stated or not title:
        return UNKNOWN
    if _is_same(stated, title):
        return SAME
    short, long = sorted((_plain(stated), _plain(title)), key=len)
    is_close = similarity(stated, title) >= MIN_CLOSE_SIMILARITY
    if differ_in_script(stated, title):
        # Each standard romanises a title in its own way.
        return SAME if is_close else UNKNOWN
    is_part = len(short) >= MIN_DISTINCTIVE_TITLE and short in long
    has_main_title = not {*map(_plain, main_titles(stated))}.isdisjoint(_forms(title))
    return CLOSE if is_close or is_part or has_main_title else OTHER


def similarity(stated: str, title: str) -> float:
    return Indel.normalized_similarity(_plain(stated), _plain(title))


def main_titles(title: str) -> list[str]:
    """Lists the title as far as each place where a subtitle may start."""
    return [title[: found.start()] for found in _SUBTITLE.finditer(title) if found.start()]


def _is_same(stated: str, title: str) -> bool:
    return _plain(stated) in _forms(title) or letters_of(stated) == letters_of(title)


def _forms(title: str) -> set[str]:
    """References often leave out a subtitle."""
    return {_plain(one) for one in (title, *main_titles(title))}


@lru_cache(maxsize=1 << 12)
def _plain(title: str) -> str:
    words = words_of(_REMARK.sub("", _LATEX.sub("", title)))
    text = " ".join(_NUMERALS.get(word, word) for word in words)
    for british, american in _SPELLINGS.items():
        text = re.sub(british, american, text)
    return text.replace(" ", "")
