"""How far an endpoint's harvest has come, and the folder that stores that with its raw pages."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

import msgspec
import numpy as np
from isal import igzip, igzip_lib

from citelake.clock import stamp
from citelake.identifiers.credentials import Secrets
from citelake.oai.pages import Page, parse_page, unpacked
from citelake.oai.protocol import DC_PREFIX, RECORDS, parse_datestamp, repository_of
from citelake.storage.location import Location
from citelake.web.addresses import host_of

COMPLETE, INCOMPLETE, BLOCKED, NOT_OAI = "complete", "incomplete", "blocked", "not-oai"
MARKS = ("vanished_at", "moved_to", "emptied_at")  # the columns of `endpoints` that warn

_MAX_LOST_NAMED = 100
_DAMAGED: tuple[Any, ...] = (EOFError, igzip.BadGzipFile, igzip_lib.IsalError, msgspec.DecodeError)
_GZIP_HEADER_BYTES = 10
_GZIP_HEADER_WITH_COMMENT = b"\x1f\x8b\x08\x10\0\0\0\0\0\xff"


class Scope(msgspec.Struct, frozen=True):
    """The format, set and dates that the user asked to harvest."""

    prefix: str = DC_PREFIX
    set_spec: str | None = None
    since: str | None = None
    until: str | None = None
    is_full: bool = False  # whatever the checkpoint

    def arguments(self, checkpoint: str | None, *, in_seconds: bool) -> dict[str, str]:
        """Returns a list request's arguments, with `from` set by the checkpoint if it applies."""
        since = self.since
        moment = parse_datestamp(checkpoint)
        if moment and not (self.since or self.until or self.is_full):
            # A record can be stamped a moment before it shows. Many servers fail on seconds.
            overlap = timedelta(seconds=2) if in_seconds else timedelta(days=1)
            since = stamp(moment - overlap)[: None if in_seconds else len("2000-01-01")]
        chosen = {
            "metadataPrefix": self.prefix,
            "set": self.set_spec,
            "from": since,
            "until": self.until,
        }
        return {name: value for name, value in chosen.items() if value}


class Position(msgspec.Struct):
    """The place in a list. It is saved after each page, so another process can resume."""

    verb: str = RECORDS
    arguments: dict[str, str] = {}
    token: str | None = None
    is_token_old: bool = False  # from an earlier command, so perhaps expired
    started_at: str | None = None  # by the server's clock
    page_count: int = 0  # since the list last began
    received_count: int = 0
    expected_count: int | None = None
    restart_count: int = 0
    barren_count: int = 0  # pages in a row that brought nothing new
    is_one_by_one: bool = False  # then the token is of the list of identifiers
    lost: list[str] = msgspec.field(default_factory=list)
    lost_count: int = 0
    is_finished: bool = False
    has_ended_in_error: bool = False

    @property
    def missing_count(self) -> int:
        return max(self.lost_count, (self.expected_count or 0) - self.received_count)

    @property
    def is_surely_all(self) -> bool:
        """Whether this lists every record: an empty list, or one ended by an error, may not."""
        is_proven = bool(self.expected_count) or not self.has_ended_in_error
        return self.arguments.keys() == {"metadataPrefix"} and self.received_count > 0 and is_proven

    def mark_lost(self, identifier: str | None) -> None:
        if identifier in self.lost:
            return
        self.lost_count += 1
        if identifier and len(self.lost) < _MAX_LOST_NAMED:
            self.lost.append(identifier)

    def describe_gap(self) -> str | None:
        if self.lost_count:
            named = ", ".join(self.lost[:3]) + (", ..." if self.lost_count > 3 else "")
            return f"{self.missing_count:,} of its records could not be had ({named or 'unnamed'})"
        if self.missing_count:
            return f"it announced {self.expected_count:,} records and sent {self.received_count:,}"
        return None


class Progress(msgspec.Struct, rename={"first_ingest_number": "first_reading"}):
    page_count: int = 0  # of all lists
    checkpoint: str | None = None
    name: str | None = None
    # Of the last list:
    scope: Scope = Scope()
    position: Position = msgspec.field(default_factory=Position)
    first_page: int = 0
    first_ingest_number: int = 0
    repairs: set[str] = msgspec.field(default_factory=set)
    # Of the last command:
    command: str = ""
    last_allowed_page: int = 0
    status: str | None = None  # None while it goes on
    problem: str | None = None
    is_empty: bool | None = None  # whether it has no records at all, if that is known


