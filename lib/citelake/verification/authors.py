"""Compares the authors that a reference names with a work's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product, starmap
from typing import NamedTuple

from rapidfuzz.distance import Indel

from citelake.verification.names import (
    ET_AL,
    MAX_NAMES,
    PARTICLES,
    Name,
    is_group,
    read_names,
    split_initials,
)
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

_DOTS_AND_NAME = re.compile(r"(?:…|\. ?\. ?\.)\W*[^\W\d]")
# Catalogs cut a list of authors at this length or beyond it.
_MIN_CUT_LENGTH = 20
_MIN_MISSPELT_SIMILARITY, _MIN_GIVEN_SIMILARITY = 0.75, 0.6
# Less is enough for a name that has the right initial and the right place in the list.
_MIN_SIMILARITY_IN_PLACE = 0.55
# Each language and each standard spells these sounds in its own way: Müller, Mueller; Yuri, Iurii.
_SOUNDS = {r"[yj]": "i", r"(?<=[aou])e": "", "kh": "h", "x": "ks", "w": "v", r"(.)\1+": r"\1"}
# English short names that start with another letter than the full one.
_NICKNAMES = (
    "bill billy liam william,bob bobby robert,dick richard,ted ned edward theodore,tony anthony,"
    "drew andrew,betty beth liz libby lisa elizabeth,peggy margaret,sasha sandy alexander,"
    "gene eugene,becky rebecca,fred alfred,tina christina,hank harry henry,jim james,jack john"
)
_NICKNAME_GROUPS = [group.split() for group in _NICKNAMES.split(",")]


class Person(NamedTuple):
    """An author of the work, with names in their plain spelling."""

    surnames: frozenset[str]
    given: tuple[str, ...]  # initials too

    @classmethod
    def of(cls, given: str, family: str) -> "Person":
        parts = [word for word in words_of(family) if word not in PARTICLES and word.isalpha()]
        names = [word for word in given.split() for word in split_initials(word)]
        return cls(frozenset(map(_sound, [*parts, letters_of(family)])), words_of(" ".join(names)))


def compare_authors(stated: str, authors: Sequence[tuple[str, str]]) -> Agreement:
    """Takes the work's authors as given and family names. A list that is off in part is CLOSE."""
    names, has_group = read_names(stated)
    people = [Person.of(*one) for one in authors[:MAX_NAMES] if not is_group(one[1])]
    if not names or not people:
        return UNKNOWN
    names = _with_given_names(names, people)
    places, is_misspelt = _pair(names, people)
    strangers = [n for n in range(len(names)) if n not in places]
    if has_group:
        # The rest of a group's name passes for people.
        strangers = [n for n in strangers if names[n].initials]
    if not places:
        is_translated = differ_in_script(stated, " ".join(family for _, family in authors))
        return UNKNOWN if is_translated or not strangers else OTHER

    order = [places[n] for n in sorted(places)]
    within = [n for n in strangers if n < max(places) or len(order) < len(people)]
    if len(within) >= max(len(order), 2) or len(within) > 2:
        return OTHER
    is_added = bool(within if len(people) >= _MIN_CUT_LENGTH else strangers)
    # A lone surname is a short form, like "et al."
    is_short = len(names) == 1 and len(names[0].words) + len(names[0].initials) == 1
    is_cut = is_short or has_group or bool(ET_AL.search(stated)) or len(names) >= _MIN_CUT_LENGTH
    # APA's style gives the last author after the dots.
    first_ones = order[:-1] if _DOTS_AND_NAME.search(stated) else order
    has_gap = first_ones != list(range(len(first_ones)))
    is_dropped = len(order) < len(people) and (has_gap or not is_cut)
    is_reordered = any(one > other for one, other in pairwise(order))
    is_off = is_added or is_dropped or is_reordered or is_misspelt
    return CLOSE if is_off else SAME


