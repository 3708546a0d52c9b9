"""Derives `records` and `rejects` from the log, and rewrites the log without superseded rows."""

from functools import partial

from citelake.engine.workspace import Workspace
from citelake.ingest.copying import FIELD_COUNTS, Copier, Deriver, copy_rows
from citelake.ingest.current import current_rows, rows_to_keep
from citelake.lake.data_files import pending_write
from citelake.lake.snapshot import Snapshot
from citelake.pipeline.stage import StageRun, Summary
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, RECORDS, REJECTS


def compact_log(workspace: Workspace, log: Snapshot, sources: list[str]) -> None:
    step("Compacting the log")
    with pending_write(workspace.store.root, INGEST_LOG) as write:
        copied = copy_rows(workspace.scratch, log, sources, rows_to_keep, partial(Copier, write))
    workspace.store.commit(INGEST_LOG, copied.files, replace=True, sources=sources)


def build(run: StageRun) -> Summary:
    """Rebuilds the sources that have changed. The summary counts each source's main fields."""
    workspace, log, versions = run.workspace, run.inputs[INGEST_LOG], run.source_versions
    sources, unchanged = list(versions), {}
    if last := run.previous:
        ever = versions | last.source_versions
        sources = [one for one in ever if last.source_versions.get(one) != versions.get(one)]
        unchanged = {one: last.summary[one] for one in versions if one not in sources}

    step("Choosing each record's newest version")
    present = [source for source in sources if source in versions]
    choose = partial(current_rows, has_repositories="oai" in present)
    with pending_write(workspace.store.root, RECORDS, REJECTS) as write:
        copied = copy_rows(workspace.scratch, log, present, choose, partial(Deriver, write))
    step("Committing the records and rejects")
    for table in (RECORDS, REJECTS):
        workspace.store.commit(table, copied.files, replace=True, sources=sources if last else ())
    nothing = dict.fromkeys(FIELD_COUNTS, 0)
    return unchanged | {source: nothing | copied.counts.get(source, {}) for source in present}
