"""Reads the names in a reference's list of authors, in any style of writing them."""

import re
from typing import NamedTuple

from citelake.matching import words
from citelake.sources.cleaning.fields import plain
from citelake.verification.spelling import words_of

MAX_NAMES = 200
PARTICLES = frozenset(words.LISTS[words.PARTICLE].split())
ET_AL = re.compile(
    r"(?i)\bet\.? ?al+\b\.?|\b(?:and )?(?:\d+ )?others\b|\bи др\b\.?|\bu\. ?a\.|\be col\b"
    r"|…|\. ?\. ?\.|& ?hellip ?;|等"
)

_GROUP = frozenset(
    f"{words.LISTS[words.GROUP]} study trial trialists working panel party force institute "
    "center centre centers university agency ministry department academy program".split()
)
_NO_NAME = re.compile(
    r"(?i)\([^()]*\)|\[[^\[\]]*\]|\d+|[-_–—]{2,}|\S+\.(?:org|com|edu|net)\b"
    r"|^\W*(?:see(?: also)?|cf|by)\b(?:\W+e\.g\.)?|(?<=\. )(?-i:d[aeo]s?|v[ao]n|de[nr])\W*(?=;|$)"
    r"|\b(?:eds?|editors?|hrsg|jr|sr|ii|iii|iv|[nrt][dh]|dr|prof|phd)\b(?-i:(?<![A-Z]{2}))\.?"
)
# The "y" of "Ramón y Cajal" has no initial before it and no whole name after it.
_SEPARATOR = re.compile(
    r"[;,&:/、]| [-–] |(?<!\S)(?:and|AND|und|et|with|и|és)(?!\S)"
    r"|(?<=\.) [ye] | [ye] (?=[^\s,]+ [^\s,])"
)
_SYLLABLES = re.compile(r"(?:[A-Z][a-z]?\.-?)*(?:Yu|Ya|Zh|Kh|Sh|Ch|Th|Ph)\.[-.A-Z]*")


class Name(NamedTuple):
    """A name as a reference has it, in which any word may be the surname."""

    words: tuple[str, ...]
    initials: tuple[str, ...]

    def joined(self, other: "Name") -> "Name":
        return Name(self.words + other.words, self.initials + other.initials)


def read_names(text: str) -> tuple[list[Name], bool]:
    """Returns the people, and whether a group is named too. "Alder, Ann" gives two names."""
    pieces = _SEPARATOR.split(_NO_NAME.sub(" ", ET_AL.sub(",", plain(text) or "")))
    names: list[Name] = []
    for piece in pieces:
        for name in [] if is_group(piece) else _names_in(piece):
            if name.words:
                names.append(name)
            elif names:
                names[-1] = names[-1].joined(name)
    return names[:MAX_NAMES], any(map(is_group, pieces))


def is_group(name: str) -> bool:
    return not _GROUP.isdisjoint(words_of(name))


def split_initials(word: str, max_count: int = 4) -> list[str]:
    """Splits "JA" and "Yu.A.", in which each letter or syllable stands for a name."""
    if _SYLLABLES.fullmatch(word):
        return re.findall("[A-Z]", word)
    letters = re.sub(r"\W", "", word)
    is_initials = letters.isupper() and len(letters) <= max_count
    return list(letters) if is_initials else [re.sub("['’ʼ`]", "", word)]


def _names_in(piece: str) -> list[Name]:
    """Reads "Ann B. Alder" as one name, and "Alder A. B. Birch C." as two."""
    written = piece.split()
    limits = [4] * len(written)
    if piece.isupper():
        # "LI" is a name in "LI CT", in "C. LI" and alone.
        limits = [2 if n and len(written[0].rstrip(".")) > 1 else 1 for n in range(len(written))]
    parts = [one for pair in zip(written, limits, strict=True) for one in split_initials(*pair)]
    tokens = [word for word in words_of(" ".join(parts)) if word.isalpha()]
    ends_in_initial = bool(tokens) and len(tokens[-1]) == 1
    runs: list[list[str]] = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if not runs or (ends_in_initial and len(before) == 1 and len(token) > 1):
            runs.append([])
        runs[-1].append(token)
    return [
        Name(tuple(w for w in run if len(w) > 1), tuple(w for w in run if len(w) == 1))
        for run in runs
    ]
