"""The stage that measures each work by its citations."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from citelake.console import counted, say, share
from citelake.graph.tables import CITED_BY, WORKS
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.outside.stage import OUTSIDE_CITATIONS
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import columns as c
from citelake.schema.columns import BOOLEAN, DOUBLE, LONG, STRING, Column
from citelake.schema.tables import KIB, Table
from citelake.versions.stage import WORK_VERSIONS

WORK_INDICATORS = Table(
    "work_indicators",
    "a work, with measures of its citations within the lake",
    (
        c.WORK_ID,
        Column("citation_count", LONG, "The works of the lake that cite it"),
        Column("independent_citation_count", LONG, "Those not known to share an author with it"),
        Column("citation_3y_count", LONG, "Those of ages 0 to 3, if the lake covers those years"),
        Column("citation_percentile", DOUBLE, "From 0 to 1, among the works of its year and type"),
        Column("disruption_5y", DOUBLE, "The CD index, from -1 to 1; null with too few references"),
        Column("cited_work_count", LONG, "The works that it cites, outside too; null if unknown"),
        Column("is_disruption_capped", BOOLEAN, "Whether a much cited reference makes it a bound"),
        Column("self_citation_count", LONG, "The works that cite it and share an author with it"),
        Column("known_citation_count", LONG, "The greatest of the lake's count and its sources'"),
        Column("counted_by", STRING, "Whose count that is: lake, or the source's name"),
        Column("counted_on", STRING, "The ISO day of a source's count"),
    ),
    sort_by=("work_id",),
    row_group_bytes=256 * KIB,
)


class IndicatorsSettings(Settings, frozen=True):
    by_family: Annotated[bool, "count a family of versions as one work"] = False


class SelfCitations(msgspec.Struct):
    citation_count: int
    self_citation_count: int | None
    compared_count: int | None = None  # those with an author at both ends; None in older builds


class IndicatorsSummary(Summary, frozen=True):
    self_citations: tuple[SelfCitations]
    newest_year: int | None
    scored_count: int
    min_references: int
    hot_count: int
    max_citers: int
    capped_count: int
    undercounted_count: int = 0

    def show(self) -> None:
        total, own, compared = msgspec.structs.astuple(self.self_citations[0])
        if compared:
            of_all = f"{counted(compared, 'citation')} ({share(own, compared)})"
            say(f"Author self-citations: {own:,} of {of_all}")
        if unknown_count := total - (compared or 0):
            say(f"Not checked for self-citation, for lack of authors: {unknown_count:,}")
        if self.newest_year:
            say(
                f"The references end in {self.newest_year}. Later works have no percentile, and "
                "three-year counts are null where the references do not cover the three years."
            )
        else:
            say("Too few dated works have references for percentiles and three-year counts.")
        if self.undercounted_count:
            say(
                "No percentile or disruption, since the lake has under half of their known "
                f"citations: {counted(self.undercounted_count, 'work')}"
            )
        say(
            f"Disruption: {counted(self.scored_count, 'work')} scored, of those that cite at "
            f"least {self.min_references} works"
        )
        if self.capped_count:
            say(
                f"Capped: {counted(self.hot_count, 'reference')} with over {self.max_citers:,} "
                f"citers. The scores of {counted(self.capped_count, 'work')} may be too near to 0."
            )


def build(run: StageRun[IndicatorsSettings]) -> IndicatorsSummary:
    from pyspark.sql import functions as F

    from citelake.engine.pointers import follow_pointers
    from citelake.errors import require_equal_counts
    from citelake.indicators import counts, disruption
    from citelake.indicators.known_counts import is_undercounted, with_known_counts
    from citelake.versions.families import between_families

    store, materialize = run.workspace.store, run.workspace.scratch.materialize
    works, edges, figures = map(run.read, (WORKS, CITED_BY, SOURCE_FIGURES))
    citing = works.where(F.col("year").isNotNull() & (F.col("reference_count") > 0))
    outside = run.read(OUTSIDE_CITATIONS).select("outside_id", "citing_id")
    references = materialize(edges.union(outside.distinct()))
    if run.settings.by_family:
        versions = run.read(WORK_VERSIONS).select("work_id", "family_id")
        works = works.join(versions.where("work_id != family_id"), on="work_id", how="left_anti")
        edges = materialize(between_families(edges, versions))
        references = materialize(between_families(references, versions))
        figures = follow_pointers(figures, "work_id", versions, steps=1)

    step("Counting citations")
    by_year = dict(map(tuple, citing.groupBy("year").count().collect()))
    covered = counts.covered_years(by_year, datetime.now(UTC).year)
    newest_year = max(covered, default=None)
    cited = materialize(with_known_counts(counts.count_citations(edges, works, covered), figures))
    edge_count = edges.count()
    (total,) = cited.agg(F.sum("citation_count")).collect()[0]
    require_equal_counts("citations of the works", edge_count, total or 0)

    step("Finding author self-citations")
    authors = materialize(counts.list_authors(works))
    compared = materialize(counts.with_known_authors(edges, authors))
    own = materialize(counts.self_citations(compared, authors, materialize))
    compared_count = compared.count()
    own_count = own.count() if compared_count or not edge_count else None

    step("Scoring disruption")
    hot_ids = materialize(disruption.hot_references(references, disruption.MAX_CITERS))
    scores = disruption.score_citing_works(references, works, hot_ids, materialize)
    rows = counts.with_self_citations(counts.with_percentiles(cited, newest_year), compared, own)
    rows = rows.join(scores, on="work_id", how="left").drop("year", "type")
    for name in ("disruption_5y", "is_disruption_capped"):
        rows = rows.withColumn(name, F.when(~is_undercounted(), F.col(name)))
    if run.settings.by_family:
        rows = rows.join(versions.toDF("member_id", "work_id"), on="work_id", how="left")
        rows = rows.withColumn("work_id", F.coalesce("member_id", "work_id")).drop("member_id")
    store.replace(WORK_INDICATORS, materialize(rows), row_count=run.snapshot(WORKS).row_count())

    totals = store.read(WORK_INDICATORS).agg(
        F.count("disruption_5y").alias("scored_count"),
        F.count_if("is_disruption_capped").alias("capped_count"),
        F.count_if(is_undercounted()).alias("undercounted_count"),
    )
    return IndicatorsSummary(
        self_citations=(SelfCitations(edge_count, own_count, compared_count),),
        newest_year=newest_year,
        min_references=disruption.MIN_REFERENCES,
        hot_count=hot_ids.count(),
        max_citers=disruption.MAX_CITERS,
        **totals.collect()[0].asDict(),
    )


STAGE = Stage(
    name="indicators",
    help="count each work's citations, and rank and score it by them",
    revision=4,
    inputs=(WORKS, CITED_BY, OUTSIDE_CITATIONS, SOURCE_FIGURES),
    optional_inputs={"by_family": WORK_VERSIONS},
    outputs=(WORK_INDICATORS,),
    settings=IndicatorsSettings,
    summary=IndicatorsSummary,
    job=build,
    is_optional=True,
)
