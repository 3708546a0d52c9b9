"""Defines the types with which a module in `formats` declares its source."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct

from citelake.schema.record import Record
from citelake.sources.problems import Reject
from citelake.sources.xml_elements import Element

Json = dict[str, Any]


class Deletion(Struct, omit_defaults=True, gc=False):
    """A tombstone. It is ranked like a version of its record, and wins a tie."""

    record_id: str
    version: str
    repository: str | None = None
    merged_into: str | None = None  # the record_id of the record that takes its place


Entry = Record | Deletion | Reject  # what a reader yields


@dataclass(frozen=True)
class JsonFormat:
    """Declares how a source's JSON objects are recognised and read."""

    shape: type[Struct]  # the fields that are used
    read: Callable[[Any], Entry | None]  # None if the fields identify nothing
    is_record: Callable[[Json], Any]
    # Tests for the dump's other kinds of object, keyed by description. Their files are skipped.
    others: Mapping[str, Callable[[Json], Any]] = field(default_factory=dict)
    comes_as_parquet: bool = False
    is_last_column: bool = False  # of lines with tabs between their columns


class Origin(NamedTuple):
    """Where an XML record was found."""

    path: str
    offset: int
    endpoint: str


@dataclass(frozen=True)
class XmlFormat:
    """Declares how a source's XML records are found and read."""

    name: str
    start: re.Pattern[bytes]  # of a record; its group is the tag
    roots: tuple[bytes, ...]
    read: Callable[[Element, Origin], Iterator[Entry]]
    marker: bytes  # a pattern for a tag that only this source's files have
    chosen_by: bytes = b""  # a file gets the first of its source's formats whose text it has
    # The OAI-PMH endpoint or wiki that some data names last, and a check of a file with no records.
    last_endpoint: Callable[[bytes, str], str] = lambda data, earlier: earlier
    check_empty: Callable[[bytes], None] = lambda document: None


class TableFormat(NamedTuple):
    """A kind of CSV file with a record in each row. Its columns are named in lower case."""

    columns: frozenset[str]  # those without which it is another file
    dates: tuple[str, ...]  # `read` gets these columns as ISO dates, or empty
    read: Callable[[dict[str, str], str], Record]  # from a row and the file's version
    version_of: Callable[[dict[str, str]], str]  # the file has the greatest of its rows' versions


class DeletionList(NamedTuple):
    """A kind of CSV file that names deleted records."""

    headers: tuple[set[str], ...]  # each is enough to recognise it
    read: Callable[[dict[str, str]], Deletion | None]


@dataclass(frozen=True)
class Source:
    """Declares a metadata source: its formats, its side files, and its rank in merging."""

    name: str
    # A work takes each field from the source with the lowest number that has it: registries,
    # then curated indexes, then aggregators, then what was scraped or extracted.
    precedence: int
    is_compared: bool = True  # by `overlap`, unless the call names its sources
    has_figures: bool = False  # whether its reader fills `Record.figures`
    authority_on: tuple[str, ...] = ()  # fields for which it outranks all other sources
    json: JsonFormat | None = None
    xml: tuple[XmlFormat, ...] = ()
    table: TableFormat | None = None
    deletion_list: DeletionList | None = None
    # Patterns for paths in lower case: files with no records, and files that may have none.
    side_files: str | None = None
    possible_side_files: str | None = None
    read_as: Mapping[str, str] = field(default_factory=dict)  # another source, by a file's suffix
    # What the reader takes from a path. Files alike in this and in content are the same file.
    meaning_of_path: Callable[[str], str | None] = lambda path: None
