"""Writes a selection's tables as CSV files, in a folder beside its page."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING

from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.lists.cells import csv_line
from citelake.storage.location import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_CHECKSUMS = "_checksums.txt"
_HEADING = "# SHA-256 of the tables that citelake wrote here\n"


def tables_beside(page: Location) -> Location:
    return page.parent / f"{PurePath(page.name).stem}-tables"


class TableFolder:
    """Replaces only the files that it wrote, and that no one has changed since."""

    def __init__(self, page: Location, names: Iterable[str], lake: LakeFolder) -> None:
        folder = tables_beside(page)
        lake.refuse_as_output(folder)
        self._files = {name: folder / f"{name}.csv" for name in names}
        self._list = folder / _CHECKSUMS
        listed = self._list.read_bytes().decode(errors="replace") if self._list.is_file() else None
        others = [one for one in self._files.values() if one.exists() and not _is_in(one, listed)]
        if listed is not None and not listed.startswith(_HEADING):
            others.append(self._list)
        if other := folder if folder.is_file() else next(iter(others), None):
            raise UsageError(
                f"{other} is not as citelake wrote it: move it, or give the page another name"
            )

    def write(self, frames: Mapping[str, "DataFrame"]) -> None:
        # A table that is unknown now must not stay from an earlier page.
        for file in self._files.values():
            file.remove_file()
        listed = _HEADING
        for name, frame in frames.items():
            with self._files[name].replacing() as stream:
                stream.write(csv_line(frame.columns).encode())
                for row in frame.toLocalIterator():
                    stream.write(csv_line("" if one is None else str(one) for one in row).encode())
            listed += _checksum_line(self._files[name])
            self._list.replace_bytes(listed.encode(), syncs=False)


def _is_in(file: Location, listed: str | None) -> bool:
    return file.is_file() and _checksum_line(file) in (listed or "")


def _checksum_line(file: Location) -> str:
    with file.open() as stream:
        digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
    return f"{digest.hexdigest()}  {file.name}\n"
