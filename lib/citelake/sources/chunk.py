"""Cuts a stream into chunks, which pass from the task that cuts a file to those that parse it."""

import re
from collections.abc import Generator

from msgspec import Struct
from msgspec.structs import replace

from citelake.sources.csv_rows import Header
from citelake.sources.problems import EXCERPT_BYTES, MAX_GAP_BYTES, MAX_RECORD_BYTES, TOO_LARGE
from citelake.storage.stream import Stream, Truncated

CHUNK_BYTES = 4 << 20
LINE_BREAK = re.compile(rb"\n")

# A boundary can straddle two reads, and is never longer than this.
_OVERLAP = 4096


class Chunk(Struct, omit_defaults=True):
    """A run of whole records, with all that another process needs to parse them."""

    path: str
    member: str = ""  # within an archive
    layout: str = ""  # lines, columns, values, csv, table, arrow, or an XML layout's name
    data: bytes = b""
    first: int = 1  # the number of the first line; for values and arrow, of the first record
    offset: int = 0  # of the data within the unpacked file
    sizes: tuple[int, ...] = ()  # of each of the values
    problem: str = ""  # why the data, then only an excerpt, is to be rejected
    header: Header | None = None  # of a CSV file
    version: str = ""  # of all the rows of a table
    is_day_first: bool = False  # in a table's dates
    encoding: str = "utf-8"
    namespaces: bytes = b""  # declarations on the records' ancestors
    entities: tuple[bytes, ...] = ()  # those that the DOCTYPE declares
    endpoint: str = ""  # of the OAI-PMH page that is open where the data starts
    is_unverified: bool = False  # from compressed data that ends before its checksum
    member_number: int = 0  # within the outermost archive, from `cut_if_sound`

    @property
    def name(self) -> str:
        """Returns the file's path, followed by the archive member's if there is one."""
        return f"{self.path}/{self.member}" if self.member else self.path

    def locate(self, place: str) -> str:
        """Prefixes a line or record number with the archive member, for a reject."""
        return f"{self.member}, {place}" if self.member else place


def cut_at(
    boundary: re.Pattern[bytes], stream: Stream, template: Chunk, size: int
) -> Generator[Chunk, None, Chunk]:
    """Yields chunks up to the last boundary, and returns the rest, which may be cut short.

    A boundary is where a record starts. It is looked for only near each chunk's end.
    """
    buffer = bytearray()
    line, offset, searched = template.first, 0, 0

    def take(end: int) -> Chunk:
        nonlocal line, offset
        with memoryview(buffer) as view:
            chunk = replace(template, data=bytes(view[:end]), first=line, offset=offset)
        del buffer[:end]
        line += chunk.data.count(b"\n")
        offset += end
        return chunk

    while True:
        block = stream.read(size)
        buffer += block
        if block and len(buffer) < size:
            continue
        if end := _last_boundary(boundary, buffer, searched):
            chunk = take(end)
            if not chunk.data.isspace():
                yield chunk
        elif len(buffer) > MAX_RECORD_BYTES:
            chunk = take(EXCERPT_BYTES)
            yield replace(chunk, problem=TOO_LARGE)
            while not (found := boundary.search(buffer)) and (block := stream.read()):
                take(max(0, len(buffer) - _OVERLAP))
                buffer += block
                check_gap(offset - chunk.offset)
            take(found.start() if found else max(0, len(buffer) - _OVERLAP))
            if not found:
                return replace(take(len(buffer)), problem=TOO_LARGE)
            searched = 0
            continue
        if not block:
            return take(len(buffer))
        searched = max(0, len(buffer) - _OVERLAP)


def check_gap(size: int) -> None:
    """Raises Truncated if that many bytes without a record are too many."""
    if size > MAX_GAP_BYTES:
        raise Truncated(f"reading stopped after {MAX_GAP_BYTES >> 20} MiB without a record")


def _last_boundary(boundary: re.Pattern[bytes], buffer: bytearray, searched: int) -> int:
    window = _OVERLAP
    while True:
        start = max(searched, len(buffer) - window)
        starts = [found.start() for found in boundary.finditer(buffer, start)]
        if starts or start == searched:
            return starts[-1] if starts else 0
        window *= 4
