"""Entries as rows of the ingest log, in Arrow batches."""

import io

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json
from isal.isal_zlib import crc32

from citelake.lake.tables import INGEST_LOG
from citelake.sources.ingest.ledger import FileReading, Kind
from citelake.sources.model import Deletion, Entry, Record, Reject

_KINDS = {Record: Kind.VERSION, Deletion: Kind.DELETION, Reject: Kind.REJECT}
_ADDED_COLUMNS = ("source", "kind", "reading", "position", "path", "digest")
_ENTRY_SCHEMA = pa.schema(
    [field for field in INGEST_LOG.arrow_schema if field.name not in _ADDED_COLUMNS]
)
_BATCH_BYTES = 8 * 2**20
# A task numbers its rows from its own multiple of this.
_POSITIONS_PER_TASK = 2**36


class LogRows:
    """Goes by way of JSON, which Arrow parses several times faster than it converts objects."""

    def __init__(self, source: str, reading: int, task_number: int) -> None:
        self._source = source
        self._reading = reading
        self._next_position = task_number * _POSITIONS_PER_TASK
        self._encode = msgspec.json.Encoder().encode
        self._start_batch()

    @property
    def is_full(self) -> bool:
        return self._size >= _BATCH_BYTES

    def add_entry(self, path: str, entry: Entry, file: FileReading) -> None:
        kind = _KINDS[type(entry)]
        if kind is Kind.VERSION:
            file.version_count += 1
        elif kind is Kind.DELETION:
            file.deletion_count += 1
        else:
            file.reject_count += 1
        self._add(path, kind, self._encode(entry))

    def add_file(self, path: str, file: FileReading) -> None:
        self._add(path, Kind.FILE, self._encode({"file": file}))

    def take(self) -> list[pa.RecordBatch]:
        count = len(self._lines)
        if not count:
            return []
        text = b"\n".join(self._lines)
        entries = pyarrow.json.read_json(
            io.BytesIO(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(explicit_schema=_ENTRY_SCHEMA),
        )
        columns = {
            "source": pa.repeat(self._source, count),
            "kind": pa.array(self._kinds, pa.string()),
            "reading": pa.repeat(self._reading, count),
            "position": np.arange(count) + self._next_position,
            "path": self._paths,
            "digest": [crc32(line) for line in self._lines],
            **dict(zip(entries.column_names, entries.columns, strict=True)),
        }
        self._next_position += count
        self._start_batch()
        return list(pa.table(columns, schema=INGEST_LOG.arrow_schema).to_batches())

    def _add(self, path: str, kind: Kind, line: bytes) -> None:
        self._lines.append(line)
        self._kinds.append(kind.value)
        self._paths.append(path)
        self._size += len(line)

    def _start_batch(self) -> None:
        self._lines: list[bytes] = []
        self._kinds: list[str] = []
        self._paths: list[str] = []
        self._size = 0
