"""Lists the references whose identifiers were refused, as a publisher needs them for mending."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import streamed


def list_conflicts(
    matches: DataFrame, records: DataFrame, works: DataFrame, identifiers: DataFrame
) -> DataFrame:
    """Returns one row per such reference, with the identifier's work and that of the text."""
    refused = matches.where(F.col("refused_identifier").isNotNull())
    lists = records.select(
        "source", "record_id", "publisher", F.col("doi").alias("citing_doi"), "refs"
    )
    rows = refused.join(lists, on=["source", "record_id"], how="inner")
    rows = rows.withColumn("ref", F.get("refs", F.col("ref_index") - 1)).drop("refs")

    owners = identifiers.where("resolves").select("identifier", "work_id")
    rows = rows.join(owners.toDF("refused_identifier", "refused_id"), "refused_identifier", "left")
    for side in ("refused", "cited"):
        titles = works.select("work_id", "title").toDF(f"{side}_id", f"{side}_title")
        rows = rows.join(streamed(titles), on=f"{side}_id", how="left")
    return rows.select(
        *("publisher", "citing_id", "citing_doi", "source", "record_id", "ref_index"),
        F.col("ref.key").alias("ref_key"),
        _text().alias("reference"),
        *("refused_identifier", "refused_asserted_by", "refused_title"),
        *("status", "cited_id", "cited_doi", "cited_title"),
    )


def _text() -> Column:
    names = F.array_join("ref.authors.family", ", ")
    fields = ("year", "title", "container", "volume", "first_page")
    parts = [F.nullif(names, F.lit("")), *(F.col(f"ref.{name}").cast("string") for name in fields)]
    return F.coalesce("ref.unstructured", F.concat_ws(". ", *parts))
