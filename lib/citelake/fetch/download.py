"""Copies one file of a dump into the lake, on the driver or in a task. Imports no Spark.

A file gets its name only once it is verified. An empty marker says which version it is.
"""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from isal import igzip
from isal.igzip_lib import IsalError

from citelake.fetch.releases import DumpFile, read_text
from citelake.fetch.servers import Server
from citelake.sources.registry import source_of_table
from citelake.storage.location import Location
from citelake.web.client import Client
from citelake.web.failures import FetchError, Transient
from citelake.web.messages import MIB, Policy, Response

_MAX_FILE_BYTES = 64 * 2**30
# A longer download goes on in a new request.
_SECONDS_PER_REQUEST = 300
_BLOCK_BYTES = 8 * MIB
_TRIES = 2


@dataclass(frozen=True)
class Downloader:
    server: Server
    policy: Policy
    folder: Location
    markers: Location

    def marker(self, file: DumpFile) -> Location:
        return self.markers / f"{digest_of(file.name)}-{digest_of(file.version)}"

    def download(self, file: DumpFile) -> str | None:
        """Returns what went wrong, if anything."""
        marker, target = self.marker(file), self.folder / file.name
        with tempfile.TemporaryDirectory() as temporary:
            # An object cannot be added to, so on an object store a kill loses the file under way.
            part = Path(f"{marker.path}.part" if marker.is_local else f"{temporary}/part")
            part.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._download_verified(Client(self.policy), file, part)
            except FetchError as error:
                return f"{self.server.name}'s {file.name} failed ({error}): run the command again"
            target.remove_file()
            marker.replace_bytes(b"")
            _move(part, target)
        return None

    def _download_verified(self, client: Client, file: DumpFile, part: Path) -> None:
        for _ in range(_TRIES):
            self._fill(client, file, part)
            if not (problem := self._problem_with(client, file, part)):
                return
            part.unlink()
        raise FetchError(problem)

    def _fill(self, client: Client, file: DumpFile, part: Path) -> None:
        """Asks for the rest of the file, for as long as that brings more of it."""

        def headers_for(url: str) -> dict[str, str]:
            start = part.stat().st_size
            return {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})

        request = self.server.request(
            file.path,
            headers_for=headers_for,
            max_bytes=_MAX_FILE_BYTES,
            timeout=_SECONDS_PER_REQUEST,
        )
        part.touch()
        while True:
            size = part.stat().st_size
            try:
                return client.attempt(request, partial(_append, part=part))
            except Transient:
                if part.stat().st_size <= size:
                    raise

    def _problem_with(self, client: Client, file: DumpFile, part: Path) -> str | None:
        size = part.stat().st_size
        if file.is_size_exact and file.size not in (None, size):
            return f"it has {size:,} bytes, and should have {file.size:,}"
        if file.has_md5:
            stated = read_text(client, self.server, f"{file.path}.md5").lower()
            with part.open("rb") as stream:
                own = hashlib.file_digest(stream, partial(hashlib.md5, usedforsecurity=False))
            if own.hexdigest() not in stated:
                return "its checksum is not the publisher's"
        if file.name.endswith(".csv"):
            with part.open("rb") as stream:
                return None if source_of_table(stream.read(MIB)) else "it is no table"
        if file.name.endswith(".gz"):
            try:
                line_count = _count_lines(part)
            except (OSError, EOFError, IsalError):  # type: ignore[misc]  # its stub is wrong
                return "it is damaged"
            if file.line_count not in (None, line_count):
                return f"it has {line_count:,} records, and should have {file.line_count:,}"
        return None


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _append(response: Response, part: Path) -> None:
    response.raise_for_server_error()
    if response.status == 416:
        return  # nothing is left to get
    if response.status not in (200, 206):
        raise FetchError(f"HTTP {response.status}")
    # A server that knows no ranges sends the whole file.
    with part.open("ab" if response.status == 206 else "wb") as stream:
        stream.writelines(response.chunks())


def _count_lines(file: Path) -> int:
    count, last = 0, b"\n"
    with igzip.open(file) as stream:
        for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
            count, last = count + block.count(b"\n"), block
    return count + (not last.endswith(b"\n"))


def _move(part: Path, target: Location) -> None:
    target.parent.make_folder()
    if target.is_local:
        shutil.move(part, target.path)
        return
    with part.open("rb") as stream, target.replacing() as copy:
        shutil.copyfileobj(stream, copy, _BLOCK_BYTES)
