"""Each change to the log is a single commit, so a kill loses nothing and doubles nothing."""

from collections.abc import Collection, Sequence
from functools import partial

from citelake.errors import CitelakeError
from citelake.lake.data_files import DataFile, delivering
from citelake.lake.location import Location
from citelake.lake.snapshot import Snapshot
from citelake.lake.tables import INGEST_LOG, RECORDS, REJECTS
from citelake.lake.workspace import Workspace
from citelake.progress import step
from citelake.sources.ingest.copying import FIELD_COUNTS, Copier, Deriver, copy_rows
from citelake.sources.ingest.current import current_rows, rows_that_count
from citelake.sources.ingest.ledger import FILE_COLUMNS, Kind, last_readings
from citelake.sources.ingest.reading_tasks import read_files
from citelake.sources.ingest.selection import Selection

# A full dump that has shrunk by more than this is more likely a partial download.
_SMALLEST_REPLACEMENT = 0.9


def append(workspace: Workspace, selections: Sequence[Selection], reading: int) -> None:
    with delivering(workspace.store.root, INGEST_LOG) as delivery:
        files = read_files(selections, reading, delivery, workspace.scratch)
    workspace.store.commit(INGEST_LOG, files)


def replace(workspace: Workspace, selection: Selection, reading: int, current_count: int) -> None:
    """Swap in a dump, if it is whole and has nearly `current_count` records."""
    log_folder = workspace.store.root / INGEST_LOG.name
    with delivering(workspace.store.root, INGEST_LOG) as delivery:
        files = read_files([selection], reading, delivery, workspace.scratch)
        step("Checking the new dump")
        _require_whole_files(_of_kind(files, Kind.FILE, log_folder))
        count = _count_records(workspace, _of_kind(files, Kind.VERSION, log_folder))
        _require_enough_records(selection.source, count, current_count)
    workspace.store.commit(INGEST_LOG, files, replace=True, sources=[selection.source])


def drop(workspace: Workspace, source: str) -> None:
    workspace.store.commit(INGEST_LOG, [], replace=True, sources=[source])


def compact(workspace: Workspace, log: Snapshot, sources: list[str]) -> None:
    step("Compacting the log")
    with delivering(workspace.store.root, INGEST_LOG) as delivery:
        copied = copy_rows(
            workspace.spark, log, sources, rows_that_count, partial(Copier, delivery)
        )
    workspace.store.commit(INGEST_LOG, copied.files, replace=True, sources=sources)


def derive(
    workspace: Workspace, log: Snapshot, sources: list[str], in_log: Collection[str]
) -> dict[str, dict[str, int]]:
    """Rebuild these sources' records and rejects, and count the fields of those in the log."""
    step("Choosing each record's newest version")
    present = [source for source in sources if source in in_log]
    choose = partial(current_rows, has_repositories="oai" in present)
    with delivering(workspace.store.root, RECORDS, REJECTS) as delivery:
        copied = copy_rows(workspace.spark, log, present, choose, partial(Deriver, delivery))
    step("Committing the records and rejects")
    for table in (RECORDS, REJECTS):
        workspace.store.commit(table, copied.files, replace=True, sources=sources)
    nothing = dict.fromkeys(FIELD_COUNTS, 0)
    return {source: nothing | copied.counts.get(source, {}) for source in present}


def _of_kind(files: Sequence[DataFile], kind: Kind, log_folder: Location) -> list[Location]:
    return [log_folder / file.path for file in files if file.partition["kind"] == kind]


def _require_whole_files(parts: list[Location]) -> None:
    rows = [row for part in parts for row in Snapshot.open(part).read(FILE_COLUMNS).to_pylist()]
    for path, file in last_readings(rows).items():
        if problem := file.describe_problem(path):
            raise CitelakeError(f"nothing was replaced, as {problem}")


def _count_records(workspace: Workspace, parts: list[Location]) -> int:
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
