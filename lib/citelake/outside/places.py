"""Reads where an outside work appeared from its `example`. Imports no Spark."""

import re
from typing import Any

DESCRIPTION = ["title", "container", "example"]

_VOLUME = r"(?P<volume>(?!(?:19|20)\d\d\b)\d{1,5})"
_ISSUE = r"(?: ?\([^()]{1,20}\)|, no\. ?[\d-]+)?"
_PAGE = r"(?P<page>[A-Za-z]{0,2}\d+)\b(?!\.\d)"
_NAME = r"(?P<name>[^\W\d](?:[^;()]|\([^()]*\)){1,200}?)"
_PLACES = [
    # Scopus: "(2003) J Chem Phys, 119 (3), p. 9129", and the same without a page.
    rf"\(\d{{4}}\) {_NAME}, (?:(?P<volume>\d+){_ISSUE}, )?pp?\. {_PAGE}",
    rf"\(\d{{4}}\) {_NAME}, {_VOLUME}{_ISSUE}(?:\.? ?, ,|\. ,|;|\.?$)",
    # Vancouver: "2009 Mar;10(2):77-89".
    rf"\b\d{{4}}[\w ]{{0,8}}; ?(?P<volume>\d+){_ISSUE}: ?{_PAGE}",
    # Most other styles: "Stud, 10(2), 77", "vol. 10, no. 2, pp. 77" and "Stud 10:77".
    rf"[^\W\d][.,]{{0,2}} {_VOLUME}{_ISSUE}[,:] ?(?:pp?\. ?)?(?!(?:19|20)\d\d\b(?![-–])){_PAGE}",
]
# What follows the container in a reference that came as fields, as `bibliography.cite` writes it.
_AFTER_CONTAINER = rf"(?: (?P<volume>\d+))?(?:\. {_PAGE})?$"


def with_place(work: dict[str, Any]) -> dict[str, Any]:
    """Adds `volume` and `first_page`, and moves a title that is really the container."""
    title, container, text = (work[name] or "" for name in DESCRIPTION)
    place = _place_after(container or title, text) or _place_after_title(title, text)
    volume, page, name = map(place.get, ("volume", "page", "name"))
    # A book can have a volume too, and then Scopus adds its publisher after " , ".
    is_journal = volume and (page or " , " not in text)
    # Web of Science, which writes capitals, gives only the book of a chapter.
    has_no_title = is_journal or (page and title.isupper())
    if name and title and title in name and text.count(title) == 1:
        if has_no_title:
            title, container = "", name
    elif name and volume:
        container = container or name
    found = {"title": title, "container": container, "volume": volume, "first_page": page}
    return work | {field: value or None for field, value in found.items()}


def _place_after(name: str, text: str) -> dict[str, str | None]:
    _, found, rest = text.rpartition(f". {name}")
    place = re.match(_AFTER_CONTAINER, rest) if name and found else None
    return place.groupdict() | {"name": name} if place else {}


def _place_after_title(title: str, text: str) -> dict[str, str | None]:
    """Passes over numbers in the title, as in "Apollo 11, 50 years on"."""
    start = max(text.find(title), 0)
    places = (place for pattern in _PLACES for place in re.finditer(pattern, text))
    return next((one.groupdict() for one in places if one.end() > start + len(title)), {})
