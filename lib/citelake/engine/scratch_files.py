"""Writes the Parquet files of scratch, and says which they are.

Spark may run a task twice, and reports one of the runs. So each run writes under a name of its own,
nothing is renamed, and readers go by the reports.
"""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby, pairwise

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches, task_number, uri
from citelake.engine.tasks import for_each_partition
from citelake.storage.listed_files import files_below
from citelake.storage.location import Location

_PART_FOLDER = "part_number"
_ROW_GROUP_BYTES = 16 * 2**20


class ScratchFile(msgspec.Struct, frozen=True):
    path: str  # within its folder
    size: int
    part: int = 0
    row_count: int = 0  # known only where a task wrote it with Arrow


def write_file(
    folder: Location, part: int, schema: pa.Schema, tables: Iterable[pa.Table]
) -> ScratchFile:
    name, row_count = f"{part}-{os.urandom(8).hex()}.parquet", 0
    folder.make_folder()
    with (folder / name).create() as stream:
        with pq.ParquetWriter(stream, schema, use_dictionary=False, write_statistics=False) as out:
            for table in filter(len, tables):
                out.write_table(table.select(schema.names).cast(schema))
                row_count += len(table)
        return ScratchFile(name, stream.tell(), part, row_count)


def write_frame(frame: DataFrame, folder: Location, task_count: int | None) -> list[ScratchFile]:
    """Writes a frame. With `task_count`, each file has the rows of one value of `part`."""
    # The engine's own writer spares the rows the way to Python, but then the driver renames each
    # file, which on an object store is a copy and a dozen more requests.
    write = _write_with_engine if folder.is_local else _write_with_arrow
    return write(frame, folder, task_count)


def write_partition(
    batches: Batches, folder: Location, part: int | None = None
) -> Iterator[ScratchFile]:
    """Writes a task's rows, if it has any. By default, the part's number is that of the task."""
    if first := next(filter(len, batches), None):
        tables = gathered(map(pa.table, chain([first], batches)), _ROW_GROUP_BYTES)
        yield write_file(folder, task_number() if part is None else part, first.schema, tables)


def found_in(folder: Location) -> list[ScratchFile]:
    return [ScratchFile(f.path.removeprefix(f"{folder}/"), f.size) for f in files_below(folder)]


def gathered(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Joins tables until they have this many bytes."""
    held: list[pa.Table] = []
    for table in filter(len, tables):
        held.append(table)
        if sum(one.nbytes for one in held) >= size:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _write_with_engine(
    frame: DataFrame, folder: Location, task_count: int | None
) -> list[ScratchFile]:
    if task_count:
        frame = frame.withColumn(_PART_FOLDER, F.col("part")).repartition(_PART_FOLDER)
    by = _PART_FOLDER if task_count else None
    frame.write.parquet(uri(frame.sparkSession, folder), partitionBy=by, compression="snappy")
    files = [file for file in found_in(folder) if file.path.endswith(".parquet")]
    if not task_count:
        return files
    return [ScratchFile(file.path, file.size, _part_in(file.path)) for file in files]


def _part_in(path: str) -> int:
    return int(path.removeprefix(f"{_PART_FOLDER}=").partition("/")[0])


def _write_with_arrow(
    frame: DataFrame, folder: Location, task_count: int | None
) -> list[ScratchFile]:
    def write_each_part(batches: Batches) -> Iterator[ScratchFile]:
        for part, rows in groupby(_cut_at_parts(batches), lambda rows: rows["part"][0].as_py()):
            yield from write_partition(rows, folder, part)

    if task_count:
        return for_each_partition(frame, write_each_part, ["part"], hash_partitions=task_count)
    return for_each_partition(frame, partial(write_partition, folder=folder))


def _cut_at_parts(batches: Batches) -> Batches:
    for batch in filter(len, batches):
        changes = np.flatnonzero(np.diff(batch["part"].to_numpy())) + 1
        yield from (batch[start:end] for start, end in pairwise([0, *changes, len(batch)]))
