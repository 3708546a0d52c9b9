"""Builds authors from names, whether or not the source has split them, and their affiliations."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from citelake.identifiers.works import normalize_orcid, normalize_ror
from citelake.schema.record import Affiliation, Author
from citelake.sources.cleaning.fields import plain, text

_PARTICLES = re.compile(
    r"al|bin|da|das|de|del|della|den|der|des|di|do|dos|du|el|la|le|ten|ter|van|von|zu", re.I
)
_GROUP = re.compile(
    r"\b(?:association|agency|bank|bureau|cent(?:er|re)|collaboration|commission|committee"
    r"|consortium|council|department|foundation|group|institut\w*|investigators|laboratory|library"
    r"|ministry|museum|network|office|organi[sz]ation|project|society|team|universi\w+|inc|ltd)\b",
    re.IGNORECASE,
)
_GENERATION = re.compile(r",? (?:Jr|Sr|II|III|2nd|3rd)\.?(?=,|$)")
# Catalogues add life dates and roles: `Family, Given, 1900-1980` or `Family, Given (ed.)`.
_REMARK = re.compile(r",? [0-9]{4}-[0-9]{0,4}\.?$| \([^()]*\)$|,? et al\.?$")
# What stands in for a name that is missing. "Na" is a surname, and DataCite's codes have a colon.
_NO_NAME_WORDS = (
    r"(?:NA|na|NN|null|NULL|(?i:n[./] ?[an]|et\.? ?al|(?:and )?others|unknown|none|undefined"
    r"|authors?|no (?:authors?|name)(?: name)?(?: given| listed| available)?|unspecified"
    r"|not (?:available|applicable|given|known|provided|specified|stated)"
    r"|:(?:un[a-z]{2}|none|null|tba|etal)))\b"
)
_PUNCTUATION = r"[ .,;&()\[\]]*"
# Valid in Arrow too.
PLACEHOLDER_NAME = f"^{_PUNCTUATION}(?:{_NO_NAME_WORDS}{_PUNCTUATION})+$"
_PLACEHOLDER_NAME = re.compile(PLACEHOLDER_NAME)

# A name, a ROR id and a country, as Affiliation has them.
Institution = tuple[str | None, str | None, str | None]

_COUNTRY = re.compile("[A-Za-z]{2}")
_EMAIL_NOTE = re.compile(r"[,;]? ?\(e-?mail ?(?:[:;][^()]*)?(?:\)[.,;]?$|\)|$)", re.IGNORECASE)


def author(given: str | None, family: str | None, orcid: str | None = None) -> Author | None:
    """Builds an author from name parts. A single name becomes the family name."""
    given, family = text(given), text(family)
    if not family:
        given, family = None, given
    return _named(given, family, orcid)


def split_author(name: str | None, orcid: str | None = None) -> Author | None:
    """Parses `Family, Given`, `Given Family` or `Family GH`. A group's name stays whole."""
    given, family = _split(name) if name else (None, None)
    return _named(given, family, orcid)


def family_first(name: str) -> Author | None:
    """Parses Web of Science's `FAMILY GH` or `Family Given H`. It marks a group with a star."""
    if name.startswith("*") or _GROUP.search(name):
        return author(None, name.lstrip("*"))
    if "," in name:
        return split_author(name)
    words = name.split()
    length = 1 + len(list(takewhile(_PARTICLES.fullmatch, words[:-1])))
    # "Le T" and "DU XY" have no particle.
    if length == len(words) > 1 and words[-1].isupper() and len(words[-1].replace(".", "")) <= 3:
        length -= 1
    return author(" ".join(words[length:]), " ".join(words[:length]))


def present(authors: Iterable[Author | None]) -> list[Author]:
    return [person for person in authors if person is not None]


@lru_cache(maxsize=1 << 12)
def institution(
    name: str | None, ror: str | None = None, country: str | None = None
) -> Institution | None:
    name, ror = institution_name(name), normalize_ror(ror)
    country = country.upper() if country and _COUNTRY.fullmatch(country) else None
    return (name, ror, country) if name or ror else None


def institution_name(value: str | None) -> str | None:
    """Returns the plain name, without a note such as `(email: )`."""
    name = plain(value)
    return text(_EMAIL_NOTE.sub("", name)) if name and "(" in name else name


def affiliated(
    people: Iterable[tuple[Author | None, Iterable[Institution | None]]],
) -> tuple[list[Author], list[Affiliation]]:
    """Returns the authors who are not blank, and their affiliations, which index that list."""
    authors, affiliations = [], []
    for author, institutions in people:
        if author is not None:
            authors.append(author)
            for place in dict.fromkeys(institutions):
                if place:
                    affiliations.append(Affiliation(len(authors), *place))
    return authors, affiliations


def _named(given: str | None, family: str | None, orcid: str | None) -> Author | None:
    if not family or _PLACEHOLDER_NAME.match(f"{given} {family}" if given else family):
        return None
    return Author(given, family, normalize_orcid(orcid) if orcid else None)


@lru_cache(maxsize=1 << 15)
def _split(name: str) -> tuple[str | None, str | None]:
    if name.isalpha():
        return None, name
    name = " ".join(name.split()).strip(",; ")
    if (" " not in name and "," not in name) or _GROUP.search(name):
        return None, name or None
    name = _GENERATION.sub("", _REMARK.sub("", name))
    if "," in name:
        family, given, *_ = name.split(",")
        return text(given), text(family)

    words = name.split()
    split_at, is_all_capitals = len(words), name.isupper()
    while split_at > 1 and _is_initials(words[split_at - 1], is_all_capitals):
        split_at -= 1
    if split_at < len(words) and not _is_initials(words[0], is_all_capitals):
        return " ".join(words[split_at:]), " ".join(words[:split_at])

    split_at = len(words) - 1
    # A capitalised first word is a given name, even if it is "Van" or "Bin".
    while split_at > 0 and _PARTICLES.fullmatch(words[split_at - 1]):
        if split_at == 1 and not words[0].islower():
            break
        split_at -= 1
    return " ".join(words[:split_at]) or None, " ".join(words[split_at:]) or None


def _is_initials(word: str, is_all_capitals: bool) -> bool:
    letters = word.replace(".", "").replace("-", "")
    # In a name that is all capitals, "LEE" is no set of initials.
    max_letters = 1 if is_all_capitals and "." not in word else 3
    return letters.isupper() and len(letters) <= max_letters
