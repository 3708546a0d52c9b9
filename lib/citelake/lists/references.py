"""Opens a list of references in whichever format it has."""

import re
from pathlib import Path

from citelake.errors import UsageError
from citelake.lists.item import Item, ReferenceList
from citelake.lists.json_list import JsonList
from citelake.lists.line_list import LineList
from citelake.lists.ris_list import RisList
from citelake.lists.table_list import TableList, open_table, reference_header
from citelake.lists.text import read_head

__all__ = ["Item", "ReferenceList", "open_references"]

_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "table"),
    **dict.fromkeys((".bib", ".bibtex"), "bibtex"),
    ".ris": "ris",
}
_CONTENTS = {
    "json": re.compile(r'\A\s*(?:\{\s*"|\[\s*[{"])'),
    "bibtex": re.compile(r"(?:^|\r)\s*@[A-Za-z]+\s*[{(]", re.MULTILINE),
    "ris": re.compile(r"(?:^|\r)\s*TY\s{1,3}[-–—]\s", re.MULTILINE),
}
# Read one line at a time, these would give a plausible but wrong result.
_UNSUPPORTED = {
    "XML or HTML": re.compile(r"\A\s*<(?:\?xml|!doctype|html|xml)", re.IGNORECASE),
    "PubMed's tagged format": re.compile(r"\A\s*PMID- [0-9]+\s+[A-Z]{2,4} *- "),
    "EndNote's tagged format": re.compile(r"\A\s*%0 [A-Z]"),
    "Web of Science's tagged format": re.compile(r"\AFN .*\s+VR [0-9]"),
}


def open_references(path: Path) -> ReferenceList:
    head = read_head(path)
    for name, sign in _UNSUPPORTED.items():
        if sign.match(head):
            raise UsageError(f"{path} is in {name}: export it as RIS, BibTeX or CSV")
    by_suffix = _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    by_content = (name for name, sign in _CONTENTS.items() if sign.search(head))
    references = _open(path, by_suffix or next(by_content, None))
    if next(references.read(), None) is None:
        raise UsageError(f"{path} has no references: check that its suffix fits its content")
    return references


def _open(path: Path, format_name: str | None) -> ReferenceList:
    match format_name:
        case "json":
            return JsonList(path)
        case "table":
            return open_table(path)
        case "ris":
            return RisList(path)
        case "bibtex":
            # Its libraries are slow to import.
            from citelake.lists.bibtex_list import BibtexList

            return BibtexList(path)
    header = reference_header(path)
    if header is None:
        return LineList(path)
    # On a line of its own, "References" is a heading, but "PMID" says what the lines are.
    is_heading = len(header.names) == 1 and "unstructured" in header.places
    is_header = len(header.places) > 1 or (header.line == 1 and not is_heading)
    return TableList(path, header) if is_header else LineList(path)
