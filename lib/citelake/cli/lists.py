"""`citelake overlap --list`."""

from pathlib import Path

from citelake.cli.arguments import Options
from citelake.cli.console import complain, counted, say
from citelake.cli.progress import showing_progress
from citelake.cli.summaries import show_overlap
from citelake.errors import CitelakeError, UsageError
from citelake.lake.state import STATE_FILE
from citelake.overlap.lists import DoiList, gather_lists
from citelake.overlap.tally import Overlap, Tally, tabulate
from citelake.storage.location import Location


def compare_lists(options: Options) -> int:
    lists = gather_lists([_name_and_path(argument) for argument in options.lists])
    out = Location.parse(options.out) if options.out else None
    if out and out.is_local and Path(out.path).is_file():
        raise UsageError(f"{out} is a file: --out takes a folder, for three Delta tables")
    if out and (out / STATE_FILE).exists():
        raise UsageError(f"{out} is a lake, which has its own overlap: give --out another folder")

    with showing_progress():
        tally, overlap = _compare(lists, out)
    show_overlap(overlap)
    if out:
        say(f"The tables are in {out}")
    for source, skipped_count in sorted(tally.skipped_by_source.items()):
        complain(
            f"{lists[source].name}: left out {counted(skipped_count, 'line')} with no DOI, "
            f"such as {tally.skipped_examples[source]!r}"
        )
    for problem in sorted(tally.problems):
        complain(problem)
    return 1 if tally.problems else 0


def _name_and_path(argument: str) -> tuple[str, Location]:
    name, _, path = argument.partition("=")
    if not name.strip() or not path:
        raise UsageError(f"--list {argument} is not NAME=PATH: write --list mine=dois.txt")
    return name.strip(), Location.parse(path)


def _compare(lists: list[DoiList], out: Location | None) -> tuple[Tally, Overlap]:
    from citelake.engine.session import get_session
    from citelake.engine.settings import job_settings
    from citelake.overlap.job import tally_lists, write_overlap

    spark = get_session()
    with job_settings(spark, input_bytes=0):
        tally = tally_lists(spark, lists)
        for source, one in enumerate(lists):
            if source not in tally.records_by_source:
                raise CitelakeError(f"the list {one.name} has no DOIs: give it one DOI a line")
        overlap = tabulate([one.name for one in lists], tally)
        if out:
            write_overlap(out, overlap)
    return tally, overlap
