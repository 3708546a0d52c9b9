"""Stores one endpoint's raw responses and its harvest progress in a folder of the lake."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from isal import igzip, igzip_lib

from citelake.oai.harvest.position import Position
from citelake.oai.harvest.seen import Seen
from citelake.oai.pages import Page, parse_page
from citelake.oai.protocol import repository_of
from citelake.storage.location import Location
from citelake.web.addresses import host_of

COMPLETE, INCOMPLETE, BLOCKED = "complete", "incomplete", "blocked"
NOT_OAI, UNREACHABLE = "not-oai", "unreachable"

_DAMAGED: tuple[Any, ...] = (EOFError, igzip.BadGzipFile, igzip_lib.IsalError, msgspec.DecodeError)
_GZIP_HEADER_BYTES = 10
_GZIP_HEADER_WITH_COMMENT = b"\x1f\x8b\x08\x10\0\0\0\0\0\xff"


class Scope(msgspec.Struct, frozen=True):
    """The format, set and dates that the user asked to harvest."""

    prefix: str = "oai_dc"
    set_spec: str | None = None
    since: str | None = None
    until: str | None = None
    is_full: bool = False  # whatever the checkpoint


class Progress(msgspec.Struct, rename={"first_ingest_number": "first_reading"}):
    page_count: int = 0  # of all lists
    checkpoint: str | None = None
    name: str | None = None
    # Of the last list:
    scope: Scope = Scope()
    position: Position | None = None
    first_page: int = 0
    first_ingest_number: int = 0
    repairs: set[str] = msgspec.field(default_factory=set)
    # Of the last command:
    command: str = ""
    last_allowed_page: int = 0
    status: str | None = None  # None while it goes on
    problem: str | None = None
    is_empty: bool | None = None  # whether it has no records at all, if that is known


def folder_name(endpoint: str, set_spec: str | None) -> str:
    digest = hashlib.sha256(f"{repository_of(endpoint)} {set_spec or ''}".encode()).hexdigest()
    return f"{re.sub('[^a-z0-9.-]|^[.]', '_', host_of(endpoint))[:100]}/{digest[:16]}"


class EndpointFolder:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._file = location / "progress.json"
        self._seen_file = location / "seen.msgpack"
        self.progress = Progress()
        if self._file.exists():
            self.progress = msgspec.json.decode(self._file.read_bytes(), type=Progress)
        self._catch_up()
        location.make_folder()

    def save(self) -> None:
        self._file.replace_bytes(msgspec.json.encode(self.progress, order="deterministic"))

    def add_page(self, page: Page) -> None:
        """Saves a page, with the progress as its gzip comment, so that one write saves both."""
        file = self._location / page_name(self.progress.page_count)
        self.progress.page_count += 1
        self.progress.repairs |= page.repairs
        comment = msgspec.json.encode(self.progress, order="deterministic") + b"\0"
        packed = igzip.compress(page.raw, 2)[_GZIP_HEADER_BYTES:]
        file.replace_bytes(_GZIP_HEADER_WITH_COMMENT + comment + packed, syncs=False)

    def load_seen(self) -> Seen:
        """Loads the identifiers seen so far, including those in pages that a killed round saved."""
        covered, stored = 0, b""
        if self._seen_file.exists():
            covered, stored = msgspec.msgpack.decode(self._seen_file.read_bytes())
        first = self.progress.first_page
        seen = Seen(stored if covered > first else b"")
        for _, page in self.pages_from(max(covered, first)):
            seen.add(item.identifier for item in page.items if item.is_record or item.is_deleted)
        return seen

    def save_seen(self, seen: Seen) -> None:
        position = self.progress.position
        if position and not position.is_finished and len(seen):
            content = msgspec.msgpack.encode([self.progress.page_count, seen.to_bytes()])
            self._seen_file.replace_bytes(content)

    def pages_from(self, first: int) -> Iterator[tuple[int, Page]]:
        for number in range(first, self.progress.page_count):
            stored = (self._location / page_name(number)).read_bytes()
            yield number, parse_page(igzip.decompress(stored))

    def _catch_up(self) -> None:
        """Recovers progress from pages that a killed round saved. A corrupt one is refetched."""
        with suppress(*_DAMAGED):
            while (file := self._location / page_name(self.progress.page_count)).exists():
                stored = file.read_bytes()
                igzip.decompress(stored)
                comment = stored[_GZIP_HEADER_BYTES:].partition(b"\0")[0]
                later = msgspec.json.decode(comment, type=Progress)
                if later.page_count != self.progress.page_count + 1:
                    return
                self.progress = later


def page_name(number: int) -> str:
    return f"{number:08}.xml.gz"
