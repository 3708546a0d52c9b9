"""Tells whether two names are those of one journal or conference, however each is shortened."""

import re
from functools import lru_cache
from itertools import combinations, product, starmap
from typing import NamedTuple

from citelake.matching import words
from citelake.matching.ascii_folding import to_ascii

Name = tuple[str, ...]  # its words, in lower case

PUBLISHERS = (
    "Springer|Elsevier|Wiley|Sage|SAGE|Routledge|Blackwell|Curran|Morgan Kaufmann|BioMed Central"
    "|Public Library of Science|Nature Publishing|Oxford University|Cambridge University"
    "|Association for Computing Machinery"
)
_MAX_LENGTH, _MAX_PARTS, _MAX_WORDS, _OPENING = 300, 10, 16, 40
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
    r"|adv(ances)?|ieee|acm|cvf|siam|rsj|chapter"
)
_USA = re.compile(r"(?i)\bU\.? ?S\.? ?A\b|\bunited states of america")
_MEETING = re.compile(r"(?i)\b(?:proc|conf|symp|workshop|meeting|congress)")
_SIDE_TRACK = re.compile(r"(?i:\bworkshops?\b|\bfindings\b)|[A-Z]{4}-?W\b")
_PART_END = re.compile(r"[,:;=?()\[\]\"]| - |//|\w*\d\w*|\bIn\b|\. (?=" + PUBLISHERS + "|[A-Z]{3})")
# A full stop after a short word with a capital may only end an abbreviation.
_SENTENCE_END = re.compile(r"(\b[a-z]{3,}|[a-z]{7}|[A-Z]{3})\.")
_ACRONYM = re.compile(r"\b[A-Z][a-z]{0,3}[A-Z][A-Za-z]+")


class VenueName(NamedTuple):
    """The ways to read a text that has a venue's name among its places, dates and remarks."""

    names: frozenset[Name]  # those that start the text, or have a word for a meeting
    phrases: frozenset[Name]  # all others too, which may be places and subtitles
    acronyms: frozenset[str]
    is_meeting: bool
    is_acronym: bool  # whether it has no other name
    is_side_track: bool  # a workshop, or the papers that a conference prints apart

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
    phrases = [(start, name) for start, name in phrases if 0 < len(_unframed(name)) <= _MAX_WORDS]
    names = {name for start, name in phrases if not start or _MEETING.search(written[start])}
    is_meeting = bool(_MEETING.search(text) or _SIDE_TRACK.search(text))
    first = _unframed(parts[0]) if parts else ()
    return VenueName(
        names=frozenset(names),
        phrases=frozenset(name for _, name in phrases),
        acronyms=frozenset(word for part in written for word in _acronyms(part, is_meeting)),
        is_meeting=is_meeting,
        is_acronym=len(first) == 1 and first[0].title() not in text,
        is_side_track=bool(_SIDE_TRACK.search(text)),
    )


def starts_with_venue(text: str, venue: str) -> bool:
    ours = [name for name in venue_name(text).names if name[0] in _words_of(text[:_OPENING])[:1]]
    return any(starmap(_is_same_venue_name, product(ours, _forms(venue_name(venue)))))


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
    return any(starmap(_is_same_venue_name, product(ours, _forms(venue))))


def _forms(venue: VenueName) -> set[Name]:
    return {*venue.names, *((acronym,) for acronym in venue.acronyms)}


def _acronyms(part: str, is_meeting: bool) -> list[str]:
    """Beside other words, an acronym names a meeting, but no journal: JAMA Neurology."""
    own = _unframed(_words_of(part))
    found = _unframed(_words_of(" ".join(_ACRONYM.findall(part))))
    # In a name that is all capitals, only a lone word is an acronym.
    if (part.isupper() and len(own) > 2) or not (is_meeting or found == own):
        return []
    # A meeting is known with and without the name of its ACM group: SIGKDD, KDD.
    return [*found, *(one[3:] for one in found if one.startswith("sig") and len(one) > 5)]


def _is_same_venue_name(one: Name, other: Name) -> bool:
    short, long = sorted((one, other), key=len)
    if is_same_name(short, long) or "".join(short) == "".join(long):
        return True
    own = _unframed(short)
    if len(own) == 1 and len(_unframed(long)) > 1:
        is_long = len(own[0]) > 4
        starts = range(len(long) if is_long else 1)
        return any(_spells(own[0], long[start:], is_long) for start in starts)
    if not is_same_name(own, _unframed(long)):
        return False
    meetings = [any(map(_MEETING.match, name)) for name in (short, long)]
    if any(meetings):
        # "Machine Learning" is a journal, and not the conference on it.
        return all(meetings) or len(own) != 2
    return len({any(word.startswith("int") for word in name) for name in (short, long)}) == 1


def _spells(acronym: str, name: Name, is_long: bool) -> bool:
    """Tells whether the acronym is made of the starts of the words, as NeurIPS is.

    A long one may stand for a part of a joint name, or add an S as AISTATS does.
    """
    if not name or not acronym:
        return acronym in ("", "s") if is_long else not acronym and not _unframed(name)
    word, rest = name[0], name[1:]
    lengths = range(0 if _FRAME.fullmatch(word) else 1, min(len(acronym), 4) + 1)
    return any(
        word.startswith(acronym[:n]) and _spells(acronym[n:], rest, is_long) for n in lengths
    )
