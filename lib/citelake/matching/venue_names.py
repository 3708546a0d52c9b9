"""Tells whether two names are those of one journal or conference, however each is shortened."""

import re
from functools import lru_cache
from itertools import combinations, product, starmap
from typing import NamedTuple

from citelake.matching import words
from citelake.matching.ascii_folding import to_ascii

Name = tuple[str, ...]  # its words, in lower case

_MAX_LENGTH = 300
_MAX_PARTS = 8
_ORDINAL = re.compile(
    r"(?:twenty|thirty|forty|fifty|sixty|seventy)\w*|first|second|third|fourth|fifth|sixth"
    r"|seventh|eighth|ninth|tenth|eleventh|twelfth|\w+(?:teenth|tieth)|[xv][xvi]+|i[ixv]+"
)
# An "A" names a section.
_UNNAMING = frozenset(
    f"{words.LISTS[words.STOPWORD]} {words.LISTS[words.MONTH]} vol volume no pp issue".split()
) - {"a"}
# Each style puts some of these around a name. An acronym may or may not spell them.
_FRAME = re.compile(
    r"proc(eedings)?|conf(erence)?|symp(osium)?|meeting|ann(ual|u)|int(l|ern|ernational)?|joint"
    r"|adv(ances)?|ieee|acm|cvf|siam|rsj"
)
_USA = re.compile(r"(?i)\bU\.? ?S\.? ?A\b|\bunited states of america")
_MEETING = re.compile(r"(?i)\b(?:proc|conf|symp|workshop|meeting|congress)")
_WORKSHOP = re.compile(r"(?i)\bworkshops?\b")
_PART_END = re.compile(r"[,:;=?()\[\]\"]| - |//|\w*\d\w*|\bIn\b")
# A full stop after a short word with a capital may only end an abbreviation.
_SENTENCE_END = re.compile(r"(\b[a-z]{3,}|[a-z]{7})\.")
_ACRONYM = re.compile(r"[A-Z][a-z]{0,3}[A-Z][A-Za-z]+")


class VenueName(NamedTuple):
    """The ways to read a text that has a venue's name among its places, dates and remarks."""

    names: frozenset[Name]  # those that start the text, or have a word for a meeting
    phrases: frozenset[Name]  # all others too, which may be places and subtitles
    acronyms: frozenset[str]
    is_meeting: bool
    is_workshop: bool

    @property
    def is_one_word(self) -> bool:
        return all(len(_unframed(name)) == 1 for name in self.names)

    @property
    def keys(self) -> set[str]:
        """Returns what the venue's other names are likely to share with this one."""
        names = [*self.names, *map(_unframed, self.names)]
        initials = {"".join(word[0] for word in name) for name in names if len(name) > 1}
        return initials | {name[0] for name in names if len(name) == 1} | self.acronyms


@lru_cache(maxsize=1 << 12)
def venue_name(text: str) -> VenueName:
    text = _USA.sub("", to_ascii(text[:_MAX_LENGTH])).replace("&", " and ")
    written = list(filter(_words_of, _PART_END.split(_SENTENCE_END.sub(r"\1,", text))))[:_MAX_PARTS]
    parts = list(map(_words_of, written))
    spans = combinations(range(len(parts) + 1), 2)
    phrases = [(start, sum(parts[start:end], ())) for start, end in spans]
    phrases = [(start, name) for start, name in phrases if _unframed(name)]
    tokens = re.findall("[A-Za-z]+", text)
    # In a name that is all capitals, only a lone word is an acronym.
    if text.isupper() and len(_unframed(sum(parts, ()))) > 2:
        tokens = []
    acronyms = _unframed(_words_of(" ".join(filter(_ACRONYM.fullmatch, tokens))))
    return VenueName(
        frozenset(name for start, name in phrases if not start or _MEETING.search(written[start])),
        frozenset(name for _, name in phrases),
        frozenset(acronyms),
        bool(_MEETING.search(text)),
        bool(_WORKSHOP.search(text)),
    )


def is_same_venue(one: VenueName, other: VenueName) -> bool:
    return _has_name_of(one, other) or _has_name_of(other, one)


def is_same_name(one: Name, other: Name) -> bool:
    """Tells whether the names are equal, but for abbreviations. One word is never abbreviated."""
    if len(one) != len(other) or not one:
        return False
    return one == other or (len(one) > 1 and all(map(is_same_word, one, other)))


def is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if not short.isalpha():
        return short == long
    # "Natl" and "Jpn" keep the last letter of their word.
    is_contracted = len(short) in (3, 4) and short[0] + short[-1] == long[0] + long[-1]
    return long.startswith(short) or (is_contracted and len(long) > 4 and set(short) <= set(long))


def _words_of(text: str) -> Name:
    found = re.findall("[a-z]+", text.lower().replace("'s", "s"))
    return tuple(one for one in found if one not in _UNNAMING and not _ORDINAL.fullmatch(one))


@lru_cache(maxsize=1 << 14)
def _unframed(name: Name) -> Name:
    return tuple(word for word in name if not _FRAME.fullmatch(word))


def _has_name_of(text: VenueName, venue: VenueName) -> bool:
    ours = {*text.phrases, *((acronym,) for acronym in text.acronyms)}
    theirs = {*venue.names, *((acronym,) for acronym in venue.acronyms)}
    return any(starmap(_is_same_venue_name, product(ours, theirs)))


def _is_same_venue_name(one: Name, other: Name) -> bool:
    short, long = sorted((one, other), key=len)
    if is_same_name(short, long) or "".join(short) == "".join(long):
        return True
    own = _unframed(short)
    if len(own) == 1 and len(_unframed(long)) > 1:
        return _spells(own[0], long)
    return is_same_name(own, _unframed(long))


def _spells(acronym: str, name: Name) -> bool:
    """Tells whether the acronym is made of the start of each word, as NeurIPS is."""
    if not name:
        return not acronym
    word, rest = name[0], name[1:]
    lengths = range(0 if _FRAME.fullmatch(word) else 1, min(len(acronym), 4) + 1)
    return any(word.startswith(acronym[:n]) and _spells(acronym[n:], rest) for n in lengths)
