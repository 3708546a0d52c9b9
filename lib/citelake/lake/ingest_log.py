"""Reads what the ingest log says of sources and files. Starts no JVM."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import CitelakeError, UsageError
from citelake.lake.folder import HARVEST_FOLDER, LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.schema.columns import LONG
from citelake.schema.tables import INGEST_LOG
from citelake.storage.listed_files import ListedFile
from citelake.storage.location import Location

# Raised when readers take more from a dump.
READER_REVISION = 6
_FILE_COLUMNS = ["path", "reading", "file", "found_at", "checksum"]


class Kind(StrEnum):
    RECORD = "version"  # one version of a record
    DELETION = "deletion"
    REJECT = "reject"
    FILE = "file"
    FOUND_AGAIN = "alias"  # a file that was read before, at another path or with another time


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

    @property
    def entry_count(self) -> int:
        return self.version_count + self.deletion_count + self.reject_count

    def add_counts(self, other: "FileResult") -> None:
        self.version_count += other.version_count
        self.deletion_count += other.deletion_count
        self.reject_count += other.reject_count


class FileRow(msgspec.Struct, rename={"ingest_number": "reading"}):
    """A row about a file that was read, or found again."""

    path: str
    ingest_number: int
    file: FileResult
    found_at: str | None = None
    checksum: str | None = None
    is_found_again: bool = False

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

    def ingest_numbers(self) -> dict[str, int]:
        """Returns the number of each source's last ingest that may have changed it."""
        if self._log is None:
            return {}
        if lost := self._log.missing_files():
            raise CitelakeError(
                f"the table ingest_log has lost {min(lost)}: restore it, or delete that table and "
                "citelake.json, and ingest every dump again"
            )
        numbers = {}
        for source in sorted(self.sources()):
            rows = self._log.read(pa.schema({"reading": LONG}), source=source, kind=Kind.FILE)
            if len(rows):
                last = pc.max(rows["reading"]).as_py()
                unchanged, earlier = self._unchanged.get(source, (last, last))
                numbers[source] = earlier if last == unchanged else last
        return numbers

    def sources(self) -> set[str]:
        return self._log.partition_values("source") if self._log else set()

    def require_sources(self, sources: Iterable[str]) -> None:
        present = self.ingest_numbers()
        if missing := [source for source in sources if source not in present]:
            raise UsageError(
                f"{self._root} has no {missing[0]}: its sources are {', '.join(present) or 'none'}"
            )

    def dump_files(self, source: str) -> Iterator[FileRow]:
        """Yields every row about a file of the source's dumps, in no order."""
        return (row for row in self._file_rows(source) if not _is_harvested(row.path))

    def harvested_paths(self, source: str) -> Iterator[str]:
        return (row.path for row in self._file_rows(source) if _is_harvested(row.path))

    def has_truncated_files(self, source: str) -> bool:
        return self.has_files(source, pc.field("file.outcome") == Outcome.TRUNCATED.value)

    def has_files(self, source: str, condition: pc.Expression) -> bool:
        """Whether any reading of a file has ended so."""
        columns = ["file.outcome", "file.problem", "file.reader_revision"]
        parts = self.parts(source, Kind.FILE)
        return any(Snapshot.open(one).read(columns).flatten().filter(condition) for one in parts)

    def parts(self, source: str, kind: Kind) -> list[Location]:
        return self._log.data_files(source=source, kind=kind) if self._log else []

    def _file_rows(self, source: str) -> Iterator[FileRow]:
        return file_rows(self.parts(source, Kind.FILE), self.parts(source, Kind.FOUND_AGAIN))


def file_rows(read: list[Location], found_again: list[Location]) -> Iterator[FileRow]:
    """Yields the rows of the log's parts of those two kinds."""
    for number, part in enumerate([*read, *found_again]):
        for batch in Snapshot.open(part).iter_batches(10_000, columns=_FILE_COLUMNS):
            for row in msgspec.convert(batch.to_pylist(), list[FileRow]):
                row.is_found_again = number >= len(read)
                yield row


def _is_harvested(path: str) -> bool:
    """What was harvested has paths within the lake. A dump's are absolute."""
    return path.startswith(f"{HARVEST_FOLDER}/")
