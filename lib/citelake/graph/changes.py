"""Finds the references that an update must link again.

A verdict depends on the reference's record and citing work, on the works that its identifiers and
its text's keys lead to, and on the overrides. All other references keep their rows.
"""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.scratch import Materialize
from citelake.graph import rules
from citelake.graph.catalog import SparkCatalog
from citelake.graph.indexing import POSTINGS, list_postings
from citelake.matching.schema import WORKS

# What linking reads of a work. Its number shifts with every new work, but only the order of the
# numbers breaks ties, and that stays.
_LISTS = ("sources", "authors.given", "authors.family")
_FIELDS = sorted(
    {*WORKS.names, *rules.WORK_IDENTIFIER_FIELDS} - {"work_number", "sources", "authors"}
)
_REFERENCE = ["record_digest", "ref_index"]
_NULL, _SEPARATOR = "\x1e", "\x1f"


def list_bibliographies(records: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per record with references, with a digest of all that is its own."""
    citing = records.where(F.col("reference_count") > 0)
    citing = citing.select("work_id", "source", "record_id", "version", "checksum")
    dated = citing.join(works.select("work_id", "year"), on="work_id", how="inner")
    return dated.select(
        F.col("work_id").alias("citing_id"),
        "source",
        "record_id",
        F.col("year").alias("citing_year"),
        _digest(*map(F.col, dated.columns)).alias("record_digest"),
    )


def changed_records(bibliographies: DataFrame, links: DataFrame) -> DataFrame:
    """Returns one row per record as it was and is no more, or as it `is_new`."""
    old = links.where(F.col("ref_index") == 1)
    return _difference(*(one.select("citing_id", "record_digest") for one in (old, bibliographies)))


def stale_references(
    old: SparkCatalog,
    new: SparkCatalog,
    links: DataFrame,
    text_keys: DataFrame,
    materialize: Materialize,
) -> DataFrame:
    """Returns a row for each reference that has an identifier or a text whose works changed."""
    changed = materialize(_changed_works(old.works, new.works))
    reassigned = _difference(old.identifiers, new.identifiers)
    of_changed = new.identifiers.join(changed, on="work_id", how="left_semi")
    touched = materialize(reassigned.select("identifier").union(of_changed.select("identifier")))
    stated = links.select(*_REFERENCE, F.explode("identifiers").alias("identifier"))
    stale = stated.join(touched, on="identifier", how="left_semi").select(*_REFERENCE)
    if new.keys is None:
        return stale

    keys = text_keys.select("text_digest", F.explode("keys").alias("key"))
    found = keys.join(materialize(_touched_keys(old, new, changed)), on="key", how="left_semi")
    texts = materialize(found.select("text_digest").distinct())
    return stale.union(links.join(texts, on="text_digest", how="left_semi").select(*_REFERENCE))


def choose_references(
    bibliographies: DataFrame, changed: DataFrame, stale: DataFrame, overridden: DataFrame
) -> DataFrame:
    """Returns the records to read, with their stale `ref_indexes`, or with null for all.

    `overridden` has the `citing_id` of each work that has or had an override.
    """
    ruled = bibliographies.join(overridden, on="citing_id", how="left_semi")
    whole = changed.where("is_new").select("record_digest").union(ruled.select("record_digest"))
    wanted = stale.unionByName(whole, allowMissingColumns=True).groupBy("record_digest")
    is_partial = F.count("ref_index") == F.count("*")
    indexes = F.when(is_partial, F.collect_list("ref_index")).alias("ref_indexes")
    return bibliographies.join(wanted.agg(indexes), on="record_digest", how="inner")


def _changed_works(old: DataFrame, new: DataFrame) -> DataFrame:
    lists = (F.array_join(name, "|", _NULL) for name in _LISTS)
    digest = _digest(*map(F.col, _FIELDS), *lists).alias("digest")
    return _difference(old.select("work_id", digest), new.select("work_id", digest)).select(
        "work_id"
    )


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


def _digest(*columns: Column) -> Column:
    # A hash of the columns themselves would not tell which of them is null.
    texts = (F.coalesce(column.cast("string"), F.lit(_NULL)) for column in columns)
    return F.xxhash64(F.concat_ws(_SEPARATOR, *texts))
