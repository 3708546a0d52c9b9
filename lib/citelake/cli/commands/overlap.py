"""`citelake overlap`, for a lake's sources or for plain lists."""

from dataclasses import asdict

from citelake.cli.arguments import ENGINE, LAKE, REBUILD, Options, command, one_of, option
from citelake.cli.console import counted, say, warn
from citelake.cli.lakes import chosen_engine, existing_lake, running
from citelake.cli.progress import showing_progress
from citelake.errors import UsageError
from citelake.storage.location import Location


@command(
    "count the DOIs that sources share",
    "overlap --list ours=ours.txt --list theirs=theirs.txt.gz",
    LAKE,
    ENGINE,
    one_of(
        option("--sources", "A,B", "default: all but those that derive from others or from papers"),
        option(
            "--list",
            "NAME=PATH",
            "compare lists of DOIs, or tables with a DOI column, without the lake; repeat it",
            action="append",
            dest="lists",
        ),
    ),
    option("--out", "DIR", "with --list: write the three tables here"),
    REBUILD,
)
def overlap(options: Options) -> int:
    from citelake.cli.summaries import note_current, show_overlap
    from citelake.overlap.stage import STAGE, build_overlap

    if options.lists:
        return _compare_lists(options)
    if options.out:
        raise UsageError("--out goes with --list: a lake's overlap is written to the lake")
    with running(existing_lake(options), options, STAGE) as runner:
        result = build_overlap(runner, options.sources)
    note_current({"overlap": result})
    show_overlap(result.build.summary)
    return 0


def _compare_lists(options: Options) -> int:
    from citelake.cli.summaries import show_overlap
    from citelake.lake.state import STATE_FILE
    from citelake.overlap.job import compare_lists
    from citelake.overlap.lists import gather_lists

    lists = gather_lists([_name_and_path(argument) for argument in options.lists])
    out = Location.parse(options.out) if options.out else None
    if out and out.is_file():
        raise UsageError(f"{out} is a file: --out takes a folder, for three Delta tables")
    if out and (out / STATE_FILE).exists():
        raise UsageError(f"{out} is a lake, which has its own overlap: give --out another folder")

    with showing_progress():
        tally, counts = compare_lists(lists, out, chosen_engine(options))
    show_overlap(asdict(counts))
    if out:
        say(f"The tables are in {out}")
    for source, skipped_count in sorted(tally.skipped_by_source.items()):
        warn(
            f"{lists[source].name}: left out {counted(skipped_count, 'line')} with no DOI, "
            f"such as {tally.skipped_examples[source]!r}"
        )
    for problem in sorted(tally.problems):
        warn(problem)
    return 1 if tally.problems else 0


def _name_and_path(argument: str) -> tuple[str, Location]:
    name, _, path = argument.partition("=")
    if not name.strip() or not path:
        raise UsageError(f"--list {argument} is not NAME=PATH: write --list mine=dois.txt")
    return name.strip(), Location.parse(path)
