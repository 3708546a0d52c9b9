"""Reads what the ingest log says of sources and files. Starts no JVM."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import CitelakeError, UsageError
from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.schema.columns import LONG
from citelake.schema.tables import INGEST_LOG
from citelake.storage.listing import ListedFile
from citelake.storage.location import Location

# Raised when readers take more from a dump. `rereading` says which files then gain.
READER_REVISION = 3
# In the log, what was harvested has paths within the lake. A dump's are absolute.
HARVEST_FOLDER = "harvest"
_FILE_COLUMNS = ["path", "reading", "file", "found_at", "checksum"]


class Kind(StrEnum):
    VERSION = "version"
    DELETION = "deletion"
    REJECT = "reject"
    FILE = "file"
    ALIAS = "alias"  # a file that was read before, found at another path or with another time


class Outcome(StrEnum):
    COMPLETE = "complete"
    PASSED_OVER = "passed_over"
    TRUNCATED = "truncated"
    WRONG_SOURCE = "wrong_source"
    UNREADABLE = "unreadable"

    def describe(self, path: str, problem: str | None) -> str:
        if self is Outcome.TRUNCATED:
            return f"{path} is truncated or damaged ({problem}): download it again"
        if self is Outcome.WRONG_SOURCE:
            return f"{path} is of the wrong source ({problem}): check the source and the path"
        return f"{path} cannot be read ({problem})"


class FileResult(msgspec.Struct):
    size: int
    modified_ns: int
    reader_revision: int = READER_REVISION
    outcome: Outcome = Outcome.COMPLETE
    problem: str | None = None
    version_count: int = 0
    deletion_count: int = 0
    reject_count: int = 0

    def add_counts(self, other: "FileResult") -> None:
        self.version_count += other.version_count
        self.deletion_count += other.deletion_count
        self.reject_count += other.reject_count


class FileRow(msgspec.Struct, rename={"ingest_number": "reading"}):
    """A row of the kind `file` or `alias`."""

    path: str
    ingest_number: int
    file: FileResult
    found_at: str | None = None
    checksum: str | None = None
    is_alias: bool = False

    @property
    def listed(self) -> ListedFile:
        return ListedFile(self.found_at or self.path, self.file.size, self.file.modified_ns)


class IngestLog:
    def __init__(self, folder: LakeFolder) -> None:
        self._root, self._log = folder.root, folder.snapshot(INGEST_LOG)
        self._unchanged = folder.state.unchanged_ingests

    def next_ingest_number(self) -> int:
        """Returns the log's coming version, so that no number recurs, even after a drop."""
        return self._log.version + 1 if self._log else 0

    def source_versions(self) -> dict[str, int]:
        """Returns the number of each source's last ingest that may have changed it."""
        if self._log is None:
            return {}
        if lost := self._log.missing_files():
            raise CitelakeError(
                f"the table ingest_log has lost {min(lost)}: restore it, or delete that table and "
                "citelake.json, and ingest every dump again"
            )
        versions = {}
        for source in sorted(self.sources()):
            rows = self._log.read(pa.schema({"reading": LONG}), source=source, kind=Kind.FILE)
            if len(rows):
                last = pc.max(rows["reading"]).as_py()
                unchanged, earlier = self._unchanged.get(source, (last, last))
                versions[source] = earlier if last == unchanged else last
        return versions

    def sources(self) -> set[str]:
        return self._log.partition_values("source") if self._log else set()

    def require_sources(self, sources: Iterable[str]) -> None:
        present = self.source_versions()
        if missing := [source for source in sources if source not in present]:
            raise UsageError(
                f"{self._root} has no {missing[0]}: its sources are {', '.join(present) or 'none'}"
            )

    def dump_files(self, source: str) -> Iterator[FileRow]:
        """Yields every `file` and `alias` row of the source's dumps, in no order."""
        return (row for row in self._file_rows(source) if not _is_harvested(row.path))

    def harvested_paths(self, source: str) -> Iterator[str]:
        return (row.path for row in self._file_rows(source) if _is_harvested(row.path))

    def has_doubtful_files(self, source: str) -> bool:
        """Whether any file was ever truncated, or read by an earlier reader."""
        for part in self._parts(source, Kind.FILE):
            files = Snapshot.open(part).read(["file.outcome", "file.reader_revision"]).flatten()
            is_truncated = pc.field("file.outcome") == Outcome.TRUNCATED.value
            if files.filter(is_truncated | (pc.field("file.reader_revision") < READER_REVISION)):
                return True
        return False

    def _file_rows(self, source: str) -> Iterator[FileRow]:
        yield from file_rows(self._parts(source, Kind.FILE))
        yield from file_rows(self._parts(source, Kind.ALIAS), are_aliases=True)

    def _parts(self, source: str, kind: Kind) -> list[Location]:
        return self._log.data_files(source=source, kind=kind) if self._log else []


def file_rows(parts: Iterable[Location], *, are_aliases: bool = False) -> Iterator[FileRow]:
    for part in parts:
        for batch in Snapshot.open(part).iter_batches(10_000, columns=_FILE_COLUMNS):
            for row in msgspec.convert(batch.to_pylist(), list[FileRow]):
                row.is_alias = are_aliases
                yield row


def _is_harvested(path: str) -> bool:
    return path.startswith(f"{HARVEST_FOLDER}/")
