"""Reads the bibliography that BibTeX or Biber wrote for a LaTeX document."""

import re
from collections.abc import Iterator

from citelake.identifiers.works import find_identifiers, normalize_arxiv
from citelake.lists import latex
from citelake.lists.bibtex_list import entry_item, split_before
from citelake.lists.item import ENTRY_COLUMNS, Item, ReferenceList
from citelake.lists.text import ListText
from citelake.lists.values import item_of

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
# A percent sign in a URL starts no comment.
_COMMENT = re.compile(r"(?:(?<!\S)%[^\r\n]*|(?<!\\)%[ \t]*(?![^\r\n]))(?:\r\n?|\n)?")

_ITEM_START = re.compile(r"(?=\\(?:bibitem|harvarditem)\b|\\end\s*\{\w*bibliography\})")
_ITEM = re.compile(
    rf"\\(?:bibitem|(harvarditem))\s*(?:\[(?:[^\]{{}}]|{_GROUP})*\]\s*)?"
    rf"(?(1)(?:{_GROUP}\s*){{2}})\{{(?P<key>[^{{}}]*)\}}"
)
_LINK = re.compile(
    r"\\(?P<command>href|[Ee]print|showeprint|url|path|doi|doiurl|showDOI|mn@doi)\s*"
    r"(?:\[(?P<journal>[^\]]{0,100})\]\s*)?\{(?P<address>[^{}]*)\}"
    r"|(?P<bare>(?:https?://|\b10\.[0-9]{4,}/)(?:[^\s{}\\]|\\[_%&#])+)"
)
_KEPT = "\ue000"  # holds a link's place while the rest is converted
# What the macros of the common styles print, where the converter does not know them.
_MACROS = {
    # The first argument names a field, a language or a key.
    rf"\\(?:bibinfo|bibfield|BibitemShut|BIBforeignlanguage|selectlanguage|natexlab|bibAnnoteFile"
    rf"|APACinsertmetastar|APACref[ab]title|showISSN|label)\s*{_GROUP}\s*": "",
    r"\\penalty-?[0-9]+\s*|\\href@noop|\\ifmmode.{0,40}?\\else|\\hskip[^\\]*\\relax": "",
    r"\\newblock\b": " ",
    r"\\BPBI\b": ". ",
    r"``|''": '"',
    r"\\bysame\b|\\leavevmode\\vrule[^,.]*(?:\.[0-9][^,.]*)*": "———",
    r"\\(?:BBA|harvardand)\b": " and ",
    rf"\\APACjournalVolNumPages\s*({_GROUP})({_GROUP})({_GROUP})": r"\1, \2 (\3), ",
    r"\\(a&?ap?|aj|apj[ls]?|araa|jcap|mnras|pas[ajp]|pr[a-el])\b": r"\1",
    r"\\nat\b": "Nature",
}

_ENTRY_START = re.compile(r"(?=\\(?:entry\{|endentry\b))")
_ENTRY = re.compile(r"\\entry\{([^{}]*)\}(?:\{(\w*)\})?")
_FIELD = re.compile(rf"\\field\{{(\w+)\}}({_GROUP})")
_VERBATIM_FIELD = re.compile(r"\\verb\{(\w+)\}((?:(?!\\verb\{).)*?)\\endverb", re.DOTALL)
_NAMES = re.compile(r"\\name\{(\w+)\}(.*?)(?=\\(?:name|list|strng|field)\{|\Z)", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]")
_NAME_PART = re.compile(rf"\b(family|given|prefix)=({_GROUP})")
_SEPARATORS = {r"\\bibrangedash\s*": "--", r"\\bibrangessep\s*": ", ", r"\\bibnamedelim\w\s*": " "}


