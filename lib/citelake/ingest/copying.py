"""Copies chosen rows of the log from file to file, so that whole records are never shuffled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import read_with_positions, task_slots
from citelake.engine.scratch import Scratch
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.lake.data_files import DataFile, DataFileWriter, PendingWrite
from citelake.lake.ingest_log import Kind
from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.schema.tables import INGEST_LOG, RECORDS, REJECTS
from citelake.storage.location import Location

FIELD_COUNTS = ("record_count", "with_doi_count", "with_title_count", "with_references_count")
# The columns by which rows are chosen.
_KEY_NAMES = (
    *("source", "kind", "reading", "position", "path", "record_id", "repository", "version"),
    *("digest", "file", "found_at"),
)
_KEYS = pa.schema(map(INGEST_LOG.arrow_schema.field, _KEY_NAMES))
_BYTES_PER_TASK = 128 * 2**20
_LISTS = [column.name for column in RECORDS.columns if pa.types.is_list(column.type)]


class Copied(msgspec.Struct):
    files: list[DataFile]
    counts: dict[str, dict[str, int]]  # FIELD_COUNTS by source


class Copier:
    """Writes rows of the log as they are."""

    def __init__(self, write: PendingWrite) -> None:
        self.writer = DataFileWriter(write)
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def copy(self, rows: pa.Table, source: str, kind: str) -> None:
        self.writer.write(INGEST_LOG, rows, source=source, kind=kind)


class Deriver(Copier):
    """Writes versions as records, and rejects as rejects."""

    def copy(self, rows: pa.Table, source: str, kind: str) -> None:
        if kind == Kind.REJECT:
            self.writer.write(REJECTS, rows, source=source)
            return
        records = _as_records(conform(rows, RECORDS.arrow_schema))
        self.writer.write(RECORDS, records, source=source)
        # A share that falls shows that a format has changed.
        self.counts[source].update(
            record_count=len(records),
            with_doi_count=pc.count(records["doi"]).as_py(),
            with_title_count=pc.count(records["title"]).as_py(),
            with_references_count=int(np.count_nonzero(pc.list_value_length(records["refs"]))),
        )


def copy_rows(
    scratch: Scratch,
    log: Snapshot,
    sources: list[str],
    choose: Callable[[DataFrame], DataFrame],
    new_copier: Callable[[], Copier],
) -> Copied:
    """Copies rows of these sources. `choose` gets all their rows, and returns some `place`s."""
    spark = scratch.spark
    stored = [file for file in log.files.to_pylist() if file["partition.source"] in sources]
    if not stored:
        return Copied([], {})
    places = choose(_with_places(scratch, log, [file["path"] for file in stored]))
    described = [
        (str(log.data_file(file["path"])), file["partition.source"], file["partition.kind"])
        for file in stored
    ]
    files = spark.createDataFrame(described, "path string, source string, kind string")
    files = files.withColumn("file", F.xxhash64(F.substring_index("path", "/", -1)))

    # A file has about a million rows at most. They are sorted because Spark deals rows out by
    # their bytes, and must deal them alike if it has to do so again.
    indexes = F.sort_array(F.collect_list("place.row_index")).alias("rows")
    chosen = places.groupBy("place.file").agg(indexes)
    task_count = max(
        task_slots(spark), sum(file["size_bytes"] for file in stored) // _BYTES_PER_TASK
    )
    work = chosen.join(F.broadcast(files), on="file", how="inner").repartition(task_count)
    results = collect_results(
        work.mapInArrow(partial(_copy_files, new_copier=new_copier), RESULTS), Copied
    )

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for source, part in result.counts.items():
            counts[source].update(part)
    return Copied([file for result in results for file in result.files], dict(counts))


def _with_places(scratch: Scratch, log: Snapshot, paths: list[str]) -> DataFrame:
    """Reads the log with each row's `place`: its file and index, which Delta does not give."""
    files = [log.data_file(path) for path in paths]
    rows = read_with_positions(scratch.spark, log.folder, files, _KEYS, scratch.new_folder())
    # The name is hashed to keep shuffles narrow.
    return rows.withColumn("place", F.struct(F.xxhash64("file_name").alias("file"), "row_index"))


def _copy_files(
    batches: Iterator[pa.RecordBatch], new_copier: Callable[[], Copier]
) -> Iterator[pa.RecordBatch]:
    copier = new_copier()
    for batch in batches:
        files = batch.select(["path", "source", "kind"]).to_pylist()
        for file, chosen in zip(files, batch["rows"], strict=True):
            for rows in _chosen_rows(Location.parse(file["path"]), chosen.values.to_numpy()):
                copier.copy(rows, file["source"], file["kind"])
    counts = {source: dict(counts) for source, counts in copier.counts.items()}
    yield as_result(Copied(copier.writer.finish(), counts))


def _chosen_rows(location: Location, chosen: np.ndarray) -> Iterator[pa.Table]:
    file = Snapshot.open(location)
    is_chosen = np.zeros(file.metadata.num_rows, bool)
    is_chosen[chosen] = True
    start = 0
    for group in range(file.num_row_groups):
        mask = is_chosen[start : start + file.metadata.row_group(group).num_rows]
        start += len(mask)
        if mask.any():
            rows = file.read_row_group(group, use_threads=False)
            yield rows if mask.all() else rows.filter(mask)


def _as_records(versions: pa.Table) -> pa.Table:
    columns = dict(zip(versions.column_names, versions.columns, strict=True))
    columns["record_id"] = pc.binary_join_element_wise(
        versions["record_id"], versions["repository"], "@", null_handling="skip"
    )
    for name in _LISTS:
        # The log leaves an empty list out. The offsets without the nulls give it back.
        lists = versions[name].combine_chunks()
        columns[name] = pa.ListArray.from_arrays(lists.offsets, lists.values, lists.type)
    return pa.table(columns)
