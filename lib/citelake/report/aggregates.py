"""Compute the small tables behind the report and the charts, as DataFrame transforms."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.graph.rules import STRONG
from citelake.identifiers.domain import RESOLVER_HOST

_TEXT_FIELDS = ("doi", "title", "year", "container")
_LIST_FIELDS = ("authors", "issns", "urls")


def sum_hosts(hosts: DataFrame, count: int) -> DataFrame:
    """Return the top hosts, and apart from them the top resolvers, summed over the sources."""
    summed = hosts.groupBy("host").agg(F.sum("url_count").alias("url_count"))
    is_resolver, order = F.col("host").rlike(RESOLVER_HOST), [F.desc("url_count"), F.asc("host")]
    sites = summed.where(~is_resolver).orderBy(*order).limit(count)
    resolvers = summed.where(is_resolver).orderBy(*order).limit(count // 3)
    top = sites.union(resolvers).withColumn("is_resolver", is_resolver)
    return top.orderBy("is_resolver", *order)


def count_fates(matches: DataFrame) -> DataFrame:
    """Count references by source, status and reason."""
    key = ["source", "status", "reason"]
    return matches.groupBy(key).agg(F.count("*").alias("reference_count")).orderBy(key)


def count_contributions(works: DataFrame, citations: DataFrame) -> DataFrame:
    """Count each source's works and edges, and those that it alone has."""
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
    """Count the citations that each year's works make and receive. The year may be null."""
    ends = F.array(
        F.struct(F.col("citing_year").alias("year"), F.lit(True).alias("is_made")),
        F.struct(F.col("cited_year").alias("year"), F.lit(False).alias("is_made")),
    )
    years_ahead = (F.col("cited_year") - F.col("citing_year")).alias("years_ahead")
    is_made = F.col("is_made")
    return (
        citations.select(F.inline(ends), years_ahead)
        .groupBy("year")
        .agg(
            F.count_if(is_made).alias("made_count"),
            F.count_if(~is_made).alias("received_count"),
            F.count_if(is_made & (F.col("years_ahead") == 1)).alias("of_next_year_count"),
            F.count_if(is_made & (F.col("years_ahead") > 1)).alias("of_later_years_count"),
        )
        .orderBy("year")
    )


def count_coverage(records: DataFrame) -> DataFrame:
    """Count each source's records, and how many have each field."""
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
    """Count rejects by source and reason."""
    counts = rejects.groupBy("source", "reason").agg(F.count("*").alias("reject_count"))
    return counts.orderBy(F.desc("reject_count"), "source", "reason")


def sample_fuzzy_links(matches: DataFrame, records: DataFrame, count: int) -> DataFrame:
    """Sample fuzzy links with their references, by a hash, so that reruns give the same."""
    key = ["source", "record_id", "ref_index"]
    links = matches.where(F.col("status") == STRONG).select(*key, "cited_id", "reason", "score")
    sample = F.broadcast(links.orderBy(F.xxhash64(*key), *key).limit(count))
    cited = records.select("source", "record_id", "refs").join(sample, on=key[:2], how="inner")
    reference = F.get("refs", F.col("ref_index") - 1).alias("reference")
    rows = cited.select(*key, reference, "cited_id", "reason", "score")
    return rows.orderBy(F.desc("score"), *key)
