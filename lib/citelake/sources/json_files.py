"""Cuts JSON lines and JSON documents into chunks, and parses those into entries."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import msgspec
from msgspec.structs import replace

from citelake.sources import problems
from citelake.sources.chunk import LINE_BREAK, Chunk, cut_at
from citelake.sources.json_scanner import json_values
from citelake.sources.problems import BadRecord, reason_for, reject
from citelake.sources.registry import JSON_FORMATS, LIST_KEYS, source_of_json, unwrapped
from citelake.sources.shapes import fit
from citelake.sources.source import Entry
from citelake.storage.stream import HOLE, Stream, Truncated

_RECORD_SEPARATOR = re.compile(rb"\x1e")
_BETWEEN_LINES = re.compile(rb"\}[ \t\r]*[\n\x1e][\s\x1e]*\{")
_WITHIN_DOCUMENT = re.compile(rb",[ \t\r]*\n|\n[ \t]*,")

_DECODERS = {name: msgspec.json.Decoder(declared.shape) for name, declared in JSON_FORMATS.items()}
_SIGNS_OF_MANY = (b"}{", *(b'"%s"' % key.encode() for key in LIST_KEYS))


def cut_json(stream: Stream, head: bytes, template: Chunk, size: int) -> Iterator[Chunk]:
    """Cuts JSON lines at line breaks, which is fast, and any other JSON by scanning it."""
    has_lines = len(_BETWEEN_LINES.findall(head)) > len(_WITHIN_DOCUMENT.findall(head))
    if not has_lines:
        yield from _cut_documents(stream, replace(template, layout="values"), size)
        return
    boundary = LINE_BREAK if b"\n" in head else _RECORD_SEPARATOR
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
    last = yield from cut_at(LINE_BREAK, stream, replace(template, layout="columns"), size)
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


def parse_json_chunk(source: str, chunk: Chunk) -> Iterator[Entry]:
    unit = "record" if chunk.layout == "values" else "line"
    for number, text in json_texts(chunk):
        if entry := _read_strictly(source, text):
            yield entry
        else:
            yield from _read_leniently(source, text, chunk.locate(f"{unit} {number}"))


def json_texts(chunk: Chunk) -> Iterator[tuple[int, bytes]]:
    """Yields each line or value of a chunk, with its number."""
    if chunk.layout == "values":
        spans = pairwise(accumulate(chunk.sizes, initial=0))
        yield from enumerate((chunk.data[start:end] for start, end in spans), chunk.first)
        return
    for number, line in enumerate(io.BytesIO(chunk.data), chunk.first):
        if chunk.layout == "columns":
            line = line.rstrip().rpartition(b"\t")[2]
        for text in line.split(b"\x1e") if b"\x1e" in line else (line,):
            if text and not text.isspace():
                yield number, text


def load_leniently(text: bytes) -> Any:
    """Parses JSON despite bad bytes, raw control characters and NaN."""
    try:
        return json.loads(text.decode("utf-8-sig", errors="replace"), strict=False)
    except ValueError as error:
        raise BadRecord(problems.BAD_JSON) from error


def _read_strictly(source: str, text: bytes) -> Entry | None:
    if len(text) > problems.MAX_RECORD_BYTES:
        return None
    try:
        return JSON_FORMATS[source].read(_DECODERS[source].decode(text))
    except Exception:
        return None  # the lenient reader finds out what is wrong


def _read_leniently(source: str, text: bytes, location: str) -> Iterator[Entry]:
    """Reads a line that holds a page of records, or a record that is wrapped or malformed."""
    if len(text) > problems.MAX_RECORD_BYTES:
        yield reject(location, problems.TOO_LARGE, text)
        return
    if HOLE in text:
        # What stands before and after it may read as one record.
        yield reject(location, problems.HAS_HOLE, text)
        return
    text = text.removeprefix(codecs.BOM_UTF8).strip()
    may_hold_many = text.startswith(b"[{") or any(sign in text for sign in _SIGNS_OF_MANY)
    try:
        for value, problem in json_values(Stream([text])) if may_hold_many else [(text, "")]:
            if problem:
                yield reject(location, problem, value)
            else:
                yield _read_strictly(source, value) or _read_text(source, value, location)
    except Truncated:
        yield reject(location, problems.BAD_JSON, text)


def _read_text(source: str, text: bytes, location: str) -> Entry:
    try:
        return read_value(source, load_leniently(text))
    except Exception as error:
        return reject(location, reason_for(error), text)


def read_value(source: str, value: Any) -> Entry:
    if source_of_json(value) != source:
        raise BadRecord(problems.WRONG_SOURCE)
    shape, read = JSON_FORMATS[source].shape, JSON_FORMATS[source].read
    try:
        fitted: Any = msgspec.convert(unwrapped(value), shape)
        msgspec.msgpack.encode(fitted)  # fails on half a surrogate pair, which fit repairs
    except (msgspec.ValidationError, ValueError, OverflowError):
        fitted = fit(unwrapped(value), shape)
    if entry := read(fitted):
        return entry
    raise BadRecord(problems.NO_IDENTIFIER)
