"""Adds dumps to the log, or swaps one in. Each commit has whole files, so a kill doubles none."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from citelake.errors import CitelakeError
from citelake.ingest.batches import BatchReader
from citelake.ingest.replacement import Replacement
from citelake.ingest.report import problems_of
from citelake.ingest.selection import Selection
from citelake.lake.data_files import commit_files
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import Kind, Ledger, file_rows
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.engine.workspace import Workspace

# A full dump that has shrunk by more than this is more likely a partial download.
_SMALLEST_REPLACEMENT = 0.9


def append(
    folder: LakeFolder,
    selections: Sequence[Selection],
    workspace: Callable[[], "Workspace"],
    provenance: str,
) -> None:
    reader = BatchReader(folder, selections, workspace)
    for batch in reader.batches():
        if files := reader.read(batch, Ledger(folder).next_reading()):
            commit_files(folder.root / INGEST_LOG.name, INGEST_LOG, files, provenance, False, ())


def replace(
    folder: LakeFolder, selection: Selection, workspace: "Workspace", current_count: int
) -> None:
    """Swaps in a dump in one commit, if it is whole and has nearly `current_count` records."""
    replacement = Replacement(folder, selection.source)
    _resume(replacement, selection)
    reader = BatchReader(folder, [selection], lambda: workspace)
    try:
        for batch in reader.batches():
            replacement.add(reader.read(batch, replacement.reading, len(replacement.files)))
            _require_whole_files(selection)
        step("Checking the new dump")
        _require_whole_files(selection)
        count = _count_records(workspace, replacement.locations(Kind.VERSION))
        _require_enough_records(selection.source, count, current_count)
    except CitelakeError:
        replacement.discard()
        raise
    workspace.store.commit(INGEST_LOG, replacement.files, replace=True, sources=[selection.source])
    folder.replacement_file.remove_file()


def _resume(replacement: Replacement, selection: Selection) -> None:
    """What a killed call has read counts, unless one of its files has changed or gone since."""
    aliases = file_rows(replacement.locations(Kind.ALIAS), are_aliases=True)
    for row in chain(file_rows(replacement.locations(Kind.FILE)), aliases):
        selection.index.add(row)
    if not selection.index.are_all_listed_unchanged() or any(problems_of(selection)):
        replacement.discard()
        selection.index.forget_readings()


def _require_whole_files(selection: Selection) -> None:
    if problem := next(problems_of(selection), None):
        raise CitelakeError(f"nothing was replaced, as {problem}")


def _count_records(workspace: "Workspace", parts: list[Location]) -> int:
    if not parts:
        return 0
    keys = workspace.spark.read.schema("record_id string, repository string")
    return keys.parquet(*(part.spark_pattern for part in parts)).distinct().count()


def _require_enough_records(source: str, count: int, current_count: int) -> None:
    if count == 0:
        raise CitelakeError(f"nothing was replaced, as the new dump has no {source} records")
    if count < _SMALLEST_REPLACEMENT * current_count:
        raise CitelakeError(
            f"nothing was replaced, as the new dump has only {count:,} {source} records and the "
            f"lake has {current_count:,}: add --force if it is complete"
        )
