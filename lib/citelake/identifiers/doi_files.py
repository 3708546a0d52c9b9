"""Maps a DOI to a relative path and back. No path leaves its folder or serves two DOIs."""

import re
from urllib.parse import quote, unquote

_SAFE = "!$&'()+;=@"
# A leading dot means hidden or parent. Windows drops a trailing dot, and reserves device names.
_RESERVED = re.compile(r"^\.|\.$|^(?=(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$)).")
_LIKE_A_FILE = re.compile(r"\.(?=(?:pdf|xml|json)$)")
# Leaves room for the longest suffix within a name's 255 bytes.
_MAX_NAME_LENGTH = 220
# Marks a long name that continues in the next folder. No encoded name ends in a bare percent sign.
_CONTINUED = "%/"


def doi_path(doi: str) -> str:
    """Returns the path for a normalised DOI. A slash between two names makes a folder."""
    prefix, _, suffix = doi.partition("/")
    *folders, last = map(_encode, re.split(r"(?<=[^/])/(?=[^/])", suffix))
    return "/".join([prefix, *(_LIKE_A_FILE.sub("%2E", name) for name in folders), last])


def doi_spellings(doi: str) -> list[str]:
    """Returns our path for the DOI, and that of corpora whose names keep colons and stars."""
    path = doi_path(doi)
    return list(dict.fromkeys([path, path.replace("%3A", ":").replace("%2A", "*")]))


def doi_at(path: str) -> str:
    """Decodes the DOI from a path without a file suffix. Other tools may encode less."""
    if "%" not in path and path.isascii():
        return path.lower()
    text = unquote(path.replace(_CONTINUED, "").encode(errors="replace"))
    return text.encode().lower().decode()


def _encode(name: str) -> str:
    pieces = re.findall(rf"(?:%..|[^%]){{1,{_MAX_NAME_LENGTH // 3}}}", quote(name, _SAFE))
    whole = "".join(pieces)
    pieces = [whole] if len(whole) <= _MAX_NAME_LENGTH else pieces
    return _CONTINUED.join(
        _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", one) for one in pieces
    )