class Seen:
    """A compact set of the identifiers seen in one list, as hashes of eight bytes each."""

    def __init__(self, stored: bytes = b"") -> None:
        self._earlier = np.frombuffer(stored, "<i8")  # sorted
        self._recent: set[int] = set()

    def __len__(self) -> int:
        return len(self._earlier) + len(self._recent)

    def __contains__(self, identifier: str) -> bool:
        return self._has(_hash(identifier))

    def add(self, identifiers: Iterable[str]) -> int:
        """Adds the identifiers, and returns how many were new."""
        new = {number for number in map(_hash, identifiers) if not self._has(number)}
        self._recent |= new
        return len(new)

    def to_bytes(self) -> bytes:
        return np.union1d(self._earlier, np.fromiter(self._recent, "<i8")).tobytes()

    def _has(self, number: int) -> bool:
        if number in self._recent or not len(self._earlier):
            return number in self._recent
        place = self._earlier.searchsorted(number)
        return bool(place < len(self._earlier) and self._earlier[place] == number)


class EndpointFolder:
    """Nothing that it writes holds the endpoint's secrets, which servers echo."""

    def __init__(self, location: Location, secrets: Secrets) -> None:
        self._location, self._secrets = location, secrets
        self._file = location / "progress.json"
        self._seen_file = location / "seen.msgpack"
        self.progress = Progress()
        if self._file.exists():
            self.progress = msgspec.json.decode(self._file.read_bytes(), type=Progress)
        self._catch_up()
        if (position := self.progress.position).token:
            position.token = secrets.reveal(position.token)
        location.make_folder()

    def save(self) -> None:
        self._file.replace_bytes(self._encoded_progress())

    def progress_as_stored(self) -> Progress:
        return msgspec.json.decode(self._encoded_progress(), type=Progress)

    def add_page(self, page: Page) -> None:
        """Saves a page, with the progress as its gzip comment, so that one write saves both."""
        file = self._location / page_name(self.progress.page_count)
        self.progress.page_count += 1
        self.progress.repairs |= page.repairs
        content = self._secrets.hide(unpacked(page.raw)) if self._secrets else page.raw
        file.replace_bytes(_page_file(self._encoded_progress(), content), syncs=False)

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
        if not self.progress.position.is_finished and len(seen):
            content = msgspec.msgpack.encode([self.progress.page_count, seen.to_bytes()])
            self._seen_file.replace_bytes(content)

    def pages_from(self, first: int) -> Iterator[tuple[int, Page]]:
        for number in range(first, self.progress.page_count):
            stored = (self._location / page_name(number)).read_bytes()
            yield number, parse_page(igzip.decompress(stored))

    def _encoded_progress(self) -> bytes:
        return self._secrets.hide(msgspec.json.encode(self.progress, order="deterministic"))

    def _catch_up(self) -> None:
        """Recovers progress from pages that a killed round saved. A corrupt one is refetched."""
        with suppress(*_DAMAGED):
            while (file := self._location / page_name(self.progress.page_count)).exists():
                comment, _ = _parts_of_page_file(file.read_bytes())
                later = msgspec.json.decode(comment, type=Progress)
                if later.page_count != self.progress.page_count + 1:
                    return
                self.progress = later


def folder_name(endpoint: str, set_spec: str | None) -> str:
    digest = hashlib.sha256(f"{repository_of(endpoint)} {set_spec or ''}".encode()).hexdigest()
    return f"{re.sub('[^a-z0-9.-]|^[.]', '_', host_of(endpoint))[:100]}/{digest[:16]}"


def page_name(number: int) -> str:
    return f"{number:08}.xml.gz"


def first_request(folder: Location) -> str:
    """Returns the URL that a folder's first page echoes, or "" if it has none."""
    with suppress(OSError, *_DAMAGED):
        _, content = _parts_of_page_file((folder / page_name(0)).read_bytes())
        for request in parse_page(content).find_all("request"):
            return f"{(request.text or '').strip()}&{urlencode(dict(request.attrib))}"
    return ""


def hide_in_page_file(file: Location, secrets: Secrets) -> None:
    """Rewrites a stored page that holds the secrets. A corrupt one, which nothing reads, goes."""
    try:
        comment, content = _parts_of_page_file(file.read_bytes())
    except _DAMAGED:
        file.remove_file()
        return
    parts = comment, unpacked(content)
    if (hidden := tuple(map(secrets.hide, parts))) != parts:
        file.replace_bytes(_page_file(*hidden), syncs=False)


def _page_file(comment: bytes, content: bytes) -> bytes:
    packed = igzip.compress(content, 2)[_GZIP_HEADER_BYTES:]
    return _GZIP_HEADER_WITH_COMMENT + comment + b"\0" + packed


def _parts_of_page_file(stored: bytes) -> tuple[bytes, bytes]:
    return stored[_GZIP_HEADER_BYTES:].partition(b"\0")[0], igzip.decompress(stored)


def _hash(identifier: str) -> int:
    return int.from_bytes(hashlib.blake2b(identifier.encode(), digest_size=8).digest(), signed=True)
