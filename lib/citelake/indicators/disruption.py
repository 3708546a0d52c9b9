"""Computes the CD index of Funk and Owen-Smith, over the five years after a work's own.

Of the later works, i cite the focal work and none of its references, j cite both, and k cite only
references. The index is (i - j) / (i + j + k).
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.scratch import Materialize

WINDOW_YEARS = 5
# With no known references, any cited work would score 1.
MIN_REFERENCES = 3
# A reference's citers are paired with each other, which costs the square of their number.
MAX_CITERS = 1000

_PAIR = ["focal", "later"]


def hot_references(edges: DataFrame, max_citers: int = MAX_CITERS) -> DataFrame:
    citer_counts = edges.groupBy("cited_id").agg(F.count("*").alias("citer_count"))
    return citer_counts.where(F.col("citer_count") > max_citers).select("cited_id")


def score_disruption(
    edges: DataFrame, works: DataFrame, hot_ids: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per work that has an index, and whether it `is_disruption_capped`.

    The citers of a hot reference are counted and not listed. So i and j are exact, while k counts
    a work once more for each hot reference that it cites beside another.
    """
    dated = works.where(F.col("year").isNotNull()).select("work_id", "work_number", "year")
    citers = edges.join(
        dated.withColumnRenamed("work_id", "citing_id"), on="citing_id", how="inner"
    )
    citers = materialize(citers.select("cited_id", "work_number", "year"))
    usual, hot = (
        citers.join(hot_ids, on="cited_id", how=how) for how in ("left_anti", "left_semi")
    )

    direct = materialize(_in_window(dated, citers))
    through_hot = materialize(_citing_the_same(direct, hot))
    through_references = _in_window(usual, usual).union(through_hot)
    pairs = direct.withColumn("is_direct", F.lit(True)).union(
        through_references.withColumn("is_direct", F.lit(False))
    )
    later_works = pairs.groupBy(_PAIR).agg(
        F.max("is_direct").alias("cites_focal"), F.min("is_direct").alias("cites_focal_alone")
    )
    counts = later_works.groupBy("focal").agg(
        F.count_if("cites_focal_alone").alias("i"),
        F.count_if(F.col("cites_focal") & ~F.col("cites_focal_alone")).alias("j"),
        F.count_if(~F.col("cites_focal")).alias("k"),
    )

    counts = counts.join(_count_unlisted(hot, through_hot), on="focal", how="full").fillna(0)
    i, j, k, unlisted = map(F.col, ["i", "j", "k", "unlisted"])
    scores = counts.select(
        F.col("focal").alias("work_number"),
        ((i - j) / (i + j + k + unlisted)).alias("disruption_5y"),
        (unlisted > 0).alias("is_disruption_capped"),
    )
    return dated.join(scores, on="work_number", how="inner").drop("work_number", "year")


def _in_window(focal: DataFrame, later: DataFrame) -> DataFrame:
    """Pairs rows of an id, a work's number and its year, where the id is the same."""
    both = focal.toDF("id", "focal", "year").join(
        later.toDF("id", "later", "later_year"), on="id", how="inner"
    )
    return _within_window(both).select(_PAIR)


def _citing_the_same(pairs: DataFrame, citers: DataFrame) -> DataFrame:
    """Repeats each pair once for each reference that both of its works cite."""
    references = citers.select("cited_id", "work_number")
    of_focal = pairs.join(references.toDF("cited_id", "focal"), on="focal", how="inner")
    of_later = references.toDF("cited_id", "later")
    return of_focal.join(of_later, on=["cited_id", "later"], how="left_semi").select(_PAIR)


def _count_unlisted(hot: DataFrame, through_hot: DataFrame) -> DataFrame:
    """Counts the later citations of each work's hot references, by works that do not cite it."""
    by_year = hot.groupBy("cited_id", "year").count().toDF("cited_id", "later_year", "n")
    later = hot.toDF("cited_id", "focal", "year").join(by_year, on="cited_id", how="inner")
    listed = through_hot.select("focal", F.lit(-1).cast("long").alias("n"))
    terms = _within_window(later).select("focal", "n").union(listed)
    return terms.groupBy("focal").agg(F.sum("n").alias("unlisted"))


def _within_window(rows: DataFrame) -> DataFrame:
    return rows.where((F.col("later_year") - F.col("year")).between(1, WINDOW_YEARS))
