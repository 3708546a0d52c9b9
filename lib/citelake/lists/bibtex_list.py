"""Reads and annotates references in BibTeX or BibLaTeX."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from bibtexparser import model
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.splitter import Splitter

from citelake.lists import latex
from citelake.lists.details import bracketed_addresses
from citelake.lists.item import EntryList, Item, entry_cells, line_end
from citelake.lists.latex import MAX_DEPTH
from citelake.lists.values import item_of
from citelake.schema.record import Author
from citelake.sources.cleaning import people

Fields = Mapping[str, str]
OWN_KEY = "citelake"  # and a number, in the entries that citelake writes
BAD_ENTRY = "not a valid BibTeX entry: check its key, braces and commas"

_FIELDS = {
    "title": ("title",),
    "subtitle": ("subtitle",),
    "year": ("year", "date"),
    "container": ("journal", "journaltitle", "booktitle"),
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "first_page": ("pages", "eid", "articleno", "art_number", "article-number"),
}
_VERBATIM_FIELDS = {
    "doi": ("doi",),
    "pmid": ("pmid", "pubmed_id", "pubmed-id"),
    "pmcid": ("pmcid",),
    "isbn": ("isbn",),
    "url": ("url",),
}
_DETAILS = {
    "abbreviation": ("journal-iso", "abbrev_source_title"),
    "issn": ("issn",),
    "eissn": ("eissn",),
    "document_type": ("document_type", "type"),
    # Web of Science has both: the addresses, and only the institutions' names.
    "affiliations": ("affiliation", "affiliations"),
    "funders": ("funding-acknowledgement",),
    "cited_by_count": ("times-cited",),
    "export_date": ("da",),
    "cited_references": ("cited-references",),
    "references": ("references",),
    "notes": ("note",),
}
# A parent's identifiers and pages are its own.
_INHERITED = (
    *(("author",), ("editor",)),
    *(_FIELDS[field] for field in ("year", "container", "volume", "issue")),
)
_WHOLE_BOOKS = ("book", "collection", "proceedings", "reference")
_GROUP_NAME = re.compile(r"\{(?:[^{}\\]|\\[%&#_$]|\\text\w+\{\}|\{\})*\}")
# A chapter, its volume, and the work that the volume is part of.
_MAX_ANCESTORS = 2
# Scopus makes keys of names, commas included. The parser gets another sign in their place.
_KEY = re.compile(r"\A\s*@(?!string|comment|preamble)\w+\s*\{[^={}\r\n]*[^={},\s](?=,)", re.I)
_COMMA_IN_KEY = "\ue000"
# Those keys, such as Tern2004, are not unique, so a lake takes Scopus's id from the link.
_SCOPUS_ID = re.compile(r"eid=(2-s2\.0-[0-9]+)|/publications/([0-9]+)")
_ENTRY_START = re.compile(r"\A(?=\s*@\w+\s*[{(])")
_COMMENT_LINE = re.compile(r"^[ \t]*%[^\r\n]*", re.MULTILINE)
# The field's own braces, two pairs around a formula, and those within it.
_OWN_DEPTH = 3 + MAX_DEPTH
_OWN_VALUE = r"\{(?:[^{}]|" * _OWN_DEPTH + "[^{}]" + r")*+\}" * _OWN_DEPTH
_OWN_FIELD = re.compile(rf",\s*citelake_\w+\s*=\s*{_OWN_VALUE}")
_EMPTY_DOI = re.compile(r""",\s*doi\s*=\s*(?:\{\s*\}|"\s*")""", re.IGNORECASE)

# A bad entry is reported with the results.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


class _Entry(NamedTuple):
    key: str
    type: str
    fields: Fields | None  # None if the entry is not valid
    raw: str


class BibtexList(EntryList):
    format = "bibtex"
    layout = "BibTeX"

    def pieces(self) -> Iterator[Item | str]:
        for piece in self._parsed():
            yield piece if isinstance(piece, str) else self._item(piece)

    def annotated(self, item: Item, doi: str | None, notes: dict[str, str]) -> str:
        if item.problem == BAD_ENTRY:
            return item.raw
        body = _OWN_FIELD.sub("", item.raw[:-1])
        # A verdict such as not_found stays as programs look for it.
        texts = {
            k: note if note.isidentifier() else latex.escaped(note) for k, note in notes.items()
        }
        added = {f"citelake_{name}": text for name, text in texts.items()}
        if doi and not item.cells[self.columns.index("doi")]:
            body = _EMPTY_DOI.sub("", body)
            added = {"doi": latex.percent_encoded(doi)} | added
        # Straight after the last field, so that the entry keeps its own comma and comments.
        end = len(_without_comments(body).rstrip().removesuffix(","))
        newline = line_end(body)
        fields = "".join(f",{newline}  {name} = {{{value}}}" for name, value in added.items())
        return body[:end] + fields + body[end:] + item.raw[-1]

    def _parsed(self) -> Iterator[_Entry | str]:
        macros: dict[str, str] = {}
        for passage in split_before(_ENTRY_START, self.text.lines()):
            code = _without_comments(passage)
            code = _KEY.sub(lambda key: key[0].replace(",", _COMMA_IN_KEY), code)
            written = searched = 0
            margin = len(code) - len(code.lstrip())
            for block in Splitter(code).split().blocks:
                start = code.index(block.raw or "", searched)
                searched = start + len(block.raw or "")
                starts_line = start <= margin
                if entry := _read_block(block, passage[start:searched], macros, starts_line):
                    yield passage[written:start]
                    yield entry
                    written = searched
            yield passage[written:]

    def _item(self, entry: _Entry) -> Item:
        if entry.fields is None:
            item = Item(entry.key, None, BAD_ENTRY, entry_cells({"id": entry.key}))
        else:
            item = entry_item(entry.key, entry.type, self._all_fields(entry, _MAX_ANCESTORS))
        item.raw = entry.raw
        return item

    def _all_fields(self, entry: _Entry, ancestor_count: int) -> Fields:
        fields = entry.fields or {}
        if ancestor_count and (key := _crossref(entry)) and (parent := self._parents.get(key)):
            return _with_inherited(fields, entry.type, self._all_fields(parent, ancestor_count - 1))
        return fields

    @cached_property
    def _parents(self) -> dict[str, _Entry]:
        """Holds only the entries that a `crossref` names, which can stand anywhere in the file."""

        def entries() -> Iterator[_Entry]:
            return (piece for piece in self._parsed() if isinstance(piece, _Entry))

        named = set(map(_crossref, entries()))
        return {entry.key.lower(): entry for entry in entries() if entry.key.lower() in named}


def entry_item(key: str, entry_type: str, fields: Fields) -> Item:
    """Makes an item of the fields of a BibTeX or BibLaTeX entry."""
    plain = latex.as_written if re.fullmatch(f"{OWN_KEY}[0-9]+", key) else latex.plain
    values = {"id": key, "entry_type": entry_type}
    values |= {field: plain(_first(fields, names)) for field, names in _FIELDS.items()}
    for field, names in _VERBATIM_FIELDS.items():
        values[field] = latex.verbatim(_first(fields, names))
    values["doi"] = latex.percent_decoded(values["doi"])
    is_pubmed = fields.get("eprinttype", "").lower() == "pubmed"
    if eprint := _first(fields, ("eprint", "arxivid")):
        values["pmid" if is_pubmed else "arxiv"] = latex.verbatim(eprint)
    notes = (fields.get(name, "") for name in ("howpublished", "note", "extra", "annote"))
    values["notes"] = "\n".join(map(latex.verbatim, notes))
    if not values["title"]:
        values["unstructured"] = latex.plain(_first(fields, ("note", "howpublished")))

    authors = split_multiple_persons_names(_first(fields, ("author", "editor")))
    values["authors"] = "; ".join(map(plain, authors))
    item = item_of(values, people.present(_author(name, plain(name)) for name in authors))
    item.cells = entry_cells(values)
    item.details = partial(_details, fields, authors)
    return item


def _details(fields: Fields, authors: list[str]) -> dict[str, str]:
    details = {detail: latex.verbatim(_first(fields, names)) for detail, names in _DETAILS.items()}
    if "unique-id" in fields:
        families = [name.partition(",")[0].strip() for name in authors]
        details["affiliations"] = bracketed_addresses(details["affiliations"], families)
    if fields.get("source") == "Scopus" and (found := _SCOPUS_ID.search(fields.get("url", ""))):
        details["id"] = found[1] or f"2-s2.0-{found[2]}"
    return details | {"abstract": latex.plain(fields.get("abstract", ""))}


def split_before(start: re.Pattern[str], lines: Iterable[str]) -> Iterator[str]:
    """Cuts the text before each match, so that no big file is held whole."""
    held: list[str] = []
    for line in lines:
        rest, *starts = start.split(line)
        held.append(rest)
        for part in starts:
            yield "".join(held)
            held = [part]
    yield "".join(held)


def _with_inherited(fields: Fields, entry_type: str, parent: Fields) -> Fields:
    """Adds what an entry lacks and takes from the entry that its `crossref` names."""
    if entry_type not in _WHOLE_BOOKS and not parent.get("booktitle"):
        parent = {**parent, "booktitle": parent.get("title", "")}
    lacking = (names for names in _INHERITED if not _first(fields, names))
    return {**fields, **{names[0]: _first(parent, names) for names in lacking}}


def _first(fields: Fields, names: tuple[str, ...]) -> str:
    return next(filter(None, map(fields.get, names)), "")


def _author(name: str, text: str) -> Author | None:
    if _GROUP_NAME.fullmatch(name):
        return people.author(None, text)
    return people.split_author(text)


def _crossref(entry: _Entry) -> str:
    return (entry.fields or {}).get("crossref", "").strip().lower()


def _without_comments(text: str) -> str:
    """Replaces comments with spaces, so that everything else keeps its offset."""
    return _COMMENT_LINE.sub(lambda comment: " " * len(comment[0]), text)


def _read_block(
    block: model.Block, raw: str, macros: dict[str, str], starts_line: bool
) -> _Entry | None:
    if isinstance(block, model.DuplicateFieldKeyBlock | model.DuplicateBlockKeyBlock):
        block = block.ignore_error_block or block
    if isinstance(block, model.String):
        macros[block.key.lower()] = latex.expanded(block.value, macros)
    elif isinstance(block, model.Entry):
        written = {field.key.lower(): field.value for field in reversed(block.fields)}
        fields = {name: latex.expanded(text, macros) for name, text in written.items()}
        return _Entry(block.key.replace(_COMMA_IN_KEY, ","), block.entry_type.lower(), fields, raw)
    elif isinstance(block, model.ParsingFailedBlock) and starts_line:
        key = re.match(r"@\w+\s*[{(]\s*([^\s,={}]+)\s*,", raw)
        return _Entry(key[1] if key else "", "", None, raw)
    return None
