"""Opens Office files, and takes the text of a list out of a workbook."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from citelake.errors import UsageError
from citelake.lists.text import SAVE_AS_TEXT, ListText
from citelake.sources.csv_rows import MatchColumns

MAX_UNPACKED_BYTES = 100_000_000
# A small file can name far cells, or the same long text again and again.
MAX_CELLS = 20_000_000
MAX_CHARACTERS = 200_000_000

_FOLDERS = {"xl/": "workbook", "word/": "document"}


def office_kind(path: Path) -> str | None:
    """Returns "workbook" or "document", or None for any other file."""
    try:
        if not path.is_file():
            return None
        with ZipFile(path) as archive:
            members = archive.infolist()
    except (BadZipFile, OSError, NotImplementedError, ValueError):
        return None
    names = [member.filename for member in members]
    kinds = (kind for name in names for top, kind in _FOLDERS.items() if name.startswith(top))
    kind = next(kinds, None)
    # No member is unpacked beyond the size that it declares.
    if kind and sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise UsageError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB: {SAVE_AS_TEXT}")
    return kind


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Opens the file for a library, and turns that library's failures into advice."""
    try:
        # Libraries warn of styles and extensions that they leave out.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            yield file
    except UsageError:
        raise
    except Exception as error:
        # A damaged part raises whatever its parser runs into.
        raise UsageError(f"{path} is damaged, or no .xlsx or .docx: {SAVE_AS_TEXT}") from error


def sheet_text(path: Path, match_columns: MatchColumns) -> ListText:
    """Returns the first visible sheet with a known header, or else the first with any content."""
    import openpyxl  # slow to import

    with opened(path) as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        first = None
        for sheet in sheets:
            # Some programs declare a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            if content := _tab_separated(sheet.iter_rows(values_only=True), path):
                among = f" (one of {len(sheets)})" if len(sheets) > 1 else ""
                text = ListText(path, content, f"the sheet {sheet.title!r}{among}")
                if text.header(match_columns):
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
