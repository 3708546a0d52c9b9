"""The files of one source that the lake knows, beside those that a call lists. Starts no JVM.

There can be millions, so they are kept in a temporary SQLite database and not in memory.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from citelake.lake.ingest_log import FileRow, Outcome
from citelake.storage.listed_files import ListedFile

_PAGE_ROWS = 10_000
# `reading` is the number of an ingest, as in the log.
# The log names a file by the path under which it was first read. After a move or a copy it is
# found at other paths too, each of which is current while it has the bytes that were last read.
_SCHEMA = """
CREATE TABLE results (
    path TEXT PRIMARY KEY, reading, checksum, reader_revision, outcome, problem,
    record_count, reject_count
) WITHOUT ROWID;
CREATE TABLE places (
    found_at TEXT PRIMARY KEY, path, reading, size, modified_ns, checksum
) WITHOUT ROWID;
CREATE TABLE listed (found_at TEXT PRIMARY KEY, size, modified_ns) WITHOUT ROWID;
CREATE VIEW known AS SELECT
    found_at, path, size, modified_ns, places.checksum, reader_revision, outcome, problem,
    results.checksum IS NULL OR results.checksum IS places.checksum AS is_current,
    record_count, reject_count
FROM places JOIN results USING (path);
CREATE TABLE reasons (path, reading, reason, count);
CREATE INDEX reasons_by_path ON reasons (path);
"""
# A stream that was cut has a row for each of its parts.
_ADD_RESULT = """
INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    (checksum, reader_revision, outcome, problem)
        = (excluded.checksum, excluded.reader_revision, excluded.outcome, excluded.problem),
    record_count = excluded.record_count + record_count * (reading = excluded.reading),
    reject_count = excluded.reject_count + reject_count * (reading = excluded.reading),
    reading = excluded.reading
WHERE excluded.reading >= reading
"""
_ADD_PLACE = """
INSERT INTO places VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    (path, reading, size, modified_ns, checksum) = (
        excluded.path, excluded.reading, excluded.size, excluded.modified_ns, excluded.checksum
    )
WHERE excluded.reading >= reading
"""
_LISTED = "listed LEFT JOIN known USING (found_at)"
_IS_LISTED = "is_current AND found_at IN (SELECT found_at FROM listed)"
_IS_SOUND = f"problem IS NULL AND path IN (SELECT path FROM known WHERE {_IS_LISTED})"
_IS_OUTDATED_COPY = "NOT is_current AND found_at != path"
# A damaged file can be mended with no change to its size or time.
_MAY_NEED_READING = f"""
    known.checksum IS NULL OR known.size != listed.size OR known.modified_ns != listed.modified_ns
    OR outcome IN ('{Outcome.TRUNCATED}', '{Outcome.UNREADABLE}') OR reader_revision < :revision
