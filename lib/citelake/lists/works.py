"""A catalog of works as JSON lines, to match against instead of a lake."""

from collections.abc import Iterator
from pathlib import Path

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


class _Clean(msgspec.Struct, forbid_unknown_fields=True, gc=False):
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


_CLEAN = msgspec.json.Decoder(_Clean)


def read_works(path: Path) -> Iterator[Record | Reject]:
    """A file that cannot be read is refused at once, and one without works at its end."""
    read_head(path, path)
    return _works(path)


def _works(path: Path) -> Iterator[Record | Reject]:
    has_works = False
    for number, text in object_texts(path):
        try:
            work: Record | Reject = _clean_work(_CLEAN.decode(text))
        except (msgspec.DecodeError, RecursionError):
            work = _any_work(text, f"line {number}")
        has_works = has_works or isinstance(work, Record)
        yield work
    if not has_works:
        raise UsageError(f'{path} has no works: give one JSON object a line, each with an "id"')


def _clean_work(work: _Clean) -> Record:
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
    described = reference_of(known, authors)
    return Record(
        record_id=known["id"],
        version="",
        doi=normalize_doi(known.get("doi")),
        pmid=described.pmid,
        pmcid=described.pmcid,
        arxiv=described.arxiv,
        type=known.get("type"),
        title=described.title,
        subtitle=known.get("subtitle"),
        authors=described.authors,
        year=described.year,
        container=described.container,
        container_short=known.get("container_short"),
        volume=described.volume,
        issue=described.issue,
        first_page=described.first_page,
        last_page=known.get("last_page"),
    )
