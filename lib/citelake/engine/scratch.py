"""A folder for what a job computes once and reads several times."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from citelake.engine.backend import is_on_one_machine, read_named, read_parquet, task_slots
from citelake.engine.scratch_files import ScratchFile, found_in, write_frame, write_partition
from citelake.engine.tasks import for_each_partition, run_tasks
from citelake.errors import CitelakeError, UsageError
from citelake.lake.data_files import DataFile
from citelake.lake.reader_folders import new_reader_folder
from citelake.storage.listed_files import files_below
from citelake.storage.location import Location

Materialize = Callable[[DataFrame], DataFrame]
Files = Sequence[ScratchFile | DataFile]
_MARKER = "in-use"


class Scratch:
    """Keeps frames as Parquet files, which outlive a lost executor and let readers skip columns.

    Each file is noted once it is written. Readers take no others, and `require_whole` comes before
    anything is committed.
    """

    def __init__(self, spark: SparkSession, folder: Location | str) -> None:
        self.spark = spark
        self.folder = folder if isinstance(folder, Location) else Location.parse(folder)
        self._files: dict[Location, Files] = {}  # by their folder

    def new_folder(self) -> Location:
        if not self._files:
            self._mark()
        return self.folder / uuid.uuid4().hex

    def note_files(self, written: Location, files: Files | None = None) -> Location:
        """Notes the files that tasks have reported or, if the driver wrote the folder, all."""
        self._files[written] = found_in(written) if files is None else files
        return written

    def require_whole(self) -> None:
        """Raises if files that were written here have gone since."""
        # Listing an object store is slow. An object is whole or absent, and its reader misses it.
        if self.folder.is_local or not (self.folder / _MARKER).exists():
            self._require_each_file()

    @contextmanager
    def checked(self) -> Iterator["Scratch"]:
        """Checks the files when the block ends, since their loss also explains a failure."""
        if self.folder.is_local and not is_on_one_machine(self.spark):
            self._require_shared()
        try:
            yield self
        except Exception:
            self._require_each_file()
            raise
        self.require_whole()

    def materialize(self, frame: DataFrame) -> DataFrame:
        return self.read(self.write(frame), frame.schema)

    def materialize_tables(self, tables: Iterable[pa.Table]) -> DataFrame:
        """Makes a frame of one or more of the driver's tables."""
        file = self.new_folder() / "0.parquet"
        schema = write_tables(file, tables)
        self.note_files(file.parent)
        return self.read(file, schema)

    def stream(self, frame: DataFrame, order: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yields the frame's rows in this order, without holding them all."""
        folder = self.new_folder()
        files = for_each_partition(frame, partial(write_partition, folder=folder), order)
        self.require_whole()
        for file in sorted(files, key=lambda file: file.part):
            yield from pq.ParquetFile((folder / file.path).open()).iter_batches()

    def read(self, place: Location, schema: StructType) -> DataFrame:
        """Reads a noted folder, or a single file."""
        if place not in self._files:
            return read_parquet(self.spark, [place], schema)
        return read_named(self.spark, place, [file.path for file in self._files[place]], schema)

    def remove(self, written: Location) -> None:
        del self._files[written]
        written.remove_folder()

    def clear(self) -> None:
        self.folder.remove_folder()
        self._files.clear()

    def write(self, frame: DataFrame) -> Location:
        folder = self.new_folder()
        return self.note_files(folder, write_frame(frame, folder, None))

    def _mark(self) -> Location:
        """Writes a file that shows the loss of everything, even before another is noted."""
        marker, content = self.folder / _MARKER, b"in use\n"
        marker.replace_bytes(content, syncs=False)
        self.note_files(self.folder, [ScratchFile(_MARKER, len(content))])
        return marker

    def _require_each_file(self) -> None:
        found = {file.path: file.size for file in files_below(self.folder)} if self._files else {}
        for folder, files in self._files.items():
            if any(found.get(f"{folder}/{file.path}", -1) < file.size for file in files):
                raise CitelakeError(
                    f"files in {self.folder.parent} were deleted while the job needed them, so it "
                    "stopped and the last build stands: run it again"
                )

    def _require_shared(self) -> None:
        """Executors would write to disks of their own, and the driver would find no rows."""
        markers = [self._mark().path] * task_slots(self.spark)
        if not all(run_tasks(self.spark, markers, os.path.exists)):
            raise UsageError(
                f"the executors do not see {self.folder.parent}: put the lake, or for a job that "
                "only reads it CITELAKE_SCRATCH, on an object store or a disk that all mount"
            )


def write_tables(file: Location, tables: Iterable[pa.Table]) -> StructType:
    """Writes one or more tables to a Parquet file, holding one at a time. Returns their schema."""
    first = next(rest := iter(tables))
    file.parent.make_folder()
    with file.create() as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)
    return from_arrow_schema(first.schema)


@contextmanager
def temporary_folder(lake: Location | None = None) -> Iterator[Location]:
    """Makes a scratch folder for a job that writes no table.

    It lies in CITELAKE_SCRATCH, else in `lake` if that can be written, else on this machine.
    """
    chosen = os.environ.get("CITELAKE_SCRATCH")
    in_lake = new_reader_folder(lake) if lake and not chosen else None
    folder = in_lake or _private_folder(Location.parse(chosen or tempfile.gettempdir()))
    try:
        yield folder
    finally:
        folder.remove_folder()


def _private_folder(parent: Location) -> Location:
    folder = parent / f"citelake-{uuid.uuid4().hex}"
    if parent.is_local:
        parent.make_folder()
        # Executors may run as another user, for whom the parent was opened to one group alone.
        is_for_group = Path(parent.path).stat().st_mode & 0o077 == 0o070
        Path(folder.path).mkdir(0o770 if is_for_group else 0o700)
    return folder
