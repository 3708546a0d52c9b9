"""Adds dumps to the log, or swaps one in. Starts Spark only if there is something to read.

Files are read in batches, so that a kill loses minutes. A commit has whole files, and doubles none.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import TYPE_CHECKING

import msgspec

from citelake.engine import machine
from citelake.errors import CitelakeError
from citelake.ingest.file_index import FileIndex
from citelake.ingest.log_rows import LogWriter, new_parts
from citelake.ingest.report import IngestReport, problems_of, refuse_rejects, report_on
from citelake.ingest.selection import Selection, list_dumps
from citelake.ingest.stage import STAGE
from citelake.ingest.streams import FileChecksums, checksums_of, weight_of
from citelake.ingest.upgrade import select_files
from citelake.lake.data_files import DataFile, commit_files, pending_write
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import READER_REVISION, FileRow, IngestLog, Kind, file_rows
from citelake.pipeline.runner import Runner, commit_note
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG
from citelake.storage.listed_files import ListedFile, remove_files
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.engine.workspace import Workspace

# A full dump that has shrunk by more than this is more likely a partial download.
_MIN_REPLACEMENT_SHARE = 0.9
_MIB = 2**20
# For each task slot, as stored. Small at first, so that a kill loses little of a small job.
FIRST_BATCH_BYTES = 32 * _MIB
_MAX_BATCH_BYTES = 512 * _MIB
# The driver holds a batch's list of files.
_MAX_BATCH_FILES = 100_000
# The driver takes the checksums of this much sooner than Spark could start.
DRIVER_CHECKS_BYTES = 256 * _MIB
# A smaller file is quick to read for its checksum alone.
HASHED_AS_READ_BYTES = 32 * _MIB

Batch = list[tuple[Selection, ListedFile]]


class _Replacement(msgspec.Struct):
    """The batches of a replacement that are read but not committed, for a rerun to resume."""

    source: str
    ingest_number: int
    reader_revision: int
    files: list[DataFile]


def ingest_dumps(
    runner: Runner,
    paths: Mapping[str, Sequence[Location]],
    *,
    replace: bool = False,
    force: bool = False,
    reread: bool = False,
    synthetic: bool = False,
) -> list[IngestReport]:
    """Reads each source's new and changed files, and brings `records` up to date."""
    runner.keep_demo_apart(synthetic)
    log = IngestLog(runner.folder)
    with ExitStack() as stack:
        selections = []
        for source, where in paths.items():
            index = FileIndex(() if replace else log.dump_files(source))
            stack.callback(index.close)
            selection = select_files(runner.folder, source, where, index, reread)
            list_dumps(selection, runner.stages.tables)
            selections.append(selection)
        if any(any(one.files_to_check()) or any(one.index.outdated_copies()) for one in selections):
            runner.save_state_before_ingest(synthetic)
            size = sum(file.size for one in selections for file in one.files_to_check())
            if replace:
                _replace(runner, selections[0], size, force)
            else:
                _append(runner, selections, size)
        runner.build(STAGE)
        return list(map(report_on, selections))


def _append(runner: Runner, selections: Sequence[Selection], size: int) -> None:
    folder, provenance = runner.folder, {"job": "ingest", "replace": False}
    with ExitStack() as stack:
        workspace = cache(lambda: stack.enter_context(runner.workspace(provenance, size)))
        reader = BatchReader(selections, workspace)
        for batch in reader.batches():
            if files := reader.read(batch, IngestLog(folder).next_ingest_number()):
                commit_files(folder.root, INGEST_LOG, files, commit_note(provenance))
                _note_entries(runner, files)


def _replace(runner: Runner, selection: Selection, size: int, force: bool) -> None:
    """Swaps in a dump in one commit, if it is sound and has nearly as many records as before."""
    folder, source = runner.folder, selection.source
    current_count = 0
    if not force and folder.snapshot(INGEST_LOG):
        counts = STAGE.summary_of(runner.build(STAGE).build).by_source
        current_count = counts[source].record_count if source in counts else 0
    replacement = _resume(selection)
    parts = partial(new_parts, folder.root, replacement.files, source)
    with runner.workspace({"job": "ingest", "replace": True}, size) as workspace:
        reader = BatchReader([selection], lambda: workspace)
        try:
            for batch in reader.batches():
                files = reader.read(batch, replacement.ingest_number, len(replacement.files))
                replacement.files.extend(files)
                folder.replacement_file.replace_bytes(msgspec.json.encode(replacement))
                if problem := next(problems_of(selection), None):
                    raise CitelakeError(f"nothing was replaced, as {problem}")
            step("Checking the new dump")
            if current_count:
                refuse_rejects(source, selection.index, parts(Kind.REJECT))
            _require_enough_records(workspace, source, parts(Kind.RECORD), current_count)
        except CitelakeError:
            _discard(folder, replacement)
            raise
        workspace.store.commit(INGEST_LOG, replacement.files, replace=True, sources=[source])
    _note_entries(runner, replacement.files)
    folder.replacement_file.remove_file()


def _note_entries(runner: Runner, files: list[DataFile]) -> None:
    kinds = (Kind.RECORD, Kind.DELETION, Kind.REJECT)
    if count := sum(file.row_count for file in files if file.partition["kind"] in kinds):
        runner.log.note_input(count)


