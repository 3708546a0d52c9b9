"""Reads the header and rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

SEPARATORS = ",;\t"
# For a table of one column, whose commas nobody thought of quoting.
NO_SEPARATOR = "\x1f"
OPEN_QUOTE = "a quote is never closed"

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*+\s*', re.IGNORECASE)
# Scopus writes more cells of this kind than its header names.
_REPEATED_COLUMN = re.compile(r"Funding Text(?: [0-9]+)?", re.IGNORECASE)
_SEARCHED_LINES = 50
_MAX_TITLE_ROWS = 3
_MAX_LINES_IN_A_ROW = 1000

# A cell that is too long for us is one rejected item, and must not end the file.
csv.field_size_limit(2**31 - 1)

# Gives the places of the columns that it knows among a row's names.
MatchColumns = Callable[[list[str]], dict[str, int]]


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


class Header(NamedTuple):
    line: int
    names: list[str]
    separator: str
    places: dict[str, int]  # of the columns that are understood


def find_header(
    lines: Iterable[str], match_columns: MatchColumns, separators: str = SEPARATORS
) -> Header | None:
    """Finds the row near the top, and the separator, that give the most known columns."""
    top = list(islice(lines, _SEARCHED_LINES))
    declared = _DECLARED_SEPARATOR.fullmatch(top[0]) if top else None
    candidates = [
        Header(row.line, row.cells, separator if len(row.cells) > 1 else NO_SEPARATOR, places)
        for separator in (declared[1] if declared else separators)
        for rank, row in enumerate(read_rows(top, separator))
        # Further down, a single known word is more likely data than a header.
        if len(places := match_columns(row.cells)) >= (2 if rank > _MAX_TITLE_ROWS else 1)
    ]
    return max(candidates, key=_header_rank, default=None)


def _filled_width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def rows_below(header: Header, lines: Iterable[str]) -> Iterator[Row]:
    """Yields rows as wide as the header. Cells beyond its width are joined to the last one."""
    width, named_width = len(header.names), _filled_width(header.names)
    names = (name.strip() for name in header.names)
    repeated = [at for at, name in enumerate(names) if _REPEATED_COLUMN.fullmatch(name)]
    for line, cells, problem in read_rows(lines, header.separator):
        # Files that were joined together repeat their header.
        if line <= header.line or cells == header.names:
            continue
        # A spreadsheet pads the header and all rows to the width of the longest.
        if repeated and (more := _filled_width(cells) - named_width) > 0:
            extra = slice(repeated[-1], repeated[-1] + more + 1)
            cells[extra] = [" ".join(filter(None, cells[extra]))]
        elif any(cell.strip() for cell in cells[width:]):
            cells[width - 1 :] = [header.separator.join(cells[width - 1 :])]
            problem = f"more cells than the header: quote cells that hold {header.separator!r}"
        yield Row(line, cells[:width] + [""] * (width - len(cells)), problem)


def read_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yields the rows that are not empty. A stray quote spoils its own line at most."""
    lines, number = iter(lines), 1
    while line := next(lines, ""):
        if '"' in line:
            lines, ahead = tee(lines)
            row, line_count = _quoted_row(line, ahead, number, separator)
        else:
            row, line_count = Row(number, line.rstrip("\r\n").split(separator)), 1
        is_declaration = number == 1 and _DECLARED_SEPARATOR.fullmatch(line)
        if not is_declaration and any(cell.strip().strip(",;\x1a") for cell in row.cells):
            yield row
        for _ in range(line_count - 1):
            next(lines)
        number += line_count


def _header_rank(header: Header) -> tuple[int, int, int]:
    return len(header.places), sum(bool(name.strip()) for name in header.names), -header.line


def _quoted_row(first: str, ahead: Iterator[str], number: int, separator: str) -> tuple[Row, int]:
    """Returns the row that starts with this line, and how many lines it takes."""
    line = first.rstrip("\r\n")
    is_spaced = f'{separator} "' in line
    lines = islice(chain([first], ahead), _MAX_LINES_IN_A_ROW)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    try:
        return Row(number, next(reader)), reader.line_num
    except csv.Error:
        pass
    if separator in ("\t", NO_SEPARATOR):
        # Such files are often written with no quoting, so the quote is part of the text.
        return Row(number, line.split(separator)), 1
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=is_spaced))
    return Row(number, cells, OPEN_QUOTE if line.count('"') % 2 else None), 1
