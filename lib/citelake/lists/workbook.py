"""Turns the sheet of a workbook that holds a list into the text of a table."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import openpyxl

from citelake.errors import UsageError
from citelake.lists.office import open_office_file
from citelake.lists.table_list import reference_header
from citelake.lists.text import SAVE_AS_TEXT, ListText

# A small file can name far cells, or the same long text again and again.
MAX_CELLS = 20_000_000
MAX_CHARACTERS = 200_000_000


def sheet_text(path: Path) -> ListText:
    """Returns the first visible sheet with a known header, or else the first with any content."""
    with open_office_file(path) as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        first = None
        for sheet in sheets:
            # Some programs declare a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            if content := _tab_separated(sheet.iter_rows(values_only=True), path):
                among = f" (one of {len(sheets)})" if len(sheets) > 1 else ""
                text = ListText(path, content, f"the sheet {sheet.title!r}{among}")
                if reference_header(text):
                    return text
                first = first or text
    return first or ListText(path, b"")


def _tab_separated(sheet: Iterable[tuple[Any, ...]], path: Path) -> bytes:
    rows: list[dict[int, str]] = []
    width = length = 0
    for number, values in enumerate(sheet, 1):
        cells = {at: _cell_text(value) for at, value in enumerate(values) if value is not None}
        width, length = max(width, len(values), 1), length + sum(map(len, cells.values()))
        if number * width > MAX_CELLS or length > MAX_CHARACTERS:
            raise UsageError(
                f"{path} has a sheet of over {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} "
                f"characters: {SAVE_AS_TEXT}"
            )
        if cells:
            rows.append(cells)
    if not rows:
        return b""
    used = sorted(set().union(*rows))
    file = io.StringIO()
    file.write("sep=\t\n")
    csv.writer(file, delimiter="\t").writerows([row.get(at, "") for at in used] for row in rows)
    return file.getvalue().encode(errors="replace")


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime):
        value = value.date()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)
