"""Cuts and parses the CSV files of dumps: tables of records, and lists of deleted records."""

import csv
import io
import tempfile
from collections.abc import Collection, Iterator, Set

import msgspec
from msgspec.structs import replace

from citelake.sources import csv_rows, problems
from citelake.sources.chunk import LINE_BREAK, Chunk, cut_at
from citelake.sources.cleaning.dates import DateOrder, from_cell
from citelake.sources.csv_rows import Header, Row
from citelake.sources.problems import MAX_RECORD_BYTES, BadRecord, reason_for, reject
from citelake.sources.source import DeletionList, Entry, TableFormat
from citelake.storage.stream import HOLE, Stream, Truncated

_SEPARATORS = csv_rows.SEPARATORS + "|"
# A spreadsheet may have put a title above the header.
_LINES_SEARCHED = 10
_BYTES_SEARCHED = 4096


def _name(cell: str) -> str:
    return cell.strip().lower().replace(" ", "").lstrip("\ufeff")


def find_header(head: bytes, layouts: Collection[Set[str]]) -> Header | None:
    """Returns the header, if it has all the columns of one of the layouts.

    Its names are in lower case, and have no spaces.
    """

    def match_columns(names: list[str]) -> dict[str, int]:
        places = {_name(name): place for place, name in enumerate(names)}
        return places if any(columns <= places.keys() for columns in layouts) else {}

    # An archive can have millions of small JSON files, which need no search.
    if head.startswith(b"{"):
        return None
    lines = (line.decode("utf-8-sig", errors="replace") for line in _top_lines(head))
    found = csv_rows.find_header(lines, match_columns, _SEPARATORS)
    return found._replace(names=list(map(_name, found.names))) if found else None


def _top_lines(head: bytes) -> list[bytes]:
    return head[:_BYTES_SEARCHED].splitlines(keepends=True)[:_LINES_SEARCHED]


def _skip_title(stream: Stream, header: Header) -> None:
    title = _top_lines(stream.peek(_BYTES_SEARCHED))[: header.line - 1]
    stream.take(sum(map(len, title)))


def cut_deletions(stream: Stream, header: Header, template: Chunk, size: int) -> Iterator[Chunk]:
    """Cuts a list of deleted records, which has a row on each line."""
    _skip_title(stream, header)
    template = replace(template, layout="csv", header=header, first=header.line)
    last = yield from cut_at(LINE_BREAK, stream, template, size)
    if last.problem or not last.data.strip():
        return
    cells = _cells(header, last.data.splitlines()[-1])
    if stream.damage or len(cells) < len(header.names) or (any(cells) and not cells[-1]):
        raise Truncated("the last line is cut short")
    yield last


def cut_table(
    table: TableFormat, stream: Stream, header: Header, template: Chunk, size: int
) -> Iterator[Chunk]:
    """Cuts a table of records, whose cells may have line breaks, into `Row`s as JSON lines.

    The version and the order of dates depend on all rows, so the rows wait in a temporary file.
    """
    template = replace(template, layout="table", header=header)
    order, version, damage = DateOrder(), "", None
    with tempfile.TemporaryFile() as waiting:
        try:
            for row in _rows(stream, header):
                waiting.write(msgspec.json.encode(row) + b"\n")
                if cells := _named_cells(table, header, row):
                    version = max(version, table.version_of(cells))
                    for name in table.dates:
                        order.add(cells.get(name, ""), row.line)
        except Truncated as error:
            damage = error
        template = replace(template, version=version, is_day_first=order.is_day_first())
        waiting.seek(0)
        while lines := waiting.readlines(size):
            yield replace(template, data=b"".join(lines))
    if damage:
        raise damage


def parse_deletions(deletions: DeletionList, header: Header, chunk: Chunk) -> Iterator[Entry]:
    for number, line in enumerate(chunk.data.splitlines(), chunk.first):
        try:
            if HOLE in line:
                raise BadRecord(problems.HAS_HOLE)
            if _is_filler(header, cells := _cells(header, line)):
                continue
            if len(cells) < len(header.names):
                raise BadRecord(problems.BAD_ROW)
            if deletion := deletions.read(dict(zip(header.names, cells, strict=False))):
                yield deletion
        except BadRecord as error:
            yield reject(chunk.locate(f"line {number}"), str(error), line)


def parse_table(table: TableFormat, header: Header, chunk: Chunk) -> Iterator[Entry]:
    for row in msgspec.json.Decoder(Row).decode_lines(chunk.data):
        try:
            if HOLE.decode() in "".join(row.cells):
                raise BadRecord(problems.HAS_HOLE)
            if not (cells := _named_cells(table, header, row)):
                raise BadRecord(problems.BAD_ROW)
            for name in table.dates:
                cells[name] = from_cell(cells.get(name, ""), chunk.is_day_first) or ""
            yield table.read(cells, chunk.version)
        except Exception as error:
            text = header.separator.join(row.cells).encode()
            yield reject(chunk.locate(f"line {row.line}"), reason_for(error), text)


def _cells(header: Header, line: bytes) -> list[str]:
    text = line.decode("utf-8-sig", errors="replace").strip()
    try:
        cells = next(csv.reader([text], delimiter=header.separator, skipinitialspace=True))
    except csv.Error:
        return [text]
    return [cell.strip() for cell in cells]


def _is_filler(header: Header, cells: list[str]) -> bool:
    """Tells whether a row is empty, or is the header again."""
    # pandas and R leave the name of their first column empty.
    named = ((name, cell) for name, cell in zip(header.names, cells, strict=False) if name)
    name, cell = next(named, (None, ""))
    return not any(cells) or _name(cell) == name


def _named_cells(table: TableFormat, header: Header, row: Row) -> dict[str, str] | None:
    """Returns the cells by their columns' names, or None if there are too few or too many."""
    cells = dict(zip(header.names, row.cells, strict=False))
    is_whole = table.columns <= cells.keys() and not any(row.cells[len(header.names) :])
    return cells if is_whole else None


def _rows(stream: Stream, header: Header) -> Iterator[Row]:
    """Yields the rows after the header, without empty ones and repetitions of the header."""
    _skip_title(stream, header)
    text = io.TextIOWrapper(stream.as_file(), "utf-8-sig", errors="replace", newline="")
    last_line, row_length = "", 0

    def read_line() -> str:
        nonlocal last_line, row_length
        if row_length > MAX_RECORD_BYTES:
            raise csv.Error(csv_rows.OPEN_QUOTE)
        # This is empty at the end. A row that the reader gives after that has an open quote.
        last_line = text.readline(MAX_RECORD_BYTES)
        row_length += len(last_line)
        return last_line

    reader = csv.reader(iter(read_line, ""), delimiter=header.separator, skipinitialspace=True)
    column_count = len(list(filter(None, header.names)))
    while True:
        line, row_length = header.line + reader.line_num, 0
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            cells = [last_line[:200] or "?"]
        if _is_filler(header, cells):
            continue
        if not last_line or (last_line[-1] not in "\r\n" and len(cells) < column_count):
            raise Truncated(f"the row that starts in line {line} has no end")
        yield Row(line, cells)
