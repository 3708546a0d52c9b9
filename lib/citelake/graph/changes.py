"""Finds the references that an update must link again.

A verdict depends on the reference's record and citing work, on the works that its identifiers and
its text's keys lead to, and on the overrides. All other references keep their rows.
"""

from collections.abc import Collection
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.scratch import Materialize
from citelake.graph import rules
from citelake.graph.catalog import SparkCatalog
from citelake.graph.citations import REFERENCE_KEY
from citelake.graph.indexing import POSTINGS, list_postings
from citelake.matching.schema import WORKS

_RECORD = ["source", "record_id"]
# Numbers shift with every new work, but keep their order, and only that breaks ties.
_LINKING_FIELDS = sorted({*WORKS.names, *rules.WORK_IDENTIFIER_FIELDS} - {"work_number"})


def list_bibliographies(records: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per record with references, with a digest of all that is its own."""
    citing = records.where(F.col("reference_count") > 0).select(
        "work_id", *_RECORD, "version", "checksum"
    )
    dated = citing.join(works.select("work_id", "year"), on="work_id", how="inner")
    return dated.select(
        F.col("work_id").alias("citing_id"),
        *_RECORD,
        F.col("year").alias("citing_year"),
        _digest(*dated.columns).alias("record_digest"),
    )


def changed_records(bibliographies: DataFrame, links: DataFrame) -> DataFrame:
    """Returns one row per record as it was and is no more, or as it `is_new`."""
    columns = ["citing_id", *_RECORD, "record_digest"]
    old = links.where(F.col("ref_index") == 1).select(*columns)
    return _difference(old, bibliographies.select(*columns))


def stale_references(
    old: SparkCatalog,
    new: SparkCatalog,
    links: DataFrame,
    text_keys: DataFrame,
    materialize: Materialize,
) -> DataFrame:
    """Returns the key of each reference that has an identifier or a text whose works changed."""
    digests = (
        one.works.select("work_id", _digest(*_LINKING_FIELDS).alias("digest")) for one in (old, new)
    )
    changed = materialize(_difference(*digests).select("work_id"))

    reassigned = _difference(old.identifiers, new.identifiers)
    of_changed = new.identifiers.join(changed, on="work_id", how="left_semi")
    touched = materialize(reassigned.select("identifier").union(of_changed.select("identifier")))
    stated = links.select(*REFERENCE_KEY, F.explode("identifiers").alias("identifier"))
    stale = stated.join(touched, on="identifier", how="left_semi").select(*REFERENCE_KEY)
    if new.keys is None:
        return stale

    keys = text_keys.select("text_digest", F.explode("keys").alias("key"))
    found = keys.join(materialize(_touched_keys(old, new, changed)), on="key", how="left_semi")
    texts = materialize(found.select("text_digest").distinct())
    return stale.union(links.join(texts, on="text_digest", how="left_semi").select(*REFERENCE_KEY))


def overridden_references(matches: DataFrame) -> DataFrame:
    return matches.where(F.col("reason") == rules.OVERRIDE).select(*REFERENCE_KEY)


def choose_references(
    bibliographies: DataFrame, changed: DataFrame, stale: DataFrame, ruled_ids: Collection[str]
) -> DataFrame:
    """Returns the records to read, with their stale `ref_indexes`, or with null for all."""
    spark = bibliographies.sparkSession
    ruled = spark.createDataFrame([(one,) for one in ruled_ids], "citing_id string")
    whole = [
        changed.where("is_new"),
        bibliographies.join(F.broadcast(ruled), "citing_id", "left_semi"),
    ]
    wanted = reduce(
        lambda rows, more: rows.unionByName(more.select(*_RECORD), allowMissingColumns=True),
        whole,
        stale,
    )
    is_partial = F.count("ref_index") == F.count("*")
    indexes = F.when(is_partial, F.collect_list("ref_index")).alias("ref_indexes")
    return bibliographies.join(wanted.groupBy(*_RECORD).agg(indexes), on=_RECORD, how="inner")


def _touched_keys(old: SparkCatalog, new: SparkCatalog, changed: DataFrame) -> DataFrame:
    """Returns the old and new keys of the changed works, except those that stay overfull."""
    assert old.keys is not None
    assert new.keys is not None
    works = old.works.union(new.works).join(changed, on="work_id", how="left_semi")
    keys = works.select(*WORKS.names).mapInArrow(list_postings, from_arrow_schema(POSTINGS))
    was_overfull, is_overfull = (one.where(F.isnull("work_number")) for one in (old.keys, new.keys))
    ignored = was_overfull.join(is_overfull, on="key", how="left_semi")
    return keys.select("key").join(ignored, on="key", how="left_anti")


def _difference(old: DataFrame, new: DataFrame) -> DataFrame:
    """Returns the rows that only one of two sets has, and whether each `is_new`."""
    both = old.withColumn("is_new", F.lit(False)).union(new.withColumn("is_new", F.lit(True)))
    counted = both.groupBy(*old.columns).agg(
        F.max("is_new").alias("is_new"), F.count("*").alias("n")
    )
    return counted.where(F.col("n") == 1).drop("n")


def _digest(*columns: str) -> Column:
    # A hash of the columns themselves would not tell which of them is null.
    return F.xxhash64(F.to_json(F.struct(*columns)))
