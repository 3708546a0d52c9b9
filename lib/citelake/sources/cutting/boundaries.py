"""Cuts a stream where a pattern says that a record starts, looking only near each chunk's end."""

import re
from collections.abc import Generator

from msgspec.structs import replace

from citelake.sources.chunk import Chunk
from citelake.sources.problems import EXCERPT_BYTES, MAX_GAP_BYTES, MAX_RECORD_BYTES, TOO_LARGE
from citelake.storage.checksums import Truncated
from citelake.storage.stream import Stream

# A boundary can straddle two reads, and is never longer than this.
_OVERLAP = 4096
_TAG_END = re.compile(rb"\s*>")


def cut_at(
    boundary: re.Pattern[bytes], stream: Stream, template: Chunk, size: int
) -> Generator[Chunk, None, Chunk]:
    """Yields chunks up to the last boundary, and returns the rest, which may be cut short."""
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


def record_end(data: bytes, start: re.Match[bytes], limit: int) -> int | None:
    """Returns the offset after the XML record's last end tag before `limit`, if it has one."""
    end_tag = b"</" + start[1]
    while (limit := data.rfind(end_tag, start.start(), limit)) >= 0:
        if closing := _TAG_END.match(data, limit + len(end_tag)):
            return closing.end()
    return None
