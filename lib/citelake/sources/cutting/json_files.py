"""Cuts JSON lines and JSON documents into chunks."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from citelake.sources.chunk import Chunk
from citelake.sources.cutting.boundaries import cut_at
from citelake.sources.cutting.json_walk import json_values
from citelake.storage.checksums import Truncated
from citelake.storage.stream import Stream

_LINE_BREAK = re.compile(rb"\n")
_RECORD_SEPARATOR = re.compile(rb"\x1e")
_BETWEEN_LINES = re.compile(rb"\}[ \t\r]*[\n\x1e][\s\x1e]*\{")
_WITHIN_DOCUMENT = re.compile(rb",[ \t\r]*\n|\n[ \t]*,")


def cut_json(stream: Stream, head: bytes, template: Chunk, size: int) -> Iterator[Chunk]:
    """Cuts JSON lines at line breaks, which is fast, and any other JSON by scanning it."""
    has_lines = len(_BETWEEN_LINES.findall(head)) > len(_WITHIN_DOCUMENT.findall(head))
    if not has_lines:
        yield from _cut_documents(stream, replace(template, layout="values"), size)
        return
    boundary = _LINE_BREAK if b"\n" in head else _RECORD_SEPARATOR
    last = yield from cut_at(boundary, stream, replace(template, layout="lines"), size)
    if last.problem or not last.data.strip():
        return
    rest = Stream([last.data])
    rest.damage = stream.damage
    whole = []
    try:
        for value, problem in json_values(rest):
            whole += [] if problem else [value]
    except Truncated:
        # The line can be a page of many records.
        start = b"\n" if last.data.startswith(b"\n") else b""
        yield replace(last, data=start + b"\x1e".join(whole))
        raise Truncated("the last line is cut short") from None
    yield last


def cut_columns(stream: Stream, template: Chunk, size: int) -> Iterator[Chunk]:
    """Cuts lines whose last column is a JSON object."""
    last = yield from cut_at(_LINE_BREAK, stream, replace(template, layout="columns"), size)
    if last.problem or not last.data.strip():
        return
    try:
        msgspec.json.decode(last.data.rpartition(b"\t")[2], type=msgspec.Raw)
    except msgspec.DecodeError:
        raise Truncated("the last line is cut short") from None
    yield last


def _cut_documents(stream: Stream, template: Chunk, size: int) -> Iterator[Chunk]:
    values: list[bytes] = []
    held, number = 0, 1

    def flush() -> Iterator[Chunk]:
        nonlocal held, number
        if values:
            sizes = tuple(map(len, values))
            yield replace(template, data=b"".join(values), sizes=sizes, first=number)
        held, number = 0, number + len(values)
        values.clear()

    try:
        for value, problem in json_values(stream):
            if problem:
                yield from flush()
                yield replace(template, data=value, problem=problem, first=number)
                number += 1
                continue
            values.append(value)
            held += len(value)
            if held >= size:
                yield from flush()
    except Truncated:
        yield from flush()
        raise
    yield from flush()
