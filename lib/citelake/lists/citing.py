"""Format a work or a reference as one line for a person to read."""

from collections.abc import Mapping
from typing import Any

_AUTHORS_SHOWN = 3


def cite(work: Mapping[str, Any]) -> str:
    names = [author.get("family") or "" for author in work.get("authors") or []]
    authors = ", ".join(names[:_AUTHORS_SHOWN]) + (" et al" if names[_AUTHORS_SHOWN:] else "")
    place = " ".join(filter(None, [work.get("container"), work.get("volume")]))
    parts = [authors, work.get("year"), work.get("title"), place, work.get("first_page")]
    return ". ".join(str(part).rstrip(".") for part in parts if part)
