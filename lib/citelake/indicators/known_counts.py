"""Compares the lake's counts of citations with those of its sources."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

# Whose count it is, beside the names of the sources.
LAKE = "lake"


def with_known_counts(counts: DataFrame, figures: DataFrame) -> DataFrame:
    """To rows of `work_id` and the lake's `citation_count`, adds the count nearest to the truth.

    Each count misses citations, so `known_citation_count` is the greatest. It is `counted_by` a
    source on the day `counted_on`, or by the lake, which wins a tie.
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
    return counts.join(greatest, on="work_id", how="left").withColumns(known).drop("claim")
