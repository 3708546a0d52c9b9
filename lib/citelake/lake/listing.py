"""The files that a path, folder, glob or URI names."""

import glob
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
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

    def can_be_opened(self) -> bool:
        try:
            self.location.filesystem.open_input_file(self.location.arrow_path).close()
        except OSError:
            return False
        return True


def list_files(pattern: Location) -> list[ListedFile]:
    """In path order. Hidden files and folders are left out unless they are named."""
    try:
        infos = [info for match in _expand(pattern) for info in _files_at(match)]
    except OSError as error:
        raise UsageError(f"cannot list {pattern}: {error}") from None
    except UnicodeError:
        raise UsageError(f"a file in {pattern} has a name that is not UTF-8: rename it") from None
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
        # Brackets in the name of a folder that exists are no pattern.
        folder = next(parent for parent in Path(pattern.path).parents if parent.is_dir())
        rest = str(Path(pattern.path).relative_to(folder))
        # Unlike Path.glob, this passes over hidden files.
        paths = glob.iglob(rest, root_dir=folder, recursive=True)  # noqa: PTH207
        return [Location("file", str(folder / path)) for path in paths]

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
        if location.is_local:
            _refuse_broken_links(folder)
        for child in location.filesystem.get_file_info(fs.FileSelector(folder, recursive=True)):
            is_hidden = "/." in child.path.removeprefix(folder)
            if child.type == fs.FileType.File and not is_hidden:
                yield child


def _refuse_broken_links(folder: str) -> None:
    """Arrow leaves them out without a word, and a disk that is not mounted would go unnoticed."""
    for entry in os.scandir(folder):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            _refuse_broken_links(entry.path)
        elif entry.is_symlink() and not entry.is_file():
            raise UsageError(f"{entry.path} is a link to nothing: mend it or remove it")
