"""Reads a file in two steps: one task cuts it into chunks, and any task can parse a chunk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO

from msgspec.structs import replace

from citelake.sources import csv_files, problems, registry
from citelake.sources.chunk import CHUNK_BYTES, Chunk
from citelake.sources.csv_files import find_header
from citelake.sources.csv_rows import Header
from citelake.sources.json_files import cut_columns, cut_json, load_leniently, parse_json_chunk
from citelake.sources.json_scanner import json_values
from citelake.sources.problems import BadRecord, NotRecords, Reject, WrongSource, reject
from citelake.sources.registry import SOURCES, XML_FORMATS
from citelake.sources.shapes import encodable
from citelake.sources.source import Entry, TableFormat
from citelake.sources.xml_files import cut_xml, parse_xml_chunk
from citelake.storage.archives import (
    MAX_ARCHIVE_DEPTH,
    ZIP_MAGIC,
    is_tar,
    tar_members,
    verified,
    zip_members,
)
from citelake.storage.stream import (
    HOLE,
    START_BYTES,
    Stream,
    TooManyLayers,
    Truncated,
    decompressed,
    is_binary,
    noting_holes,
)

_HEAD_BYTES = 1 << 18
# How much is tried before a file without one good record is taken for another source's.
_PROBED_RECORDS = 1000
_PROBED_BYTES = 32 << 20
_PARQUET_MAGIC = b"PAR1"
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\x1e]*[\[{]")
_COLUMNS_BEFORE_JSON = re.compile(rb"(?:[^\t\n{]*\t)+(?=\{)")
_LIMIT_REASONS = {problems.TOO_LARGE, problems.TOO_DEEP, problems.OWN_ENTITY}


def cut(source: str, path: str, stream: IO[bytes], size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """Yields the file's whole records, in chunks of about `size` bytes.

    Raises Truncated after the last whole record of a damaged file, and WrongSource or NotRecords
    before any chunk. A compressed part that fails its checksum gives no records.
    """
    with _skipping_side_files(source, path):
        yield from _cut_file(source, path, stream, verified(stream), size)


def cut_if_sound(
    source: str,
    path: str,
    file: IO[bytes],
    size: int = CHUNK_BYTES,
    first_member: int | None = None,
) -> Iterator[Chunk]:
    """Cuts like `cut`, but in one pass. Its chunks may be garbled, unless it ends without an error.

    An archive's members before `first_member` are skipped, as an earlier call has cut them.
    """
    raw = Stream.of_file(file)
    with _skipping_side_files(source, path):
        yield from _cut_file(source, path, file, raw, size, first_member)
    if not raw.checksums.have_passed:
        raise Truncated("a checksum was not reached, or has failed")


def parse(source: str, chunk: Chunk) -> Iterator[Entry]:
    """Yields the records, deletions and rejects of a chunk. Bad data never raises."""
    if chunk.problem:
        return iter([reject(_locate_problem(chunk), chunk.problem, chunk.data)])
    if chunk.layout in XML_FORMATS:
        return parse_xml_chunk(chunk)
    if chunk.header and (deletions := SOURCES[source].deletion_list):
        return csv_files.parse_deletions(deletions, chunk.header, chunk)
    if chunk.header and (table := SOURCES[source].table):
        return csv_files.parse_table(table, chunk.header, chunk)
    if chunk.layout == "arrow":
        from citelake.sources.parquet_files import parse_arrow_chunk

        return parse_arrow_chunk(source, chunk)
    return parse_json_chunk(source, chunk)


@contextmanager
def _skipping_side_files(source: str, path: str) -> Iterator[None]:
    """Raises NotRecords for a side file: by its name, or by its content where the dump has such."""
    if registry.passed_over(source, path):
        raise NotRecords("holds no records, by its name")
    try:
        yield
    except WrongSource as error:
        if registry.may_hold_no_records(source, path):
            raise NotRecords(str(error)) from error
        raise


def _locate_problem(chunk: Chunk) -> str:
    if not chunk.layout:
        return chunk.member
    if chunk.layout == "values":
        return chunk.locate(f"record {chunk.first}")
    line = chunk.first + chunk.data.startswith(b"\n")
    return chunk.locate(f"line {line}")


def _cut_file(
    source: str, path: str, file: IO[bytes], raw: Stream, size: int, first_member: int | None = None
) -> Iterator[Chunk]:
    magic, json, template = raw.peek(4), SOURCES[source].json, Chunk(encodable(path))
    if magic == _PARQUET_MAGIC and json and json.comes_as_parquet:
        # pyarrow is slow to import, and only Parquet needs it.
        from citelake.sources.parquet_files import cut_parquet

        return _probed(source, cut_parquet(file, json.shape, template, size), b"")
    if magic == ZIP_MAGIC:
        return _cut_members(source, zip_members(file, raw.checksums), template, size, first_member)
    return _cut_stream(source, raw, template, size, first_member)


def _cut_stream(
    source: str, raw: Stream, template: Chunk, size: int, first_member: int | None = None
) -> Iterator[Chunk]:
    if not (template.member or raw.peek(1)):
        raise Truncated("the file is empty")
    try:
        stream = decompressed(raw)
    except TooManyLayers as error:
        raise WrongSource(str(error)) from None
    if is_tar(stream):
        if template.member.count("/") > MAX_ARCHIVE_DEPTH:
            raise WrongSource("is an archive inside too many others")
        yield from _cut_members(source, tar_members(stream), template, size, first_member)
        return
    template = replace(template, is_unverified=stream.checksums.is_unverified)
    start, text = stream.peek(START_BYTES), noting_holes(stream)
    try:
        yield from _cut_content(source, text, template, size)
    except Truncated:
        text.check()  # a damaged archive or compression explains the error better
        raise
    except WrongSource:
        if HOLE in start and not is_binary(start):
            raise Truncated("it has zeros in place of its start") from None
        raise
    text.check()


def _cut_members(
    source: str,
    members: Iterator[tuple[str, Stream]],
    template: Chunk,
    size: int,
    first: int | None,
) -> Iterator[Chunk]:
    """Cuts an archive's members. One of another source is a reject, unless all of them are.

    Given a `first` member, it stops at the first doubt, so that a later call can start at any.
    """
    wrong_members: list[Chunk] = []
    damage = None
    has_records = bool(first)
    for number, (name, content) in islice(enumerate(members), first, None):
        member = replace(template, member=f"{template.member}/{name}" if template.member else name)
        member.member_number = template.member_number if first is None else number
        try:
            with suppress(NotRecords), _skipping_side_files(source, name):
                yield from _cut_stream(source, content, member, size)
                has_records = True
        except Truncated as error:
            damage = damage or Truncated(f"{name}: {error}")
            has_records = True
        except WrongSource as error:
            excerpt = str(error).encode()
            wrong_members.append(replace(member, problem=problems.WRONG_SOURCE, data=excerpt))
        if has_records:
            yield from wrong_members
            wrong_members.clear()
        elif len(wrong_members) >= _PROBED_RECORDS // 10:
            break
        if first is not None and (damage or wrong_members or not content.checksums.have_passed):
            raise Truncated(f"{name} is not sound")
    if wrong_members:
        raise WrongSource(f"{wrong_members[0].data.decode()} (member {wrong_members[0].member})")
    if damage:
        raise damage
    if not has_records:
        raise NotRecords("no member of the archive holds records")


def _cut_content(source: str, stream: Stream, template: Chunk, size: int) -> Iterator[Chunk]:
    head = stream.peek(_HEAD_BYTES)
    others = (name for end, name in SOURCES[source].read_as.items() if template.name.endswith(end))
    source = next(others, source)
    declared = SOURCES[source]
    if not head:
        return iter(())  # an empty last part
    if name := registry.unreadable_format(head):
        raise WrongSource(f"looks like {name}")
    if declared.table:
        table_header = _header_of(declared.table, head)
        return csv_files.cut_table(declared.table, stream, table_header, template, size)
    if declared.deletion_list and (header := find_header(head, declared.deletion_list.headers)):
        return _probed(source, csv_files.cut_deletions(stream, header, template, size), head)
    if declared.json and declared.json.is_last_column and not _JSON_START.match(head):
        return _probed(source, cut_columns(stream, template, size), head)
    if declared.json and (not declared.xml or _is_json(head)):
        return _probed(source, cut_json(stream, head, template, size), head)
    chunks = cut_xml(declared, stream, template, size)
    return chunks if _describe(head) == source else _probed(source, chunks, head)


def _header_of(table: TableFormat, head: bytes) -> Header:
    if header := find_header(head, [table.columns]):
        return header
    if found := _describe(head):
        raise WrongSource(f"looks like {found}")
    similar = find_header(head, [{name} for name in table.columns])
    missing = table.columns.difference(similar.names if similar else ())
    raise WrongSource(f"has no column {', '.join(map(repr, sorted(missing)))}")


def _is_json(head: bytes) -> bool:
    return bool(_JSON_START.match(head)) or (b'{"' in head and not _describe(head))


def _probed(source: str, chunks: Iterator[Chunk], head: bytes) -> Iterator[Chunk]:
    """Holds chunks back until one gives a record, so that a wrong file yields nothing."""
    held: list[Chunk] = []
    rejects: list[Reject] = []
    held_bytes = 0
    try:
        for chunk in chunks:
            held.append(chunk)
            held_bytes += len(chunk.data)
            if _has_record(source, chunk, rejects):
                break
            if len(rejects) >= _PROBED_RECORDS or held_bytes >= _PROBED_BYTES:
                _check_source(source, head, rejects, is_whole=False)
                break
        else:
            _check_source(source, head, rejects, is_whole=True)
    except Truncated:
        _check_source(source, head, rejects, is_whole=False)
        yield from held
        raise
    yield from held
    held.clear()
    yield from chunks


def _has_record(source: str, chunk: Chunk, rejects: list[Reject]) -> bool:
    for entry in islice(parse(source, chunk), _PROBED_RECORDS):
        if not isinstance(entry, Reject):
            return True
        rejects.append(entry)
    return False


def _check_source(source: str, head: bytes, rejects: list[Reject], is_whole: bool) -> None:
    """Raises if a file with no good record yet is another source's, not just empty or damaged."""
    found = _describe(head)
    reasons = {entry.reason for entry in rejects}
    json = SOURCES[source].json
    if json and found in json.others:
        raise NotRecords(f"holds {found}")
    if found and found != source:
        raise WrongSource(f"looks like {found}")
    if found or (reasons and reasons <= _LIMIT_REASONS):
        return
    if json and _JSON_START.match(head):
        is_wrong_source = problems.WRONG_SOURCE in reasons
    elif SOURCES[source].xml:
        # The start of a document that was cut early says nothing yet.
        is_wrong_source = is_whole or bool(reasons) or not head.lstrip().startswith(b"<")
    else:
        is_wrong_source = bool(reasons)
    if is_wrong_source:
        raise WrongSource(f"holds no {source} records")


def _describe(head: bytes) -> str | None:
    if head.startswith(b"<"):
        return registry.source_of_markup(head)
    head = head[found.end() :] if (found := _COLUMNS_BEFORE_JSON.match(head)) else head
    if not _JSON_START.match(head):
        return registry.source_of_table(head) or registry.source_of_markup(head)
    with suppress(Truncated, BadRecord, RecursionError):
        for text, problem in islice(json_values(Stream([head])), 20):
            if not problem and (name := registry.source_of_json(load_leniently(text))):
                return name
    return None
