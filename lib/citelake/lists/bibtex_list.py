"""Reads and annotates references in BibTeX or BibLaTeX."""

import logging
import re
from collections.abc import Iterable, Iterator

from bibtexparser import model
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.splitter import Splitter

from citelake.lists import latex
from citelake.lists.item import EntryList, Item, entry_cells, line_end
from citelake.lists.text import read_lines
from citelake.lists.values import item_of
from citelake.sources.cleaning import people
from citelake.sources.model import Author

BAD_ENTRY = "not a valid BibTeX entry: check its key, braces and commas"

_FIELDS = {
    "title": ("title",),
    "year": ("year", "date"),
    "container": ("journal", "journaltitle", "booktitle"),
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "first_page": ("pages", "eid", "articleno"),
}
_VERBATIM_FIELDS = ("doi", "pmid", "pmcid", "isbn", "url")
_ENTRY_START = re.compile(r"\s*@\w+\s*[{(]")
_COMMENT_LINE = re.compile(r"^[ \t]*%[^\r\n]*", re.MULTILINE)
_GROUP_NAME = re.compile(r"\{[^{}\\]*\}")
_OWN_FIELD = re.compile(r",\s*citelake_\w+\s*=\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_EMPTY_DOI = re.compile(r""",\s*doi\s*=\s*(?:\{\s*\}|"\s*")""", re.IGNORECASE)

# A bad entry is reported with the results.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


class BibtexList(EntryList):
    format = "bibtex"

    def pieces(self) -> Iterator[Item | str]:
        macros: dict[str, str] = {}
        for passage in _split_entries(read_lines(self.path)):
            code = _without_comments(passage)
            written = searched = 0
            for block in Splitter(code).split().blocks:
                start = code.index(block.raw or "", searched)
                searched = start + len(block.raw or "")
                if item := _read_block(block, macros, starts_line=not code[:start].strip()):
                    item.raw = passage[start:searched]
                    yield passage[written:start]
                    yield item
                    written = searched
            yield passage[written:]

    def annotated(self, item: Item, doi: str | None, notes: dict[str, str]) -> str:
        if item.problem == BAD_ENTRY:
            return item.raw
        body = _OWN_FIELD.sub("", item.raw[:-1])
        added = {f"citelake_{name}": latex.escaped(note) for name, note in notes.items()}
        if doi and not item.cells[self.columns.index("doi")]:
            body = _EMPTY_DOI.sub("", body)
            added = {"doi": doi.replace("{", "%7B").replace("}", "%7D")} | added
        # Straight after the last field, so that the entry keeps its own comma and comments.
        end = len(_without_comments(body).rstrip().removesuffix(","))
        newline = line_end(body)
        fields = "".join(f",{newline}  {name} = {{{value}}}" for name, value in added.items())
        return body[:end] + fields + body[end:] + item.raw[-1]


def _split_entries(lines: Iterable[str]) -> Iterator[str]:
    """Splits the text before each line that starts an entry, so no big file is held whole."""
    held: list[str] = []
    for line in lines:
        if held and _ENTRY_START.match(line):
            yield "".join(held)
            held = []
        held.append(line)
    yield "".join(held)


def _without_comments(text: str) -> str:
    """Replaces comments with spaces, so that everything else keeps its offset."""
    return _COMMENT_LINE.sub(lambda comment: " " * len(comment[0]), text)


def _read_block(block: model.Block, macros: dict[str, str], starts_line: bool) -> Item | None:
    if isinstance(block, model.DuplicateFieldKeyBlock | model.DuplicateBlockKeyBlock):
        block = block.ignore_error_block or block
    if isinstance(block, model.String):
        macros[block.key.lower()] = latex.expanded(block.value, macros)
    elif isinstance(block, model.Entry):
        raw = {field.key.lower(): field.value for field in reversed(block.fields)}
        return _entry(block.key, {name: latex.expanded(text, macros) for name, text in raw.items()})
    elif isinstance(block, model.ParsingFailedBlock) and starts_line:
        key = re.match(r"@\w+\s*[{(]\s*([^\s,={}]+)\s*,", block.raw or "")
        values = {"id": key[1] if key else ""}
        return Item(values["id"], None, BAD_ENTRY, entry_cells(values))
    return None


def _entry(key: str, fields: dict[str, str]) -> Item:
    values = {"id": key}
    for field, synonyms in _FIELDS.items():
        values[field] = latex.plain(next(filter(None, map(fields.get, synonyms)), ""))
    values |= {field: latex.verbatim(fields.get(field, "")) for field in _VERBATIM_FIELDS}
    is_pubmed = fields.get("eprinttype", "").lower() == "pubmed"
    if eprint := fields.get("eprint") or fields.get("arxivid"):
        values["pmid" if is_pubmed else "arxiv"] = latex.verbatim(eprint)
    if not values["title"]:
        values["unstructured"] = latex.plain(fields.get("note") or fields.get("howpublished", ""))

    names = split_multiple_persons_names(fields.get("author") or fields.get("editor", ""))
    values["authors"] = "; ".join(map(latex.plain, names))
    item = item_of(values, people.present(map(_author, names)))
    item.cells = entry_cells(values)
    return item


def _author(name: str) -> Author | None:
    if name == "others":
        return None
    if _GROUP_NAME.fullmatch(name):
        return people.author(None, latex.plain(name))
    return people.split_author(latex.plain(name))
