"""The commands that fill a lake."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from citelake.cli.arguments import ENGINE, LAKE, REBUILD, Options, command, option, switch
from citelake.cli.commands.upkeep import show_selections, show_sources
from citelake.cli.lakes import chosen_lake, existing_lake, running
from citelake.cli.stage_commands import show_results
from citelake.console import counted, name_problems, say, warn
from citelake.errors import UsageError
from citelake.sources.formats import SOURCE_NAMES
from citelake.stages import STAGES
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.ingest.report import IngestReport
    from citelake.lake.folder import LakeFolder
    from citelake.pipeline.config import Config
    from citelake.pipeline.runner import Runner
    from citelake.runs import RunResult


_SOURCE = option("source", "SOURCE", f"one of {', '.join(sorted(SOURCE_NAMES))}, or a catalog")


@command("generate a small synthetic corpus and analyse it", "demo --lake demo-lake", LAKE, ENGINE)
def demo(options: Options) -> int:
    from citelake.demo.files import write_corpus
    from citelake.pipeline.config import Config

    folder = chosen_lake(options)
    with running(folder, options) as runner:
        runner.keep_demo_apart(synthetic=True)
        settings = {stage: stage.settings() for stage in STAGES}
        config = Config(write_corpus(folder.root / "_demo_dumps"), settings=settings)
        result = _run_and_report(runner, config, synthetic=True)
    exit_code = _show_run(folder, config, result)
    say("This corpus is synthetic: none of its works, people or links are real.")
    return exit_code


@command(
    "ingest and fetch what a config lists, then build the stages and the report",
    "run my.toml",
    option("config", "CONFIG", "a TOML file; without one, only build", type=Path, nargs="?"),
    LAKE,
    ENGINE,
    REBUILD,
)
def run(options: Options) -> int:
    from citelake.pipeline.config import Config, load_config

    config = load_config(options.config, STAGES) if options.config else Config({})
    folder = chosen_lake(options, config.lake) if options.config else existing_lake(options)
    with running(folder, options, *STAGES, engine=config.engine) as runner:
        result = _run_and_report(runner, config, synthetic=False)
    return _show_run(folder, config, result)


@command(
    "read new and changed files into the lake",
    "ingest pubmed dumps/baseline dumps/updatefiles",
    _SOURCE,
    option("paths", "PATH", "a file, folder, glob or URI", nargs="*"),
    LAKE,
    ENGINE,
    switch("--replace", "treat the paths as a full dump, and remove the records that it lacks"),
    switch("--force", "replace even with many rejects, or under 90%% of the current records"),
    switch("--reread", "also read the files that an earlier release misread; needs no PATH"),
    switch("--catalog", "read your own list of works (CSV, BibTeX, RIS and so on) under this name"),
)
def ingest(options: Options) -> int:
    from citelake.pipeline.config import catalog_name, source_name
    from citelake.runs import ingest_source

    if options.force and not options.replace:
        raise UsageError("--force goes with --replace: add that, or leave --force out")
    if not options.paths and (options.replace or options.catalog or not options.reread):
        raise UsageError("ingest needs a PATH: name a file, folder, glob or URI")
    try:
        name = catalog_name(options.source) if options.catalog else source_name(options.source)
    except UsageError as error:
        advice = "" if options.catalog else " (for a list of your own, add --catalog)"
        raise UsageError(f"{error}{advice}") from None
    paths = [Location.parse(path) for path in options.paths]
    flags = {flag: getattr(options, flag) for flag in ("catalog", "replace", "force", "reread")}
    folder = chosen_lake(options)
    with running(folder, options) as runner:
        reports = ingest_source(runner, name, paths, **flags)
    _show_ingest(folder, reports)
    return _name_problems(reports)


@command("remove a source from the lake", "drop dblp", _SOURCE, LAKE, ENGINE)
def drop(options: Options) -> int:
    from citelake.fetch.coverage import forget_coverage
    from citelake.ingest.upkeep import drop_source
    from citelake.lake.ingest_log import IngestLog
    from citelake.pipeline.config import source_name

    folder = existing_lake(options)
    source = source_name(options.source, IngestLog(folder).sources())
    with running(folder, options) as runner:
        forget_coverage(folder, source)
        drop_source(runner, source)
    say(f"Dropped {source}. `citelake status` shows what is now stale.")
    if (stored := folder.fetched_folder / source).exists():
        say(f"Its files stay in {stored}. Delete them, or a later fetch may read them again.")
    show_sources(folder)
    return 0


def _run_and_report(runner: Runner, config: Config, *, synthetic: bool) -> RunResult:
    from citelake.queries.view import LakeView
    from citelake.report.job import require_own_report, write_report
    from citelake.runs import run_all

    require_own_report(runner.folder)
    outcome = run_all(runner, config, synthetic=synthetic)
    write_report(LakeView(runner.folder), runner.folder.report_file, runner.engine)
    return outcome


def _show_run(folder: LakeFolder, config: Config, result: RunResult) -> int:
    if rows := [asdict(row) for one in result.fetches for row in one.rows]:
        show_selections(rows)
    _show_ingest(folder, result.ingests)
    show_results(result.stages)
    say()
    say(f"The tables are in {folder.root}")
    say(f"The report is {folder.report_file}")
    if config.sources or config.catalogs or config.fetches:
        _name_unlisted(folder, config, result.ingests)
    exit_code = name_problems([problem for one in result.fetches for problem in one.problems])
    return _name_problems(result.ingests) or exit_code


def _show_ingest(folder: LakeFolder, reports: Sequence[IngestReport]) -> None:
    read_count = sum(report.read_count for report in reports)
    unchanged_count = sum(report.listed_count for report in reports) - read_count
    if reports:
        read = counted(read_count, "file")
        say(f"Read {read}; {unchanged_count:,} unchanged since the last ingest.")
    for report in reports:
        if report.renamed:
            say(
                f"Files of {report.source} give the same ids to different works. The later ones "
                f"are named like {report.source}:{report.renamed[0]}"
            )
    show_sources(folder)


def _name_problems(reports: Sequence[IngestReport]) -> int:
    problems = [problem for report in reports for problem in report.problems]
    total = sum(report.problem_count for report in reports)
    return name_problems(problems, ": see the file rows of ingest_log", total)


def _name_unlisted(folder: LakeFolder, config: Config, reports: Sequence[IngestReport]) -> None:
    """Warns of files and sources that the config no longer lists: a run never removes records."""
    from citelake.fetch.coverage import read_coverage
    from citelake.queries.status import source_counts
    from citelake.schema.web_tables import ENDPOINTS

    for report in reports:
        if report.unlisted:
            named = ", ".join(report.unlisted)
            rest = ", ..." if report.unlisted_count > len(report.unlisted) else ""
            flag = "--catalog " if report.source in config.catalogs else ""
            warn(
                f"the lake keeps the records of {counted(report.unlisted_count, 'file')} that the "
                f"config does not list ({named}{rest}): `citelake ingest {report.source} PATH "
                f"{flag}--replace` removes them"
            )
    fetched = {row.source for row in read_coverage(folder)}
    fetched |= {"oai"} if folder.snapshot(ENDPOINTS) else set()
    listed = {*config.sources, *config.catalogs, *fetched}
    for source in sorted(source_counts(folder).keys() - listed):
        warn(
            f"the lake keeps {source}, which the config does not list: "
            f"`citelake drop {source}` removes it"
        )
