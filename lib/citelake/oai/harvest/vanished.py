"""Records that a complete, full list no longer has. Many repositories never report deletions."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.tasks import Batches, as_result, collect_results
from citelake.engine.workspace import Workspace
from citelake.ingest.log_rows import LogWriter
from citelake.lake.data_files import DataFile, PendingWrite, pending_write
from citelake.lake.ingest_log import FileResult, Kind
from citelake.oai.harvest.task import SOURCE
from citelake.schema.tables import INGEST_LOG
from citelake.sources.model import Deletion

FullList = tuple[str, int, str]  # the endpoint's folder, the list's first reading, and its date


def vanished_records(log: DataFrame, lists: DataFrame) -> DataFrame:
    """One row per record whose last word from its endpoint is a version from before the list."""
    claims = log.where((F.col("source") == SOURCE) & F.col("record_id").isNotNull())
    of_lists = claims.select("path", "record_id", "repository", "reading", "kind").join(
        F.broadcast(lists), on="path", how="inner"
    )
    last = of_lists.groupBy("path", "record_id", "repository", "first_reading", "version").agg(
        F.max(F.struct("reading", "kind")).alias("last")
    )
    is_unlisted = F.col("last.reading") < F.col("first_reading")
    is_live = F.col("last.kind") == Kind.VERSION.value
    return last.where(is_unlisted & is_live).select("path", "record_id", "repository", "version")


def delete_vanished(
    workspace: Workspace, lists: list[FullList], area: str, ingest_number: int
) -> None:
    described = workspace.spark.createDataFrame(
        lists, "path string, first_reading long, version string"
    )
    vanished = vanished_records(workspace.store.read(INGEST_LOG), described)
    with pending_write(workspace.store.root, INGEST_LOG) as write:
        task = partial(_log_deletions, write=write, area=area, ingest_number=ingest_number)
        written = collect_results(
            vanished.withColumn("task", F.spark_partition_id()), task, list[DataFile]
        )
    if files := [file for files in written for file in files]:
        workspace.store.commit(INGEST_LOG, files)


def _log_deletions(batches: Batches, write: PendingWrite, area: str, ingest_number: int) -> Batches:
    log, total = None, FileResult(0, 0)
    for row in (row for batch in batches for row in batch.to_pylist()):
        log = log or LogWriter(write, SOURCE, ingest_number, row["task"])
        deletion = Deletion(row["record_id"], row["version"], row["repository"])
        log.add_entry(row["path"], deletion, total)
    if log:
        log.add_file(area, total)
        yield as_result(log.finish())
