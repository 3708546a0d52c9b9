"""Reads and writes a Delta table's Parquet files with Arrow, and commits them.

Arrow writes nested records several times faster than the JVM does, and under names by which
`compact` knows a killed job's leftovers. Until the commit, no reader sees the files.
"""

import json
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Field, Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from citelake.lake.folder import LakeFolder
from citelake.lake.lock import confirm_lock
from citelake.lake.odd_paths import storage_options, table_uri
from citelake.lake.own_files import require_own_folders
from citelake.lake.pages import PageWriter
from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import as_declared, conform
from citelake.schema.tables import TABLE_PROPERTIES, Table
from citelake.storage.listed_files import files_below, remove_files
from citelake.storage.location import Location

_BYTES_PER_FILE = 512 * 2**20  # before compression
_ROWS_PER_FILE = 1_000_000
_BYTES_PER_WRITE = 8 * 2**20  # so that small batches share a row group
_COMPRESSION = 3  # about the ratio between memory and file
_COMMITS_PER_CHECKPOINT = 10
_FILES_PER_CHECKPOINT = 20
_UNIQUE_TYPES = (pa.int64(), pa.binary())
Row = dict[str, Any]
# By lake: the "rows" and "bytes" that this process has committed.
COMMITTED: defaultdict[Location, Counter[str]] = defaultdict(Counter)


class PendingWrite(msgspec.Struct, frozen=True):
    """A write that is not committed yet. The names of its files start with its token."""

    lake: str
    token: str


class DataFile(msgspec.Struct):
    table: str
    partition: dict[str, str]
    path: str  # within the table's folder
    size: int = 0
    row_count: int = 0
    # Of the columns that rise through a sorted table.
    least: dict[str, str | int] = msgspec.field(default_factory=dict)
    greatest: dict[str, str | int] = msgspec.field(default_factory=dict)

    def location(self, lake: Location) -> Location:
        return lake / self.table / unquote(self.path)


def stored_files(table: Table, snapshot: Snapshot) -> list[DataFile]:
    """Lists the data files of this version of the table."""
    files = []
    for file in snapshot.files.to_pylist():
        partition = {name: file[f"partition.{name}"] for name in table.partition_by}
        size, row_count = file["size_bytes"], file["num_records"]
        files.append(DataFile(table.name, partition, file["path"], size, row_count))
    return files


def row_groups(table: Table, file: Location) -> Iterator[pa.Table]:
    """Reads a data file, with nulls for its partition and for what the table has gained since."""
    stored = Snapshot.open(file)
    for group in range(stored.num_row_groups):
        yield conform(stored.read_row_group(group, use_threads=False), table.arrow_schema)


class DataFileWriter:
    """A task's open files, one for each partition of a table that it has rows for."""

    def __init__(self, write: PendingWrite) -> None:
        self._write = write
        self._open: dict[tuple[str, ...], _OpenFile] = {}
        self._finished: list[DataFile] = []

    def write(self, table: Table, rows: pa.Table, **partition: str) -> None:
        if not len(rows):
            return
        key = (table.name, *partition.values())
        if key not in self._open:
            self._open[key] = _OpenFile(self._write, table, partition)
        self._open[key].write(rows)
        if self._open[key].is_full:
            self._finished.append(self._open.pop(key).close())

    def finish(self) -> list[DataFile]:
        return self._finished + [file.close() for file in self._open.values()]


class _OpenFile:
    def __init__(self, write: PendingWrite, table: Table, partition: dict[str, str]) -> None:
        folder = "".join(f"{column}={partition[column]}/" for column in table.partition_by)
        # A new name each time, since Spark may run a task twice.
        name = f"{write.token}-{uuid.uuid4().hex}.zstd.parquet"
        self._file = DataFile(table.name, partition, folder + name)
        self._table = table
        parent = Location.parse(write.lake) / table.name / folder
        parent.make_folder()
        self._location = parent / name
        self._schema = pa.schema([f for f in table.arrow_schema if f.name not in partition])
        # In lists, dictionaries save no space after compression, and no query uses statistics.
        flat = [field.name for field in self._schema if not pa.types.is_nested(field.type)]
        # Hashes and counters hardly repeat, and a dictionary of them is slow to build.
        repeating = [name for name in flat if self._schema.field(name).type not in _UNIQUE_TYPES]
        self._writer = pq.ParquetWriter(
            self._location.arrow_path,
            self._schema,
            self._location.filesystem,
            compression="zstd",
            use_dictionary=repeating,
            write_statistics=flat,
            store_schema=False,
        )
        self._pages = PageWriter(self._location, table) if table.page_bytes else None
        self._unpacked_bytes = 0
        self._held: list[pa.Table] = []

    @property
    def is_full(self) -> bool:
        return self._unpacked_bytes >= _BYTES_PER_FILE or self._file.row_count >= _ROWS_PER_FILE

    def write(self, rows: pa.Table) -> None:
        # A partition's value is in the file's path, so the rows need not repeat it.
        rows = rows.drop_columns([one for one in self._file.partition if one in rows.column_names])
        self._held.append(as_declared(rows, self._schema, self._table.name))
        if sum(held.nbytes for held in self._held) >= _BYTES_PER_WRITE:
            self._flush()
        for name in self._table.sorted_columns:
            self._file.least.setdefault(name, rows[name][0].as_py())
            self._file.greatest[name] = rows[name][-1].as_py()
        self._file.row_count += len(rows)
        self._unpacked_bytes += rows.nbytes

    def close(self) -> DataFile:
        if self._held:
            self._flush()
        self._writer.close()
        if self._pages:
            self._pages.close()
        self._file.size = self._location.info().size
        return self._file

    def _flush(self) -> None:
        rows, self._held = pa.concat_tables(self._held), []
        rows_per_group = self._table.row_group_bytes * _COMPRESSION * len(rows) // rows.nbytes + 1
        self._writer.write_table(rows, rows_per_group)
        if self._pages:
            self._pages.write(rows)


