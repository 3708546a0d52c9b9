"""Writes records, deletions, rejects and files as rows of the ingest log."""

import hashlib
import re
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa
from isal.isal_zlib import crc32

from citelake.errors import require_equal_counts
from citelake.lake.data_files import DataFile, DataFileWriter, PendingWrite
from citelake.lake.ingest_log import FileResult, FileRow, Kind
from citelake.schema.arrow import table_of_lines
from citelake.schema.record import Record
from citelake.schema.tables import INGEST_LOG
from citelake.sources.problems import Reject
from citelake.sources.registry import SOURCES
from citelake.sources.source import Deletion, Entry
from citelake.storage.location import Location

_KINDS = {Record: Kind.RECORD, Deletion: Kind.DELETION, Reject: Kind.REJECT}
_ADDED_COLUMNS = (
    *("source", "kind", "reading", "position", "path"),
    *("digest", "is_unverified", "content_checksum"),
)
_ENTRY_SCHEMA = pa.schema(
    [field for field in INGEST_LOG.arrow_schema if field.name not in _ADDED_COLUMNS]
)
_BATCH_BYTES = 16 * 2**20
# Small entries grow in Arrow, where each has all the columns.
_BATCH_ROWS = 50_000
# A task numbers its rows from its own multiple of this.
_POSITIONS_PER_TASK = 2**36
# The last revision of the readers that added fields.
_READER_RANK = 6
# In a record's JSON. Within a text, the quotes would be escaped.
_VERSION = re.compile(rb',"version":"[^"]*"')
_FIGURES = re.compile(rb',"figures":\{(?:"(?:[^"\\]|\\.)*"|[^"}])*\}')


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    unverified: list[bool] = field(default_factory=list)
    size: int = 0


class TaskResult(msgspec.Struct):
    """How many files or parts a task has read, how many rows it found, and what it wrote."""

    input_count: int = 0
    row_count: int = 0
    files: list[DataFile] = msgspec.field(default_factory=list)


class LogWriter:
    def __init__(
        self, write: PendingWrite, source: str, ingest_number: int, task_number: int
    ) -> None:
        self._files = DataFileWriter(write)
        self._source = source
        self._ingest_number = ingest_number
        # This fills the digest's bits above its checksum. Of equal versions it prefers the one with
        # all fields, or the later download of a table, whose rows have no dates.
        is_table = source in SOURCES and SOURCES[source].table
        self._rank = ingest_number if is_table else _READER_RANK
        self._next_position = task_number * _POSITIONS_PER_TASK
        self._encode = msgspec.json.Encoder().encode
        self._batches = {kind: _Batch() for kind in Kind}

    def add_entry(
        self, path: str, entry: Entry, file: FileResult, *, is_unverified: bool = False
    ) -> None:
        kind = _KINDS[type(entry)]
        if kind is Kind.RECORD:
            file.version_count += 1
        elif kind is Kind.DELETION:
            file.deletion_count += 1
        else:
            file.reject_count += 1
        self._add(path, kind, self._encode(entry), is_unverified)

    def add_file(self, path: str, file: FileResult) -> None:
        self.add_row(FileRow(path, self._ingest_number, file))

    def add_row(self, row: FileRow) -> None:
        self._add(
            row.path, Kind.FOUND_AGAIN if row.is_found_again else Kind.FILE, self._encode(row)
        )

    def finish(self) -> list[DataFile]:
        for kind in Kind:
            if self._batches[kind].lines:
                self._write(kind)
        return self._files.finish()

    def _add(self, path: str, kind: Kind, line: bytes, is_unverified: bool = False) -> None:
        batch = self._batches[kind]
        batch.lines.append(line)
        batch.paths.append(path)
        batch.unverified.append(is_unverified)
        batch.size += len(line)
        if batch.size >= _BATCH_BYTES or len(batch.lines) >= _BATCH_ROWS:
            self._write(kind)

    def _write(self, kind: Kind) -> None:
        batch, self._batches[kind] = self._batches[kind], _Batch()
        entries = table_of_lines(batch.lines, _ENTRY_SCHEMA)
        checksums = [_content_checksum(one) if kind is Kind.RECORD else None for one in batch.lines]
        columns = {
            "reading": pa.repeat(self._ingest_number, len(entries)),
            "position": np.arange(len(entries)) + self._next_position,
            "path": batch.paths,
            "digest": [self._rank << 32 | crc32(line) for line in batch.lines],
            "is_unverified": batch.unverified,
            "content_checksum": pa.array(checksums, pa.int64()),
            **dict(zip(entries.column_names, entries.columns, strict=True)),
        }
        self._next_position += len(entries)
        self._files.write(INGEST_LOG, pa.table(columns), source=self._source, kind=kind.value)


def _content_checksum(line: bytes) -> int:
    """Has 64 bits, since with 32 some change among a billion records would go unseen."""
    # Figures come late in a long line, so a search from its end is quicker than the pattern's.
    if figures := _FIGURES.match(line, line.rfind(b',"figures":{')):
        line = line[: figures.start()] + line[figures.end() :]
    content = _VERSION.sub(b"", line, count=1)
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def new_parts(lake: Location, files: list[DataFile], source: str, kind: Kind) -> list[Location]:
    """Finds those of the log's uncommitted files that hold this source's rows of this kind."""
    partition = {"source": source, "kind": kind}
    return [file.location(lake) for file in files if file.partition == partition]


def written_files(
    what: str, input_count: int, tasks: list[TaskResult], write: PendingWrite
) -> list[DataFile]:
    """Returns the tasks' files. Raises unless they read all input, and the lake has every row."""
    require_equal_counts(f"files of {what}", input_count, sum(task.input_count for task in tasks))
    files, lake = [file for task in tasks for file in task.files], Location.parse(write.lake)
    found_count = sum(one.row_count for one in files if one.location(lake).info().size == one.size)
    require_equal_counts(f"rows of {what}", sum(task.row_count for task in tasks), found_count)
    return files
