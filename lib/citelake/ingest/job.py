"""Drops and compacts sources in the log, and derives `records` and `rejects` from it."""

from collections.abc import Collection
from functools import partial

from citelake.engine.workspace import Workspace
from citelake.ingest.copying import FIELD_COUNTS, Copier, Deriver, copy_rows
from citelake.ingest.current import current_rows, rows_that_count
from citelake.lake.data_files import delivering
from citelake.lake.snapshot import Snapshot
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, RECORDS, REJECTS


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
