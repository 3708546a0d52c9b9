"""Reads the references of chosen records from the files of `records`, with no shuffle of them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import read_with_positions
from citelake.engine.parts import Parts, split, write_parts
from citelake.engine.scratch import Scratch
from citelake.graph.parsing import TEXT_DIGEST, completed_references, text_digests, with_identifiers
from citelake.graph.verdicts import LINKABLE
from citelake.lake.file_slices import FileSlice, slice_table
from citelake.lake.snapshot import Snapshot
from citelake.matching import ragged
from citelake.schema.arrow import conform
from citelake.schema.columns import INT, REFERENCE, STRING
from citelake.schema.tables import RECORDS

_RECORD = pa.schema({"source": STRING, "record_id": STRING})
_LISTS = pa.schema([RECORDS.arrow_schema.field("refs")])
# Of `records` as it is stored. That is about 250,000 of Crossref's references.
_BYTES_PER_PART = 12 * 2**20


def read_references(
    scratch: Scratch, records: Snapshot, chosen: DataFrame, *, with_texts: bool
) -> Parts:
    """Returns one row per chosen reference, with `ref_index` and its record's columns in `chosen`.

    `chosen` has a row for each record. Its `ref_indexes` are null where all are wanted.
    """
    slices = slice_table(records, _BYTES_PER_PART)
    places = _places(scratch, records, slices)
    wanted = split(scratch, chosen.join(places, on=_RECORD.names, how="inner"), len(slices))
    passed = [wanted.schema.field(name) for name in chosen.columns if name != "ref_indexes"]

    def read_part(number: int) -> pa.Table:
        return _chosen_references(slices[number], wanted.read(number))

    return write_references(
        scratch,
        len(slices),
        read_part,
        [*passed, pa.field("ref_index", INT)],
        with_texts=with_texts,
    )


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
    return rows.join(F.broadcast(files), on="file_name", how="inner").select(
        *_RECORD.names,
        (F.col("first_part") + F.floor(F.col("row_index") / F.col("length")))
        .cast("int")
        .alias("part"),
        (F.col("row_index") % F.col("length")).alias("row"),
    )


def _chosen_references(records: FileSlice, chosen: pa.Table) -> pa.Table:
    stored = records.read(_LISTS) if len(chosen) else _LISTS.empty_table()
    lists = stored["refs"].take(chosen["row"]).combine_chunks()
    references = conform(completed_references(lists), pa.schema(REFERENCE))
    owners = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0))
    indexes = ragged.rank(owners) + 1

    named = chosen["ref_indexes"].combine_chunks()
    is_wanted = np.asarray(named.is_null())[owners]
    if not is_wanted.all():
        pairs = named.value_parent_indices().to_numpy() << 32 | named.flatten().to_numpy()
        is_wanted |= np.isin(owners << 32 | indexes, pairs)
        references, owners, indexes = (
            references.filter(is_wanted),
            owners[is_wanted],
            indexes[is_wanted],
        )
    for name in set(chosen.column_names) - {"part", "row", "ref_indexes"}:
        references = references.append_column(name, chosen[name].take(owners))
    return references.append_column("ref_index", pa.array(indexes))
