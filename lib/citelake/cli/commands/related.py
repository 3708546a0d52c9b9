"""`citelake related`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.cli.arguments import LAKE, Options, command, count, option, switch, whole_number
from citelake.cli.lakes import chosen_lake, lake_to_search
from citelake.cli.progress import showing_progress
from citelake.console import counted, say, show_table, warn
from citelake.errors import UsageError
from citelake.progress import step
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.queries.related import Ranking
    from citelake.resolve.chosen import Entries

# A search by citation is meant to be whole, so its limit only guards the memory.
_TOP, _TOP_BY_CITATION = 1000, 100_000
_MAX_NAMED, _NAME_LENGTH = 20, 120


@command(
    "rank the works that are related to those of a list",
    "related included.ris --by citation --out candidates.ris",
    option("list", "LIST", "the works to start from, in any format that match reads", type=Path),
    LAKE,
    option("--out", "FILE", "a .csv, .tsv, .ris or .bib file", type=Path, required=True),
    option("--by", "RELATION", "co-citation (the default), coupling or citation"),
    count("--steps", 1, "by citation: how far to go, 1 or 2"),
    option("--direction", "NAME", "by citation: backward, forward or both", default="both"),
    option("--screened", "LIST", "works to leave out; can be repeated", type=Path, action="append"),
    option(
        "--top",
        "N",
        f"how many works to write (default: {_TOP:,}, but {_TOP_BY_CITATION:,} by citation)",
        type=whole_number,
    ),
    switch("--outside", "also use the cited works that the lake lacks"),
    switch("--no-abstracts", "leave the abstracts out, which is quicker on a large lake"),
)
def related(options: Options) -> int:
    from citelake.api.related import describe_works, search_related
    from citelake.lists.bibliography import SUFFIXES, write_works
    from citelake.lists.text import check_writable
    from citelake.queries.abstracts import find_abstracts
    from citelake.queries.look_ups import LookUps
    from citelake.queries.related import CITATION, CO_CITATION, LAST_COLUMNS, parse_search
    from citelake.queries.view import LakeView
    from citelake.resolve.chosen import find_entries, none_found
    from citelake.resolve.gaps import Gaps, fetch_command
    from citelake.schema.tables import INGEST_LOG

    search = parse_search(options.by or CO_CITATION, options.steps, options.direction)
    lists, outside = options.screened or [], options.outside
    for path in (options.list, *lists):
        check_writable(options.out, SUFFIXES, path)
    folder = chosen_lake(options)
    lake = options.lake or str(folder.root)
    if not folder.state.stages and not folder.snapshot(INGEST_LOG):
        fetch = fetch_command("openalex", options.list, search.directions, lake)
        raise UsageError(f"no lake at {folder.root}: name one with --lake, or make one: {fetch}")
    folder, _ = lake_to_search(options)
    view = LakeView(folder)
    folder.refuse_as_output(Location.parse(options.out))
    look_ups = LookUps(view)
    with showing_progress():
        start = find_entries(options.list, look_ups, outside)
        gaps = Gaps(look_ups, options.list, start).describe(search, outside, lake)
        if not start.work_ids:
            for line in gaps:
                say(line)
            raise none_found(options.list, start, view, outside)
        ranking, screened = search_related(look_ups, start.work_ids, search, lists, outside)
        top = options.top or (_TOP_BY_CITATION if search.by == CITATION else _TOP)
        rows = ranking.works[:top].to_pylist()
        work_ids = [row["work_id"] for row in rows]
        works = describe_works(look_ups, work_ids, outside)
        step("Reading the abstracts")
        abstracts = {} if options.no_abstracts else find_abstracts(look_ups, work_ids)
    described = (
        works[one] | row | {"abstract": abstracts.get(one)}
        for one, row in zip(work_ids, rows, strict=True)
    )
    write_works(described, ranking.works.column_names[1:], options.out, LAST_COLUMNS)

    for entries in (start, *screened):
        for warning in entries.warnings:
            warn(warning)
    found_count = len(ranking.works) + ranking.counts["screened"]
    starting = counted(len(start.work_ids), "starting work")
    say(f"Found {counted(found_count, 'work')} related to {starting} by {search.by}")
    rest = "; raise --top for the others" if len(rows) < len(ranking.works) else ""
    say(f"Wrote {len(rows):,} to {options.out}, the strongest first{rest}")
    _show_flow(start, ranking, Counter(row.get("direction") for row in rows), len(abstracts))
    for name in start.unknown[:_MAX_NAMED]:
        say(f"Not found: {name[:_NAME_LENGTH]}")
    if unknown_count := sum(len(one.unknown) for one in screened) - ranking.counts["described"]:
        say(f"Screened entries that lead to no work, and so removed none: {unknown_count:,}")
    for line in gaps if search.by == CITATION else ():
        say(line)
    return 0


def _show_flow(
    start: Entries, ranking: Ranking, written: Counter[str], abstract_count: int
) -> None:
    """Shows the numbers of a PRISMA diagram. A direction that was not asked for has none."""
    counts, found_count = ranking.counts, len(start.found) - len(start.unknown)
    is_by_citation = "duplicates" in counts
    rows = {
        "Entries in the list": len(start.found),
        "  not found": len(start.unknown),
        "  repeated": found_count - len(start.work_ids),
        "  starting works": len(start.work_ids),
        "Found": None if is_by_citation else len(ranking.works) + counts["screened"],
        "Found backward": counts.get("backward"),
        "Found forward": counts.get("forward"),
        "  duplicates removed": counts.get("duplicates"),
        "  starting works removed": counts.get("starting"),
        "  already screened": counts["screened"],
        "  beyond --top": len(ranking.works) - written.total(),
        "Written": written.total(),
        **{f"  {name}": written.get(name) for name in ("backward", "forward", "both")},
        "  with an abstract": abstract_count,
    }
    show_table("The search", ["", "records"], [row for row in rows.items() if row[1] is not None])
    say()
