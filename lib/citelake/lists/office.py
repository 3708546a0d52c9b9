"""Opens the zip archives in which workbooks and Word documents are saved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from citelake.errors import UsageError
from citelake.lists.text import SAVE_AS_TEXT

MAX_UNPACKED_BYTES = 100_000_000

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
def open_office_file(path: Path) -> Iterator[BinaryIO]:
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
