"""Group works by their journal, and count citations from journal to journal."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.graph.journals import NAME_STOPWORDS, with_journal_issns

# What two spellings of a journal's name may differ in. Valid in Arrow too.
NOT_IN_NAME = r"^the[\s\p{Z}]+|\band\b|[^\p{L}\p{N}]"


def with_journals(works: DataFrame) -> DataFrame:
    """Return each work in a journal, with `journal_id`: the least ISSN, else `name:` and a name."""
    narrow = works.select("work_id", "type", "container", "reference_count", "issns")
    in_journal = with_journal_issns(narrow).withColumn("name", _normalized(F.col("container")))

    # An article with no ISSN joins the journal of its name, if just one has that name.
    with_issn = in_journal.where(F.col("journal_issn").isNotNull())
    sole = _sole_values(with_issn, "name", "journal_issn").toDF("name", "by_name")
    is_article = F.coalesce("type", F.lit("journal-article")) == "journal-article"
    by_name = F.when(is_article, F.coalesce("by_name", F.concat(F.lit("name:"), "name")))
    named = in_journal.join(sole, on="name", how="left")
    identified = named.withColumn("journal_id", F.coalesce("journal_issn", by_name))
    kept = identified.where(F.col("journal_id").isNotNull())
    return kept.select("work_id", "journal_id", "container", "issns", "reference_count")


def join_abbreviations(in_journal: DataFrame, names: DataFrame) -> DataFrame:
    """Move works to the one journal that their journal's name abbreviates.

    `names` has a `journal_id` and a `name` of that journal. Works in those journals stay.
    """
    full = names.select(F.col("journal_id").alias("full_id"), _words("name").alias("full"))
    others = in_journal.where(F.col("journal_id").startswith("name:"))
    others = others.join(names, on="journal_id", how="left_anti")
    short = others.select("journal_id", _words("container").alias("short"))
    pairs = short.distinct().join(full.distinct(), _initials("short") == _initials("full"))
    # One word is never abbreviated.
    prefixes = F.concat(F.regexp_replace("short", " ", "% "), F.lit("%"))
    is_abbreviation = F.col("short").contains(" ") & F.like(F.col("full"), prefixes)
    fitting = pairs.where(is_abbreviation | (F.col("short") == F.col("full")))
    sole = _sole_values(fitting, "journal_id", "full_id")
    moved = {
        "journal_id": F.coalesce("full_id", "journal_id"),
        "container": F.when(F.isnull("full_id"), F.col("container")),
    }
    return in_journal.join(sole, on="journal_id", how="left").withColumns(moved).drop("full_id")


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


def _sole_values(rows: DataFrame, key: str, value: str) -> DataFrame:
    """Return each key that has just one value, with that value."""
    bounds = rows.groupBy(key).agg(F.min(value), F.max(value)).toDF(key, value, "last")
    return bounds.where(F.col(value) == F.col("last")).drop("last")


def _words(name: str) -> Column:
    stopwords = "|".join(sorted(NAME_STOPWORDS))
    return F.trim(
        F.regexp_replace(F.lower(name), rf"(?:\b(?:{stopwords})\b|[^\p{{L}}\p{{N}}])+", " ")
    )


def _initials(words: str) -> Column:
    return F.regexp_replace(words, "([^ ])[^ ]*", "$1")


def _normalized(name: Column) -> Column:
    letters = F.regexp_replace(F.lower(name), NOT_IN_NAME, "")
    return F.when(letters != "", letters)
