"""Declares the fields of a record. The tables' columns follow them, so add a new field last.

Missing is None, never an empty string.
"""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct


class Author(Struct, omit_defaults=True, gc=False):
    given: str | None = None
    family: str | None = None  # also a group's name, or a name that cannot be split
    orcid: str | None = None  # bare: 0000-0002-1825-0097


class Reference(Struct, omit_defaults=True, gc=False):
    key: str | None = None
    doi: str | None = None  # repaired
    doi_as_written: str | None = None  # only where a repair changed a legal DOI
    asserted_by: str | None = None  # who put the identifier there: publisher, crossref, ...
    pmid: str | None = None
    pmcid: str | None = None
    arxiv: str | None = None
    target: str | None = None  # the cited record, as <source>:<record_id>
    url: str | None = None
    unstructured: str | None = None
    title: str | None = None
    authors: Sequence[Author] = ()
    year: int | None = None
    container: str | None = None
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None


class Record(Struct, omit_defaults=True, gc=False):
    """What a source says of one publication. Each annotation is its column's comment."""

    record_id: Annotated[str, "The record's key; for oai, identifier@repository"]
    version: Annotated[str, "The record's version; the greatest as text is the newest"]
    repository: Annotated[str | None, "For oai: the endpoint, else the host of the record"] = None
    doi: Annotated[str | None, "The normalised DOI"] = None
    pmid: Annotated[str | None, "The PubMed identifier"] = None
    pmcid: Annotated[str | None, "The PubMed Central identifier, with PMC"] = None
    arxiv: Annotated[str | None, "The arXiv identifier, without a version"] = None
    type: Annotated[str | None, "The kind of work, in Crossref's vocabulary"] = None
    title: Annotated[str | None, "The title as plain text"] = None
    subtitle: Annotated[str | None, "The subtitle"] = None
    authors: Annotated[Sequence[Author], "In order; a group's name is in family"] = ()
    year: Annotated[int | None, "The year of publication"] = None
    published: Annotated[str | None, "An ISO date, as precise as the source's"] = None
    publisher: Annotated[str | None, "The publisher"] = None
    container: Annotated[str | None, "The journal, book or proceedings"] = None
    container_short: Annotated[str | None, "The container's abbreviation"] = None
    issns: Annotated[Sequence[str], "The container's ISSNs"] = ()
    volume: Annotated[str | None, "The volume"] = None
    issue: Annotated[str | None, "The issue"] = None
    first_page: Annotated[str | None, "The first page, or the article number"] = None
    last_page: Annotated[str | None, "The last page"] = None
    urls: Annotated[Sequence[str], "The cleaned URLs in the record's fields"] = ()
    refs: Annotated[Sequence[Reference], "The references, in order"] = ()
    fatcat_work: Annotated[
        str | None, "For fatcat: the work's ident; the release's is record_id"
    ] = None
