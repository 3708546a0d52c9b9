"""Reads a catalog of works, from a list in any format that has fields."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from citelake.errors import UsageError
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.lists.article_list import ArticleList
from citelake.lists.details import add_details
from citelake.lists.item import ReferenceList
from citelake.lists.json_list import (
    Name,
    Number,
    Text,
    Year,
    authors_of,
    fields_of,
    load_object,
    object_texts,
)
from citelake.lists.office import office_kind
from citelake.lists.references import open_references
from citelake.lists.text import ListText, is_pdf
from citelake.lists.values import (
    OTHERS,
    cleaned,
    isbns_in,
    last_page_of,
    reference_of,
)
from citelake.schema.record import Record, Reference
from citelake.sources import problems
from citelake.sources.cleaning.fields import plain
from citelake.sources.problems import Reject
from citelake.storage.stream import BLOCK_BYTES, HOLE

NO_FIELDS = "no title, identifier or journal in a field of its own"
_SAMPLED_ITEMS = 100

# These are cleaned just as a reference's are.
_PARSED_FIELDS = (
    *("pmid", "pmcid", "arxiv", "authors", "year"),
    *("container", "volume", "issue", "first_page"),
)
_VERBATIM_FIELDS = ("type", "subtitle", "container_short")


class _CleanObject(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: Text
    doi: str | None = None
    pmid: Number | None = None
    pmcid: str | None = None
    arxiv: str | None = None
    type: Text | None = None
    title: Text | None = None
    subtitle: Text | None = None
    authors: list[Name] | None = None
    year: Year | None = None
    container: Text | None = None
    container_short: Text | None = None
    volume: Number | None = None
    issue: Text | None = None
    first_page: Number | None = None
    last_page: Text | None = None


_CLEAN_DECODER = msgspec.json.Decoder(_CleanObject)


def read_works(path: Path, *, for_lake: bool = False) -> Iterator[Record | Reject]:
    """Yields the works. Their ids are empty if the file gives none, unless they are `for_lake`.

    An unreadable file is refused at once, and one without works at its end.
    """
    listed = open_references(path)
    if isinstance(listed, ArticleList) or is_pdf(path):
        raise UsageError(f"{path} is an article, and no catalog: give a list of works")
    if not office_kind(path):
        _refuse_holes(path)
    needs_id = any(item.id for item in islice(listed.read(), _SAMPLED_ITEMS))
    read = _objects if listed.format == "json" else _items
    return _requiring_works(path, read(listed, needs_id, for_lake))


def _refuse_holes(path: Path) -> None:
    """Refuses an unfinished copy, which would seem to be a list that has lost works."""
    with ListText(path).open() as file:
        for text in iter(partial(file.read, BLOCK_BYTES), ""):
            if HOLE.decode() in text or text.endswith("\0\0"):
                raise UsageError(f"{path} has zeros in place of some text: copy it again")


def _requiring_works(path: Path, entries: Iterator[Record | Reject]) -> Iterator[Record | Reject]:
    has_works = False
    for entry in entries:
        has_works = has_works or isinstance(entry, Record)
        yield entry
    if not has_works:
        raise UsageError(f'{path} has no works: give each a field such as "title" or "doi"')


def _items(listed: ReferenceList, needs_id: bool, for_lake: bool) -> Iterator[Record | Reject]:
    for number, item in enumerate(listed.read(), 1):
        work = _as_work(item.values, item.reference or Reference())
        problem = item.problem or _problem_of(work, needs_id)
        if problem:
            text = item.raw or " ".join(item.cells)
            yield problems.reject(f"item {number}", problem, text.encode())
            continue
        details = item.details()
        if for_lake:
            # Without the details, so that a later export gives the work the same name.
            work.record_id = details.get("id") or _id_of(work)
        if any(details.values()):
            add_details(work, details)
        yield work


def _objects(listed: ReferenceList, needs_id: bool, for_lake: bool) -> Iterator[Record | Reject]:
    for number, text in object_texts(listed.text):
        try:
            yield _clean_work(_CLEAN_DECODER.decode(text))
        except (msgspec.DecodeError, RecursionError):
            entry = _any_work(text, f"line {number}", needs_id)
            if for_lake and isinstance(entry, Record):
                entry.record_id = _id_of(entry)
            yield entry


def _id_of(work: Record) -> str:
    """Names a work that has no id. Its number would change whenever a row is inserted above it."""
    if name := work.record_id or work.doi:
        return name
    # Without the last page, which the names in existing lakes do not depend on.
    content = msgspec.json.encode(msgspec.structs.replace(work, last_page=None))
    return hashlib.sha256(content).hexdigest()[:16]


def _clean_work(work: _CleanObject) -> Record:
    return Record(
        record_id=work.id,
        version="",
        doi=normalize_doi(work.doi),
        pmid=normalize_pmid(work.pmid),
        pmcid=normalize_pmcid(work.pmcid),
        arxiv=normalize_arxiv(work.arxiv),
        type=work.type,
        title=plain(work.title),
        subtitle=work.subtitle,
        authors=authors_of(work.authors),
        year=work.year,
        container=plain(work.container),
        container_short=work.container_short,
        volume=work.volume,
        issue=work.issue,
        first_page=work.first_page,
        last_page=work.last_page,
    )


def _any_work(text: str, location: str, needs_id: bool) -> Record | Reject:
    found = load_object(text)
    if found is None:
        return problems.reject(location, problems.BAD_JSON, text.encode())
    values, authors = fields_of(found)
    known = cleaned(values)
    work = _as_work(known, reference_of(known, authors))
    problem = _problem_of(work, needs_id)
    return problems.reject(location, problem, text.encode()) if problem else work


def _as_work(known: Mapping[str, str], reference: Reference) -> Record:
    fields: dict[str, Any] = {field: getattr(reference, field) for field in _PARSED_FIELDS}
    fields |= {field: known.get(field) for field in _VERBATIM_FIELDS}
    work = Record(known.get("id", ""), "", **fields)
    work.authors = [author for author in work.authors if author != OTHERS] or ()
    # A reference's title has the subtitle in it.
    work.title = plain(known.get("title"))
    # A few DOIs end in a dot, which the repair of a reference's DOI would take off.
    work.doi = normalize_doi(known.get("doi")) or reference.doi
    work.last_page = last_page_of(known)
    work.isbns = isbns_in(known.get("isbn") or reference.isbn) or ()
    work.urls = [reference.url] if reference.url else ()
    return work


def _problem_of(work: Record, needs_id: bool) -> str | None:
    if needs_id and not work.record_id:
        return problems.NO_IDENTIFIER
    has_identifier = work.doi or work.pmid or work.pmcid or work.arxiv or work.isbns
    return None if has_identifier or work.title or work.container else NO_FIELDS
