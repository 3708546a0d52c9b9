"""The stage that gathers what each source has worked out about each work."""

from typing import TYPE_CHECKING

import msgspec

from citelake.console import counted, say, share
from citelake.graph.tables import CITED_BY, WORK_IDENTIFIERS, WORKS
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import columns as c
from citelake.schema.columns import DOUBLE, LONG, STRING, Column
from citelake.schema.tables import INGEST_LOG, KIB, Table

if TYPE_CHECKING:
    from citelake.lake.folder import LakeFolder

SOURCE_FIGURES = Table(
    "source_figures",
    "a work and a source, with that source's own figures for it",
    (
        c.WORK_ID,
        c.SOURCE,
        Column("cited_by_count", LONG, "The citations that the source counts; null if absurd"),
        Column("open_access", STRING, "diamond, gold, green, hybrid, bronze or closed"),
        Column("topic", STRING, "The work's primary topic"),
        Column("fwci", DOUBLE, "The field-weighted citation impact; 1 is the average"),
        Column("date", STRING, "The ISO day on which the figures held, if the source says"),
    ),
    sort_by=("work_id", "source"),
    row_group_bytes=256 * KIB,
)


class SourceTotal(msgspec.Struct):
    """Of the works for which a source has a sound count."""

    source: str
    work_count: int
    cited_by_count: int  # by the source
    citation_count: int  # within the lake
    first_date: str | None
    last_date: str | None


class FiguresSummary(Summary, frozen=True):
    citing_work_count: int  # the works that have references
    totals: list[SourceTotal]
    absurd_count: int = 0

    def show(self) -> None:
        for one in self.totals:
            claimed, held = one.cited_by_count, one.citation_count
            say(
                f"Citations of {counted(one.work_count, 'work')}: {claimed:,} by {one.source}'s "
                f"count, and {held:,} within the lake ({share(held, claimed)})"
            )
        if self.absurd_count:
            say(f"Absurd counts of citations, left out: {self.absurd_count:,}")


def build(run: StageRun[Settings]) -> FiguresSummary:
    from citelake.indicators import known_counts
    from citelake.ingest.records import current_figures

    store, materialize = run.workspace.store, run.workspace.scratch.materialize
    citing_work_count = run.read(WORKS).where("reference_count > 0").count()
    with_figures = run.read(INGEST_LOG).where("figures IS NOT NULL").select("source").distinct()
    sources = sorted(row.source for row in with_figures.collect())
    if not sources:
        store.commit(SOURCE_FIGURES, [], replace=True)
        return FiguresSummary(citing_work_count, [])

    step("Gathering the sources' own figures")
    records = materialize(known_counts.without_absurd(current_figures(run, sources)))
    chosen = known_counts.by_work(records, run.read(WORK_IDENTIFIERS))
    store.replace(SOURCE_FIGURES, chosen.select(SOURCE_FIGURES.column_names))
    rows = known_counts.sum_by_source(store.read(SOURCE_FIGURES), run.read(CITED_BY)).collect()
    totals = [SourceTotal(**row.asDict()) for row in rows]
    return FiguresSummary(citing_work_count, totals, records.where("is_absurd").count())


def _ingests_of_figures_alone(folder: "LakeFolder") -> dict[str, str]:
    return {source: str(number) for source, number in folder.state.figure_ingests.items()}


STAGE: Stage[Settings, FiguresSummary] = Stage(
    name="figures",
    help="gather each source's own figures for each work",
    revision=1,
    inputs=(INGEST_LOG, WORKS, WORK_IDENTIFIERS, CITED_BY),
    outputs=(SOURCE_FIGURES,),
    settings=Settings,
    summary=FiguresSummary,
    job=build,
    input_states=_ingests_of_figures_alone,
    built_by="graph",
)
