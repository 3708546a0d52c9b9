"""What a source's module declares."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct

from citelake.sources.cleaning.elements import Element, Origin
from citelake.sources.model import Deletion, Entry

Json = dict[str, Any]
ARCHIVE_NAME = r"\.(?:tar|tgz|zip)(?:\.\w+)?$"


@dataclass(frozen=True)
class JsonFormat:
    shape: type[Struct]  # the fields that are used
    read: Callable[[Any], Entry | None]  # None if the fields identify nothing
    is_record: Callable[[Json], Any]
    # By a description, the tests for other objects of the dump. Their files are passed over.
    others: Mapping[str, Callable[[Json], Any]] = field(default_factory=dict)
    comes_as_parquet: bool = False


@dataclass(frozen=True)
class XmlFormat:
    name: str
    start: re.Pattern[bytes]  # of a record; its group is the tag
    roots: tuple[bytes, ...]
    read: Callable[[Element, Origin], Iterator[Entry]]
    marker: bytes  # a pattern for a tag that only this source's files have
    chosen_by: bytes = b""  # of a source's formats, the first whose text a file has is used
    # For OAI-PMH: the endpoint that some data names last, and a check of a page with no records.
    last_endpoint: Callable[[bytes, str], str] = lambda data, earlier: earlier
    check_empty: Callable[[bytes], None] = lambda document: None


class DeletionList(NamedTuple):
    """A kind of CSV file that names deleted records."""

    headers: tuple[set[str], ...]  # each is enough to recognise it
    read: Callable[[dict[str, str]], Deletion | None]


class Improvement(NamedTuple):
    """What the reader has learned since an earlier release, for `ingest --reread`."""

    revision: int  # the first READER_REVISION that has it
    paths: str  # a pattern for the files that it concerns
    gain: str


@dataclass(frozen=True)
class Source:
    name: str
    # A work takes each field from the source with the least number that has it: registries,
    # then curated indexes, then aggregators, then what was scraped or extracted.
    precedence: int
    is_compared: bool = True  # by `overlap`, unless the call names its sources
    authority_on: tuple[str, ...] = ()  # fields for which it goes before all others
    json: JsonFormat | None = None
    xml: tuple[XmlFormat, ...] = ()
    deletion_list: DeletionList | None = None
    # Patterns for paths in lower case: files with no records, and files that may have none.
    side_files: str | None = None
    possible_side_files: str | None = None
    read_as: Mapping[str, str] = field(default_factory=dict)  # another source, by a file's suffix
    # What the reader takes from a path. Files alike in this and in content are the same file.
    meaning_of_path: Callable[[str], str | None] = lambda path: None
    improvement: Improvement | None = None