def write_files(write: PendingWrite, table: Table, tables: Iterable[pa.Table]) -> list[DataFile]:
    """Writes rows of a table that has no partitions."""
    writer = DataFileWriter(write)
    for rows in tables:
        writer.write(table, rows)
    return writer.finish()


@contextmanager
def pending_write(lake: Location, *tables: Table) -> Iterator[PendingWrite]:
    """Begins a write. Commit its files after the block; if the block fails, they are deleted."""
    require_own_folders(lake, tables)
    write = PendingWrite(str(lake), uuid.uuid4().hex[:12])
    try:
        yield write
    except BaseException:
        files = (file.location for table in tables for file in files_below(lake / table.name))
        remove_files(file for file in files if file.name.startswith(f"{write.token}-"))
        raise


def commit_files(
    root: Location,
    table: Table,
    files: Sequence[DataFile],
    provenance: str,
    *,
    replace: bool = False,
    sources: Collection[str] = (),
    removed: Sequence[DataFile] = (),
) -> None:
    """Commits the table's files among these. `sources` limits what is replaced.

    Without `replace`, the files are added, and those in `removed` go in the same commit.
    """
    folder, now = root / table.name, time.time_ns() // 1_000_000
    files = [file for file in files if file.table == table.name]
    actions = [
        AddAction(
            path=file.path,
            size=file.size,
            partition_values=file.partition,
            modification_time=now,
            data_change=True,
            stats=json.dumps(
                {"numRecords": file.row_count, "minValues": file.least, "maxValues": file.greatest}
            ),
        )
        for file in files
    ]
    schema = Schema.from_arrow(
        pa.schema(
            [pa.field(c.name, c.type, metadata={"comment": c.comment}) for c in table.columns]
        )
    )
    properties = CommitProperties(custom_metadata={"userMetadata": provenance})

    confirm_lock(root)
    if current := Snapshot.if_present(folder):
        if not replace:
            _add_new_columns(current.delta_table, schema)
        current.delta_table.create_write_transaction(
            [*actions, *(_removal(file, now) for file in removed)],
            "overwrite" if replace else "append",
            schema,
            list(table.partition_by),
            [("source", "in", list(sources))] if sources else None,
            commit_properties=properties,
        )
        # A reader reads all commits since the last checkpoint, and an overwrite lists every file.
        is_due = (current.version + 1) % _COMMITS_PER_CHECKPOINT == 0
        if is_due or len(actions) >= _FILES_PER_CHECKPOINT:
            Snapshot(folder).delta_table.create_checkpoint()
        _remove_checkpoint_hint(folder)
    else:
        create_table_with_add_actions(
            table_uri(folder),
            schema,
            actions,
            partition_by=list(table.partition_by),
            configuration={f"delta.{name}": value for name, value in TABLE_PROPERTIES.items()},
            storage_options=storage_options(folder),
            commit_properties=properties,
        )
    for file in files:
        COMMITTED[root].update(rows=file.row_count, bytes=file.size)


def restore(root: Location, earlier: Snapshot) -> None:
    """Commits a version of a table that holds what this earlier one did."""
    confirm_lock(root)
    Snapshot(earlier.folder).delta_table.restore(earlier.version)
    _remove_checkpoint_hint(earlier.folder)


def _remove_checkpoint_hint(folder: Location) -> None:
    """The file is optional. With it, Sail cannot open the versions from before that checkpoint."""
    (folder / "_delta_log" / "_last_checkpoint").remove_file()


def _removal(file: DataFile, now: int) -> RemoveAction:
    return RemoveAction(
        path=file.path,
        data_change=True,
        deletion_timestamp=now,
        size=file.size,
        partition_values={**file.partition},
    )


def _add_new_columns(table: DeltaTable, declared: Schema) -> None:
    """Extends the table's schema before an append. An overwrite does so by itself."""
    stored = {field.name: field for field in table.schema().fields}
    changed = [
        # Delta refuses another comment for a column that it has.
        Field(field.name, field.type) if field.name in stored else field
        for field in declared.fields
        if field.name not in stored or stored[field.name].type != field.type
    ]
    if changed:
        table.alter.add_columns(changed)


def read_rows(folder: LakeFolder, table: Table) -> list[Row]:
    """Reads a small table on the driver, such as one with a row for each source."""
    snapshot = folder.snapshot(table)
    return snapshot.require_whole().read(table.arrow_schema).to_pylist() if snapshot else []


def write_rows(
    root: Location, table: Table, rows: Sequence[Row], *, replace: bool, provenance: str = "{}"
) -> None:
    """Writes and commits the rows of a small table, on the driver."""
    with pending_write(root, table) as write:
        files = write_files(write, table, [table.of_rows(rows)])
    commit_files(root, table, files, provenance, replace=replace)
