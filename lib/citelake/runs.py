"""What commands and `Pipeline` do with a lake: lock it, ingest into it, and run a config."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from citelake.engine.choice import Engine
from citelake.errors import CitelakeError
from citelake.fetch.coverage import forget_coverage
from citelake.fetch.job import FetchReport, fetch
from citelake.fetch.selection import Selection, parse_selection
from citelake.ingest.catalogs import ingest_catalog
from citelake.ingest.job import ingest_dumps
from citelake.ingest.report import IngestReport
from citelake.ingest.upgrade import upgrade
from citelake.lake.folder import LakeFolder
from citelake.lake.own_files import require_own_folders
from citelake.oai.key_removal import remove_keys
from citelake.pipeline.config import Config
from citelake.pipeline.runner import Runner, StageResult
from citelake.pipeline.stage import AnyStage
from citelake.schema.tables import INGEST_LOG, RECORDS
from citelake.stages import STAGES
from citelake.storage.location import Location
from citelake.web.contact import chosen_contact
from citelake.web.messages import Policy


@contextmanager
def running(
    folder: LakeFolder,
    engine: Engine,
    job: str | None = None,
    *,
    rebuild: Collection[AnyStage] = (),
) -> Iterator[Runner]:
    """Takes the lake's lock for a job. The stages in `rebuild` are built even if current."""
    runner = Runner(folder, STAGES, engine, rebuild)
    with folder.writing(STAGES.tables), runner.log.job(job):
        upgrade(runner)
        remove_keys(runner)
        yield runner


def ingest_source(
    runner: Runner,
    name: str,
    paths: Sequence[Location],
    *,
    catalog: bool,
    replace: bool,
    force: bool,
    reread: bool,
) -> list[IngestReport]:
    """Ingests one source's dumps, or the files of a catalog, and brings `records` up to date."""
    if catalog:
        reports = [_ingest_catalog(runner, name, paths, replace=replace, force=force)]
        runner.build(STAGES.producers[RECORDS])
    else:
        reports = ingest_dumps(runner, {name: paths}, replace=replace, force=force, reread=reread)
    if replace and any(report.read_count for report in reports):
        runner.note_replaced(name)
        forget_coverage(runner.folder, name)
    runner.log.note_problems([problem for report in reports for problem in report.problems])
    return reports


class RunResult(NamedTuple):
    fetches: list[FetchReport]
    ingests: list[IngestReport]
    stages: list[StageResult]


def run_all(runner: Runner, config: Config, *, synthetic: bool = False) -> RunResult:
    """Ingests the config's dumps, fetches what it lists, and builds its stages."""
    selections = [parse_selection(one, config.folder) for one in config.fetches]
    stages = _stages_to_run(runner.folder, config.stages)
    # This mistake should not wait for the ingest to end.
    require_own_folders(runner.folder.root, [table for one in stages for table in one.outputs])

    reports = [_ingest_catalog(runner, name, paths) for name, paths in config.catalogs.items()]
    if config.sources:
        reports += ingest_dumps(runner, config.sources, synthetic=synthetic)
    runner.log.note_problems([problem for report in reports for problem in report.problems])
    fetches = [_fetch_or_report(runner, selection) for selection in selections]
    if runner.folder.snapshot(INGEST_LOG) is None:
        raise CitelakeError(next(problem for one in fetches for problem in one.problems))
    return RunResult(fetches, reports, runner.build_all(stages, config.settings))


def _fetch_or_report(runner: Runner, selection: Selection) -> FetchReport:
    """One service's failure should not keep the others' records out of date."""
    try:
        return fetch(runner, selection, Policy(chosen_contact()))
    except CitelakeError as error:
        runner.log.note_problems([str(error)])
        return FetchReport([], [str(error)])


def _ingest_catalog(
    runner: Runner, name: str, paths: Sequence[Location], **flags: bool
) -> IngestReport:
    # It needs no engine, so no workspace lists it.
    with runner.log.stage("ingest"):
        return ingest_catalog(runner, name, paths, **flags)


def _stages_to_run(folder: LakeFolder, named: list[str] | None) -> list[AnyStage]:
    if named is not None:
        return STAGES.with_optional(named)
    stages = []
    for stage in STAGES:
        inputs = STAGES.other_inputs(stage, folder)
        is_ready = not stage.waits_for or any(inputs[table] for table in stage.waits_for)
        if is_ready or stage.name in folder.state.stages:
            stages.append(stage)
    return stages
