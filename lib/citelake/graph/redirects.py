"""Leads each id that a build gave out, and that no work has any longer, to its work of today.

A redirect keeps the identifiers that its work had, and every build follows those anew. So it takes
one hop, and stays with its own records when works merge and later split.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows, only_value
from citelake.engine.scratch import Materialize
from citelake.graph import rules
from citelake.graph.history import LastBuild
from citelake.graph.tables import WORK_IDENTIFIERS, WORK_REDIRECTS, WORKS
from citelake.graph.works.identity import first_surname, letters_of, record_identifier
from citelake.graph.works.precedence import PRECEDENCE
from citelake.pipeline.stage import StageRun
from citelake.schema.tables import RECORDS

# A placeholder DOI can gather any number of records.
MAX_IDENTIFIERS = 20


def write_redirects(run: StageRun, last: LastBuild, number: int) -> None:
    """Writes `work_redirects` for the works that have just been written."""
    store, materialize = run.workspace.store, run.workspace.scratch.materialize
    if any(map(last.row_count, (WORKS, WORK_IDENTIFIERS, WORK_REDIRECTS))):
        ids, old_ids = store.read(WORKS).select("work_id"), last.read(WORKS).select("work_id")
        if WORKS not in last.snapshots:
            old_ids = last.read(WORK_IDENTIFIERS).select("work_id").distinct()
        ended = materialize(old_ids.join(ids, on="work_id", how="left_anti"))

        if last.row_count(WORK_REDIRECTS) or ended.count():
            records, identifiers = run.read(RECORDS), store.read(WORK_IDENTIFIERS)
            new = with_identifiers(ended, last.read(WORK_IDENTIFIERS), last.read(RECORDS))
            new = new.join(find_successors(ended, last, records, identifiers), "old_id", "left")
            owners = list_owners(identifiers, records)
            rows = follow(last.read(WORK_REDIRECTS), new, owners, old_ids, ids, number, materialize)
            store.replace(WORK_REDIRECTS, rows)
            return
    store.commit(WORK_REDIRECTS, [], replace=True)


def list_owners(identifiers: DataFrame, records: DataFrame) -> DataFrame:
    """Returns one row per `identifier` that a redirect may follow, with its `work_id`."""
    forms = F.explode(F.array_distinct(F.array("identifier", "titled"))).alias("identifier")
    return _with_titles(identifiers, records).select(forms, "work_id")


def with_identifiers(ids: DataFrame, identifiers: DataFrame, records: DataFrame) -> DataFrame:
    """Returns one row per `old_id`, with that id, then its records by precedence, then the rest."""
    own = _with_titles(identifiers.join(ids, on="work_id", how="left_semi"), records)
    prefix = F.substring_index("identifier", ":", 1)
    rank = F.find_in_set(prefix, F.lit(",".join(PRECEDENCE)))  # 0 for a catalog
    is_no_record = prefix.isin(*rules.WORK_IDENTIFIER_FIELDS, "isbn")
    order = is_no_record, rank == 0, rank, "identifier"
    leading = first_rows(own, "work_id", *order, count=MAX_IDENTIFIERS).groupBy("work_id")
    listed = leading.agg(F.sort_array(F.collect_list(F.struct("place", "titled"))).alias("own"))

    names = F.coalesce(F.transform("own", lambda one: one["titled"]), F.array("work_id"))
    return ids.join(listed, on="work_id", how="left").select(
        F.col("work_id").alias("old_id"),
        F.array_distinct(F.concat(F.array("work_id"), names)).alias("identifiers"),
    )


def find_successors(
    ended: DataFrame, last: LastBuild, records: DataFrame, identifiers: DataFrame
) -> DataFrame:
    """Returns one row per `old_id` whose record came back under another key, with its `new_id`.

    A record whose key is its DOI, or its content, gets a new one when that is added or corrected.
    """

    def described(these: DataFrame, others: DataFrame, owners: DataFrame, name: str) -> DataFrame:
        own = these.join(others, on=["source", "record_id"], how="left_anti")
        key = F.concat_ws(" ", "source", letters_of("title"), first_surname(), "year")
        keyed = own.where(F.col("title").isNotNull()).select(
            record_identifier().alias("identifier"), key.alias("key")
        )
        by_key = keyed.join(owners, on="identifier", how="inner").groupBy("key")
        return by_key.agg(only_value("work_id").alias(name))

    old_records = last.read(RECORDS)
    old_owners = last.read(WORK_IDENTIFIERS).join(ended, on="work_id", how="left_semi")
    gone = described(old_records, records, old_owners, "old_id")
    come = described(records, old_records, identifiers, "new_id")
    pairs = gone.join(come, on="key", how="inner").dropna()
    return pairs.groupBy("old_id").agg(F.min("new_id").alias("new_id"))


def follow(
    earlier: DataFrame,
    new: DataFrame,
    owners: DataFrame,
    old_ids: DataFrame,
    ids: DataFrame,
    number: int,
    materialize: Materialize,
) -> DataFrame:
    """Returns the redirects of the build of this number: the `earlier` ones, and the `new` ones.

    `owners` has each `identifier` with its `work_id`. `old_ids` and `ids` are those of the works of
    the last build and of this one.
    """
    unused = earlier.join(ids.toDF("old_id"), on="old_id", how="left_anti")
    redirects = materialize(unused.unionByName(new, allowMissingColumns=True))
    found = _with_works(redirects, owners, ids, materialize)
    return materialize(_with_reasons(found, old_ids, number))


def _with_works(
    redirects: DataFrame, owners: DataFrame, ids: DataFrame, materialize: Materialize
) -> DataFrame:
    """Adds `found_id`, the work of the first of the `identifiers` that has one, and `is_split`.

    If none has, a redirect goes the way of its `new_id`.
    """
    listed = redirects.select("old_id", F.posexplode("identifiers").alias("place", "identifier"))
    by_id = listed.join(owners, on="identifier", how="inner").groupBy("old_id")
    found = by_id.agg(
        F.min(F.struct("place", "work_id"))["work_id"].alias("found_id"),
        (F.min("work_id") != F.max("work_id")).alias("is_split"),
    )
    found = materialize(found)

    # Nulls would all meet in one task.
    rows = redirects.withColumn("last_id", F.coalesce("new_id", "old_id"))
    staying = ids.select(F.col("work_id").alias("last_id"), F.col("work_id").alias("stays"))
    moving = found.select(F.col("old_id").alias("last_id"), F.col("found_id").alias("moves"))
    rows = rows.join(staying, on="last_id", how="left").join(moving, on="last_id", how="left")
    rows = rows.join(found, on="old_id", how="left")
    found_id = F.coalesce("found_id", "stays", "moves").alias("found_id")
    return rows.select(*redirects.columns, found_id, "is_split")


def _with_reasons(followed: DataFrame, old_ids: DataFrame, number: int) -> DataFrame:
    """Returns the rows of `work_redirects`. One that leads where it did keeps its reason."""
    known = old_ids.select(F.col("work_id").alias("target"), F.lit(True).alias("was_there"))
    rows = followed.withColumn("target", F.coalesce("found_id", "old_id"))
    rows = rows.join(known, on="target", how="left")
    is_same = F.col("build").isNotNull() & F.col("found_id").eqNullSafe(F.col("new_id"))
    reason = (
        F.when(is_same, F.col("reason"))
        .when(F.col("found_id").isNull(), "removed")
        .when(F.col("is_split"), "split")
        .when(F.col("was_there"), "merged")
        .otherwise("renamed")
    )
    return rows.select(
        "old_id",
        F.col("found_id").alias("new_id"),
        reason.alias("reason"),
        F.when(is_same, F.col("build")).otherwise(number).alias("build"),
        "identifiers",
    )


def _with_titles(identifiers: DataFrame, records: DataFrame) -> DataFrame:
    """Keeps those that resolve, and adds `titled`: each again, with its title if it is a catalog's.

    A catalog's id may be the number of a row, and pass to another work.
    """
    entries = records.where(~F.col("source").isin(PRECEDENCE))
    titles = entries.select(record_identifier().alias("identifier"), "title")
    rows = identifiers.where("resolves").join(titles, on="identifier", how="left")
    return rows.withColumn("titled", F.concat_ws(" ", "identifier", F.lower("title")))
