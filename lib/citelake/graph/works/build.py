"""Writes the tables of works. They get dense numbers in work_id order, with no window over all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.scratch import Scratch
from citelake.engine.scratch_files import ScratchFile, write_partition
from citelake.engine.tasks import for_each_partition, run_tasks
from citelake.errors import require_equal_counts
from citelake.graph.tables import WORK_IDENTIFIERS, WORK_NOTICES, WORKS
from citelake.graph.works import identity, notice_targets, notices, shared_identifiers
from citelake.graph.works.openalex_ids import with_further_claims
from citelake.graph.works.precedence import merge_records, resolve_claims
from citelake.lake.data_files import DataFile, PendingWrite, pending_write, write_files
from citelake.lake.snapshot import Snapshot
from citelake.pipeline.stage import StageRun
from citelake.progress import step
from citelake.schema.columns import BIBLIOGRAPHIC
from citelake.schema.tables import MERGED_RECORDS, RECORDS
from citelake.sources.registry import SOURCES

# Each work's records come together, the preferred one first.
MERGING_ORDER = ("work_id", "rank", "source", "record_id")
_VERSION_RELATIONS = (
    *("is-version-of", "has-version", "is-new-version-of", "is-previous-version-of"),
    *("is-preprint-of", "has-preprint", "is-identical-to"),
)
_MAX_VERSION_DOIS = 10


def write_works(run: StageRun) -> DataFrame:
    """Writes `works`, their identifiers and notices. Returns their records, with `work_id`."""
    store, scratch = run.workspace.store, run.workspace.scratch
    step("Assigning records to works")
    refusals = shared_identifiers.find_refusals(run.read(RECORDS), scratch.materialize)
    records = shared_identifiers.assign_works(run.read(RECORDS), refusals, scratch.materialize)
    record_count = run.snapshot(RECORDS).row_count()
    if not set(run.ingest_numbers) <= set(SOURCES):
        records = identity.with_copies_joined(records, scratch.materialize)
    if "openlibrary" in run.ingest_numbers:
        records = identity.with_books_joined(records, scratch.materialize)
        record_count = records.count()

    step("Listing the works' identifiers")
    identifiers = identity.claim_identifiers(records)
    if refusals is not None:
        identifiers = identifiers.unionByName(shared_identifiers.shared_claims(records, refusals))
    if "openalex" in run.ingest_numbers:
        identifiers = with_further_claims(identifiers, records, run.read(MERGED_RECORDS))
    store.replace(WORK_IDENTIFIERS, identifiers, through=resolve_claims)

    step("Gathering retractions and corrections")
    claims = scratch.materialize(notices.list_claims(records))
    if refusals is not None:
        claims = scratch.materialize(notice_targets.with_refusing_records(claims, refusals))
    claims = notice_targets.with_quoted_works(claims, records, scratch.materialize)
    claims = scratch.materialize(notices.claims_by_work(claims, store.read(WORK_IDENTIFIERS)))
    store.replace(WORK_NOTICES, claims, through=notices.reconcile)
    retracted = scratch.materialize(notices.retracted_works(store.read(WORK_NOTICES)))

    step("Merging records into works")
    rows = for_merging(records, retracted)
    with pending_write(store.root, WORKS) as write:
        files = write_numbered(rows, MERGING_ORDER, merge_records, write, scratch, record_count)
    store.commit(WORKS, files, replace=True)
    return records


def for_merging(records: DataFrame, retracted: DataFrame) -> DataFrame:
    """Narrows the records to what `merge_records` needs, and what sorts them for it."""
    fields = [column.name for column in BIBLIOGRAPHIC]
    ranked = records.withColumn("rank", identity.record_rank())
    narrow = ranked.select(*MERGING_ORDER, "reference_count", *fields, _version_dois())
    marks = retracted.select("work_id", F.lit(True).alias("is_retracted"))
    marked = narrow.join(marks, on="work_id", how="left")
    return marked.withColumn("is_retracted", F.col("is_retracted").isNotNull())


def _version_dois() -> Column:
    def is_version(relation: Column) -> Column:
        return relation["type"].isin(*_VERSION_RELATIONS) & relation["target"].startswith("doi:")

    versions = F.slice(F.filter("relations", is_version), 1, _MAX_VERSION_DOIS)
    dois = F.transform(versions, lambda one: F.regexp_replace(one["target"], "^doi:", ""))
    return F.when(F.size(versions) > 0, dois).alias("version_dois")


def write_numbered(
    rows: DataFrame,
    order: Sequence[str],
    as_works: Callable[[Batches], Batches],
    write: PendingWrite,
    scratch: Scratch,
    row_count: int | None = None,
) -> list[DataFile]:
    """Numbers and writes works. `as_works` gets the rows in `order`, which starts with work_id.

    With `row_count`, it raises unless that many rows went into the works.
    """
    folder = scratch.new_folder()

    def stage(batches: Batches) -> Iterator[tuple[ScratchFile, int]]:
        """Keeps a partition's works until all have been counted, and counts its rows too."""
        lengths = []

        def counted(batch: pa.RecordBatch) -> pa.RecordBatch:
            lengths.append(len(batch))
            return batch

        for file in write_partition(as_works(map(counted, batches)), folder):
            yield file, sum(lengths)

    staged = for_each_partition(rows, stage, order, together=1)
    if row_count is not None:
        require_equal_counts("records in the works", row_count, sum(count for _, count in staged))
    files = sorted((file for file, _ in staged), key=lambda file: file.part)
    starts = accumulate((file.row_count for file in files), initial=0)

    def numbered(file: ScratchFile, start: int) -> Iterator[pa.Table]:
        for works in Snapshot.open(folder / file.path).iter_batches(use_threads=False):
            yield pa.table(works).append_column("work_number", [start + np.arange(len(works))])
            start += len(works)

    plans = list(zip(files, starts, strict=False))
    written = run_tasks(scratch.spark, plans, lambda at: write_files(write, WORKS, numbered(*at)))
    return list(chain(*written))
