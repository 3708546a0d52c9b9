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
    isbn: str | None = None  # as ISBN-13, without hyphens


class License(Struct, frozen=True, omit_defaults=True, gc=False):
    url: str | None = None
    name: str | None = None  # cc-by and the like for Creative Commons, else as the source has it
    applies_to: str | None = None  # Crossref's vor, am, tdm or stm-asf, or journal, or submitted


class Funder(Struct, omit_defaults=True, gc=False):
    name: str | None = None
    id: str | None = None  # doi:10.13039/..., ror:... or openalex:F...
    awards: Sequence[str] = ()


class Affiliation(Struct, omit_defaults=True, gc=False):
    author_index: int | None = None  # the author's place in the record's list, from 1
    name: str | None = None
    ror: str | None = None  # bare: 05dxps055
    country: str | None = None  # ISO 3166-1: DE


class Relation(Struct, omit_defaults=True, gc=False):
    type: str  # what the record is to the target, in kebab case: is-preprint-of, has-version
    target: str  # doi:, pmid:, pmcid:, arxiv:, isbn: or another kind, and the value; or a URL


class Notice(Struct, frozen=True, omit_defaults=True, gc=False):
    """A retraction, a correction or the like. The record is either the work or the notice."""

    kind: str  # one of NOTICE_KINDS
    work: str  # doi:, pmid:, pmcid: or <source>:, and the value
    notice: str | None = None  # likewise; missing where the source only marks the work
    date: str | None = None  # ISO, as precise as the source's
    asserted_by: str | None = None  # publisher, retraction-watch, pubmed, openalex or dblp


class Figures(Struct, omit_defaults=True, gc=False):
    """What a source has worked out about a work. It changes while the work does not."""

    cited_by_count: int | None = None
    open_access: str | None = None  # OpenAlex's diamond, gold, green, hybrid, bronze or closed
    topic: str | None = None
    fwci: float | None = None  # the field-weighted citation impact; 1 is the average
    date: str | None = None  # the ISO day on which they held


# Only these own their ISBN: a chapter or paper has that of the book that it is in.
BOOK_TYPES = ("book", "monograph", "edited-book", "reference-book", "proceedings")
RETRACTING_KINDS = ("retraction", "withdrawal", "removal")
NOTICE_KINDS = (
    "retraction",
    "partial_retraction",
    "withdrawal",
    "removal",
    "reinstatement",
    "expression_of_concern",
    "correction",
    "addendum",
    "clarification",
)


class Record(Struct, omit_defaults=True, gc=False):
    """What a source says of one publication. Each annotation is its column's comment."""

    record_id: Annotated[str, "The record's key; with a repository, identifier@repository"]
    version: Annotated[str, "The record's version; the greatest as text is the newest"]
    repository: Annotated[
        str | None,
        "For oai: the endpoint, else the host of the record. For a catalog: the file, if needed",
    ] = None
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
    language: Annotated[str | None, "The ISO 639 code, of two letters where there is one"] = None
    isbns: Annotated[Sequence[str], "As ISBN-13; a chapter has those of its book"] = ()
    licenses: Annotated[Sequence[License], "The licences, with what each applies to"] = ()
    abstract: Annotated[str | None, "The abstract as plain text"] = None
    funders: Annotated[Sequence[Funder], "The funders, with their awards"] = ()
    affiliations: Annotated[Sequence[Affiliation], "One for each author and institution"] = ()
    subjects: Annotated[Sequence[str], "Subject headings and keywords"] = ()
    full_text_urls: Annotated[Sequence[str], "The URLs that the source gives for the text"] = ()
    aliases: Annotated[Sequence[str], "Other DOIs that the registry redirects to this one"] = ()
    relations: Annotated[Sequence[Relation], "Versions, parts, reviews and the like"] = ()
    declared_reference_count: Annotated[
        int | None, "How many references the publisher says that it has, deposited or not"
    ] = None
    notices: Annotated[Sequence[Notice], "Retractions and corrections of it, or by it"] = ()
    figures: Annotated[Figures | None, "The source's citation count and the like"] = None
