"""Lists a folder's visible files in a fixed order from any point, with no index to go stale."""

import mimetypes
import os
import re
import stat
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from citelake.oai.serve.access_files import ACCESS_FILE, is_open

Names = tuple[str, ...]  # a path within the folder

# A folder can change again within the tick of its file system's clock.
_SETTLED_SECONDS = 2
_LATEST_SECOND = 253_402_300_799
_COMPRESSED = {"gzip": "application/gzip", "bzip2": "application/x-bzip2", "xz": "application/x-xz"}


class File(NamedTuple):
    names: Names
    path: Path  # with a link resolved
    size: int
    modified_ns: int

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(min(max(self.modified_ns // 10**9, 0), _LATEST_SECOND), UTC)

    @property
    def media_type(self) -> str:
        suffixes = "".join(Path(self.names[-1]).suffixes[-2:])
        # With a slash in front, no name is taken for a data: URL.
        media_type, compression = mimetypes.guess_type(f"/file{suffixes}")
        guess = _COMPRESSED.get(compression) if compression else media_type
        return guess or "application/octet-stream"

    @property
    def set_spec(self) -> str:
        return set_spec_of(self.media_type)


class Folder:
    def __init__(self, root: Path, excluded: Sequence[str] = ()) -> None:
        self.root = root.resolve()
        self._excluded = [pattern.removeprefix("./").strip("/") for pattern in excluded]

    def files(self, after: Names = ()) -> Iterator[File]:
        for names in self._walk((), after):
            if file := self._describe(names):
                yield file

    def find(self, names: Names) -> File | None:
        return self._describe(names) if self._is_reachable(names) else None

    def _walk(self, parent: Names, after: Names) -> Iterator[Names]:
        """Yields the paths under `parent` that sort after `after`, which is relative to it."""
        entries = _list_folder(self.root.joinpath(*parent))
        start = bisect_left(entries, (after[0],)) if after else 0
        for place in range(start, len(entries)):
            name, is_folder = entries[place]
            names, is_at_start = (*parent, name), bool(after) and name == after[0]
            if self._is_excluded(names):
                continue
            if is_folder:
                yield from self._walk(names, after[1:] if is_at_start else ())
            elif not is_at_start:
                yield names

    def _is_excluded(self, names: Names) -> bool:
        path = "/".join(names)
        return any(fnmatchcase(path, one) or fnmatchcase(names[-1], one) for one in self._excluded)

    def _is_reachable(self, names: Names) -> bool:
        """Whether a walk would list the path. Names must match exactly, in letter case too."""
        for depth, name in enumerate(names, start=1):
            entries = _list_folder(self.root.joinpath(*names[: depth - 1]))
            wanted = (name, depth < len(names))
            place = bisect_left(entries, wanted)
            if entries[place : place + 1] != [wanted] or self._is_excluded(names[:depth]):
                return False
        return bool(names)

    def _describe(self, names: Names) -> File | None:
        path = self.root.joinpath(*names)
        try:
            status = path.lstat()
            if stat.S_ISLNK(status.st_mode):
                path = path.resolve(strict=True)
                # A link shows only what the folder would show anyway.
                if not self._is_reachable(path.relative_to(self.root).parts):
                    return None
                status = path.stat()
        except (OSError, RuntimeError, ValueError):
            return None
        is_readable = stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)
        return File(names, path, status.st_size, status.st_mtime_ns) if is_readable else None


def set_spec_of(media_type: str) -> str:
    """Turns `image/svg+xml` into `image:svg_xml`, since a setSpec cannot have a plus."""
    return re.sub(r"[^A-Za-z0-9_.:-]", "_", media_type.replace("/", ":"))


def _list_folder(path: Path) -> list[tuple[str, bool]]:
    """Returns each visible name in order, and whether it is a folder. A symlink never is one."""
    try:
        changed_ns = path.stat().st_ctime_ns
        is_settled = time.time() - changed_ns / 1e9 > _SETTLED_SECONDS
        read = _read_folder if is_settled else _read_folder.__wrapped__
        entries, has_access_file = read(path, changed_ns)
        # It is read each time, since editing it does not change the folder.
        return entries if not has_access_file or is_open(path) else []
    except OSError:
        return []


@lru_cache(maxsize=256)
def _read_folder(path: Path, changed_ns: int) -> tuple[list[tuple[str, bool]], bool]:
    with os.scandir(path) as scan:
        entries = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in scan)
    visible = [entry for entry in entries if not entry[0].startswith(".")]
    return visible, (ACCESS_FILE, False) in entries
