"""Format a work or a reference as one line for a person to read."""

from collections.abc import Mapping
from typing import Any

_AUTHORS_SHOWN = 3


def cite(work: Mapping[str, Any]) -> str:
    names = [author["family"] or "" for author in work["authors"] or []]
    authors = ", ".join(names[:_AUTHORS_SHOWN]) + (" et al" if names[_AUTHORS_SHOWN:] else "")
    place = " ".join(filter(None, [work["container"], work["volume"]]))
    parts = [authors, work["year"], work["title"], place, work["first_page"]]
    return ". ".join(str(part).rstrip(".") for part in parts if part)
