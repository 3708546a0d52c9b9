"""Compares the lake's counts of citations with those of its sources."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows
from citelake.graph.works.identity import record_identifier

# Whose count it is, beside the names of the sources.
LAKE = "lake"
# The most cited works of all time have about 400,000 citations, and gain some 50,000 a year.
MAX_COUNT = 1_000_000
MAX_COUNT_A_YEAR = 100_000


def without_absurd(records: DataFrame) -> DataFrame:
    """Makes null the figures that no work could have at that age, and marks such a count."""
    counted_in = F.regexp_extract("date", "^[0-9]{4}", 0)
    age = F.when(counted_in != "", counted_in).cast("long") - F.col("year")
    by_age = MAX_COUNT_A_YEAR * (F.when(age < 0, 0).otherwise(age) + 1)
    is_sound = F.col("cited_by_count").between(0, F.least(by_age, F.lit(MAX_COUNT)))
    marked = records.withColumn("is_absurd", ~F.coalesce(is_sound, F.lit(True)))
    # The impact is worked out from the count.
    has_sound_impact = ~F.col("is_absurd") & F.col("fwci").between(0, MAX_COUNT)
    sound = {
        "cited_by_count": F.when(~F.col("is_absurd"), F.col("cited_by_count")),
        "fwci": F.when(has_sound_impact, F.col("fwci")),
    }
    return marked.withColumns(sound)


def by_work(records: DataFrame, identifiers: DataFrame) -> DataFrame:
    """Returns one row per work and source, with the figures of its most cited record.

    A source's duplicates may count the same citations, so their sum could be too great.
    Ties go to the later date, and then by record_id.
    """
    named = records.withColumn("identifier", record_identifier())
    placed = named.join(identifiers, on="identifier", how="inner")
    order = [F.desc_nulls_last("cited_by_count"), F.desc_nulls_last("date"), F.asc("record_id")]
    return first_rows(placed, ["work_id", "source"], *order)


def count_by_work(cited_by: DataFrame) -> DataFrame:
    """Returns one row per cited `work_id`, with its `citation_count` within the lake."""
    cited = cited_by.select(F.col("cited_id").alias("work_id"))
    return cited.groupBy("work_id").agg(F.count("*").alias("citation_count"))


def sum_by_source(figures: DataFrame, cited_by: DataFrame) -> DataFrame:
    """Sums each source's counts, and the lake's counts for the same works."""
    claims = figures.where(F.col("cited_by_count").isNotNull())
    both = claims.join(count_by_work(cited_by), on="work_id", how="left")
    totals = both.groupBy("source").agg(
        F.count("*").alias("work_count"),
        F.sum("cited_by_count").alias("cited_by_count"),
        F.coalesce(F.sum("citation_count"), F.lit(0)).alias("citation_count"),
        F.min("date").alias("first_date"),
        F.max("date").alias("last_date"),
    )
    return totals.orderBy("source")


def is_undercounted() -> Column:
    """Whether the lake holds under half of a work's known citations."""
    return 2 * F.col("citation_count") < F.col("known_citation_count")


def with_known_counts(counts: DataFrame, figures: DataFrame, how: str = "left") -> DataFrame:
    """To rows of `work_id` and the lake's `citation_count`, adds the count nearest to the truth.

    Each count misses citations, so `known_citation_count` is the greatest. It is `counted_by` a
    source on the day `counted_on`, or by the lake, which wins a tie. With `how="full"`, the works
    that only the sources count are added.
    """
    # Of equal counts the newer wins, and then the source that is last by name.
    claim = F.struct("cited_by_count", F.coalesce("date", F.lit("")).alias("date"), "source")
    claims = figures.where(F.col("cited_by_count").isNotNull())
    greatest = claims.groupBy("work_id").agg(F.max(claim).alias("claim"))
    is_greater = F.col("claim.cited_by_count") > F.col("citation_count")
    known = {
        "known_citation_count": F.greatest("citation_count", "claim.cited_by_count"),
        "counted_by": F.when(is_greater, F.col("claim.source")).otherwise(LAKE),
        "counted_on": F.when(is_greater & (F.col("claim.date") != ""), F.col("claim.date")),
    }
    both = counts.join(greatest, on="work_id", how=how).fillna({"citation_count": 0})
    return both.withColumns(known).drop("claim")
