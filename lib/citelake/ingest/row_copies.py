"""Copies chosen rows of the log from file to file, so that whole records are never shuffled."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import read_with_positions, task_slots
from citelake.engine.scratch import Scratch
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.errors import require_equal_counts
from citelake.ingest.log_rows import TaskResult, written_files
from citelake.ingest.misread_openalex import mended
from citelake.lake.data_files import DataFile, DataFileWriter, PendingWrite, stored_files
from citelake.lake.ingest_log import Kind
from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import columns_of, conform
from citelake.schema.tables import INGEST_LOG, MERGED_RECORDS, RECORDS, REJECTS
from citelake.storage.location import Location

# The part of a row's digest that stands in where an earlier release wrote no `content_checksum`.
CHECKSUM_BITS = 2**32 - 1
# The columns by which rows are chosen.
_KEY_NAMES = (
    *("source", "kind", "reading", "position", "path", "record_id", "repository", "version"),
    *("digest", "file", "found_at", "is_unverified", "merged_into", "type", "content_checksum"),
)
_BYTES_PER_TASK = 128 * 2**20
_LISTS = [column.name for column in RECORDS.columns if pa.types.is_list(column.type)]

Copy = Callable[[DataFileWriter, pa.Table, str, str], None]  # takes rows, their source and kind


def copy_as_is(writer: DataFileWriter, rows: pa.Table, source: str, kind: str) -> None:
    writer.write(INGEST_LOG, rows, source=source, kind=kind)


def copy_as_derived(writer: DataFileWriter, rows: pa.Table, source: str, kind: str) -> None:
    """Writes the versions of records as records, rejects as rejects, and merges as such."""
    if kind == Kind.REJECT:
        writer.write(REJECTS, rows.select(REJECTS.column_names), source=source)
    elif kind == Kind.DELETION:
        writer.write(MERGED_RECORDS, rows.select(MERGED_RECORDS.column_names), source=source)
    else:
        records = _as_records(rows)
        writer.write(RECORDS, mended(records) if source == "openalex" else records, source=source)


def read_numbered(
    scratch: Scratch, table: Snapshot, files: list[Location], schema: pa.Schema
) -> DataFrame:
    """Reads these columns of a table's files, with each row's `file_name` and `row_index`."""
    copy = scratch.new_folder()
    rows = read_with_positions(scratch.spark, table.folder, files, schema, copy)
    scratch.note_files(copy)
    return rows


def read_keys(scratch: Scratch, log: Snapshot, sources: list[str], *more: str) -> DataFrame:
    """Reads these sources' rows with their `place`: the file and index, which Delta lacks."""
    files = [file for source in sources for file in log.data_files(source=source)]
    schema = pa.schema(map(INGEST_LOG.arrow_schema.field, (*_KEY_NAMES, *more)))
    rows = read_numbered(scratch, log, files, schema)
    require_equal_counts(
        "rows of ingest_log", sum(log.row_count(source=one) for one in sources), rows.count()
    )
    # The name is hashed to keep shuffles narrow.
    return rows.withColumn("place", F.struct(F.xxhash64("file_name").alias("file"), "row_index"))


def copy_rows(
    log: Snapshot, sources: list[str], places: DataFrame, write: PendingWrite, copy: Copy
) -> list[DataFile]:
    """Copies the rows of these sources that have these `place`s. Raises if any is lost."""
    spark = places.sparkSession
    kinds = list(Kind) if copy is copy_as_is else [Kind.RECORD, Kind.REJECT, Kind.DELETION]
    stored = [
        file
        for file in stored_files(INGEST_LOG, log)
        if file.partition["source"] in sources and file.partition["kind"] in kinds
    ]
    if not stored:
        return []
    described = [
        (str(log.data_file(file.path)), file.partition["source"], file.partition["kind"])
        for file in stored
    ]
    files = spark.createDataFrame(described, "path string, source string, kind string")
    files = files.withColumn("file", F.xxhash64(F.substring_index("path", "/", -1)))

    # A file has about a million rows at most. They are sorted because Spark deals rows out by
    # their bytes, and must deal them alike if it has to do so again.
    indexes = F.sort_array(F.collect_list("place.row_index")).alias("rows")
    chosen = places.groupBy("place.file").agg(indexes)
    task_count = max(task_slots(spark), sum(file.size for file in stored) // _BYTES_PER_TASK)
    # Even a file with no chosen row goes to a task, so that a task whose output is lost shows.
    work = files.join(chosen, on="file", how="left").repartition(task_count)
    results = work.mapInArrow(partial(_copy_files, write=write, copy=copy), RESULTS)
    return written_files("ingest_log", len(stored), collect_results(results), write)


def _copy_files(
    batches: Iterator[pa.RecordBatch], write: PendingWrite, copy: Copy
) -> Iterator[pa.RecordBatch]:
    writer, copied = DataFileWriter(write), TaskResult()
    for batch in batches:
        copied.input_count += len(batch)
        files = batch.select(["path", "source", "kind"]).to_pylist()
        for file, chosen in zip(files, batch["rows"], strict=True):
            if chosen.is_valid:
                copied.row_count += len(chosen)
                for rows in _chosen_rows(Location.parse(file["path"]), chosen.values.to_numpy()):
                    copy(writer, rows, file["source"], file["kind"])
    copied.files = writer.finish()
    yield as_result(copied)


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
            yield conform(rows if mask.all() else rows.filter(mask), INGEST_LOG.arrow_schema)


def _as_records(rows: pa.Table) -> pa.Table:
    columns = columns_of(rows)
    columns["record_id"] = pc.binary_join_element_wise(
        columns["record_id"], columns["repository"], "@", null_handling="skip"
    )
    older_checksums = pc.bit_wise_and(rows["digest"], CHECKSUM_BITS)
    columns["checksum"] = pc.coalesce(rows["content_checksum"], older_checksums)
    for name in _LISTS:
        # The log leaves an empty list out. The offsets without the nulls give it back.
        lists = columns[name].combine_chunks()
        columns[name] = pa.ListArray.from_arrays(lists.offsets, lists.values, lists.type)
    columns["reference_count"] = pc.list_value_length(columns["refs"])
    return pa.table(columns).select(RECORDS.column_names)