"""


class KnownFile(NamedTuple):
    """A path at which a file was found, and how the last ingest of that file ended."""

    found_at: str
    path: str  # its name in the log
    size: int
    modified_ns: int
    checksum: str | None  # None if it was not taken
    reader_revision: int
    outcome: str
    problem: str | None
    is_current: bool
    record_count: int  # deletions included
    reject_count: int

    def is_untouched(self, file: ListedFile) -> bool:
        return (self.size, self.modified_ns) == (file.size, file.modified_ns)


class FileIndex:
    def __init__(self, rows: Iterable[FileRow]) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        for row in rows:
            self.add(row)

    def close(self) -> None:
        self._database.close()

    def add(self, row: FileRow) -> None:
        file = row.file
        place = (row.found_at or row.path, row.path, row.ingest_number, file.size, file.modified_ns)
        self._database.execute(_ADD_PLACE, (*place, row.checksum))
        if not row.is_found_again:
            counts = (file.version_count + file.deletion_count, file.reject_count)
            ending = (file.reader_revision, file.outcome, file.problem, *counts)
            self._database.execute(
                _ADD_RESULT, (row.path, row.ingest_number, row.checksum, *ending)
            )

    def forget_known_files(self) -> None:
        self._database.executescript("DELETE FROM places; DELETE FROM results")

    def add_listed(self, files: Iterable[ListedFile]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?, ?)", files)

    def listed_count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM listed").fetchone()[0])

    def files_to_check(self, revision: int = 0) -> Iterator[ListedFile]:
        """Yields the listed files that may have changed, or whose reader is before `revision`."""
        # Known ones go first, so that a new file is compared with their present checksums.
        yield from self._listed_where(f"path NOTNULL AND ({_MAY_NEED_READING})", revision=revision)
        yield from self._listed_where("path ISNULL")

    def outdated_copies(self) -> Iterator[ListedFile]:
        """Yields the listed copies of files that have since been read with other content."""
        return self._listed_where(_IS_OUTDATED_COPY)

    def at(self, found_at: str) -> KnownFile | None:
        return next(self._known("found_at = ?", found_at), None)

    def with_checksum(self, checksum: str, path: str | None = None) -> KnownFile | None:
        """Finds a file that had these bytes when last read. `path` asks for just that one."""
        if path:
            self._index("path")
            return next(
                self._known("path = ? AND +checksum = ? AND is_current", path, checksum), None
            )
        self._index("checksum")
        return next(self._known("checksum = ? AND is_current", checksum), None)

    def without_checksum(self, size: int) -> Iterator[KnownFile]:
        self._index("checksum, size")
        return self._known("checksum IS NULL AND size = ? AND is_current", size)

    def knows_size(self, size: int) -> bool:
        self._index("size")
        return self._exists("places WHERE size = ?", size)

    def was_read(self, path: str) -> bool:
        return self._exists("results WHERE path = ?", path)

    def is_listed_elsewhere(self, path: str, found_at: str) -> bool:
        """Whether the call also lists this file of the log at another path."""
        self._index("path")
        rows = "places JOIN listed USING (found_at) WHERE path = ? AND found_at != ?"
        return self._exists(rows, path, found_at)

    def current_files(self) -> Iterator[KnownFile]:
        """Yields each file of the log, at the path where it was last found."""
        self._index("path")
        last = "SELECT found_at FROM places WHERE path = known.path ORDER BY reading DESC LIMIT 1"
        return self._known(f"found_at = ({last}) ORDER BY found_at")

    def listed_with_problems(self) -> Iterator[KnownFile]:
        return self._known(f"problem IS NOT NULL AND {_IS_LISTED} ORDER BY found_at")

    def listed_with_rejects(self) -> Iterator[KnownFile]:
        """Yields those that have no other problem."""
        return self._known(f"reject_count AND problem IS NULL AND {_IS_LISTED} ORDER BY found_at")

    def listed_totals(self) -> tuple[int, int]:
        """Counts the rejects and the records of the listed files that have no other problem."""
        query = f"SELECT total(reject_count), total(record_count) FROM results WHERE {_IS_SOUND}"
        reject_count, record_count = self._database.execute(query).fetchone()
        return int(reject_count), int(record_count)

    def add_reasons(self, counts: Iterable[tuple[str, int, str, int]]) -> None:
        """Takes counts of rejects by path, reading and reason."""
        self._database.executemany("INSERT INTO reasons VALUES (?, ?, ?, ?)", counts)

    def commonest_reason(self, path: str | None = None) -> str:
        """Of one file's rejects, or of all that `listed_totals` counts."""
        condition, values = ("path = ?", [path]) if path else (_IS_SOUND, [])
        query = f"""
            SELECT reason FROM reasons JOIN results USING (path, reading) WHERE {condition}
            GROUP BY reason ORDER BY sum(count) DESC, reason
        """
        return str(self._database.execute(query, values).fetchone()[0])

    def has_listed_records(self) -> bool:
        return self._exists("known JOIN listed USING (found_at) WHERE record_count")

    def unlisted(self) -> Iterator[str]:
        """Yields the files that were read, and that the call does not list at any path."""
        listed = "places JOIN listed USING (found_at)"
        query = f"SELECT path FROM results EXCEPT SELECT path FROM {listed} ORDER BY path"
        return (path for (path,) in self._database.execute(query))

    def are_all_listed_unchanged(self) -> bool:
        columns = "SELECT found_at, size, modified_ns FROM"
        return not self._exists(f"({columns} places EXCEPT {columns} listed)")

    def _listed_where(self, condition: str, **values: Any) -> Iterator[ListedFile]:
        """Queries the listed files page by page, since the caller adds rows meanwhile."""
        query = f"""
            SELECT found_at, listed.size, listed.modified_ns FROM {_LISTED}
            WHERE found_at > :after AND ({condition}) ORDER BY found_at LIMIT {_PAGE_ROWS}
        """
        after = ""
        while page := self._database.execute(query, {"after": after, **values}).fetchall():
            yield from map(ListedFile._make, page)
            after = page[-1][0]

    def _known(self, condition: str, *values: Any) -> Iterator[KnownFile]:
        rows = self._database.execute(f"SELECT * FROM known WHERE {condition}", values)
        return map(KnownFile._make, rows)

    def _exists(self, rows: str, *values: Any) -> bool:
        return bool(self._database.execute(f"SELECT 1 FROM {rows} LIMIT 1", values).fetchone())

    def _index(self, columns: str) -> None:
        """Creates an index when it is first needed, which a run with nothing new is spared."""
        self._database.execute(f'CREATE INDEX IF NOT EXISTS "{columns}" ON places ({columns})')
