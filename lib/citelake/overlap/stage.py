"""Declares the stage that counts the DOIs which sources share."""

from collections.abc import Sequence

from citelake.lake.ingest_log import IngestLog
from citelake.pipeline.runner import Runner, StageResult
from citelake.pipeline.stage import Settings, Stage, StageRun, Summary
from citelake.schema import tables
from citelake.sources.registry import SOURCES


def build_overlap(runner: Runner, sources: Sequence[str] | None) -> StageResult:
    """Compares these sources or, by default, all that declare `is_compared`."""
    IngestLog(runner.folder).require_sources(sources or [])
    return runner.build(STAGE, {"sources": sorted(set(sources)) if sources else None})


def _compared(settings: Settings) -> list[str]:
    return settings["sources"] or [name for name, source in SOURCES.items() if source.is_compared]


def _job(run: StageRun) -> Summary:
    from citelake.overlap.job import build

    return build(run)


STAGE = Stage(
    "overlap",
    revision=1,
    inputs=(tables.RECORDS,),
    outputs=(tables.OVERLAP_SOURCES, tables.OVERLAP_PAIRS, tables.OVERLAP_REGIONS),
    job=_job,
    command="overlap",
    defaults={"sources": None},
    sources=_compared,
)
