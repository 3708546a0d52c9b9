"""Format references as the JSON lines of refcat, the Internet Archive's citation graph."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.graph import rules
from citelake.graph.citations import REFERENCE_KEY, doi_of, with_texts

# refcat has fewer statuses. Any other is written as "unmatched", with ours as the reason.
_STATUSES = {
    rules.EXACT: "exact",
    rules.FORCED: "exact",
    rules.STRONG: "strong",
    rules.AMBIGUOUS: "ambiguous",
    rules.UNMATCHED: "unmatched",
}


def as_biblioref(
    matches: DataFrame, records: DataFrame, identifiers: DataFrame, include_external: bool
) -> DataFrame:
    """Return one row per reference, with `citing_id`, its key and its JSON `line`."""
    rows = with_texts(matches, records, "year", "fatcat_work").withColumnRenamed("reference", "ref")
    idents = _fatcat_idents(records, identifiers)
    for end in ("citing", "cited"):
        ends = idents.select(F.col("work_id").alias(f"{end}_id"), F.col("fatcat").alias(end))
        rows = rows.join(ends, on=f"{end}_id", how="left")

    status = F.col("status")
    is_edge = status.isin(*rules.EDGE_STATUSES)
    names_doi = is_edge | ((status == rules.EXTERNAL) & F.lit(include_external))
    statuses = F.create_map(*(F.lit(word) for pair in _STATUSES.items() for word in pair))
    their_status = F.try_element_at(statuses, status)
    own_release = F.when(_is_release(), F.col("record_id"))
    own_work = F.when(_is_release(), F.col("fatcat_work"))
    fields = {
        "source_release_ident": own_release.otherwise(F.col("citing.release")),
        "source_work_ident": own_work.otherwise(F.col("citing.work")),
        "source_id": F.col("citing_id"),
        "source_doi": doi_of(F.col("citing_id")),
        "source_year": F.col("year").cast("string"),
        "ref_index": F.col("ref_index"),
        "ref_key": F.col("ref.key"),
        "target_release_ident": F.when(is_edge, F.col("cited.release")),
        "target_work_ident": F.when(is_edge, F.col("cited.work")),
        "target_id": F.when(is_edge, F.col("cited_id")),
        "target_doi": F.when(names_doi, F.col("cited_doi")),
        "target_unstructured": F.when(~is_edge, F.col("ref.unstructured")),
        "target_csl": F.when(~is_edge & F.isnull("ref.unstructured"), _as_csl()),
        "match_provenance": F.col("source"),
        "match_status": F.coalesce(their_status, F.lit("unmatched")),
        "match_reason": F.when(their_status.isNull(), status).otherwise(F.col("reason")),
    }
    line = F.to_json(F.struct(*(value.alias(name) for name, value in fields.items())))
    return rows.select("citing_id", *REFERENCE_KEY, line.alias("line"))


def _is_release() -> Column:
    """Test for a fatcat record with an ident. One without is keyed by `doi:` or `pmid:`."""
    return (F.col("source") == "fatcat") & ~F.col("record_id").contains(":")


def _fatcat_idents(records: DataFrame, identifiers: DataFrame) -> DataFrame:
    """Return one row per work with a fatcat release, choosing the least ident."""
    identifier = F.concat(F.lit("fatcat:"), "record_id").alias("identifier")
    idents = F.struct(F.col("record_id").alias("release"), F.col("fatcat_work").alias("work"))
    releases = records.where(_is_release()).select(identifier, idents.alias("fatcat"))
    of_works = releases.join(identifiers, on="identifier", how="inner")
    return of_works.groupBy("work_id").agg(F.min("fatcat").alias("fatcat"))


def _as_csl() -> Column:
    year, authors = F.col("ref.year"), F.col("ref.authors")
    names = F.transform(
        authors, lambda one: F.struct(one["given"].alias("given"), one["family"].alias("family"))
    )
    issued = F.struct(F.array(F.array(year)).alias("date-parts"))
    return F.struct(
        F.when(F.size(authors) > 0, names).alias("author"),
        F.col("ref.title").alias("title"),
        F.col("ref.container").alias("container-title"),
        F.when(year.isNotNull(), issued).alias("issued"),
        F.col("ref.volume").alias("volume"),
        F.col("ref.issue").alias("issue"),
        F.col("ref.first_page").alias("page-first"),
        F.col("ref.url").alias("URL"),
    )
