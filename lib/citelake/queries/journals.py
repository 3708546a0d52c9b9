"""Group works by their journal, and count citations from journal to journal."""

from collections.abc import Iterable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

# A longer list names a platform's or a series' ISSNs, and would merge different journals.
_MAX_ISSNS = 4


def group_issns(lists: Iterable[Sequence[str]]) -> dict[str, str]:
    """Map each ISSN to the least one that it shares a work with, directly or through others."""
    parents: dict[str, str] = {}

    def root(issn: str) -> str:
        while parents.setdefault(issn, issn) != issn:
            parents[issn] = parents[parents[issn]]
            issn = parents[issn]
        return issn

    for issns in lists:
        least, *others = sorted(set(map(root, issns)))
        parents.update(dict.fromkeys(others, least))
    return {issn: root(issn) for issn in parents}


def with_journals(works: DataFrame) -> DataFrame:
    """Return each work in a journal, with `journal_id`: the least ISSN, else `name:` and a name.

    The distinct lists of ISSNs come to the driver. The ISSN register bounds them, not the lake.
    """
    issns = F.when(F.size("issns") <= _MAX_ISSNS, F.col("issns")).otherwise(F.slice("issns", 1, 1))
    narrow = works.select("work_id", "type", "container", "reference_count", issns.alias("issns"))
    lists = narrow.where(F.size("issns") > 0).select(F.array_sort("issns")).distinct().collect()
    groups = list(group_issns(row[0] for row in lists).items())
    journals = works.sparkSession.createDataFrame(groups, "issn string, by_issn string")
    in_journal = narrow.withColumns(
        {"issn": F.get("issns", 0), "name": _normalized(F.col("container"))}
    )
    in_journal = in_journal.join(F.broadcast(journals), on="issn", how="left")

    # An article with no ISSN joins the journal of its name, if just one has that name.
    by_name_alone = in_journal.where(F.col("by_issn").isNotNull()).groupBy("name")
    names = by_name_alone.agg(F.min("by_issn").alias("by_name"), F.max("by_issn").alias("last"))
    sole = names.where(F.col("by_name") == F.col("last")).drop("last")
    is_article = F.coalesce("type", F.lit("journal-article")) == "journal-article"
    by_name = F.when(is_article, F.coalesce("by_name", F.concat(F.lit("name:"), "name")))
    named = in_journal.join(sole, on="name", how="left")
    identified = named.withColumn("journal_id", F.coalesce("by_issn", by_name))
    kept = identified.where(F.col("journal_id").isNotNull())
    return kept.select("work_id", "journal_id", "container", "issns", "reference_count")


def describe_journals(in_journal: DataFrame) -> DataFrame:
    """Return one row per journal, with its commonest name and its counts of works."""
    by_name = in_journal.groupBy("journal_id", "container", "issns").agg(
        F.count("*").alias("work_count"),
        F.count_if(F.col("reference_count") > 0).alias("with_references_count"),
    )
    names = by_name.groupBy("journal_id", "container").agg(
        F.sum("work_count").alias("work_count"),
        F.sum("with_references_count").alias("with_references_count"),
        F.flatten(F.collect_set("issns")).alias("issns"),
    )
    commonest = F.struct(F.isnull("container"), -F.col("work_count"), "container")
    journals = names.groupBy("journal_id").agg(
        F.min(commonest)["container"].alias("journal"),
        F.array_sort(F.array_distinct(F.flatten(F.collect_list("issns")))).alias("issns"),
        F.sum("work_count").alias("work_count"),
        F.sum("with_references_count").alias("with_references_count"),
    )
    share = F.col("with_references_count") / F.col("work_count")
    return journals.withColumn("reference_share", share)


def journal_citations(citations: DataFrame, in_journal: DataFrame) -> DataFrame:
    """Count edges by citing and cited journal. A work has one journal, so each counts once."""
    edges = citations.select("citing_id", "cited_id")
    for end in ("citing", "cited"):
        ends = in_journal.select("work_id", "journal_id").toDF(f"{end}_id", f"{end}_journal_id")
        edges = edges.join(ends, on=f"{end}_id", how="inner")
    ids = ["citing_journal_id", "cited_journal_id"]
    pairs = edges.groupBy(ids).agg(F.count("*").alias("citation_count"))
    journals = describe_journals(in_journal)
    for end in ("citing", "cited"):
        shown = ("journal_id", "journal", "reference_share")
        described = journals.select([F.col(name).alias(f"{end}_{name}") for name in shown])
        pairs = pairs.join(described, on=f"{end}_journal_id", how="inner")
    shares = ["citing_reference_share", "cited_reference_share"]
    result = pairs.select("citing_journal", "cited_journal", "citation_count", *shares, *ids)
    return result.orderBy(F.desc("citation_count"), *ids)


def _normalized(name: Column) -> Column:
    letters = F.regexp_replace(F.lower(name), r"^the[\s\p{Z}]+|\band\b|[^\p{L}\p{N}]", "")
    return F.when(letters != "", letters)
