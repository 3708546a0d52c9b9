"""A DOI as a relative path and back. No DOI can leave its folder, or share a name with another."""

import re
from urllib.parse import quote, unquote

_KEPT = "!$&'()+;=@"
# A leading dot hides or climbs. Windows drops a last one, and has devices by these names.
_AWKWARD = re.compile(r"^\.|\.$|^(?=(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$)).")
_LIKE_A_FILE = re.compile(r"\.(?=(?:pdf|xml|json)$)")
# With room for the longest suffix within a name's 255 bytes.
_MAX_NAME_LENGTH = 220
# A folder that ends so goes on in the next name. No encoded name ends in a bare percent sign.
_GOES_ON = "%/"


def doi_path(doi: str) -> str:
    """For a normalised DOI. A slash between two names makes a folder."""
    prefix, _, suffix = doi.partition("/")
    *folders, last = map(_encode, re.split(r"(?<=[^/])/(?=[^/])", suffix))
    return "/".join([prefix, *(_LIKE_A_FILE.sub("%2E", name) for name in folders), last])


def doi_spellings(doi: str) -> list[str]:
    """Ours, and that of corpora whose names keep colons and stars."""
    path = doi_path(doi)
    return list(dict.fromkeys([path, path.replace("%3A", ":").replace("%2A", "*")]))


def doi_at(path: str) -> str:
    """The DOI of such a path, given without a file's suffix. Other tools may encode less."""
    if "%" not in path and path.isascii():
        return path.lower()
    text = unquote(path.replace(_GOES_ON, "").encode(errors="replace"))
    return text.encode().lower().decode()


def _encode(name: str) -> str:
    pieces = re.findall(rf"(?:%..|[^%]){{1,{_MAX_NAME_LENGTH // 3}}}", quote(name, _KEPT))
    whole = "".join(pieces)
    pieces = [whole] if len(whole) <= _MAX_NAME_LENGTH else pieces
    return _GOES_ON.join(_AWKWARD.sub(lambda found: f"%{ord(found[0]):02X}", one) for one in pieces)