def _resume(selection: Selection) -> _Replacement:
    """Takes over what a killed call has read, unless the log or one of its files has changed."""
    folder, source, index = selection.folder, selection.source, selection.index
    new = _Replacement(source, IngestLog(folder).next_ingest_number(), READER_REVISION, [])
    try:
        left = msgspec.json.decode(folder.replacement_file.read_bytes(), type=_Replacement)
    except (FileNotFoundError, msgspec.DecodeError):
        return new
    is_same_call = msgspec.structs.replace(left, files=[]) == new
    if not (is_same_call and all(file.location(folder.root).exists() for file in left.files)):
        return new

    parts = partial(new_parts, folder.root, left.files, source)
    for row in file_rows(parts(Kind.FILE), parts(Kind.FOUND_AGAIN)):
        index.add(row)
    if index.are_all_listed_unchanged() and not any(problems_of(selection)):
        return left
    _discard(folder, left)
    index.forget_known_files()
    return new


def _discard(folder: LakeFolder, replacement: _Replacement) -> None:
    folder.replacement_file.remove_file()
    remove_files(file.location(folder.root) for file in replacement.files)


def _require_enough_records(
    workspace: "Workspace", source: str, parts: list[Location], current_count: int
) -> None:
    from citelake.engine.backend import read_parquet

    if not parts:
        raise CitelakeError(f"nothing was replaced, as the new dump has no {source} records")
    keys = read_parquet(workspace.spark, parts, "record_id string, repository string")
    if (count := keys.distinct().count()) < _MIN_REPLACEMENT_SHARE * current_count:
        raise CitelakeError(
            f"nothing was replaced, as the new dump has only {count:,} {source} records and the "
            f"lake has {current_count:,}: add --force if it is complete"
        )


class BatchReader:
    """Finds and reads the changed files. `workspace` starts Spark when it is first called."""

    def __init__(
        self, selections: Sequence[Selection], workspace: Callable[[], "Workspace"]
    ) -> None:
        self._selections, self._workspace = selections, workspace
        self._root = selections[0].folder.root
        weight = sum(weight_of(file) for one in selections for file in one.files_to_check())
        self._is_small = weight <= DRIVER_CHECKS_BYTES

    def batches(self) -> Iterator[Batch]:
        """Yields the files to check, in batches. Read each before asking for the next."""
        chosen = self._selections
        yield from self._in_batches((one, file) for one in chosen for file in one.files_to_check())
        # Only now is it known which originals have changed.
        copies = ((one, file) for one in chosen for file in one.index.outdated_copies())
        yield from self._in_batches(copies)

    def read(self, batch: Batch, ingest_number: int, first_task: int = 0) -> list[DataFile]:
        """Reads the batch's changed files, and returns the log's new files, not yet committed."""
        rows = self._changes(batch, ingest_number)
        to_read = [(one.source, row) for one, row in rows if not row.is_found_again]
        files = []
        with pending_write(self._root, INGEST_LOG) as write:
            if to_read:
                from citelake.ingest.reading_tasks import read_files

                spark, staging = self._workspace().spark, self._selections[0].folder.staging_folder
                files = read_files(spark, to_read, write, staging, first_task)
            for selection in self._selections:
                log = LogWriter(write, selection.source, ingest_number, task_number=0)
                for row in (row for one, row in rows if one is selection and row.is_found_again):
                    log.add_row(row)
                files += log.finish()
        for selection in self._selections:
            selection.read_count += sum(source == selection.source for source, _ in to_read)
            parts = new_parts(self._root, files, selection.source, Kind.FILE)
            for row in file_rows(parts, []):
                selection.index.add(row)
        return files

    def _in_batches(self, files: Iterable[tuple[Selection, ListedFile]]) -> Iterator[Batch]:
        batch: Batch = []
        weight, bytes_per_slot, slots = 0, FIRST_BATCH_BYTES, 0
        for selection, file in files:
            slots = slots or self._slots()
            batch.append((selection, file))
            weight += weight_of(file)
            # With fewer files than slots, large streams would be cut one after another.
            is_full = weight >= bytes_per_slot * slots and len(batch) >= slots
            if is_full or len(batch) >= _MAX_BATCH_FILES:
                yield batch
                batch, weight, slots = [], 0, 0
                bytes_per_slot = min(2 * bytes_per_slot, _MAX_BATCH_BYTES)
        if batch:
            yield batch

    def _slots(self) -> int:
        if self._is_small:
            return machine.core_count()
        from citelake.engine.backend import task_slots

        return task_slots(self._workspace().spark)

    def _changes(self, batch: Batch, ingest_number: int) -> list[tuple[Selection, FileRow]]:
        # With a size that no other has, a file is new or changed, and can be hashed as it is read.
        size_counts = Counter(file.size for _, file in batch)
        files = [
            (one.source, file)
            for one, file in batch
            if file.size < HASHED_AS_READ_BYTES
            or size_counts[file.size] > 1
            or one.index.knows_size(file.size)
        ]
        checksums = self._checksums(files)

        rows = []
        for one, file in batch:
            if row := one.row_for(file, checksums.get((one.source, file)), ingest_number):
                rows.append((one, row))
        return rows

    def _checksums(self, files: list[tuple[str, ListedFile]]) -> FileChecksums:
        if self._is_small or not files:
            return checksums_of(files)
        from citelake.ingest.reading_tasks import take_checksums

        step("Looking for changed files")
        return take_checksums(self._workspace().spark, files)
