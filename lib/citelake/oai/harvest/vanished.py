"""Deletes records that a complete, full list lacks. Many repositories never report deletions."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.engine.workspace import Workspace
from citelake.ingest.log_rows import LogWriter
from citelake.lake.data_files import DataFile, PendingWrite, pending_write
from citelake.lake.ingest_log import FileResult, Kind
from citelake.oai.harvest.task import SOURCE
from citelake.schema.tables import INGEST_LOG
from citelake.sources.model import Deletion

FullList = tuple[str, int, str]  # the endpoint's folder, the list's first ingest number, its date


def vanished_records(log: DataFrame, lists: DataFrame) -> DataFrame:
    """One row per record whose latest log entry is a version from before its endpoint's list."""
    entries = log.where((F.col("source") == SOURCE) & F.col("record_id").isNotNull())
    entries = entries.select("path", "record_id", "repository", "reading", "kind")
    of_lists = entries.join(F.broadcast(lists), on="path", how="inner")
    last = of_lists.groupBy("path", "record_id", "repository", "first_ingest", "version").agg(
        F.max(F.struct("reading", "kind")).alias("last")
    )
    is_unlisted = F.col("last.reading") < F.col("first_ingest")
    is_live = F.col("last.kind") == Kind.VERSION.value
    return last.where(is_unlisted & is_live).select("path", "record_id", "repository", "version")


def delete_vanished(
    workspace: Workspace, lists: list[FullList], base_folder: str, ingest_number: int
) -> None:
    schema = "path string, first_ingest long, version string"
    described = workspace.spark.createDataFrame(lists, schema)
    vanished = vanished_records(workspace.store.read(INGEST_LOG), described)
    with pending_write(workspace.store.root, INGEST_LOG) as write:
        task = partial(
            _log_deletions, write=write, base_folder=base_folder, ingest_number=ingest_number
        )
        numbered = vanished.withColumn("task", F.spark_partition_id())
        written = collect_results(numbered.mapInArrow(task, RESULTS), list[DataFile])
    if files := [file for files in written for file in files]:
        workspace.store.commit(INGEST_LOG, files)


def _log_deletions(
    batches: Batches, write: PendingWrite, base_folder: str, ingest_number: int
) -> Batches:
    log, total = None, FileResult(0, 0)
    for row in (row for batch in batches for row in batch.to_pylist()):
        log = log or LogWriter(write, SOURCE, ingest_number, row["task"])
        deletion = Deletion(row["record_id"], row["version"], row["repository"])
        log.add_entry(row["path"], deletion, total)
    if log:
        log.add_file(base_folder, total)
        yield as_result(log.finish())
