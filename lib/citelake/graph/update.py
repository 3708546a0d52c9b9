"""Finds the references that an update must link again, and keeps the keys that it needs for that.

A verdict depends on the reference's record and citing work, on the works that its identifiers and
its text's keys lead to, and on the overrides. All other references keep their rows.
"""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.parts import Parts
from citelake.engine.store import Store
from citelake.engine.workspace import Workspace
from citelake.graph import rules
from citelake.graph.index import POSTINGS, SparkIndex, list_postings
from citelake.graph.overrides import ResolvedOverrides
from citelake.graph.tables import (
    MATCHES,
    REFERENCE_LINKS,
    TEXT_KEYS,
    WORK_IDENTIFIERS,
    WORK_KEYS,
    WORKS,
)
from citelake.lake.state import Build
from citelake.matching.works import WORK_SCHEMA
from citelake.pipeline.stage import StageRun
from citelake.progress import step

# Beyond this share of the records, looking for what else is stale saves too little.
MAX_CHANGED_SHARE = 0.5
# Updates only add keys. After this many, those of texts that no reference has are dropped.
_UPDATES_PER_CLEANING = 12
# What linking reads of a work. Its number shifts with every new work, but only the order of the
# numbers breaks ties, and that stays.
_LISTS = ("sources", "version_dois", "authors.given", "authors.family")
_FIELDS = sorted(
    {*WORK_SCHEMA.names, *rules.WORK_IDENTIFIER_FIELDS} - {"work_number", "authors", *_LISTS}
)
_REFERENCE = ["record_digest", "ref_index"]
_NULL, _SEPARATOR = "\x1e", "\x1f"


@dataclass(frozen=True)
class Update:
    previous: Build
    chosen: DataFrame  # the references to link again, as `read_references` takes them
    outdated: DataFrame  # `citing_id` and `record_digest` of each record that changed or went


