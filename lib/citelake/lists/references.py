"""Opens a list of references in whichever format it has."""

import re
from pathlib import Path

from citelake.errors import UsageError
from citelake.lists import article_list
from citelake.lists.dialects import DIALECTS, RIS, Dialect
from citelake.lists.documents import read_document
from citelake.lists.footnotes import not_among
from citelake.lists.item import ReferenceList
from citelake.lists.json_list import JsonList
from citelake.lists.line_list import LineList, open_lines
from citelake.lists.office import office_kind, sheet_text
from citelake.lists.printed import remark
from citelake.lists.table_list import TableList, open_table, usable_columns
from citelake.lists.tagged_list import EndnoteXmlList, RisList, TaggedList
from citelake.lists.text import ListText, is_pdf

_SUFFIXES: dict[str, str | Dialect] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "table"),
    **dict.fromkeys((".bib", ".bibtex"), "bibtex"),
    ".bbl": "bbl",
    ".ris": RIS,
}
_CONTENTS = {
    "json": re.compile(r'\A\s*(?:\{\s*"|\[\s*[{"])'),
    "bibtex": re.compile(r"(?:\A\s*|(?:^|\r)[^\S\r\n]*)@[A-Za-z]+\s*[{(]", re.MULTILINE),
    "bbl": re.compile(r"\\begin\s*\{thebibliography\}|\\bibitem\b|\\entry\{|\\documentclass\b"),
}
_BIBLATEX_BBL = re.compile(r"\\entry\{")
_ENDNOTE_XML = re.compile(r"\A\s*(?:<[?!][^>]*>\s*)*<xml>\s*<records>")
# Read one line at a time, these would give a plausible but wrong result.
_UNSUPPORTED = {
    "HTML, or in other XML than JATS, TEI or EndNote's": re.compile(
        r"\s*<(?:\?xml|!doctype|html|xml)", re.I
    ),
    # Its BibTeX has the same heading.
    "Scopus's plain text": re.compile(r"\s*Scopus\s+EXPORT DATE.*+(?!\s*@)"),
}
_TOP_LINES = 6


def open_references(path: Path) -> ReferenceList:
    match office_kind(path):
        case "workbook":
            references = _open(sheet_text(path, usable_columns), "table")
        case "document":
            references = _open_document(path)
        case _ if is_pdf(path):
            from citelake.lists.pdf_list import open_pdf

            references = open_pdf(path)
        case _:
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            references = _open(ListText(path), _SUFFIXES.get(suffix))
    if next(references.read(), None) is None:
        raise UsageError(f"{path} has no references: check that its suffix fits its content")
    return references


def _open_document(path: Path) -> ReferenceList:
    text, cited, remarks = read_document(path)
    notes = LineList(ListText(path), lambda: cited, "references in the document's notes")
    references = _open(text, None) if text else notes
    if text and cited and isinstance(references, LineList):
        listed = list(references.texts())
        added = not_among(cited, listed)
        references.texts = lambda: listed + added
        remarks += remark("added from the notes", added)
    elif text:
        remarks += remark("left out, from the notes", cited)
    references.warn(*remarks)
    return references


def _open(text: ListText, by_suffix: str | Dialect | None) -> ReferenceList:
    head = text.head()
    if _ENDNOTE_XML.match(head):
        return EndnoteXmlList(text)
    if start := article_list.START.match(head):
        return article_list.ArticleList(text, start)
    for name, sign in _UNSUPPORTED.items():
        if sign.match(head):
            raise UsageError(f"{text.path} is in {name}: export it as RIS, BibTeX or CSV")
    match _format(head, by_suffix):
        case Dialect() as dialect:
            return RisList(text) if dialect is RIS else TaggedList(text, dialect)
        case "json":
            return JsonList(text)
        case "table":
            return open_table(text)
        case "bibtex":
            # The libraries for BibTeX and LaTeX are slow to import.
            from citelake.lists.bibtex_list import BibtexList

            return BibtexList(text)
        case "bbl":
            from citelake.lists.bbl_list import BibitemList, BiblatexBblList

            return BiblatexBblList(text) if _BIBLATEX_BBL.search(head) else BibitemList(text)
    return _open_plain_text(text)


def _format(head: str, by_suffix: str | Dialect | None) -> str | Dialect | None:
    """Goes by how the text starts, then by the suffix, then by signs further down."""
    contents = [name for name, sign in _CONTENTS.items() if sign.search(head)]
    dialects = [dialect for dialect in DIALECTS if dialect.sign.search(head)]
    top = [line for line in head.splitlines() if line.strip()][:_TOP_LINES]
    for dialect in dialects:
        if sum(bool(dialect.tag(line)) for line in top) > len(top) / 2:
            return dialect
    at_start = [name for name in contents if name != "json" and _CONTENTS[name].match(head)]
    return next(filter(None, [*at_start, by_suffix, *contents, *dialects]), None)


def _open_plain_text(text: ListText) -> ReferenceList:
    header = text.header(usable_columns)
    if header is None:
        return open_lines(text)
    # On a line of its own, "References" is a heading, but "PMID" says what the lines are.
    is_heading = len(header.names) == 1 and "unstructured" in header.places
    is_header = len(header.places) > 1 or (header.line == 1 and not is_heading)
    return TableList(text, header) if is_header else open_lines(text)
