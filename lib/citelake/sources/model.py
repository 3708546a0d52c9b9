"""What a reader makes of a dump. Missing is None, never an empty string."""

from collections.abc import Sequence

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
    record_id: str
    version: str  # compared as text within a source: the greatest wins
    repository: str | None = None  # OAI identifiers are unique only within a repository
    doi: str | None = None
    pmid: str | None = None
    pmcid: str | None = None
    arxiv: str | None = None
    fatcat_work: str | None = None  # a fatcat release's own ident is its record_id
    type: str | None = None  # in Crossref's vocabulary
    title: str | None = None
    subtitle: str | None = None
    authors: Sequence[Author] = ()
    year: int | None = None
    published: str | None = None  # YYYY, YYYY-MM or YYYY-MM-DD
    publisher: str | None = None
    container: str | None = None
    container_short: str | None = None
    issns: Sequence[str] = ()
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    last_page: str | None = None
    urls: Sequence[str] = ()
    refs: Sequence[Reference] = ()


class Deletion(Struct, omit_defaults=True, gc=False):
    """Competes with a record's versions like one of them, and wins a tie."""

    record_id: str
    version: str
    repository: str | None = None


class Reject(Struct, gc=False):
    location: str  # the archive member, if any, and the line or record number
    reason: str  # one of a few fixed phrases, so that rejects can be counted by it
    excerpt: str


Entry = Record | Deletion | Reject