def list_bibliographies(records: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per record with references, with a digest of all that is its own."""
    citing = records.where(F.col("reference_count") > 0)
    citing = citing.select("work_id", "source", "record_id", "checksum")
    dated = citing.join(works.select("work_id", "year"), on="work_id", how="inner")
    return dated.select(
        F.col("work_id").alias("citing_id"),
        "source",
        "record_id",
        F.col("year").alias("citing_year"),
        _digest(*map(F.col, dated.columns)).alias("record_digest"),
    )


def plan_update(
    workspace: Workspace,
    previous: Build,
    bibliographies: DataFrame,
    index: SparkIndex,
    overridden: DataFrame,
) -> Update | None:
    """Returns what to link again, or None if too many records have changed for that to pay."""
    step("Finding what has changed")
    links = workspace.store.built(REFERENCE_LINKS, previous)
    old = links.where(F.col("ref_index") == 1).select("citing_id", "record_digest")
    changed = workspace.scratch.materialize(_difference(old, bibliographies.select(old.columns)))
    counts = changed.agg(F.count_if("is_new"), F.count_if(~F.col("is_new"))).collect()[0]
    if any(counts) and max(counts) > MAX_CHANGED_SHARE * bibliographies.count():
        return None

    stale = _stale_references(workspace, previous, index, links)
    ruled = bibliographies.join(overridden, on="citing_id", how="left_semi")
    whole = changed.where("is_new").select("record_digest").union(ruled.select("record_digest"))
    wanted = stale.unionByName(whole, allowMissingColumns=True).groupBy("record_digest")
    is_partial = F.count("ref_index") == F.count("*")
    indexes = F.when(is_partial, F.collect_list("ref_index")).alias("ref_indexes")
    chosen = bibliographies.join(wanted.agg(indexes), on="record_digest", how="inner")
    return Update(previous, chosen, outdated=changed.where(~F.col("is_new")))


def overridden_works(
    store: Store, previous: Build, overrides: ResolvedOverrides, had_overrides: bool
) -> DataFrame:
    """Returns the `citing_id` of each work that has an override, or had one that applied."""
    ids = [(one,) for one in overrides.by_citing_id]
    now = store.spark.createDataFrame(ids, "citing_id string") if ids else store.empty(MATCHES)
    matches = store.built(MATCHES, previous) if had_overrides else store.empty(MATCHES)
    before = matches.where(F.col("reason") == rules.OVERRIDE)
    return now.select("citing_id").union(before.select("citing_id"))


def replace_text_keys(store: Store, keys: Parts | None) -> None:
    if keys is None:
        store.commit(TEXT_KEYS, [], replace=True)
    else:
        store.replace_parts(TEXT_KEYS, keys.count, lambda n: [keys.read(n, TEXT_KEYS.column_names)])


def add_text_keys(run: StageRun, update: Update, keys: Parts, number: int) -> int:
    """Stores the keys of the texts that were matched for the first time, and counts those.

    `number` is that of this update since the last rebuild.
    """
    store, materialize = run.workspace.store, run.workspace.scratch.materialize
    known = store.built(TEXT_KEYS, update.previous)
    matched = keys.frame(store.spark).select(*TEXT_KEYS.column_names)
    # In two steps, so that Spark can broadcast the small side of each.
    again = known.select("text_digest").join(matched, on="text_digest", how="left_semi")
    new = materialize(matched.join(materialize(again), on="text_digest", how="left_anti"))
    # A build that was killed may have left the table with other rows.
    if run.folder.is_as_built(TEXT_KEYS, update.previous) and number % _UPDATES_PER_CLEANING:
        store.append(TEXT_KEYS, new)
    else:
        used = known.join(store.read(REFERENCE_LINKS), on="text_digest", how="left_semi")
        store.replace(TEXT_KEYS, used.union(new))
    return new.count()


def _stale_references(
    workspace: Workspace, previous: Build, new: SparkIndex, links: DataFrame
) -> DataFrame:
    """Returns a row for each reference that has an identifier or a text whose works changed."""
    store, materialize = workspace.store, workspace.scratch.materialize
    old_works = store.built(WORKS, previous)
    changed = materialize(_changed_works(old_works, new.works))
    reassigned = _difference(store.built(WORK_IDENTIFIERS, previous), new.identifiers)
    of_changed = new.identifiers.join(changed, on="work_id", how="left_semi")
    touched = materialize(reassigned.select("identifier").union(of_changed.select("identifier")))
    stated = links.select(*_REFERENCE, F.explode("identifiers").alias("identifier"))
    stale = stated.join(touched, on="identifier", how="left_semi").select(*_REFERENCE)
    if new.texts is None:
        return stale

    # These were refused for what another source's list says, and that may have changed.
    copied = links.where(F.col("refused_id").isNotNull() & ~F.col("has_text"))
    stale = stale.union(copied.select(*_REFERENCE))
    keys = store.built(TEXT_KEYS, previous).select("text_digest", F.explode("keys").alias("key"))
    works = old_works.union(new.works).join(changed, on="work_id", how="left_semi")
    of_works = _keys_of(works, store.built(WORK_KEYS, previous), store.read(WORK_KEYS))
    found = keys.join(materialize(of_works), on="key", how="left_semi")
    texts = materialize(found.select("text_digest").distinct())
    return stale.union(links.join(texts, on="text_digest", how="left_semi").select(*_REFERENCE))


def _changed_works(old: DataFrame, new: DataFrame) -> DataFrame:
    lists = (F.array_join(name, "|", _NULL) for name in _LISTS)
    digest = _digest(*map(F.col, _FIELDS), *lists).alias("digest")
    changed = _difference(old.select("work_id", digest), new.select("work_id", digest))
    return changed.select("work_id")


def _keys_of(works: DataFrame, old_keys: DataFrame, new_keys: DataFrame) -> DataFrame:
    """Returns the keys of these works, except those that stay overfull."""
    keys = works.select(WORK_SCHEMA.names).mapInArrow(list_postings, from_arrow_schema(POSTINGS))
    was_overfull, is_overfull = (one.where(F.isnull("work_number")) for one in (old_keys, new_keys))
    ignored = was_overfull.join(is_overfull, on="key", how="left_semi")
    return keys.select("key").join(ignored, on="key", how="left_anti")


def _difference(old: DataFrame, new: DataFrame) -> DataFrame:
    """Returns the rows that only one of two sets has, and whether each `is_new`."""
    both = old.withColumn("is_new", F.lit(False)).union(new.withColumn("is_new", F.lit(True)))
    by_row = both.groupBy(*old.columns)
    counted = by_row.agg(F.max("is_new").alias("is_new"), F.count("*").alias("n"))
    return counted.where(F.col("n") == 1).drop("n")


def _digest(*columns: Column) -> Column:
    # A hash of the columns themselves would not tell which of them is null.
    texts = (F.coalesce(column.cast("string"), F.lit(_NULL)) for column in columns)
    return F.xxhash64(F.concat_ws(_SEPARATOR, *texts))
