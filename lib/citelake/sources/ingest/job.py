"""Each change to the log is a single commit, so a kill loses nothing and doubles nothing."""

from collections.abc import Collection, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.errors import CitelakeError
from citelake.lake.tables import INGEST_LOG, RECORDS, REJECTS
from citelake.lake.workspace import Workspace
from citelake.progress import step
from citelake.sources.ingest.current import current_records, current_rejects
from citelake.sources.ingest.ledger import Kind, last_readings
from citelake.sources.ingest.reading_tasks import read_files
from citelake.sources.ingest.selection import Selection

# A full dump that has shrunk by more than this is more likely a partial download.
_SMALLEST_REPLACEMENT = 0.9


def append(workspace: Workspace, selections: Sequence[Selection], reading: int) -> None:
    workspace.store.append(INGEST_LOG, read_files(selections, reading, workspace.scratch))


def replace(workspace: Workspace, selection: Selection, reading: int, least_of: int) -> None:
    """Swap in a dump, if it is whole and has nearly `least_of` records."""
    rows = workspace.scratch.keep(read_files([selection], reading, workspace.scratch))
    step("Checking the new dump")
    _require_whole_files(rows)
    _require_enough_records(rows, selection.source, least_of)
    step("Swapping in the new dump")
    workspace.store.replace_sources(INGEST_LOG, rows, [selection.source])


def drop(workspace: Workspace, source: str) -> None:
    workspace.store.replace_sources(INGEST_LOG, workspace.store.empty(INGEST_LOG), [source])


def _require_whole_files(rows: DataFrame) -> None:
    failed = rows.where(F.col("file.problem").isNotNull()).select("path", "reading", "file")
    first = [row.asDict(recursive=True) for row in failed.orderBy("path").take(1)]
    for path, file in last_readings(first).items():
        raise CitelakeError(f"nothing was replaced, as {file.describe_problem(path)}")


def _require_enough_records(rows: DataFrame, source: str, least_of: int) -> None:
    versions = rows.where(F.col("kind") == Kind.VERSION.value)
    count = versions.select("record_id", "repository").distinct().count()
    if count == 0:
        raise CitelakeError(f"nothing was replaced, as the new dump has no {source} records")
    if count < _SMALLEST_REPLACEMENT * least_of:
        raise CitelakeError(
            f"nothing was replaced, as the new dump has only {count:,} {source} records and the "
            f"lake has {least_of:,}: add --force if it is complete"
        )


def derive(
    workspace: Workspace, sources: Sequence[str], in_log: Collection[str]
) -> dict[str, dict[str, int]]:
    """Rebuild these sources' records and rejects, and count the fields of those in the log."""
    store = workspace.store
    is_chosen = F.col("source").isin(*sources)
    log = store.read(INGEST_LOG).where(is_chosen)

    step("Choosing each record's newest version")
    records = current_records(log, has_repositories="oai" in sources and "oai" in in_log)
    store.replace_sources(RECORDS, records, sources)
    step("Collecting the rejects")
    store.replace_sources(REJECTS, current_rejects(log), sources)

    step("Counting the records")
    coverage = count_fields(store.read(RECORDS).where(is_chosen))
    counts = {
        source: dict.fromkeys(coverage.columns[1:], 0) for source in sources if source in in_log
    }
    for source, *values in coverage.collect():
        counts[source] = dict(zip(coverage.columns[1:], values, strict=True))
    return counts


def count_fields(records: DataFrame) -> DataFrame:
    """One row per source. A share that falls shows that a format has changed."""
    # One narrow field of the references is enough to count them.
    has_references = F.size("refs.year") > 0
    return records.groupBy("source").agg(
        F.count("*").alias("record_count"),
        F.count("doi").alias("with_doi_count"),
        F.count("title").alias("with_title_count"),
        F.count_if(has_references).alias("with_references_count"),
    )
