"""Count the overlap of a lake's sources, or of plain lists, in one shuffle."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.settings import task_slots
from citelake.engine.tasks import Batches, as_result, balance, deal, gather, plans_in
from citelake.lake.small_tables import write_rows
from citelake.overlap import blocks
from citelake.overlap.lists import DoiList, ListPlan, read_list_files
from citelake.overlap.tally import Overlap, Tally, tabulate
from citelake.progress import step
from citelake.schema.tables import OVERLAP_PAIRS, OVERLAP_REGIONS, OVERLAP_SOURCES
from citelake.storage.location import Location

# A small bucket's hash table stays near the processor's cache.
_DOIS_PER_BUCKET = 500_000
# Each Python task has a fixed cost. It still holds one bucket at a time.
_BUCKETS_PER_TASK = 12
_MOST_BUCKETS = 2**16
# A low guess for compressed lists, which errs towards small buckets.
_STORED_BYTES_PER_DOI = 5
_LIST_BYTES_PER_TASK = 64 * 2**20


def overlap_of_records(records: DataFrame, sources: Sequence[str], record_count: int) -> Overlap:
    names = sorted(sources)
    bucket_count = _bucket_count(records.sparkSession, record_count)
    dois = records.where(F.col("source").isin(names) & F.col("doi").isNotNull())
    packed = dois.select("source", "doi").mapInArrow(
        partial(_pack_records, names=names, bucket_count=bucket_count),
        from_arrow_schema(blocks.BLOCKS),
    )
    return tabulate(names, _count(packed, bucket_count))


def tally_lists(spark: SparkSession, lists: Sequence[DoiList]) -> Tally:
    """Sources are numbered by their place in `lists`."""
    bucket_count = _bucket_count(spark, sum(one.size for one in lists) // _STORED_BYTES_PER_DOI)
    plans = []
    for source, one in enumerate(lists):
        task_count = one.size // _LIST_BYTES_PER_TASK + 1
        groups = balance(one.files, lambda file: file.size, task_count)
        plans += [ListPlan(source, files, bucket_count) for files in groups]
    packed = deal(spark, plans).mapInArrow(_pack_lists, from_arrow_schema(blocks.BLOCKS))
    return _count(packed, bucket_count)


def write_overlap(root: Location, overlap: Overlap, provenance: str = "{}") -> None:
    step("Writing the overlap")
    contents = {
        OVERLAP_SOURCES: overlap.sources,
        OVERLAP_PAIRS: overlap.pairs,
        OVERLAP_REGIONS: overlap.regions,
    }
    for table, rows in contents.items():
        write_rows(root, table, rows, replace=True, provenance=provenance)


def _bucket_count(spark: SparkSession, doi_count: int) -> int:
    return min(max(doi_count // _DOIS_PER_BUCKET, task_slots(spark)), _MOST_BUCKETS)


def _count(packed: DataFrame, bucket_count: int) -> Tally:
    step("Counting DOIs by their sources")
    task_count = max(bucket_count // _BUCKETS_PER_TASK, task_slots(packed.sparkSession))
    by_bucket = packed.repartition(task_count, "bucket").sortWithinPartitions("bucket")
    total = Tally()
    for tally in gather(by_bucket, _count_partition, Tally):
        total.add(tally)
    return total


def _count_partition(batches: Batches) -> Batches:
    yield as_result(blocks.count_blocks(batches))


def _pack_lists(batches: Batches) -> Batches:
    for plan in plans_in(batches, ListPlan):
        yield from read_list_files(plan)


def _pack_records(batches: Batches, names: list[str], bucket_count: int) -> Batches:
    # A task reads one file after another, and each holds a single source.
    runs = (
        (source, batch["doi"].filter(pc.equal(batch["source"], source)))
        for batch in batches
        for source in batch["source"].unique().to_pylist()
    )
    for source, run in groupby(runs, key=lambda item: item[0]):
        yield from blocks.pack((dois for _, dois in run), names.index(source), bucket_count)
