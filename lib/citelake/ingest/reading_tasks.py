"""Parses files into rows of the log, in tasks of about equal size."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial

import msgspec
from msgspec.structs import replace
from pyspark.sql import SparkSession

from citelake.engine.backend import task_slots
from citelake.engine.tasks import balance, run_tasks
from citelake.errors import require_equal_counts
from citelake.ingest.log_rows import LogWriter, TaskResult, written_files
from citelake.ingest.staging import folder_name, stage, staged_chunks
from citelake.ingest.streams import FileChecksums, FileStream, checksums_of, weight_of
from citelake.lake.data_files import DataFile, PendingWrite
from citelake.lake.ingest_log import FileResult, FileRow, Outcome
from citelake.progress import step
from citelake.sources.chunk import Chunk
from citelake.sources.problems import Reject, reason_for, reject
from citelake.sources.reading import parse
from citelake.sources.source import Entry
from citelake.storage.listed_files import ListedFile
from citelake.storage.location import Location

_MIB = 2**20
# Sizes of files as stored, which is mostly compressed.
NEVER_CUT_BELOW = 32 * _MIB
_ALWAYS_CUT_ABOVE = 2048 * _MIB
_MIN_TASK_BYTES = 2 * _MIB
_MAX_TASK_BYTES = 128 * _MIB
# Uncompressed, and a usual ratio between the two.
STAGED_PART_BYTES = 64 * _MIB
_COMPRESSION_RATIO = 8


class FileSplit(msgspec.Struct):
    """A whole file, or one staged part of a stream that was cut."""

    source: str
    row: FileRow  # of a staged part, it says how the whole stream ended
    weight: int
    staged_at: Location | None = None
    staged_size: int = 0
    reports_problem: bool = True  # only one part of a stream does

    def is_lost(self) -> bool:
        return bool(self.staged_at and self.staged_at.info().size != self.staged_size)


class ReadingPlan(msgspec.Struct):
    number: int
    write: PendingWrite
    splits: list[FileSplit]  # of one source


def take_checksums(spark: SparkSession, files: Sequence[tuple[str, ListedFile]]) -> FileChecksums:
    groups = balance(files, lambda item: weight_of(item[1]), task_slots(spark))
    results = run_tasks(spark, groups, checksums_of)
    checksums = {key: checksum for result in results for key, checksum in result.items()}
    require_equal_counts("checksums of files", len(files), len(checksums))
    return checksums


def read_files(
    spark: SparkSession,
    rows: Sequence[tuple[str, FileRow]],
    write: PendingWrite,
    staging: Location,
    first_task: int,
) -> list[DataFile]:
    """Reads these sources' files into new files of the log, which are not yet committed.

    A row without a checksum gets it as the file is read.
    """
    slots = task_slots(spark)
    splits = [FileSplit(source, row, weight_of(row.listed)) for source, row in rows]
    whole, streams = _cut_large_streams(spark, splits, slots, staging)
    splits = whole + [part for parts in streams for part in parts]

    # A few tasks to a slot even out their differences, and show progress.
    task_weight = sum(split.weight for split in splits) / (4 * slots)
    task_weight = min(max(task_weight, _MIN_TASK_BYTES), _MAX_TASK_BYTES)
    groups = [run for parts in streams for run in _runs(parts, task_weight)]
    for source in dict(rows):
        own = [split for split in whole if split.source == source]
        task_count = math.ceil(sum(split.weight for split in own) / task_weight)
        groups += balance(own, lambda split: split.weight, task_count)

    step("Reading the dumps")
    plans = [ReadingPlan(number, write, group) for number, group in enumerate(groups, first_task)]
    tasks = run_tasks(spark, plans, _read_or_resume)
    files = written_files("the dumps", len(splits), tasks, write)
    if streams:
        staging.remove_folder()
    return files


def _runs(parts: list[FileSplit], task_weight: float) -> list[list[FileSplit]]:
    """Groups a stream's parts in their order, so that the positions of its rows follow the file."""
    length = max(1, round(task_weight / parts[0].weight))
    return [parts[start : start + length] for start in range(0, len(parts), length)]


def _cut_large_streams(
    spark: SparkSession, splits: list[FileSplit], slots: int, staging: Location
) -> tuple[list[FileSplit], list[list[FileSplit]]]:
    """Returns the files that stay whole, and the parts of each that would keep others waiting."""
    fair_share = sum(split.weight for split in splits) / slots
    limit = min(max(1.25 * fair_share, NEVER_CUT_BELOW), _ALWAYS_CUT_ABOVE)
    large = [split for split in splits if split.weight > limit]
    if not large:
        return splits, []

    step("Cutting large streams")
    cut = partial(_cut_stream, staging=staging, part_bytes=STAGED_PART_BYTES)
    streams = run_tasks(spark, large, cut)
    require_equal_counts("split files", len(large), len(streams))
    return [split for split in splits if split.weight <= limit], streams


def _cut_stream(whole: FileSplit, staging: Location, part_bytes: int) -> list[FileSplit]:
    folder = staging / folder_name(whole.source, whole.row)
    staged = stage(whole.source, whole.row, folder, part_bytes)
    return [
        FileSplit(
            whole.source,
            # Each part counts its entries in a result of its own.
            replace(whole.row, file=copy(staged.result), checksum=staged.checksum),
            weight=part.unpacked_size // _COMPRESSION_RATIO + 1,
            staged_at=folder / part.name,
            staged_size=part.size,
            reports_problem=part is staged.parts[-1],
        )
        for part in staged.parts
    ]


def _read_or_resume(plan: ReadingPlan) -> TaskResult:
    """Takes over what a killed job has written of the same parts, for the same ingest."""
    if not (staged_at := plan.splits[0].staged_at):
        return _read_splits(plan)
    name = hashlib.sha256(msgspec.json.encode((plan.number, plan.splits))).hexdigest()
    note, lake = staged_at.parent / name, Location.parse(plan.write.lake)
    with suppress(FileNotFoundError):
        left = msgspec.json.decode(note.read_bytes(), type=TaskResult)
        if all(file.location(lake).info().size == file.size for file in left.files):
            return left
    result = _read_splits(plan)
    note.replace_bytes(msgspec.json.encode(result))
    return result


def _read_splits(plan: ReadingPlan) -> TaskResult:
    first = plan.splits[0]
    log = LogWriter(plan.write, first.source, first.row.ingest_number, plan.number)
    # The driver counts what was read, and says what is wrong.
    results = [_read_split(split, log) for split in plan.splits if not split.is_lost()]
    row_count = sum(1 + file.entry_count for file in results)
    return TaskResult(len(results), row_count, log.finish())


def _read_split(split: FileSplit, log: LogWriter) -> FileResult:
    row, stream = split.row, None
    if split.staged_at:
        chunks, file = staged_chunks(split.staged_at), row.file
    else:
        stream = FileStream.of_row(split.source, row)
        chunks, file = stream.chunks(), stream.result

    path = row.path
    for chunk in chunks:
        for entry in _entries(split.source, chunk):
            log.add_entry(path, entry, file, is_unverified=chunk.is_unverified)
    if file.outcome == Outcome.TRUNCATED and split.reports_problem:
        log.add_entry(path, Reject("end of file", "truncated file", file.problem or ""), file)
    checksum = row.checksum or (stream.checksum() if stream else None)
    log.add_row(replace(row, file=file, checksum=checksum))
    return file


def _entries(source: str, chunk: Chunk) -> Iterator[Entry]:
    try:
        yield from parse(source, chunk)
    except Exception as error:
        yield reject(chunk.locate(f"line {chunk.first} and on"), reason_for(error), chunk.data)
