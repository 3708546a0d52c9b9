"""Converts the values of BibTeX fields to plain text, and back."""

import re
from collections.abc import Mapping
from functools import lru_cache

from pylatexenc.latex2text import LatexNodes2Text

from citelake.lists.values import MAX_TEXT_LENGTH

_CONVERTER = LatexNodes2Text()
_MARK = re.compile(r'\\.|[{}"#]', re.DOTALL)
# People leave these unescaped, and LaTeX would drop them or the rest of the line.
_BARE_SIGN = re.compile(r"(?<!\\)[%&#]")
# The converter drops the text that these set.
_FONT = re.compile(r"\\(?:text(?:sf|tt|up|md)|mbox)\b\s*")
_ESCAPES = str.maketrans({sign: f"\\{sign}" for sign in "%&#_$"} | dict.fromkeys("{}\\", ""))


def expanded(value: str, macros: Mapping[str, str]) -> str:
    """Joins the parts of `name # "text" # {text}`, replacing each name with its @string."""
    parts, start, depth, is_quoted = [], 0, 0, False
    for mark in _MARK.finditer(value):
        depth += (mark[0] == "{") - (mark[0] == "}")
        is_quoted ^= mark[0] == '"' and depth == 0
        if mark[0] == "#" and depth == 0 and not is_quoted:
            parts.append(value[start : mark.start()].strip())
            start = mark.end()
    parts.append(value[start:].strip())
    texts = (
        part[1:-1] if part.startswith(("{", '"')) else macros.get(part.lower(), part)
        for part in parts
    )
    # Macros that refer to each other can double in length with every line.
    return "".join(texts)[: 100 * MAX_TEXT_LENGTH].replace("\u00a0", " ")


def plain(value: str) -> str:
    value = " ".join(value.split())
    if len(value) <= MAX_TEXT_LENGTH and ("\\" in value or value.count("$") > 1):
        value = _converted(value)
    value = value.replace("{", "").replace("}", "").replace("~", " ")
    return " ".join(value.replace("---", "—").replace("--", "–").split())


def verbatim(value: str) -> str:
    """Removes only escapes and braces, as is right for identifiers and URLs."""
    value = re.sub(r"\\textunderscore\s*", "_", value)
    return re.sub(r"\\url\b|[\\{}]", "", value).strip()


def braces_encoded(doi: str) -> str:
    """Makes a DOI fit a field that is read verbatim, where a lone brace would end the entry."""
    return doi.replace("{", "%7B").replace("}", "%7D")


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


@lru_cache(maxsize=4096)
def _converted(value: str) -> str:
    value = _FONT.sub("", value)
    try:
        return str(_CONVERTER.latex_to_text(_BARE_SIGN.sub(r"\\\g<0>", value)))
    except Exception:
        # A command that lacks its arguments raises whatever its handler runs into.
        return re.sub(r"\\[A-Za-z]*", "", value)
