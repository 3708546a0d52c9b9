"""Spells names and titles so that what differs only in style is equal."""

import re
from enum import IntEnum
from functools import lru_cache

from citelake.matching.ascii_folding import to_ascii

_NOT_LETTERS = re.compile(r"[^a-z0-9]+")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7af]{2}")


class Agreement(IntEnum):
    """How well one field of a reference agrees with a work's. The worst is the greatest."""

    SAME = 0
    UNKNOWN = 1  # one of the two lacks it, or has it in another language
    CLOSE = 2
    OTHER = 3


SAME, UNKNOWN, CLOSE, OTHER = Agreement


@lru_cache(maxsize=1 << 14)
def words_of(text: str) -> tuple[str, ...]:
    spelt = to_ascii(text.replace("×", "x")).lower().replace("&", " and ")
    return tuple(_NOT_LETTERS.sub(" ", spelt).split())


def letters_of(text: str) -> str:
    return "".join(words_of(text))


def differ_in_script(one: str, other: str) -> bool:
    return bool(_OTHER_SCRIPT.search(one)) != bool(_OTHER_SCRIPT.search(other))
