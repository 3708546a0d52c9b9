"""Rows in scratch, in numbered parts that each fit in a task's memory.

Spark's costs are per row, and highest for wide rows on their way to Python. So tasks read and
write whole parts with Arrow, while Spark joins a few of their columns and deals the results out.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from citelake.engine.backend import read_named, task_slots
from citelake.engine.scratch import Scratch
from citelake.engine.scratch_files import ScratchFile, write_file, write_frame
from citelake.engine.tasks import run_tasks
from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.storage.location import Location

Result = TypeVar("Result")
_TASKS_PER_SLOT = 3
_MAX_PARTS_PER_TASK = 16


@dataclass(frozen=True)
class Parts:
    folder: Location
    schema: pa.Schema
    paths: list[list[str]]  # of each part's files, within the folder
    row_count: int  # known only where `write_file` wrote the parts

    @property
    def count(self) -> int:
        return len(self.paths)

    def read(self, number: int, columns: Sequence[str] | None = None) -> pa.Table:
        schema = pa.schema(map(self.schema.field, columns or self.schema.names))
        files = (Snapshot.open(self.folder / path) for path in self.paths[number])
        tables = (file.read(schema.names, use_threads=False) for file in files)
        return pa.concat_tables([schema.empty_table(), *(conform(one, schema) for one in tables)])

    def frame(self, spark: SparkSession) -> DataFrame:
        paths = [path for of_part in self.paths for path in of_part]
        return read_named(spark, self.folder, paths, from_arrow_schema(self.schema))


def write_parts(
    scratch: Scratch, count: int, schema: pa.Schema, produce: Callable[[int], Iterable[pa.Table]]
) -> Parts:
    """Writes each part's rows, which `produce` gives for its number."""
    folder = scratch.new_folder()
    files = for_each_part(scratch.spark, count, lambda n: write_file(folder, n, schema, produce(n)))
    return as_parts(scratch, folder, schema, count, files)


def split(scratch: Scratch, frame: DataFrame, count: int) -> Parts:
    """Deals rows out by their column `part`."""
    folder = scratch.new_folder()
    files = write_frame(frame, folder, len(task_groups(scratch.spark, count))) if count else []
    return as_parts(scratch, folder, to_arrow_schema(frame.schema), count, files)


def as_parts(
    scratch: Scratch, folder: Location, schema: pa.Schema, count: int, files: list[ScratchFile]
) -> Parts:
    """Notes the files that tasks have written to a folder of scratch."""
    scratch.note_files(folder, files)
    paths: list[list[str]] = [[] for _ in range(count)]
    for file in sorted(files, key=lambda file: file.path):
        paths[file.part].append(file.path)
    return Parts(folder, schema, paths, sum(file.row_count for file in files))


def for_each_part(spark: SparkSession, count: int, work: Callable[[int], Result]) -> list[Result]:
    """Runs `work` for each number, in tasks. The results come back in order, and must be small."""
    results = run_tasks(spark, task_groups(spark, count), lambda numbers: list(map(work, numbers)))
    return [results[number % len(results)][number // len(results)] for number in range(count)]


def task_groups(spark: SparkSession, count: int) -> list[list[int]]:
    """Shares the parts' numbers out among tasks, since each task has a fixed cost."""
    task_count = max(_TASKS_PER_SLOT * task_slots(spark), count // _MAX_PARTS_PER_TASK)
    return [list(range(first, count, task_count)) for first in range(min(task_count, count))]


def part_count(spark: SparkSession, row_count: int, max_rows: int) -> int:
    """Chooses a number of parts that keeps all slots busy, unless the parts would be tiny."""
    slots = task_slots(spark)
    even = slots * math.ceil(row_count / max_rows / slots)
    return max(min(even, 10 * row_count // max_rows), 1)
