"""What the log says of the files that have been read. Starts no JVM."""

from enum import StrEnum

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from citelake.lake.folder import LakeFolder
from citelake.lake.listing import ListedFile
from citelake.lake.location import Location
from citelake.lake.tables import INGEST_LOG

# Raised when readers take more from a dump, so that a later release can tell which files to reread.
READER_REVISION = 1
# In the log, what was harvested has paths within the lake. A dump's are absolute.
HARVEST_FOLDER = "harvest"
FILE_COLUMNS = ["path", "reading", "file"]


class Kind(StrEnum):
    VERSION = "version"
    DELETION = "deletion"
    REJECT = "reject"
    FILE = "file"


class Outcome(StrEnum):
    COMPLETE = "complete"
    PASSED_OVER = "passed_over"
    TRUNCATED = "truncated"
    WRONG_SOURCE = "wrong_source"
    UNREADABLE = "unreadable"


class FileReading(msgspec.Struct):
    size: int
    modified_ns: int
    reader_revision: int = READER_REVISION
    outcome: Outcome = Outcome.COMPLETE
    problem: str | None = None
    version_count: int = 0
    deletion_count: int = 0
    reject_count: int = 0

    def is_current_for(self, file: ListedFile) -> bool:
        if (self.size, self.modified_ns) != (file.size, file.modified_ns):
            return False
        # A permission or a connection can be mended without a change to the file.
        return self.outcome != Outcome.UNREADABLE or not file.can_be_opened()

    def add_counts(self, other: "FileReading") -> None:
        self.version_count += other.version_count
        self.deletion_count += other.deletion_count
        self.reject_count += other.reject_count

    def describe_problem(self, path: str) -> str | None:
        if self.outcome == Outcome.TRUNCATED:
            return f"{path} is truncated or damaged ({self.problem}): download it again"
        if self.outcome == Outcome.WRONG_SOURCE:
            return f"{path} is of the wrong source ({self.problem}): check the source and the path"
        if self.outcome == Outcome.UNREADABLE:
            return f"{path} cannot be read ({self.problem})"
        return None


class Ledger:
    def __init__(self, folder: LakeFolder) -> None:
        self._log = folder.snapshot(INGEST_LOG)

    def next_reading(self) -> int:
        """The log's coming version, so that a number is never used again, even after a drop."""
        return self._log.version + 1 if self._log else 0

    def readings(self) -> dict[str, int]:
        """For each source in the lake, its last ingest."""
        if self._log is None:
            return {}
        last_readings = {}
        for source in sorted(self._log.partition_values("source")):
            rows = self._log.read(["reading"], source=source, kind=Kind.FILE)
            if rows is not None:
                last_readings[source] = pc.max(rows["reading"]).as_py()
        return last_readings

    def files(self, source: str) -> dict[str, FileReading]:
        """By path, the last reading of each file."""
        rows = self._file_rows(source)
        if rows is None:
            return {}
        return last_readings(rows.to_pylist())

    def truncated_files(self, source: str) -> dict[str, FileReading]:
        """Those that are still there. Of a million files, only these become objects."""
        rows = self._file_rows(source)
        if rows is None:
            return {}
        ever = rows.filter(pc.field("file", "outcome") == Outcome.TRUNCATED.value)["path"]
        files = last_readings(rows.filter(pc.is_in(rows["path"], ever)).to_pylist())
        return {
            path: file
            for path, file in files.items()
            if file.outcome == Outcome.TRUNCATED and not _is_gone(Location.parse(path))
        }

    def _file_rows(self, source: str) -> pa.Table | None:
        return self._log.read(FILE_COLUMNS, source=source, kind=Kind.FILE) if self._log else None


def is_harvested(path: str) -> bool:
    return path.startswith(f"{HARVEST_FOLDER}/")


def _is_gone(file: Location) -> bool:
    return file.is_local and not file.exists()


def last_readings(file_rows: list[dict]) -> dict[str, FileReading]:
    """A stream that was cut has a row for each of its parts, which add up."""
    numbers: dict[str, int] = {}
    files: dict[str, FileReading] = {}
    for row in sorted(file_rows, key=lambda row: (row["reading"], row["path"])):
        path, reading = row["path"], msgspec.convert(row["file"], FileReading)
        if numbers.get(path) == row["reading"]:
            files[path].add_counts(reading)
        else:
            numbers[path], files[path] = row["reading"], reading
    return files
