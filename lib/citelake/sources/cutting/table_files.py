"""Cuts a CSV table of records, whose cells may have line breaks, into chunks of rows."""

import csv
import io
import tempfile
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from citelake.sources.chunk import Chunk
from citelake.sources.cleaning.table_dates import DateOrder
from citelake.sources.cutting.csv_files import Header, skip_title
from citelake.sources.problems import MAX_RECORD_BYTES
from citelake.sources.source import TableFormat
from citelake.storage.checksums import Truncated
from citelake.storage.stream import Stream


class Row(Struct, array_like=True):
    line: int
    cells: list[str]


def cut_table(
    table: TableFormat, stream: Stream, header: Header, template: Chunk, size: int
) -> Iterator[Chunk]:
    """Yields chunks of `Row`s as JSON lines.

    The version and the order of dates depend on all rows, so the rows wait in a temporary file.
    """
    order, version, damage = DateOrder(), "", None
    with tempfile.TemporaryFile() as waiting:
        try:
            for row in _rows(stream, header):
                waiting.write(msgspec.json.encode(row) + b"\n")
                if cells := named_cells(table, header, row):
                    version = max(version, table.version_of(cells))
                    for name in table.dates:
                        order.add(cells.get(name, ""), row.line)
        except Truncated as error:
            damage = error
        template = replace(
            template,
            layout="table",
            header=header.line,
            version=version,
            is_day_first=order.is_day_first(),
        )
        waiting.seek(0)
        while lines := waiting.readlines(size):
            yield replace(template, data=b"".join(lines))
    if damage:
        raise damage


def named_cells(table: TableFormat, header: Header, row: Row) -> dict[str, str] | None:
    """Returns the cells by their columns' names, or None if there are too few or too many."""
    cells = dict(zip(header.names, row.cells, strict=False))
    is_whole = table.columns <= cells.keys() and not any(row.cells[len(header.names) :])
    return cells if is_whole else None


def _rows(stream: Stream, header: Header) -> Iterator[Row]:
    """Yields the rows after the header, without empty ones and repetitions of the header."""
    first_line, last_line = skip_title(stream, header), ""
    text = io.TextIOWrapper(stream.as_file(), "utf-8-sig", errors="replace", newline="")

    def lines() -> Iterator[str]:
        nonlocal last_line
        for line in iter(partial(text.readline, MAX_RECORD_BYTES), ""):
            last_line = line
            yield line
        last_line = ""  # a row that the reader gives after this has an open quote

    reader = csv.reader(lines(), delimiter=header.separator, skipinitialspace=True)
    column_count = len(list(filter(None, header.names)))
    while True:
        line = first_line + reader.line_num
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            cells = [last_line[:200] or "?"]
        if header.is_filler(cells):
            continue
        if not last_line or (last_line[-1] not in "\r\n" and len(cells) < column_count):
            raise Truncated(f"the row that starts in line {line} has no end")
        yield Row(line, cells)