def names_end(text: str, authors: Sequence[tuple[str, str]]) -> int:
    """Returns where the last of these authors is named, or "et al." stands, or else 0."""
    if (found := ET_AL.search(text)) and not _DOTS_AND_NAME.search(text):
        return found.end()
    surnames = {name for one in authors[:MAX_NAMES] for name in Person.of(*one).surnames}
    end, initials_come_first = 0, re.match(r"\W*\w\.", text)
    for found in re.finditer(r"([^\W\d_]{2,})((?:,? (?:[^\W\d_][.-]*){1,2}(?![\w.]))*)", text):
        if _sound(letters_of(found[1])) in surnames:
            end = found.end(1 if initials_come_first else 2)
    return end


def _with_given_names(names: list[Name], people: list[Person]) -> list[Name]:
    """Joins "Alder, Ann", which only the work can tell from the two surnames of "Alder, Birch"."""
    surnames = {surname for one in people for surname in one.surnames}
    joined: list[Name] = []
    for name in names:
        bearers = [one for one in people if joined and _is_bare_surname(joined[-1], one)]
        is_given = any(name.words[0] in one.given for one in bearers)
        if is_given or (bearers and surnames.isdisjoint(map(_sound, name.words))):
            joined[-1] = joined[-1].joined(name)
        else:
            joined.append(name)
    return joined


def _is_bare_surname(name: Name, person: Person) -> bool:
    sounds = {_sound(word) for word in name.words if word not in PARTICLES or len(name.words) == 1}
    return not name.initials and bool(sounds) and sounds <= person.surnames


def _pair(names: list[Name], people: list[Person]) -> tuple[dict[int, int], bool]:
    """Gives each name its person, the surest first, and tells whether any is misspelt."""
    fits = [
        (flaws, abs(n - place), n, place)
        for n, name in enumerate(names)
        for place, person in enumerate(people)
        if (flaws := _count_flaws(name, person, n == place)) is not None
    ]
    places: dict[int, int] = {}
    is_misspelt = False
    for flaws, _, n, place in sorted(fits):
        if n not in places and place not in places.values():
            places[n] = place
            is_misspelt |= flaws > 1
    return places, is_misspelt


def _count_flaws(name: Name, person: Person, is_in_place: bool) -> int | None:
    """Returns 0 for the person's name, 1 for another form, 2 for a misspelling, else None."""
    joined = ["".join(pair) for pair in pairwise(name.words)] + ["".join(name.words)]
    sounds = [_sound(word) for word in (*name.words, *joined)]
    others = [word for word in name.words if _sound(word) not in person.surnames]
    others = [word for word in others if word not in PARTICLES] + list(name.initials)
    if person.surnames.intersection(sounds):
        if not person.surnames.intersection(sounds[: len(name.words)]):
            return 1
        if not others or not person.given:
            return 1
        return 0 if _has_given_name(others, person) else 2
    # Many styles and catalogs take a given name, or half of a double surname, for the surname.
    initials = {surname[:1] for surname in person.surnames}
    if set(name.words) <= set(person.given) and initials.intersection(map(_sound, name.initials)):
        return 1
    is_swapped = person.given and name.words[0][0] == person.given[0][0]
    if is_in_place and is_swapped and initials.intersection(map(_sound, name.initials)):
        return 2
    similarity = max(starmap(Indel.normalized_similarity, product(sounds, person.surnames)))
    if len(others) == 1 or not person.given:
        return 2 if similarity >= _MIN_MISSPELT_SIMILARITY else None
    least = _MIN_SIMILARITY_IN_PLACE if is_in_place else _MIN_MISSPELT_SIMILARITY
    return 2 if similarity >= least and _has_given_name(others, person) else None


def _has_given_name(stated: list[str], person: Person) -> bool:
    """Some go by a middle name or a short one."""
    own = {*person.given, "".join(person.given)} - {""}
    own.update(name for group in _NICKNAME_GROUPS if own.intersection(group) for name in group)
    return any(_is_same_given_name(one, other) for one in stated for other in own)


def _is_same_given_name(one: str, other: str) -> bool:
    short, long = sorted((_sound(one), _sound(other)), key=len)
    is_short_form = long.startswith(short[:3]) or one == other[0] or other == one[0]
    return is_short_form or Indel.normalized_similarity(short, long) >= _MIN_GIVEN_SIMILARITY


@lru_cache(maxsize=1 << 14)
def _sound(word: str) -> str:
    for pattern, sound in _SOUNDS.items():
        word = re.sub(pattern, sound, word)
    return word