class BibitemList(ReferenceList):
    """A `thebibliography` environment, whose items are formatted text."""

    format = "bbl"
    layout = "a LaTeX bibliography"
    columns = ("key", "text")

    def read(self) -> Iterator[Item]:
        for passage in _passages(self.text, _ITEM_START):
            if passage.startswith(("\\bibitem", "\\harvarditem")):
                found = _ITEM.match(passage)
                key = found["key"].strip() if found else ""
                text = _printed(passage[found.end() if found else 0 :])
                item = item_of({"id": key, "unstructured": text})
                item.cells = (key, text)
                yield item


class BiblatexBblList(ReferenceList):
    """BibLaTeX's `.bbl`, whose entries still have fields."""

    format = "bbl"
    layout = "a BibLaTeX bibliography"
    columns = ENTRY_COLUMNS

    def read(self) -> Iterator[Item]:
        # The entries are written again for each order of sorting.
        keys = set()
        for passage in _passages(self.text, _ENTRY_START):
            if (found := _ENTRY.match(passage)) and found[1] not in keys:
                keys.add(found[1])
                yield entry_item(found[1], found[2] or "", _fields(passage))


def _passages(text: ListText, start: re.Pattern[str]) -> Iterator[str]:
    return split_before(start, (_COMMENT.sub("", line) for line in text.lines()))


def _printed(code: str) -> str:
    """Returns what LaTeX prints for an item, and the identifiers that its links hide."""
    shown, hidden = [], []

    def take_link(link: re.Match[str]) -> str:
        written = (link["bare"] or link["address"]).replace("\\doibase", "doi:")
        address = "".join(latex.verbatim(written).split())
        if link["command"] in ("href", "Eprint"):
            hidden.extend(find_identifiers(address))
            return ""
        if link["command"] in ("eprint", "showeprint") and normalize_arxiv(address):
            shown.append(f"arXiv:{normalize_arxiv(address)}")
            return f" {_KEPT}"
        is_doi = link["command"] and address.startswith("10.")
        shown.append(f"doi:{address}" if is_doi else address)
        return _KEPT if link["bare"] else f"{link['journal'] or ''} {_KEPT}"

    code = _LINK.sub(take_link, code.replace(_KEPT, "").replace("\\tempurl", ""))
    text = latex.plain(_replaced(code, _MACROS))
    addresses = iter(shown)
    text = re.sub(_KEPT, lambda _: next(addresses, ""), text)
    stated = set(find_identifiers(text))
    return " ".join([text, *(one for one in dict.fromkeys(hidden) if one not in stated)])


def _fields(entry: str) -> dict[str, str]:
    entry = _replaced(entry, _SEPARATORS)
    fields = {name: value[1:-1] for name, value in _FIELD.findall(entry)}
    for name, lines in _VERBATIM_FIELD.findall(entry):
        fields[name] = "".join(lines.replace("\\verb", "").split())
    for role, names in _NAMES.findall(entry):
        people = [_bibtex_name(one) for group in _groups(names)[1:3] for one in _groups(group)]
        people += ["others"] if rf"\true{{more{role}}}" in entry else []
        fields[role] = " and ".join(filter(None, people))
    return fields


def _groups(code: str) -> list[str]:
    """Returns what stands in each outermost pair of braces."""
    groups, depth, start = [], 0, 0
    for mark in _BRACE.finditer(code):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if mark[0] == "{" and depth == 1:
            start = mark.end()
        elif mark[0] == "}" and depth == 0:
            groups.append(code[start : mark.start()])
    return groups


def _bibtex_name(person: str) -> str:
    parts = dict(_NAME_PART.findall(person))
    if not parts:
        # Before BibLaTeX 3.3, four parts stand in a fixed order, each with its initials after it.
        named = zip(("family", "given", "prefix"), _groups(person)[-8::2], strict=False)
        parts = {part: f"{{{text}}}" for part, text in named if text}
    family = f"{parts.get('prefix', '')} {parts.get('family', '')}".strip()
    return f"{family}, {parts['given']}" if "given" in parts else family


def _replaced(code: str, replacements: dict[str, str]) -> str:
    for pattern, replacement in replacements.items():
        code = re.sub(pattern, replacement, code)
    return code
