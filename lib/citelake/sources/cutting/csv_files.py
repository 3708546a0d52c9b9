"""Finds the header of a CSV file, and cuts the lists of deleted records that some dumps have."""

import csv
import re
from collections.abc import Collection, Iterator, Set

from msgspec.structs import replace

from citelake.sources.chunk import Chunk
from citelake.sources.cutting.boundaries import cut_at
from citelake.sources.problems import BAD_ROW, BadRecord
from citelake.storage.checksums import Truncated
from citelake.storage.stream import Stream

_LINE_BREAK = re.compile(rb"\n")
_SEPARATOR = re.compile(r"[,;\t|]")
# A spreadsheet may have put a title above the header.
_LINES_SEARCHED = 10
_BYTES_SEARCHED = 4096


class Header:
    """A CSV header: the column names in lower case without spaces, and their separator."""

    def __init__(self, line: bytes) -> None:
        self.line = line
        separator = _SEPARATOR.search(line.decode(errors="replace"))
        self.separator = separator[0] if separator else ","
        self.names = list(map(_name, self.cells(line)))

    def cells(self, line: bytes) -> list[str]:
        text = line.decode("utf-8-sig", errors="replace").strip()
        try:
            cells = next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return [text]
        return [cell.strip() for cell in cells]

    def is_filler(self, cells: list[str]) -> bool:
        """Tells whether a row is empty, or is the header again."""
        # pandas and R leave the name of their first column empty.
        named = ((name, cell) for name, cell in zip(self.names, cells, strict=False) if name)
        name, cell = next(named, (None, ""))
        return not any(cells) or _name(cell) == name

    def row(self, line: bytes) -> dict[str, str] | None:
        """Returns the line's cells by name, or None for an empty line or the header itself."""
        cells = self.cells(line)
        if self.is_filler(cells):
            return None
        if len(cells) < len(self.names):
            raise BadRecord(BAD_ROW)
        return dict(zip(self.names, cells, strict=False))


def _name(cell: str) -> str:
    return cell.lower().replace(" ", "").lstrip("\ufeff")


def find_header(head: bytes, layouts: Collection[Set[str]]) -> Header | None:
    """Returns the first line that has all the columns of one of the layouts."""
    for line in head[:_BYTES_SEARCHED].splitlines()[:_LINES_SEARCHED]:
        header = Header(line)
        if any(columns <= set(header.names) for columns in layouts):
            return header
    return None


def skip_title(stream: Stream, header: Header) -> int:
    """Reads up to the header, and returns the number of its line."""
    return stream.take(stream.peek(_BYTES_SEARCHED).index(header.line)).count(b"\n") + 1


def cut_csv(stream: Stream, header: Header, template: Chunk, size: int) -> Iterator[Chunk]:
    template = replace(template, layout="csv", header=header.line, first=skip_title(stream, header))
    last = yield from cut_at(_LINE_BREAK, stream, template, size)
    if last.problem or not last.data.strip():
        return
    cells = header.cells(last.data.splitlines()[-1])
    if stream.damage or len(cells) < len(header.names) or (any(cells) and not cells[-1]):
        raise Truncated("the last line is cut short")
    yield last
