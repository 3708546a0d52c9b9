"""Normalises the identifiers of the Research Organization Registry."""

import re

_ROR = re.compile(
    r"(?:(?:https?://)?(?:www\.)?ror\.org/|ror:\s*)?(0[a-hjkmnp-tv-z0-9]{6}[0-9]{2})/?"
)


def normalize_ror(text: str | None) -> str | None:
    """Returns a ROR id without its URL: `05dxps055`."""
    found = _ROR.fullmatch(text.strip().lower()) if text else None
    return found[1] if found else None
