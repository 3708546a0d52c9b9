"""The small tables behind the report and the charts, as transforms."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.graph.rules import STRONG

_TEXT_FIELDS = ("doi", "title", "year", "container")
_LIST_FIELDS = ("authors", "issns", "urls")


def count_fates(matches: DataFrame) -> DataFrame:
    """One row per source, status and reason."""
    fate = ["source", "status", "reason"]
    return matches.groupBy(fate).agg(F.count("*").alias("reference_count")).orderBy(fate)


def count_contributions(works: DataFrame, citations: DataFrame) -> DataFrame:
    """One row per source: the works and edges that it has, and those that it alone has."""
    tagged = works.select("sources", F.lit(True).alias("is_work")).unionByName(
        citations.select("sources", F.lit(False).alias("is_work"))
    )
    is_work, is_alone = F.col("is_work"), F.size("sources") == 1
    return (
        tagged.withColumn("source", F.explode("sources"))
        .groupBy("source")
        .agg(
            F.count_if(is_work).alias("work_count"),
            F.count_if(is_work & is_alone).alias("unique_work_count"),
            F.count_if(~is_work).alias("edge_count"),
            F.count_if(~is_work & is_alone).alias("unique_edge_count"),
        )
        .orderBy("source")
    )


def count_by_year(citations: DataFrame) -> DataFrame:
    """One row per year, or none: the citations that its works make and receive."""
    ends = F.array(
        F.struct(F.col("citing_year").alias("year"), F.lit(True).alias("is_made")),
        F.struct(F.col("cited_year").alias("year"), F.lit(False).alias("is_made")),
    )
    lead = (F.col("cited_year") - F.col("citing_year")).alias("lead")
    is_made = F.col("is_made")
    return (
        citations.select(F.inline(ends), lead)
        .groupBy("year")
        .agg(
            F.count_if(is_made).alias("made_count"),
            F.count_if(~is_made).alias("received_count"),
            F.count_if(is_made & (F.col("lead") == 1)).alias("of_next_year_count"),
            F.count_if(is_made & (F.col("lead") > 1)).alias("of_later_years_count"),
        )
        .orderBy("year")
    )


def count_coverage(records: DataFrame) -> DataFrame:
    """One row per source: its records, and how many have each field."""
    # One narrow field of the references is enough to count them.
    has_references = F.count_if(F.size("refs.year") > 0).alias("with_references_count")
    return (
        records.groupBy("source")
        .agg(
            F.count("*").alias("record_count"),
            *(F.count(name).alias(f"with_{name}_count") for name in _TEXT_FIELDS),
            *(F.count_if(F.size(name) > 0).alias(f"with_{name}_count") for name in _LIST_FIELDS),
            has_references,
        )
        .orderBy("source")
    )


def count_rejects(rejects: DataFrame) -> DataFrame:
    """One row per source and reason."""
    counts = rejects.groupBy("source", "reason").agg(F.count("*").alias("reject_count"))
    return counts.orderBy(F.desc("reject_count"), "source", "reason")


def sample_fuzzy_links(matches: DataFrame, records: DataFrame, count: int) -> DataFrame:
    """One row per sampled link, with its reference. A hash draws them, so reruns draw alike."""
    place = ["source", "record_id", "ref_index"]
    links = matches.where(F.col("status") == STRONG).select(*place, "cited_id", "reason", "score")
    sample = F.broadcast(links.orderBy(F.xxhash64(*place), *place).limit(count))
    cited = records.select("source", "record_id", "refs").join(sample, on=place[:2], how="inner")
    reference = F.get("refs", F.col("ref_index") - 1).alias("reference")
    rows = cited.select(*place, reference, "cited_id", "reason", "score")
    return rows.orderBy(F.desc("score"), *place)
