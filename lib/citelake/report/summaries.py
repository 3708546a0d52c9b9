"""The named summaries of a lake: the few plain rows behind the report and the charts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from citelake.domains.stage import HOSTS
from citelake.graph.citations import doi_of
from citelake.graph.rules import EXACT, STRONG
from citelake.graph.tables import CITATIONS, CITED_BY, MATCHES, WORK_NOTICES, WORKS
from citelake.identifiers.url import RESOLVER_HOST
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.indicators.stage import WORK_INDICATORS
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.overlap.stage import OVERLAP_PAIRS, OVERLAP_REGIONS, OVERLAP_SOURCES
from citelake.preservation.stage import CITED_URLS, WORK_PRESERVATION
from citelake.queries.citations import count_retractions, external_edges, most_cited
from citelake.queries.preservation import GROUPINGS, count_statuses
from citelake.queries.view import LakeView
from citelake.schema.tables import RECORDS, REJECTS, Table
from citelake.stages import STAGES

_TEXT_FIELDS = ("doi", "title", "year", "container")
_LIST_FIELDS = ("authors", "issns", "urls")
Rows = list[dict[str, Any]]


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


def count_refused(matches: DataFrame) -> DataFrame:
    """Count the identifiers that named a work, and those refused, by who asserted them."""
    is_refused = F.col("refused_identifier").isNotNull()
    asserter = F.when(is_refused, F.col("refused_asserted_by")).otherwise(F.col("asserted_by"))
    resolved = matches.where(is_refused | (F.col("status") == EXACT))
    counts = resolved.groupBy("source", asserter.alias("asserted_by")).agg(
        F.count("*").alias("reference_count"),
        F.count_if(is_refused).alias("refused_count"),
        F.count_if(is_refused & F.col("cited_id").isNotNull()).alias("linked_count"),
    )
    refusing = counts.where(F.col("refused_count") > 0)
    return refusing.orderBy(F.desc("refused_count"), "source", "asserted_by")


def count_contributions(works: DataFrame, citations: DataFrame) -> DataFrame:
    """Count each source's works and edges, and those that it alone has."""
    tagged = works.select("sources", F.lit(True).alias("is_work")).unionByName(
        citations.select("sources", F.lit(False).alias("is_work"))
    )
    is_work, is_alone = F.col("is_work"), F.size("sources") == 1
    by_source = tagged.withColumn("source", F.explode("sources")).groupBy("source")
    counts = by_source.agg(
        F.count_if(is_work).alias("work_count"),
        F.count_if(is_work & is_alone).alias("unique_work_count"),
        F.count_if(~is_work).alias("edge_count"),
        F.count_if(~is_work & is_alone).alias("unique_edge_count"),
    )
    return counts.orderBy("source")


def count_by_year(citations: DataFrame) -> DataFrame:
    """Count the citations that each year's works make and receive. The year may be null."""
    ends = F.array(
        F.struct(F.col("citing_year").alias("year"), F.lit(True).alias("is_made")),
        F.struct(F.col("cited_year").alias("year"), F.lit(False).alias("is_made")),
    )
    years_ahead = (F.col("cited_year") - F.col("citing_year")).alias("years_ahead")
    is_made = F.col("is_made")

    def count_made(condition: Column) -> Column:
        """Null if none of the year's citations has a year at both ends."""
        return F.sum(F.when(is_made, condition.cast("long")))

    by_year = citations.select(F.inline(ends), years_ahead).groupBy("year")
    counts = by_year.agg(
        F.count_if(is_made).alias("made_count"),
        F.count_if(~is_made).alias("received_count"),
        count_made(F.col("years_ahead") == 1).alias("of_next_year_count"),
        count_made(F.col("years_ahead") > 1).alias("of_later_years_count"),
    )
    return counts.orderBy("year")


def count_coverage(records: DataFrame) -> DataFrame:
    """Count each source's records, and how many have each field."""
    counts = records.groupBy("source").agg(
        F.count("*").alias("record_count"),
        *(F.count(name).alias(f"with_{name}_count") for name in _TEXT_FIELDS),
        *(F.count_if(F.size(name) > 0).alias(f"with_{name}_count") for name in _LIST_FIELDS),
        # One narrow field of the references is enough to count them.
        F.count_if(F.size("refs.year") > 0).alias("with_references_count"),
    )
    return counts.orderBy("source")


def count_rejects(rejects: DataFrame) -> DataFrame:
    """Count rejects by source and reason."""
    counts = rejects.groupBy("source", "reason").agg(F.count("*").alias("reject_count"))
    return counts.orderBy(F.desc("reject_count"), "source", "reason")


