"""The files that a path, folder, glob or URI names."""

import glob
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple

from pyarrow import fs

from citelake.errors import UsageError
from citelake.lake.location import Location


class ListedFile(NamedTuple):
    path: str
    size: int
    modified_ns: int

    @property
    def location(self) -> Location:
        return Location.parse(self.path)


def list_files(pattern: Location) -> list[ListedFile]:
    """In path order. Hidden files and folders are left out unless they are named."""
    try:
        infos = [info for match in _expand(pattern) for info in _files_at(match)]
    except OSError as error:
        raise UsageError(f"cannot list {pattern}: {error}") from None
    if not infos:
        problem = "holds no files" if pattern.exists() else "does not exist or matches no files"
        raise UsageError(f"{pattern} {problem}: check the path")
    files = {
        ListedFile(str(pattern.with_arrow_path(info.path)), info.size, info.mtime_ns or 0)
        for info in infos
    }
    return sorted(files)


def _expand(pattern: Location) -> list[Location]:
    if pattern.exists() or not glob.has_magic(pattern.path):
        return [pattern]
    if pattern.is_local:
        # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
        paths = glob.iglob(pattern.path, recursive=True)  # noqa: PTH207
        return [Location("file", path.rstrip("/")) for path in paths]

    fixed_parts = takewhile(lambda part: not glob.has_magic(part), pattern.arrow_path.split("/"))
    everything = fs.FileSelector("/".join(fixed_parts), recursive=True, allow_not_found=True)
    return [
        pattern.with_arrow_path(info.path)
        for info in pattern.filesystem.get_file_info(everything)
        if fnmatchcase(info.path, pattern.arrow_path)
    ]


def _files_at(location: Location) -> Iterator[fs.FileInfo]:
    info = location.info()
    if info.type == fs.FileType.File:
        yield info
    elif info.type == fs.FileType.Directory:
        folder = location.arrow_path
        for child in location.filesystem.get_file_info(fs.FileSelector(folder, recursive=True)):
            is_hidden = "/." in child.path.removeprefix(folder)
            if child.type == fs.FileType.File and not is_hidden:
                yield child
