"""Lists the files that a path, folder, glob or URI names."""

import glob
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pyarrow import fs

from citelake.errors import UsageError
from citelake.storage.location import Location

_REQUESTS_AT_ONCE = 32


class ListedFile(NamedTuple):
    path: str
    size: int
    modified_ns: int

    @property
    def location(self) -> Location:
        scheme, separator, rest = self.path.partition("://")
        is_local = self.path.startswith("/") or not separator
        return Location("file", self.path) if is_local else Location(scheme, rest)


def list_files(pattern: Location) -> list[ListedFile]:
    """Lists the files in path order. Hidden ones are left out unless they are named."""
    return sorted(set(stream_files(pattern)))


def stream_files(pattern: Location) -> Iterator[ListedFile]:
    """Yields what `list_files` lists, for millions of files: unsorted, and maybe with repeats."""
    is_empty = True
    try:
        for match in _expand(pattern):
            for file in files_below(match, refuses_broken_links=True):
                file.path.encode()
                is_empty = False
                yield file
    except OSError as error:
        raise UsageError(f"cannot list {pattern}: {error}") from None
    except UnicodeError:
        raise UsageError(f"a file in {pattern} has a name that is not UTF-8: rename it") from None
    if is_empty:
        problem = "holds no files" if pattern.exists() else "does not exist or matches no files"
        raise UsageError(f"{pattern} {problem}: check the path")


def files_below(location: Location, *, refuses_broken_links: bool = False) -> Iterator[ListedFile]:
    """Yields the file itself, or a folder's files at any depth that are not hidden."""
    info = location.info()
    if info.type == fs.FileType.File:
        yield ListedFile(str(location), info.size, info.mtime_ns or 0)
    elif info.type == fs.FileType.Directory and location.is_local:
        yield from _walk(location.path, refuses_broken_links)
    elif info.type == fs.FileType.Directory:
        folder = location.arrow_path
        for child in location.filesystem.get_file_info(fs.FileSelector(folder, recursive=True)):
            is_hidden = "/." in child.path.removeprefix(folder)
            if child.type == fs.FileType.File and not is_hidden:
                path = str(location.with_arrow_path(child.path))
                yield ListedFile(path, child.size, child.mtime_ns or 0)


def remove_files(files: Iterable[Location]) -> None:
    """Removes many at a time, since each takes several requests on an object store."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        list(pool.map(Location.remove_file, files))


def move_files(targets: dict[Location, Location]) -> None:
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        list(pool.map(Location.move_to, targets, targets.values()))


def _expand(pattern: Location) -> Iterator[Location]:
    if pattern.exists() or not glob.has_magic(pattern.path):
        return iter([pattern])
    if pattern.is_local:
        # Brackets in the name of a folder that exists are no pattern.
        folder = next(parent for parent in Path(pattern.path).parents if parent.is_dir())
        rest = str(Path(pattern.path).relative_to(folder))
        # Unlike Path.glob, this passes over hidden files.
        paths = glob.iglob(rest, root_dir=folder, recursive=True)  # noqa: PTH207
        return (Location("file", str(folder / path)) for path in paths)

    fixed_parts = takewhile(lambda part: not glob.has_magic(part), pattern.arrow_path.split("/"))
    everything = fs.FileSelector("/".join(fixed_parts), recursive=True, allow_not_found=True)
    return (
        pattern.with_arrow_path(info.path)
        for info in pattern.filesystem.get_file_info(everything)
        if fnmatchcase(info.path, pattern.arrow_path)
    )


def _walk(folder: str, refuses_broken_links: bool) -> Iterator[ListedFile]:
    """Walks a local folder. Arrow would hold the whole listing, and silently skip broken links."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _walk(entry.path, refuses_broken_links)
            elif entry.is_file():
                status = entry.stat()
                yield ListedFile(entry.path, status.st_size, status.st_mtime_ns)
            elif entry.is_symlink() and refuses_broken_links:
                # It may be a disk that is not mounted.
                raise UsageError(f"{entry.path} is a link to nothing: mend it or remove it")