def most_cited_missing(matches: DataFrame, count: int) -> DataFrame:
    """Return the most cited DOIs that the lake lacks, with their counts. Ties go by DOI."""
    cited = external_edges(matches).select(F.col("cited_doi").alias("doi"))
    counts = cited.groupBy("doi").agg(F.count("*").alias("cited_by_count"))
    return counts.orderBy(F.desc("cited_by_count"), "doi").limit(count)


def most_cited_outside(outside: DataFrame, count: int) -> DataFrame:
    """Return the most cited outside works. Ties go by outside_id."""
    top = outside.orderBy(F.desc("cited_by_count"), "outside_id").limit(count)
    return top.withColumn("doi", doi_of(F.col("outside_id")))


def sample_fuzzy_links(matches: DataFrame, records: DataFrame, count: int) -> DataFrame:
    """Sample fuzzy links with their references, by a hash, so that reruns give the same."""
    key = ["source", "record_id", "ref_index"]
    links = matches.where(F.col("status") == STRONG).select(*key, "cited_id", "reason", "score")
    sample = F.broadcast(links.orderBy(F.xxhash64(*key), *key).limit(count))
    cited = records.select("source", "record_id", "refs").join(sample, on=key[:2], how="inner")
    reference = F.get("refs", F.col("ref_index") - 1).alias("reference")
    rows = cited.select(*key, reference, "cited_id", "reason", "score")
    return rows.orderBy(F.desc("score"), *key)


def _preservation(statuses: DataFrame, works: DataFrame, by: str) -> DataFrame:
    counts = count_statuses(statuses, works, by)
    return counts if by == "year" else counts.limit(20)


class Stored(NamedTuple):
    """Rows that are part of the summary of the table's stage."""

    inputs: tuple[Table, ...]
    rows_in: Callable[[Any], Sequence[msgspec.Struct]]


class Computed(NamedTuple):
    inputs: tuple[Table, ...]
    transform: Callable[..., DataFrame]


SUMMARIES: dict[str, Stored | Computed] = {
    "top_hosts": Stored((HOSTS,), lambda summary: summary.top_hosts),
    "hosts": Computed((HOSTS,), partial(sum_hosts, count=12)),
    "overlap_sources": Stored((OVERLAP_SOURCES,), lambda summary: summary.sources),
    "overlap_pairs": Stored((OVERLAP_PAIRS,), lambda summary: summary.pairs),
    "overlap_regions": Stored((OVERLAP_REGIONS,), lambda summary: summary.regions),
    "fates": Computed((MATCHES,), count_fates),
    "refused_identifiers": Computed((MATCHES,), count_refused),
    "contributions": Computed((WORKS, CITATIONS), count_contributions),
    "years": Computed((CITATIONS,), count_by_year),
    "most_cited": Computed((WORKS, CITED_BY, SOURCE_FIGURES), partial(most_cited, count=20)),
    "most_cited_missing": Computed((MATCHES,), partial(most_cited_missing, count=20)),
    "most_cited_outside": Computed((OUTSIDE_WORKS,), partial(most_cited_outside, count=20)),
    "fuzzy_links": Computed((MATCHES, RECORDS), partial(sample_fuzzy_links, count=12)),
    "retractions": Computed((WORK_NOTICES, CITATIONS, WORKS), count_retractions),
    "self_citations": Stored((WORK_INDICATORS,), lambda summary: summary.self_citations),
    **{
        f"preservation_by_{by}": Computed((WORK_PRESERVATION, WORKS), partial(_preservation, by=by))
        for by in GROUPINGS
    },
    "link_rot": Stored((CITED_URLS,), lambda summary: summary.link_rot),
    "coverage": Computed((RECORDS,), count_coverage),
    "rejects": Computed((REJECTS,), count_rejects),
}


def summarise(name: str, view: LakeView, spark: Callable[[], SparkSession]) -> Rows:
    """Return a summary's rows. `spark` is called only if they need a session."""
    summary = SUMMARIES[name]
    if WORK_NOTICES in summary.inputs:
        view.require_up_to_date()
    row_count = view.snapshot(summary.inputs[0]).row_count()
    if isinstance(summary, Stored):
        stored = view.summary_of(STAGES.producers[summary.inputs[0]])
        rows = summary.rows_in(stored) if stored else []
        return list(map(msgspec.structs.asdict, rows))
    if not row_count:
        return []
    frames = [view.frame(spark(), table) for table in summary.inputs]
    return [row.asDict(recursive=True) for row in summary.transform(*frames).collect()]
