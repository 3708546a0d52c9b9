"""Answer the usual questions about citations, as DataFrame transforms."""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.pointers import follow_pointers
from citelake.graph.citations import doi_of, with_texts
from citelake.graph.rules import EXTERNAL
from citelake.graph.tables import CITED_BY, WORKS
from citelake.graph.works.notices import retracted_works
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.indicators.known_counts import count_by_work, with_known_counts
from citelake.outside.stage import OUTSIDE_CITATIONS, OUTSIDE_WORKS
from citelake.schema.columns import REFERENCE
from citelake.schema.tables import Table
from citelake.versions.families import between_families
from citelake.versions.stage import WORK_VERSIONS

_EDGE = ["citing_id", "cited_id"]
_SHOWN = ["work_id", "doi", "title", "year", "container"]
_KNOWN = "known_citation_count"
_FULL_DATE_LENGTH = len("2020-12-31")


def most_cited(
    works: DataFrame, cited_by: DataFrame, figures: DataFrame, count: int, by: str = _KNOWN
) -> DataFrame:
    """Return the works with the most known citations. `cited_by_count` is the lake's count.

    Ties go by work_id.
    """
    order = [F.desc(by), F.asc("work_id")]
    counts = with_known_counts(count_by_work(cited_by), figures, how="full")
    counts = counts.withColumnRenamed("citation_count", "cited_by_count").where(F.col(by) > 0)
    top = F.broadcast(counts.orderBy(*order).limit(count))
    return works.select(_SHOWN).join(top, on="work_id", how="inner").orderBy(*order)


def rank_works(
    read: Callable[[Table], DataFrame], count: int, *, by_family: bool, outside: bool
) -> DataFrame:
    """Return `most_cited`, with outside works and by family if those are asked for."""
    versions = read(WORK_VERSIONS) if by_family else None
    others = read(OUTSIDE_WORKS) if outside else None
    edges, works, figures = map(read, (CITED_BY, WORKS, SOURCE_FIGURES))
    if others is not None:
        cited = read(OUTSIDE_CITATIONS).select("citing_id", F.col("outside_id").alias("cited_id"))
        if by_family:
            published = others.select("outside_id", "version_of").dropna()
            cited = follow_pointers(cited, "cited_id", published, 1)
        edges = edges.unionByName(cited.distinct())
        others = others.withColumnRenamed("outside_id", "work_id")
        described = others.withColumn("doi", doi_of(F.col("work_id")))
        works = works.select(_SHOWN).union(described.select(_SHOWN))
    if versions is not None:
        edges = between_families(edges, versions)
        figures = follow_pointers(figures, "work_id", versions.select("work_id", "family_id"), 1)
    # No source counts an outside work's citations, so only the lake's count compares all alike.
    return most_cited(works, edges, figures, count, "cited_by_count" if outside else _KNOWN)


def references(matches: DataFrame, records: DataFrame) -> DataFrame:
    """Return one row per reference, with its verdict and then its own fields."""
    fields = [name for name in REFERENCE.names if name not in matches.columns]
    rows = with_texts(matches, records)
    return rows.select(*matches.columns, *(f"reference.{name}" for name in fields))


def external_edges(matches: DataFrame) -> DataFrame:
    """Return one row per citing work and cited DOI that the lake lacks."""
    is_external = (F.col("status") == EXTERNAL) & F.col("cited_doi").isNotNull()
    edges = matches.where(is_external).select("citing_id", "cited_doi").distinct()
    return edges.withColumn("citing_doi", doi_of(F.col("citing_id")))


def dois_lacking(records: DataFrame, having: Sequence[str], lacking: Sequence[str]) -> DataFrame:
    """Return one row per DOI that any source of `having` has, and none of `lacking`."""
    is_compared = F.col("doi").isNotNull() & F.col("source").isin(*having, *lacking)
    is_in_others = F.max(F.col("source").isin(*lacking) if lacking else F.lit(False))
    dois = records.where(is_compared).groupBy("doi").agg(is_in_others.alias("is_in_others"))
    return dois.where(~F.col("is_in_others")).select("doi")


def renamed_works(old_identifiers: DataFrame, new_identifiers: DataFrame) -> DataFrame:
    """Map each work_id that is gone to the id of the work that now has its identifiers."""
    still_there = new_identifiers.where(F.col("identifier") == F.col("work_id"))
    gone = old_identifiers.join(still_there, on="work_id", how="left_anti")
    successors = new_identifiers.where("resolves").select(
        "identifier", F.col("work_id").alias("new_id")
    )
    moved = gone.where("resolves").join(successors, on="identifier", how="inner")
    # If a work was split, follow the identifier that was its work_id.
    preference = F.struct(F.col("identifier") != F.col("work_id"), "new_id")
    return moved.groupBy("work_id").agg(F.min(preference)["new_id"].alias("new_id"))


def edge_changes(old: DataFrame, new: DataFrame, renamed: DataFrame) -> DataFrame:
    """Return one row per edge that is `gained` or `lost`, under its works' newest ids."""
    old = old.select(_EDGE)
    for end in _EDGE:
        names = renamed.withColumnRenamed("work_id", end)
        old = old.join(names, on=end, how="left")
        old = old.withColumn(end, F.coalesce("new_id", end)).drop("new_id")
    lost = old.withColumn("change", F.lit("lost"))
    gained = new.select(*_EDGE, F.lit("gained").alias("change"))
    by_edge = lost.unionByName(gained).groupBy(_EDGE)
    edges = by_edge.agg(F.min("change").alias("change"), F.max("change").alias("other"))
    return edges.where(F.col("change") == F.col("other")).select("change", *_EDGE)


def citations_of_retracted(notices: DataFrame, citations: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per edge to a retracted work. `after_retraction` is null if unknown."""
    retracted = retracted_works(notices).withColumnRenamed("work_id", "cited_id")
    dates = works.select("work_id", F.coalesce("published", F.col("year").cast("string")))
    own_notices = notices.select("notice_id", "work_id").distinct().toDF(*_EDGE)
    edges = (
        citations.join(retracted, on="cited_id", how="inner")
        .join(dates.toDF("citing_id", "citing_date"), on="citing_id", how="inner")
        .join(own_notices.withColumn("is_notice", F.lit(True)), on=_EDGE, how="left")
    )

    cited_on, retracted_on = F.col("citing_date"), F.col("retraction_date")
    # "2020" is neither before nor after "2020-06-05".
    overlap = cited_on.startswith(retracted_on) | retracted_on.startswith(cited_on)
    is_same_day = (cited_on == retracted_on) & (F.length(cited_on) == _FULL_DATE_LENGTH)
    return edges.select(
        *(*_EDGE, "citing_doi", "cited_doi", "citing_date", "retraction_date"),
        F.when(~overlap | is_same_day, cited_on > retracted_on).alias("after_retraction"),
        F.col("is_notice").isNotNull().alias("is_notice"),
    )


def count_retractions(notices: DataFrame, citations: DataFrame, works: DataFrame) -> DataFrame:
    """Counts the retracted works, and their citations by others than their own notices."""
    edges = citations_of_retracted(notices, citations, works).where(~F.col("is_notice"))
    counts = edges.agg(
        F.count("*").alias("citation_count"),
        F.count(F.when(F.col("after_retraction"), 1)).alias("after_count"),
        F.count(F.when(F.col("after_retraction").isNull(), 1)).alias("undecided_count"),
    )
    return retracted_works(notices).agg(F.count("*").alias("work_count")).crossJoin(counts)
