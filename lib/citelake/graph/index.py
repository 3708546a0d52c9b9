"""Builds and opens what references are linked to: the works, their identifiers and their keys."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.blocks import Shuffled, shuffle
from citelake.engine.parts import for_each_part, part_count
from citelake.engine.scratch import Scratch
from citelake.engine.store import Store, spark_schema
from citelake.graph import tables
from citelake.graph.sorted_batches import reduce_groups
from citelake.graph.works.build import write_numbered
from citelake.graph.works.identity import NO_CANDIDATES, list_identifiers
from citelake.lake.data_files import pending_write, write_files
from citelake.lake.snapshot import Snapshot, slice_file
from citelake.lake.sorted_files import SortedFile, sorted_files, uncommitted_files
from citelake.lake.state import Build
from citelake.matching import ragged
from citelake.matching.keys import MAX_BLOCK, work_keys
from citelake.matching.search import in_batches
from citelake.matching.works import WORK_SCHEMA, Works
from citelake.pipeline.stage import StageRun
from citelake.progress import step

POSTINGS = pa.schema({"key": pa.int64(), "work_number": pa.int64()})
_WORKS_PER_SLICE = 50_000
# A work has about 30 keys, so a part has about as many postings as three files of the table.
_WORKS_PER_PART = 100_000


@dataclass(frozen=True)
class TextIndex:
    """The files of the works and of their keys, which the matcher's tasks read by themselves."""

    works: list[SortedFile]
    keys: list[SortedFile]

    @classmethod
    def of(cls, works: Snapshot, keys: Snapshot) -> "TextIndex":
        return cls(sorted_files(works, "work_number"), sorted_files(keys, "key"))


@dataclass(frozen=True)
class SparkIndex:
    works: DataFrame
    identifiers: DataFrame
    texts: TextIndex | None  # None turns fuzzy matching off


def built_index(store: Store, build: Build) -> SparkIndex:
    """Opens the works, identifiers and keys that this build wrote."""
    works, keys = (
        Snapshot(store.root / table.name, build.version_of(table.name))
        for table in (tables.WORKS, tables.WORK_KEYS)
    )
    identifiers = store.built(tables.WORK_IDENTIFIERS, build)
    return SparkIndex(store.built(tables.WORKS, build), identifiers, TextIndex.of(works, keys))


def write_index(run: StageRun, exact_only: bool) -> SparkIndex:
    """Writes the keys of the works that have just been written."""
    store, texts = run.workspace.store, None
    if exact_only:
        # Keys of an earlier build would name the wrong works.
        store.commit(tables.WORK_KEYS, [], replace=True)
    else:
        step("Indexing the works")
        works = run.folder.latest(tables.WORKS)
        postings = _shuffle_postings(run.workspace.scratch, sorted_files(works, "work_number"))
        store.replace_parts(tables.WORK_KEYS, postings.count, partial(_sorted_keys, postings))
        texts = TextIndex.of(works, run.folder.latest(tables.WORK_KEYS))
    return SparkIndex(store.read(tables.WORKS), store.read(tables.WORK_IDENTIFIERS), texts)


def index_works(listed: DataFrame, scratch: Scratch) -> SparkIndex:
    """Indexes works that are no table of the lake. They have `isbns`, and no `work_number`."""
    folder = scratch.new_folder()
    with pending_write(folder, tables.WORKS, tables.WORK_KEYS) as write:
        files = write_numbered(listed.drop("isbns"), ["work_id"], iter, write, scratch)
        work_files = uncommitted_files(folder, files, "work_number")
        postings = _shuffle_postings(scratch, work_files)
        keys = for_each_part(
            scratch.spark,
            postings.count,
            lambda number: write_files(write, tables.WORK_KEYS, _sorted_keys(postings, number)),
        )
    texts = TextIndex(work_files, uncommitted_files(folder, chain(*keys), "key"))

    written = scratch.note_files(folder / tables.WORKS.name, files)
    no_aliases = F.lit(None).cast("array<string>")
    as_records = listed.withColumns(
        {"source": F.lit("works"), "record_id": F.col("work_id"), "aliases": no_aliases}
    )
    identifiers = scratch.materialize(list_identifiers(as_records))
    return SparkIndex(scratch.read(written, spark_schema(tables.WORKS)), identifiers, texts)


def count_overfull(keys: DataFrame) -> tuple[int, int]:
    """Counts the keys that too many works share, and the works of the largest."""
    overfull = keys.where(F.col("work_number").isNull())
    count, largest = overfull.agg(F.count("*"), F.max("work_count")).collect()[0]
    return count, largest or 0


def list_postings(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yields one row per key and work that may be matched by its text."""
    for batch in batches:
        chosen = batch.filter(pc.invert(pc.starts_with(batch["work_id"], NO_CANDIDATES)))
        for works in map(Works, in_batches(chosen)):
            rows, keys = work_keys(works)
            yield pa.record_batch([keys, works.number[rows]], POSTINGS)


def count_and_cap(postings: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Adds work_count to postings that are sorted by key. An overfull key becomes a single row."""
    schema = pa.schema([*POSTINGS, ("work_count", pa.int64())])
    rows = (pa.record_batch([*one.columns, pa.repeat(1, len(one))], schema) for one in postings)
    return reduce_groups(rows, "key", _capped)


def _capped(rows: pa.RecordBatch) -> pa.RecordBatch:
    is_start = ragged.starts_group(rows["key"].to_numpy())
    run = np.cumsum(is_start) - 1
    sizes = np.bincount(run)
    # Only the first key was held back. If it was overfull, one row stands for all its works.
    if not rows["work_number"][0].is_valid:
        sizes[0] += rows["work_count"][0].as_py() - 1
    counts = sizes[run]
    is_overfull = counts > MAX_BLOCK
    numbers = pa.array(rows["work_number"].fill_null(0).to_numpy(), mask=is_overfull)
    counted = pa.record_batch([rows["key"], numbers, counts], rows.schema)
    return counted.filter(is_start | ~is_overfull)


def _shuffle_postings(scratch: Scratch, works: list[SortedFile]) -> Shuffled:
    """Deals the postings of these files of works out into equal ranges of keys."""
    slices = []
    for file in works:
        slices += slice_file(file.location, file.row_count, _WORKS_PER_SLICE)
    count = part_count(scratch.spark, sum(file.row_count for file in works), _WORKS_PER_PART)

    def postings_of(number: int) -> Iterator[pa.Table]:
        return map(pa.table, list_postings([slices[number].read(WORK_SCHEMA)]))

    def by_range(postings: pa.Table) -> np.ndarray:
        return ((postings["key"].to_numpy() >> 32) + 2**31) * count >> 32

    return shuffle(scratch, len(slices), postings_of, POSTINGS, count, by_range)


def _sorted_keys(shuffled: Shuffled, number: int) -> Iterator[pa.Table]:
    """Yields the rows of `work_keys` for one range of keys."""
    postings = shuffled.read(number)
    keys = postings["key"].to_numpy()
    order = np.argsort(keys)
    keys, numbers = keys[order], postings["work_number"].to_numpy()[order]
    # Sorting one integer for both columns is several times faster than `lexsort`.
    numbers = np.sort(np.cumsum(ragged.starts_group(keys)) << 32 | numbers) % 2**32
    batches = pa.table([keys, numbers], schema=POSTINGS).to_batches(max_chunksize=250_000)
    return map(pa.table, count_and_cap(batches))
