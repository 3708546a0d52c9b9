"""One version of a Delta table, whole or in slices, read by delta-rs and Arrow. Starts no JVM."""

import math
import re
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from citelake.errors import CitelakeError
from citelake.lake.odd_paths import storage_options, table_uri
from citelake.schema.arrow import conform
from citelake.storage.listed_files import ListedFile, files_below
from citelake.storage.location import Location

_PARQUET_END = b"PAR1"
_COMMIT = re.compile(r"/_delta_log/[0-9]+\.json$")


class Snapshot:
    def __init__(self, folder: Location, version: int | None = None) -> None:
        self.folder = folder
        try:
            self.delta_table = DeltaTable(table_uri(folder), version, storage_options(folder))
        except DeltaError as error:
            raise _damage(folder, str(error).partition("\n")[0]) from error

    @classmethod
    def if_present(cls, folder: Location) -> "Snapshot | None":
        if not (folder / "_delta_log").exists():
            return None
        try:
            return cls(folder)
        except CitelakeError:
            # A writer that was killed may have left a folder with no commit in it.
            if DeltaTable.is_deltatable(table_uri(folder), storage_options(folder)):
                raise
            return None

    @property
    def version(self) -> int:
        return self.delta_table.version()

    @property
    def table_id(self) -> str:
        return str(self.delta_table.metadata().id)

    @property
    def column_names(self) -> list[str]:
        return [field.name for field in self.delta_table.schema().fields]

    @property
    def data_paths(self) -> set[str]:
        return {str(self.data_file(path)) for path in self.files["path"].to_pylist()}

    def missing_files(self) -> set[str]:
        """The data files that the log names, and that are gone or were copied only in part."""
        paths = map(str, self.data_files())
        sizes = dict(zip(paths, self.files["size_bytes"].to_pylist(), strict=True))
        missing = set(sizes)
        for file in files_below(self.folder):
            if sizes.get(file.path) == file.size and _has_its_end(file):
                missing.discard(file.path)
            elif not file.size and _COMMIT.search(file.path):
                # Delta would take it for a commit that changed nothing, and give older rows.
                raise _damage(self.folder, f"{file.location.name} is empty")
        return missing

    def require_whole(self) -> "Snapshot":
        if lost := self.missing_files():
            raise CitelakeError(
                f"{min(lost)} was deleted, cut short or compacted away: open the lake again, or "
                "restore the file"
            )
        return self

    @cached_property
    def files(self) -> pa.Table:
        """One row per data file: path, size_bytes, num_records, partition.*, min.* and max.*."""
        return pa.table(self.delta_table.get_add_actions(flatten=True))

    def has_data_of(self, version: int) -> bool:
        """Whether the table holds what it held then. A vacuum adds versions, but no change."""
        if not 0 <= version < self.version:
            return version == self.version
        return Snapshot(self.folder, version).data_paths == self.data_paths

    def row_count(self, **partition: str) -> int:
        return self._total("num_records", partition)

    def size_bytes(self, **partition: str) -> int:
        return self._total("size_bytes", partition)

    def partition_values(self, column: str) -> set[str]:
        return set(self.files[f"partition.{column}"].to_pylist()) if len(self.files) else set()

    def read(self, schema: pa.Schema, **partition: str) -> pa.Table:
        """Reads these columns of a small table or partition, whole."""
        parts = (self.open(file).read(schema.names) for file in self.data_files(**partition))
        return pa.concat_tables([schema.empty_table(), *(conform(part, schema) for part in parts)])

    def data_files(self, **partition: str) -> list[Location]:
        return [self.data_file(path) for path in self.files_in(partition)["path"].to_pylist()]

    def data_file(self, logged_path: str) -> Location:
        return self.folder / unquote(logged_path)

    @staticmethod
    def open(file: Location, footer: pq.FileMetaData | None = None) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(file.arrow_path, metadata=footer, filesystem=file.filesystem)
        except FileNotFoundError:
            raise CitelakeError(
                f"{file} was compacted away or deleted: open the lake again, or restore the file"
            ) from None

    def _total(self, column: str, partition: dict[str, str]) -> int:
        return int(pc.sum(self.files_in(partition)[column]).as_py() or 0)

    def files_in(self, partition: dict[str, str]) -> pa.Table:
        files = self.files
        for column, value in partition.items():
            if len(files):
                files = files.filter(pc.field(f"partition.{column}") == value)
        return files


def _damage(folder: Location, cause: str) -> CitelakeError:
    return CitelakeError(
        f"the table {folder} is missing or damaged ({cause}): restore it, or, unless it is "
        "ingest_log, delete it and run its job again"
    )


def _has_its_end(file: ListedFile) -> bool:
    """A copy may take its full size at once, and so end in zeros. An object is whole or absent."""
    if not file.location.is_local:
        return True
    with file.location.open() as stream:
        stream.seek(file.size - len(_PARQUET_END))
        return stream.read() == _PARQUET_END


class FileSlice(NamedTuple):
    """As many rows of a Parquet file as one task can hold."""

    file: Location
    start: int
    row_count: int

    def read(self, schema: pa.Schema) -> pa.Table:
        return conform(self.read_fields(schema.names), schema)

    def read_fields(self, paths: list[str]) -> pa.Table:
        """Reads columns, or fields of nested ones, by their paths in the Parquet file."""
        parquet = Snapshot.open(self.file)
        sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
        starts = list(accumulate(sizes, initial=0))
        groups = [
            group
            for group in range(len(sizes))
            if starts[group] < self.start + self.row_count and starts[group + 1] > self.start
        ]
        rows = parquet.read_row_groups(groups, paths, use_threads=False)
        return rows.slice(self.start - starts[groups[0]], self.row_count)


def slice_file(file: Location, row_count: int, max_rows: int) -> list[FileSlice]:
    """Cuts a file into slices of equal length, of which the last may be a little shorter."""
    if not row_count:
        return []
    length = math.ceil(row_count / math.ceil(row_count / max_rows))
    starts = range(0, row_count, length)
    return [FileSlice(file, start, min(length, row_count - start)) for start in starts]


def slice_table(table: Snapshot, max_bytes: int, **partition: str) -> list[FileSlice]:
    """Cuts the table's files into slices of at most about this size, as stored."""
    slices = []
    for file in table.files_in(partition).to_pylist():
        max_rows = file["num_records"] * max_bytes // file["size_bytes"] + 1
        slices += slice_file(table.data_file(file["path"]), file["num_records"], max_rows)
    return slices


def slices_by_source(table: Snapshot, max_bytes: int) -> list[tuple[str, FileSlice]]:
    sources = sorted(table.partition_values("source"))
    return [(name, one) for name in sources for one in slice_table(table, max_bytes, source=name)]
