"""Files become rows of the log, in tasks of about equal size."""

import math
import uuid
from collections.abc import Sequence

import msgspec

from citelake.lake.data_files import DataFile, Delivery
from citelake.lake.listing import ListedFile
from citelake.lake.location import Location
from citelake.lake.scratch import Scratch
from citelake.lake.settings import task_slots
from citelake.lake.tasks import balance, run_tasks
from citelake.progress import step
from citelake.sources.ingest.ledger import FileReading, Outcome
from citelake.sources.ingest.log_rows import LogWriter
from citelake.sources.ingest.selection import Selection
from citelake.sources.ingest.streams import FileStream, stage_chunks, staged_chunks
from citelake.sources.model import Reject
from citelake.sources.reading import parse

_MIB = 2**20
# Sizes of files as stored, which is mostly compressed.
NEVER_CUT_BELOW = 32 * _MIB
_ALWAYS_CUT_ABOVE = 2048 * _MIB
_SMALLEST_TASK = 2 * _MIB
_LARGEST_TASK = 128 * _MIB
_COST_OF_OPENING = 8 * 1024
# Uncompressed, and a usual ratio between the two.
STAGED_PART_BYTES = 64 * _MIB
_COMPRESSION_RATIO = 8


class Piece(msgspec.Struct):
    """A whole file, or one staged part of a stream that was cut."""

    source: str
    file: ListedFile
    weight: int
    staged_at: str | None = None
    ending: FileReading | None = None  # of the stream that was cut
    reports_problem: bool = True  # only one part of a stream does


class ReadingPlan(msgspec.Struct):
    number: int
    reading: int
    delivery: Delivery
    pieces: list[Piece]  # of one source


class CuttingPlan(msgspec.Struct):
    whole: Piece
    folder: str
    part_bytes: int


def read_files(
    selections: Sequence[Selection], reading: int, delivery: Delivery, scratch: Scratch
) -> list[DataFile]:
    """The new files of the log, written and not yet committed."""
    slots = task_slots(scratch.spark)
    pieces = [
        Piece(selection.source, file, weight=file.size + _COST_OF_OPENING)
        for selection in selections
        for file in selection.to_read
    ]
    pieces = _cut_large_streams(pieces, slots, scratch)

    # A few tasks to a slot even out their differences, and show progress.
    task_weight = sum(piece.weight for piece in pieces) / (4 * slots)
    task_weight = min(max(task_weight, _SMALLEST_TASK), _LARGEST_TASK)
    groups = []
    for selection in selections:
        own = [piece for piece in pieces if piece.source == selection.source]
        task_count = math.ceil(sum(piece.weight for piece in own) / task_weight)
        groups += balance(own, lambda piece: piece.weight, task_count)

    step("Reading the dumps")
    plans = [ReadingPlan(number, reading, delivery, group) for number, group in enumerate(groups)]
    written = run_tasks(scratch.spark, plans, _read_pieces, list[DataFile])
    return [file for files in written for file in files]


def _cut_large_streams(pieces: list[Piece], slots: int, scratch: Scratch) -> list[Piece]:
    """One task cuts each file that would otherwise keep all the other tasks waiting."""
    fair_share = sum(piece.weight for piece in pieces) / slots
    limit = min(max(1.25 * fair_share, NEVER_CUT_BELOW), _ALWAYS_CUT_ABOVE)
    large = [piece for piece in pieces if piece.weight > limit]
    if not large:
        return pieces

    step("Cutting large streams")
    folder = scratch.new_folder()
    folder.make_folder()
    plans = [CuttingPlan(piece, str(folder), STAGED_PART_BYTES) for piece in large]
    streams = run_tasks(scratch.spark, plans, _cut_stream, list[Piece])
    parts = [part for stream in streams for part in stream]
    return [piece for piece in pieces if piece.weight <= limit] + parts


def _cut_stream(plan: CuttingPlan) -> list[Piece]:
    stream = FileStream(plan.whole.source, plan.whole.file)
    chunks = stream.chunks()
    parts = []
    while True:
        # A new name each time, since Spark may run this task twice at once.
        location = Location.parse(plan.folder) / uuid.uuid4().hex
        size = stage_chunks(chunks, location, plan.part_bytes)
        is_last = size < plan.part_bytes
        weight = size // _COMPRESSION_RATIO + _COST_OF_OPENING
        parts.append(
            Piece(stream.source, stream.file, weight, str(location), stream.reading, is_last)
        )
        if is_last:
            return parts


def _read_pieces(plan: ReadingPlan) -> list[DataFile]:
    log = LogWriter(plan.delivery, plan.pieces[0].source, plan.reading, plan.number)
    for piece in plan.pieces:
        _read_piece(piece, log)
    return log.finish()


def _read_piece(piece: Piece, log: LogWriter) -> None:
    if piece.staged_at and piece.ending:
        chunks, file = staged_chunks(Location.parse(piece.staged_at)), piece.ending
    else:
        stream = FileStream(piece.source, piece.file)
        chunks, file = stream.chunks(), stream.reading

    path = piece.file.path
    for chunk in chunks:
        for entry in parse(piece.source, chunk):
            log.add_entry(path, entry, file)
    if file.outcome == Outcome.TRUNCATED and piece.reports_problem:
        log.add_entry(path, Reject("end of file", "truncated file", file.problem or ""), file)
    log.add_file(path, file)
