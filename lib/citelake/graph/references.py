"""Reads the references of chosen records from the files of `records`, with no shuffle of them."""

from collections.abc import Callable
from itertools import groupby

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import read_with_positions
from citelake.engine.parts import Parts, split, write_parts
from citelake.engine.scratch import Scratch
from citelake.graph.fuzzy import TEXT_DIGEST, text_digests
from citelake.graph.verdicts import LINKABLE, with_identifiers
from citelake.lake.snapshot import FileSlice, Snapshot, slice_table
from citelake.matching import ibid, ragged
from citelake.schema.arrow import table_of
from citelake.schema.columns import INT, REFERENCE, STRING
from citelake.schema.record import Reference
from citelake.schema.tables import RECORDS

_RECORD = pa.schema({"source": STRING, "record_id": STRING})
_LISTS = pa.schema([RECORDS.arrow_schema.field("refs")])
# Of `records` as it is stored. That is about 250,000 of Crossref's references.
_BYTES_PER_PART = 12 * 2**20


def read_references(
    scratch: Scratch, records: Snapshot, chosen: DataFrame, *, with_texts: bool
) -> Parts:
    """Returns one row per chosen reference, with `ref_index` and its record's columns in `chosen`.

    `chosen` has a row for each record. Its `ref_indexes` are null or absent where all are wanted.
    """
    if "ref_indexes" not in chosen.columns:
        chosen = chosen.withColumn("ref_indexes", F.lit(None).cast("array<int>"))
    slices = slice_table(records, _BYTES_PER_PART)
    places = _places(scratch, records, slices)
    wanted = split(scratch, chosen.join(places, on=_RECORD.names, how="inner"), len(slices))
    passed = [wanted.schema.field(name) for name in chosen.columns if name != "ref_indexes"]
    passed.append(pa.field("ref_index", INT))

    def read_part(number: int) -> pa.Table:
        return _chosen_references(slices[number], wanted.read(number))

    return write_references(scratch, len(slices), read_part, passed, with_texts=with_texts)


def write_references(
    scratch: Scratch,
    count: int,
    read_part: Callable[[int], pa.Table],
    passed: list[pa.Field],
    *,
    with_texts: bool,
) -> Parts:
    """Writes references as linking takes them: each with its `part` and its `position` in that."""
    texts = [field for field in (*REFERENCE, TEXT_DIGEST) if field.name not in LINKABLE.names]
    place = [pa.field("part", INT), pa.field("position", INT)]

    def produce(number: int) -> list[pa.Table]:
        references = with_identifiers(read_part(number))
        if with_texts:
            references = references.append_column(TEXT_DIGEST, text_digests(references))
        references = references.append_column("part", pa.repeat(number, len(references)))
        return [references.append_column("position", pa.array(np.arange(len(references))))]

    schema = pa.schema([*place, *passed, *LINKABLE, *(texts if with_texts else [])])
    return write_parts(scratch, count, schema, produce)


def _places(scratch: Scratch, records: Snapshot, slices: list[FileSlice]) -> DataFrame:
    """Returns one row per record, with the number of its slice as `part`, and its `row` in that."""
    spark = scratch.spark
    firsts = [(one.file.name, n, one.row_count) for n, one in enumerate(slices) if not one.start]
    files = spark.createDataFrame(firsts, "file_name string, first_part int, length int")
    rows = read_with_positions(
        spark, records.folder, records.data_files(), _RECORD, scratch.new_folder()
    )
    part = F.col("first_part") + F.floor(F.col("row_index") / F.col("length"))
    row = F.col("row_index") % F.col("length")
    located = rows.join(F.broadcast(files), on="file_name", how="inner")
    return located.select(*_RECORD.names, part.cast("int").alias("part"), row.alias("row"))


def _chosen_references(records: FileSlice, chosen: pa.Table) -> pa.Table:
    stored = records.read(_LISTS) if len(chosen) else _LISTS.empty_table()
    chosen = chosen.sort_by("row")
    lists = _lists_at(stored["refs"].combine_chunks(), chosen["row"].to_numpy())
    owners = lists.value_parent_indices().to_numpy()
    references = _completed(pa.Table.from_struct_array(lists.flatten()), owners)
    indexes = ragged.rank(owners) + 1

    named = chosen["ref_indexes"].combine_chunks()
    is_wanted = np.asarray(named.is_null())[owners]
    if not is_wanted.all():
        pairs = named.value_parent_indices().to_numpy() << 32 | named.flatten().to_numpy()
        is_wanted |= np.isin(owners << 32 | indexes, pairs)
        references = references.filter(is_wanted)
        owners, indexes = owners[is_wanted], indexes[is_wanted]
    for name in set(chosen.column_names) - {"part", "row", "ref_indexes"}:
        references = references.append_column(name, chosen[name].take(owners))
    return references.append_column("ref_index", pa.array(indexes))


def _lists_at(lists: pa.ListArray, rows: np.ndarray) -> pa.ListArray:
    """Takes these sorted rows. If the others are empty, as in a rebuild, nothing is copied."""
    offsets = lists.offsets.to_numpy()
    if np.diff(offsets)[rows].sum() < offsets[-1] - offsets[0]:
        return lists.take(rows)
    return pa.ListArray.from_arrays(np.append(offsets[rows], offsets[-1]), lists.values)


def _completed(references: pa.Table, owners: np.ndarray) -> pa.Table:
    """Completes "Ibid." and dashes. `owners` has the number of each reference's list."""
    repeating = np.flatnonzero(_may_repeat(references) & ~ragged.starts_group(owners))
    if not len(repeating):
        return references

    # Python gets only these, each after the reference that it may repeat.
    rows = np.union1d(repeating - 1, repeating)
    stored = references.take(rows).to_pylist()
    listed = msgspec.convert(
        [one | {"authors": one["authors"] or ()} for one in stored], list[Reference]
    )
    by_list = groupby(zip(owners[rows], listed, strict=True), key=lambda pair: pair[0])
    completed = (one for _, own in by_list for one in ibid.completed(pair[1] for pair in own))
    order = np.arange(len(references))
    order[rows] = len(references) + np.arange(len(rows))
    return pa.concat_tables([references, table_of(completed, pa.schema(REFERENCE))]).take(order)


def _may_repeat(references: pa.Table) -> np.ndarray:
    def matches(texts: pa.Array) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(texts, ibid.MAY_REPEAT).fill_null(False))

    result = matches(references["unstructured"]) | matches(references["container"])
    authors = references["authors"].combine_chunks()
    owners = authors.value_parent_indices().to_numpy()
    result[owners[matches(authors.flatten().field("family"))]] = True
    return result
