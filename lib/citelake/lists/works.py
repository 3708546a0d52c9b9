"""Reads a catalog of works from JSON lines, to match against instead of a lake."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from citelake.errors import UsageError
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_arxiv, normalize_pmcid, normalize_pmid
from citelake.lists.json_list import Name, authors_of
from citelake.lists.json_objects import Number, Text, Year, fields_of, load_object, object_texts
from citelake.lists.text import read_head
from citelake.lists.values import cleaned, reference_of
from citelake.sources import problems
from citelake.sources.cleaning.fields import plain
from citelake.sources.model import Record, Reject

# These are cleaned just as a reference's are.
_PARSED_FIELDS = (
    *("pmid", "pmcid", "arxiv", "title", "authors", "year"),
    *("container", "volume", "issue", "first_page"),
)
_VERBATIM_FIELDS = ("type", "subtitle", "container_short", "last_page")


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


def read_works(path: Path) -> Iterator[Record | Reject]:
    """Yields the works. An unreadable file is refused at once, one without works at its end."""
    read_head(path)
    return _works(path)


def _works(path: Path) -> Iterator[Record | Reject]:
    has_works = False
    for number, text in object_texts(path):
        try:
            work: Record | Reject = _clean_work(_CLEAN_DECODER.decode(text))
        except (msgspec.DecodeError, RecursionError):
            work = _any_work(text, f"line {number}")
        has_works = has_works or isinstance(work, Record)
        yield work
    if not has_works:
        raise UsageError(f'{path} has no works: give one JSON object a line, each with an "id"')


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


def _any_work(text: str, location: str) -> Record | Reject:
    found = load_object(text)
    if found is None:
        return problems.reject(location, problems.BAD_JSON, text.encode())
    values, authors = fields_of(found)
    known = cleaned(values)
    if "id" not in known:
        return problems.reject(location, problems.NO_IDENTIFIER, text.encode())
    reference = reference_of(known, authors)
    parsed = {field: getattr(reference, field) for field in _PARSED_FIELDS}
    verbatim: dict[str, Any] = {field: known.get(field) for field in _VERBATIM_FIELDS}
    return Record(known["id"], "", doi=normalize_doi(known.get("doi")), **parsed, **verbatim)
