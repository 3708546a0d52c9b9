"""Declares the stage that counts the DOIs which sources share."""

from collections.abc import Iterable

from citelake.errors import UsageError
from citelake.lake.ingest_log import IngestLog
from citelake.overlap.blocks import MAX_SOURCES
from citelake.pipeline.config import source_names
from citelake.pipeline.runner import Runner, StageResult
from citelake.pipeline.stage import Settings, Stage, StageRun, Summary
from citelake.schema import tables
from citelake.sources.registry import SOURCES


def build_overlap(runner: Runner, names: str | Iterable[str] | None) -> StageResult:
    """Compares these sources or, by default, all that declare `is_compared`."""
    log = IngestLog(runner.folder)
    sources = [] if names is None else sorted(set(source_names(names, log.sources())))
    log.require_sources(sources)
    if len(sources) > MAX_SOURCES:
        raise UsageError(f"{len(sources)} sources are too many: compare up to {MAX_SOURCES}")
    return runner.build(STAGE, {"sources": sources or None})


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
