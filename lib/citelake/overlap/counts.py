"""Count the overlap of a lake's sources, or of plain lists, in one shuffle of packed blocks.

A hash only picks a DOI's bucket. Within it the DOIs themselves are compared, so counts are exact.
"""

import pickle
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.backend import Batches, one_plan_per_partition, task_slots
from citelake.engine.blocks import pack
from citelake.engine.scratch_files import gathered
from citelake.engine.tasks import balance, for_each_partition
from citelake.errors import CitelakeError
from citelake.overlap.lists import DoiList, read_dois
from citelake.overlap.tally import Tally
from citelake.progress import step
from citelake.storage.listed_files import ListedFile

# A small bucket's hash table stays near the processor's cache.
_DOIS_PER_BUCKET = 500_000
# Each Python task has a fixed cost. It still holds one bucket at a time.
_BUCKETS_PER_TASK = 12
_MAX_BUCKETS = 2**16
# A low guess for compressed lists, which errs towards small buckets.
_STORED_BYTES_PER_DOI = 5
_LIST_BYTES_PER_TASK = 64 * 2**20
_GATHERED_BYTES = 32 * 2**20
BLOCKS = pa.schema([("bucket", pa.int32()), ("source", pa.int32()), ("payload", pa.binary())])
_BLOCKS = from_arrow_schema(BLOCKS)
# The rows of this bucket carry tallies, not DOIs.
_TALLY_BUCKET = -1
_DOIS = pa.schema([("doi", pa.string())])
_WORD = 8
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class ListPlan(NamedTuple):
    """Tells one task which files of a list to read."""

    source: int
    files: list[ListedFile]
    bucket_count: int


def tally_records(records: DataFrame, names: list[str], record_count: int) -> Tally:
    """Count these sources' DOIs. Sources are numbered by their position in `names`."""
    bucket_count = _bucket_count(records.sparkSession, record_count)
    dois = records.where(F.col("source").isin(names) & F.col("doi").isNotNull())
    task = partial(_pack_records, names=names, bucket_count=bucket_count)
    return _count(dois.select("source", "doi").mapInArrow(task, _BLOCKS), bucket_count)


def tally_lists(spark: SparkSession, lists: Sequence[DoiList]) -> Tally:
    """Count the lists' DOIs. Sources are numbered by their position in `lists`."""
    bucket_count = _bucket_count(spark, sum(one.size for one in lists) // _STORED_BYTES_PER_DOI)
    plans = []
    for source, one in enumerate(lists):
        task_count = one.size // _LIST_BYTES_PER_TASK + 1
        groups = balance(one.files, lambda file: file.size, task_count)
        plans += [ListPlan(source, files, bucket_count) for files in groups]
    encoded = list(map(pickle.dumps, plans))
    packed = one_plan_per_partition(spark, encoded).mapInArrow(_pack_lists, _BLOCKS)
    tally = _count(packed, bucket_count)
    for source, one in enumerate(lists):
        if source not in tally.records_by_source:
            raise CitelakeError(
                f"the list {one.name} has no DOIs: give it one DOI a line, or a column of them"
            )
    return tally


def _bucket_count(spark: SparkSession, doi_count: int) -> int:
    return min(max(doi_count // _DOIS_PER_BUCKET, task_slots(spark)), _MAX_BUCKETS)


def _count(packed: DataFrame, bucket_count: int) -> Tally:
    step("Counting DOIs by their sources")
    task_count = max(bucket_count // _BUCKETS_PER_TASK, task_slots(packed.sparkSession))
    total = Tally()
    for tally in for_each_partition(
        packed, lambda blocks: [count_blocks(blocks)], ["bucket"], hash_partitions=task_count
    ):
        total.add(tally)
    return total


def _pack_lists(batches: Batches) -> Batches:
    for plan in (plan for batch in batches for plan in batch["plan"].to_pylist()):
        yield from pack_list(pickle.loads(plan))


def pack_list(plan: ListPlan) -> Batches:
    """Read the files into rows of BLOCKS. The last row reports what was skipped."""
    tally = Tally()
    dois = (batch for file in plan.files for batch in read_dois(file, plan.source, tally))
    yield from pack_dois(dois, plan.source, plan.bucket_count)
    yield pa.record_batch([[_TALLY_BUCKET], [0], [pickle.dumps(tally)]], schema=BLOCKS)


def _pack_records(batches: Batches, names: list[str], bucket_count: int) -> Batches:
    # A task reads one file after another, and each holds a single source.
    runs = (
        (source, batch["doi"].filter(pc.equal(batch["source"], source)))
        for batch in batches
        for source in batch["source"].unique().to_pylist()
    )
    for source, run in groupby(runs, key=lambda item: item[0]):
        yield from pack_dois((dois for _, dois in run), names.index(source), bucket_count)


def pack_dois(arrays: Iterable[pa.Array], source: int, bucket_count: int) -> Batches:
    """Pack one source's DOIs into rows of BLOCKS. Compressing them here would save no time."""
    for rows in gathered((pa.table([one], schema=_DOIS) for one in arrays), _GATHERED_BYTES):
        dois = pa.concat_arrays(rows["doi"].chunks)
        buckets, blocks = pack(pa.table([dois], schema=_DOIS), _choose_buckets(dois, bucket_count))
        payloads = [block.to_pybytes() for block in blocks]
        yield pa.record_batch([buckets, [source] * len(blocks), payloads], schema=BLOCKS)


def count_blocks(batches: Batches) -> Tally:
    """Count the DOIs of blocks that are sorted by bucket, holding one bucket at a time."""
    blocks = (
        (bucket, source, payload.as_buffer())
        for batch in batches
        for bucket, source, payload in zip(
            batch["bucket"].to_pylist(), batch["source"].to_pylist(), batch["payload"], strict=True
        )
    )
    total = Tally()
    for bucket, members in groupby(blocks, key=lambda block: block[0]):
        if bucket == _TALLY_BUCKET:
            for _, _, payload in members:
                total.add(pickle.loads(payload))
        else:
            total.add(_count_bucket([(source, payload) for _, source, payload in members]))
    return total


def _choose_buckets(dois: pa.Array, bucket_count: int) -> np.ndarray:
    """Hash each DOI's last 32 bytes to a bucket. The array must not be a slice."""
    _, offset_buffer, text = dois.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(dois) + 1)
    starts, ends = offsets[:-1], offsets[1:]
    # The eight bytes from each position, as a number. No DOI is shorter than that.
    words = np.ndarray(offsets[-1] - _WORD + 1, "<u8", text, strides=(1,))

    hashes = np.zeros(len(dois), np.uint64)
    for back in range(_WORD, 5 * _WORD, _WORD):
        hashes = (hashes ^ words[np.maximum(ends - back, starts)]) * _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return (hashes % np.uint64(bucket_count)).astype(np.uint16)


def _count_bucket(blocks: list[tuple[int, pa.Buffer]]) -> Tally:
    arrays = [pa.ipc.read_record_batch(payload, _DOIS)["doi"] for _, payload in blocks]
    encoded = pa.chunked_array(arrays).dictionary_encode()
    masks = np.zeros(len(encoded.chunks[-1].dictionary), np.uint16)
    tally = Tally()
    for (source, _), dois in zip(blocks, encoded.chunks, strict=True):
        masks[dois.indices.to_numpy()] |= 1 << source
        tally.records_by_source[source] += len(dois)
    counts = np.bincount(masks)
    tally.dois_by_mask.update({int(mask): int(counts[mask]) for mask in np.flatnonzero(counts)})
    return tally
