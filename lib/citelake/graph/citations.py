"""Derive the rows of `matches` and of `citations` from linked references."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.graph import rules
from citelake.graph.linking import doi_of
from citelake.works.identity import rank_in

REFERENCE_KEY = ["source", "record_id", "ref_index"]


def as_matches(linked: DataFrame) -> DataFrame:
    """Return one row per reference. A link from a work to itself is marked, and is no edge."""
    cites_itself = F.col("cited_id") == F.col("citing_id")
    status = F.when(cites_itself, rules.SELF).otherwise(F.col("status"))
    cited_doi = doi_of(F.coalesce("cited_id", "identifier"))
    return linked.withColumns({"status": status, "cited_doi": cited_doi})


def with_texts(matches: DataFrame, records: DataFrame, *columns: str) -> DataFrame:
    """Add to each row of `matches` its `reference`, and these columns of its record."""
    exploded = F.posexplode("refs").alias("pos", "reference")
    listed = records.select("source", "record_id", *columns, exploded)
    references = listed.withColumn("ref_index", F.col("pos") + 1).drop("pos")
    return matches.join(references, on=REFERENCE_KEY, how="inner")


def distinct_edges(matches: DataFrame, works: DataFrame) -> DataFrame:
    """Return one row per citing and cited work, with its most trusted reference's verdict."""
    trust = rank_in("status", rules.EDGE_STATUSES)
    # A DOI from Crossref's own matcher is a guess too.
    is_guess = F.col("asserted_by").eqNullSafe("crossref")
    order = (trust, -F.col("score"), is_guess, "source", "record_id", "ref_index")
    reference = F.struct(*order, "status", "reason", "score", "asserted_by")

    # One work cites another only a few times, so the lists are short.
    pairs = (
        matches.where(F.col("status").isin(*rules.EDGE_STATUSES))
        .repartition("citing_id", "cited_id")
        .groupBy("citing_id", "cited_id")
        .agg(F.sort_array(F.collect_list(reference)).alias("references"))
    )
    best = F.get("references", 0)
    sources = F.transform("references", lambda one: one["source"])
    edges = pairs.select(
        "citing_id",
        "cited_id",
        *(best[name].alias(name) for name in ("status", "reason", "score", "asserted_by")),
        F.sort_array(F.array_distinct(sources)).alias("sources"),
    )
    for end in ("cited", "citing"):
        years = works.select("work_id", "year").toDF(f"{end}_id", f"{end}_year")
        edges = edges.join(years, on=f"{end}_id", how="inner")
        edges = edges.withColumn(f"{end}_doi", doi_of(F.col(f"{end}_id")))
    return edges
