"""Defines the entries that a reader yields: records, deletions and rejects."""

from msgspec import Struct

from citelake.schema.record import (
    Affiliation,
    Author,
    Funder,
    License,
    Notice,
    Record,
    Reference,
    Relation,
)

__all__ = [
    "Affiliation",
    "Author",
    "Deletion",
    "Entry",
    "Funder",
    "License",
    "Notice",
    "Record",
    "Reference",
    "Reject",
    "Relation",
]


class Deletion(Struct, omit_defaults=True, gc=False):
    """A tombstone. It is ranked like a version of its record, and wins a tie."""

    record_id: str
    version: str
    repository: str | None = None


class Reject(Struct, gc=False):
    location: str  # the archive member, if any, and the line or record number
    reason: str  # one of a few fixed phrases, so that rejects can be counted by it
    excerpt: str


Entry = Record | Deletion | Reject
