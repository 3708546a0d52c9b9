"""Computes the CD index of Funk and Owen-Smith, over the five years after a work's own.

Of the later works, i cite the focal work and none of its references, j cite both, and k cite only
references. The index is (i - j) / (i + j + k).
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import streamed
from citelake.engine.scratch import Materialize
from citelake.indicators.groups import group_works

WINDOW_YEARS = 5
# With no known references, any cited work would score 1.
MIN_REFERENCES = 3
# A reference's citers are paired with each other, which costs the square of their number.
MAX_CITERS = 1000

# Later works come as a group, with the `bits` of those that are meant.
_PAIR = ["focal", "group"]


def hot_references(edges: DataFrame, max_citers: int) -> DataFrame:
    citer_counts = edges.groupBy("cited_id").agg(F.count("*").alias("citer_count"))
    return citer_counts.where(F.col("citer_count") > max_citers).select("cited_id")


def score_citing_works(
    edges: DataFrame, works: DataFrame, hot_ids: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per work with references: their number and, if enough, its disruption."""
    counts = edges.groupBy("citing_id").count().toDF("work_id", "cited_work_count")
    scores = score_disruption(edges, works, hot_ids, materialize)
    has_enough = F.col("cited_work_count") >= MIN_REFERENCES
    kept = {name: F.when(has_enough, F.col(name)) for name in scores.columns if name != "work_id"}
    return materialize(counts.join(scores, on="work_id", how="left").withColumns(kept))


def score_disruption(
    edges: DataFrame, works: DataFrame, hot_ids: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per work that has an index, and whether it `is_disruption_capped`.

    The citers of a hot reference are counted and not listed. So i and j are exact, while k counts
    a work once more for each hot reference that it cites beside another.
    """
    dated = works.where(F.col("year").isNotNull()).select("work_id", "work_number", "year")
    citers = edges.withColumnRenamed("citing_id", "work_id").join(dated, on="work_id", how="inner")
    citers = materialize(citers)
    later = citers.join(group_works(citers, "cited_id", "year"), on="work_id", how="inner")
    by_group = later.groupBy("cited_id", F.col("year").alias("later_year"), "group")
    later = materialize(by_group.agg(F.bit_or("bit").alias("bits")))
    usual, hot = (
        citers.join(hot_ids, on="cited_id", how=how).select("cited_id", "work_number", "year")
        for how in ("left_anti", "left_semi")
    )

    direct = materialize(_in_window(dated, later).select(*_PAIR, "bits"))
    hot_later = materialize(later.join(hot_ids, on="cited_id", how="left_semi"))
    through_hot = materialize(_citing_the_same(direct, hot, hot_later))
    usual_later = later.join(hot_ids, on="cited_id", how="left_anti")
    through_usual = _later_citers(usual, usual_later).groupBy(_PAIR).agg(F.bit_or("bits"))
    counts = _count_later_works(direct, materialize(through_usual).union(through_hot.drop("n")))

    unlisted_counts = _count_unlisted(hot, hot_later, through_hot)
    counts = counts.join(unlisted_counts, on="focal", how="full").fillna(0)
    i, j, k, unlisted = map(F.col, ["i", "j", "k", "unlisted"])
    scores = counts.select(
        F.col("focal").alias("work_number"),
        ((i - j) / (i + j + k + unlisted)).alias("disruption_5y"),
        (unlisted > 0).alias("is_disruption_capped"),
    )
    return dated.join(scores, on="work_number", how="inner").drop("work_number", "year")


def _in_window(focal: DataFrame, later: DataFrame) -> DataFrame:
    """For rows of an id, a work's number and its year, gives the id's rows in the window."""
    both = focal.toDF("cited_id", "focal", "year").join(later, on="cited_id", how="inner")
    return both.where((F.col("later_year") - F.col("year")).between(1, WINDOW_YEARS))


def _later_citers(focal: DataFrame, later: DataFrame) -> DataFrame:
    """Gives the later works that cite ids which come in many rows, and are not hot.

    A row is paired with the id's years, and only then with the works of those in its window.
    """
    works = F.collect_list(F.struct("group", "bits")).alias("works")
    by_year = later.groupBy("cited_id", "later_year").agg(works)
    return _in_window(focal, by_year).select("focal", F.inline("works"))


def _citing_the_same(direct: DataFrame, hot: DataFrame, hot_later: DataFrame) -> DataFrame:
    """Keeps the works that also cite a hot reference of the focal work, and counts how often."""
    sought = direct.withColumnRenamed("bits", "direct_bits").join(
        hot.toDF("cited_id", "focal", "year"), on="focal", how="inner"
    )
    found = hot_later.join(streamed(sought), on=["cited_id", "group"], how="inner")
    bits = F.col("bits").bitwiseAND(F.col("direct_bits"))
    return found.groupBy(_PAIR).agg(F.bit_or(bits), F.sum(F.bit_count(bits)).alias("n"))


def _count_later_works(direct: DataFrame, through_references: DataFrame) -> DataFrame:
    """Returns each focal work's i, j and k."""
    none = F.lit(0).cast("long")
    pairs = direct.select(*_PAIR, F.col("bits").alias("own"), none.alias("other")).union(
        through_references.toDF(*_PAIR, "bits").select(*_PAIR, none, "bits")
    )
    groups = pairs.groupBy(_PAIR).agg(
        F.bit_or("own").alias("own"), F.bit_or("other").alias("other")
    )
    both = F.bit_count(F.col("own").bitwiseAND(F.col("other")))
    return groups.groupBy("focal").agg(
        F.sum(F.bit_count("own") - both).alias("i"),
        F.sum(both).alias("j"),
        F.sum(F.bit_count("other") - both).alias("k"),
    )


def _count_unlisted(hot: DataFrame, hot_later: DataFrame, through_hot: DataFrame) -> DataFrame:
    """Counts the later citations of each work's hot references, by works that do not cite it."""
    by_year = hot_later.groupBy("cited_id", "later_year").agg(F.sum(F.bit_count("bits")).alias("n"))
    later = _in_window(hot, by_year).select("focal", "n")
    terms = later.union(through_hot.select("focal", -F.col("n")))
    return terms.groupBy("focal").agg(F.sum("n").alias("unlisted"))
