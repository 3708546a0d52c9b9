"""The commands that write to a lake."""

from collections.abc import Sequence

from rich.filesize import decimal

from citelake.cli import summaries
from citelake.cli.arguments import Options
from citelake.cli.console import complain, counted, name_problems, say
from citelake.cli.lakes import existing_lake, lake_location, running
from citelake.errors import UsageError
from citelake.ingest.report import IngestReport
from citelake.lake.folder import LakeFolder
from citelake.overlap.tally import Overlap
from citelake.pipeline import stages
from citelake.pipeline.config import Config, load_config, source_name, source_names
from citelake.pipeline.runner import RunResult, StageResult
from citelake.queries.status import source_counts
from citelake.queries.view import Edition
from citelake.report.writing import require_own_report, write_report
from citelake.schema.web_tables import ENDPOINTS
from citelake.storage.location import Location


def demo(options: Options) -> int:
    from citelake.demo.files import write_corpus

    folder = LakeFolder(lake_location(options))
    with running(folder) as runner:
        runner.keep_demo_apart(synthetic=True)
        require_own_report(folder)
        config = Config(write_corpus(folder.root / "_demo_dumps"))
        result = runner.run(config, synthetic=True)
        write_report(Edition(folder), folder.report_file)
    exit_code = _show_run(folder, config, result)
    say("This corpus is synthetic: none of its works, people or links are real.")
    return exit_code


def run(options: Options) -> int:
    config = load_config(options.config)
    folder = LakeFolder(lake_location(options, config.lake))
    with running(folder, rebuild=_rebuilt(options, *stages.STAGES)) as runner:
        require_own_report(folder)
        result = runner.run(config)
        write_report(Edition(folder), folder.report_file)
    return _show_run(folder, config, result)


def ingest(options: Options) -> int:
    if options.force and not options.replace:
        raise UsageError("--force goes with --replace: add that, or leave --force out")
    if not options.paths and (options.replace or not options.reread):
        raise UsageError("ingest needs a PATH: name a file, folder, glob or URI")
    paths = {source_name(options.source): [Location.parse(path) for path in options.paths]}
    folder = LakeFolder(lake_location(options))
    with running(folder) as runner:
        reports = runner.ingest(
            paths, replace=options.replace, force=options.force, reread=options.reread
        )
    _show_ingest(folder, reports)
    return _name_problems(reports)


def drop(options: Options) -> int:
    source, folder = source_name(options.source), existing_lake(options)
    with running(folder) as runner:
        runner.drop(source)
    say(f"Dropped {source}. `citelake status` shows what is now stale.")
    summaries.show_sources(source_counts(folder))
    return 0


def compact(options: Options) -> int:
    with running(existing_lake(options)) as runner:
        dropped_count, vacuumed = runner.compact()
    say(f"Dropped {counted(dropped_count, 'superseded row')} from the log.")
    say(f"Deleted {decimal(vacuumed.freed_bytes)} of files that no kept build needs.")
    for path in vacuumed.others:
        say(f"Left {path}, which citelake did not write.")
    if more := vacuumed.other_count - len(vacuumed.others):
        say(f"Left {counted(more, 'more such file')}.")
    return 0


def overlap(options: Options) -> int:
    if options.lists:
        from citelake.cli.lists import compare_lists

        return compare_lists(options)
    if options.out:
        raise UsageError("--out goes with --list: a lake's overlap is written to the lake")
    sources = None
    if options.sources is not None:
        sources = source_names(options.sources)
    with running(existing_lake(options), rebuild=_rebuilt(options, stages.OVERLAP)) as runner:
        result = runner.overlap(sources)
    _note_current(overlap=result)
    summaries.show_overlap(Overlap(**result.build.summary))
    return 0


def domains(options: Options) -> int:
    with running(existing_lake(options), rebuild=_rebuilt(options, stages.DOMAINS)) as runner:
        result = runner.domains()
    _note_current(domains=result)
    summaries.show_hosts(result.build)
    return 0


def graph(options: Options) -> int:
    folder = existing_lake(options)
    with running(folder, rebuild=_rebuilt(options, stages.GRAPH)) as runner:
        result = runner.graph(options.exact_only, options.overrides)
    _note_current(graph=result)
    summaries.show_graph(folder, result.build)
    return 0


def _rebuilt(options: Options, *own_stages: stages.Stage) -> Sequence[stages.Stage]:
    return own_stages if options.rebuild else ()


def _show_run(folder: LakeFolder, config: Config, result: RunResult) -> int:
    reports, overlap, domains, graph = result
    _note_current(overlap=overlap, domains=domains, graph=graph)
    _show_ingest(folder, reports)
    summaries.show_overlap(Overlap(**overlap.build.summary))
    summaries.show_hosts(domains.build)
    summaries.show_graph(folder, graph.build)
    say()
    say(f"The tables are in {folder.root}")
    say(f"The report is {folder.report_file}")
    _name_unlisted(folder, config, reports)
    return _name_problems(reports)


def _show_ingest(folder: LakeFolder, reports: Sequence[IngestReport]) -> None:
    read_count = sum(report.read_count for report in reports)
    unchanged_count = sum(report.listed_count for report in reports) - read_count
    say(f"Read {counted(read_count, 'file')}; {unchanged_count:,} unchanged since the last ingest.")
    summaries.show_sources(source_counts(folder))


def _note_current(**results: StageResult) -> None:
    if current := [stage for stage, result in results.items() if result.was_current]:
        say(f"Already up to date: {', '.join(current)}.")


def _name_problems(reports: Sequence[IngestReport]) -> int:
    problems = [problem for report in reports for problem in report.problems]
    total = sum(report.problem_count for report in reports)
    return name_problems(problems, ": see the file rows of ingest_log", total)


def _name_unlisted(folder: LakeFolder, config: Config, reports: Sequence[IngestReport]) -> None:
    """A run never removes records, so say which ones the config no longer accounts for."""
    for report in reports:
        if report.unlisted:
            named = ", ".join(report.unlisted)
            rest = ", ..." if report.unlisted_count > len(report.unlisted) else ""
            complain(
                f"the lake keeps the records of {counted(report.unlisted_count, 'file')} that the "
                f"config does not list ({named}{rest}): `citelake ingest {report.source} PATH "
                "--replace` removes them"
            )
    harvested = {"oai"} if folder.snapshot(ENDPOINTS) else set()
    for source in sorted(source_counts(folder).keys() - config.sources.keys() - harvested):
        complain(
            f"the lake keeps {source}, which the config does not list: "
            f"`citelake drop {source}` removes it"
        )
