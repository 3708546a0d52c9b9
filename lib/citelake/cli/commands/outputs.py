"""`citelake report` and `citelake export`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.cli.arguments import (
    ENGINE,
    LAKE,
    Options,
    command,
    one_of,
    option,
    section,
    switch,
    whole_number,
)
from citelake.cli.lakes import chosen_engine, existing_lake
from citelake.cli.progress import showing_progress
from citelake.console import counted, say, warn
from citelake.errors import UsageError, known_name
from citelake.schema.tables import RECORDS
from citelake.stages import STAGES
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.engine.scratch import Scratch
    from citelake.export.formats import Export
    from citelake.queries.view import LakeView

_MAP_SUFFIXES = {"vosviewer": (".json",), "graphml": (".graphml", ".xml")}
_DEFAULT_COUNT = 100
_MAP_FLAG_NAMES = ("list", "top", "journals", "by")
_MAP_FLAGS = section(
    "maps (vosviewer and graphml)",
    one_of(
        option("--list", "FILE", "the works to map, such as the output of related", type=Path),
        option("--top", "N", f"map the most cited (default: {_DEFAULT_COUNT})", type=whole_number),
    ),
    switch("--journals", "map journals, linked by citation, instead of works"),
    option("--by", "RELATION", "co-citation (the default), coupling or citation"),
)


@command(
    "write one HTML page on the lake, a journal, an institution or a list",
    "report --issn 0002-8282 --years 2015- --out report.html",
    LAKE,
    ENGINE,
    option(
        "--out",
        "FILE",
        "where to write it; default: LAKE/report.html, or report-NAME.html for a selection",
    ),
    section(
        "a selection of works",
        one_of(
            option("--issn", "ISSN", "the works of these journals", action="append"),
            option("--ror", "ROR", "the works of these institutions", action="append"),
            option("--list", "FILE", "the works of a list that `match` reads", type=Path),
        ),
        option("--years", "RANGE", "the years of publication: 2020, 2015-2020 or 2015-"),
        switch("--tables", "also write the page's tables as CSV files, in a folder beside it"),
    ),
)
def report(options: Options) -> int:
    from citelake.queries.view import LakeView
    from citelake.report.job import require_own_report, write_report

    folder = existing_lake(options)
    if options.issn or options.ror or options.list:
        return _report_on_selection(LakeView(folder), options)
    if options.years is not None or options.tables:
        raise UsageError("--years and --tables go with a selection: add --issn, --ror or --list")
    out = Location.parse(options.out) if options.out else folder.report_file
    if not options.out:
        require_own_report(folder)
    with showing_progress():
        write_report(LakeView(folder), out, chosen_engine(options))
    say(f"The report is {out}")
    return 0


def _report_on_selection(view: LakeView, options: Options) -> int:
    from citelake.api.selection import SelectedWorks
    from citelake.engine.workspace import reading_workspace
    from citelake.report.job import is_foreign_page
    from citelake.report.selection_files import tables_beside

    issn, ror = (",".join(values) if values else None for values in (options.issn, options.ror))
    with showing_progress(), ExitStack() as cleanup:

        def open_scratch() -> Scratch:
            size = view.snapshot(RECORDS).size_bytes()
            opened = reading_workspace(view.folder, chosen_engine(options), size)
            return cleanup.enter_context(opened).scratch

        selected = SelectedWorks(view, open_scratch, issn, ror, options.list, options.years)
        out = Location.parse(options.out or selected.subject.page_name)
        if not options.out and is_foreign_page(out):
            raise UsageError(f"{out} is not citelake's report: move it, or name a file with --out")
        selected.report(str(out), tables=options.tables)
    for warning in selected.warnings:
        warn(warning)
    say(f"The report is {out}")
    if options.tables:
        say(f"Its tables are in {tables_beside(out)}")
    return 0


@command(
    "write the graph, a map, DOIs or a table as files",
    "export opencitations --out citations.csv.gz",
    option(
        "format",
        "FORMAT",
        "doi-pairs, biblioref, opencitations, conflicts, vosviewer, graphml, dois, csv or parquet",
    ),
    LAKE,
    ENGINE,
    option("--out", "PATH", "a folder, or a file such as edges.tsv.gz", required=True),
    option("--table", "NAME", "for csv and parquet: the table"),
    switch("--include-external", "add cited DOIs that the lake lacks"),
    option("--sources", "A,B", "for dois: those of these sources; default: all others"),
    option("--lacking", "C,D", "for dois: those that all of these sources lack"),
    switch("--outside", "for dois: list the cited works that the lake lacks; for maps: add them"),
    option("--build", "NAME", "last (the default), previous, or a name from keep", default="last"),
    option("--since", "BUILD", "for citation_changes: an earlier build's number or name, or 0"),
    _MAP_FLAGS,
)
def export(options: Options) -> int:
    from citelake.export import job
    from citelake.queries.view import GRAPH_IS_BEHIND

    view, request = _read_options(options)
    out = Location.parse(options.out)
    view.folder.refuse_as_output(out)
    if view.is_behind and view.stage.name == "graph":
        warn(GRAPH_IS_BEHIND)
    elif view.is_behind:
        raise UsageError(
            f"{request.table.name} is older than the last ingest: "
            f"run `citelake {view.stage.command}`"
        )
    if request.format in _MAP_SUFFIXES:
        return _export_map(request.format, view, out, options)
    with showing_progress():
        row_count = job.write_export(view, request, out, chosen_engine(options))
    say(f"Wrote {counted(row_count, 'row')} to {out}")
    if request.since is not None:
        say(f"They lead from build {request.since} to build {request.until}.")
    return 0


def _read_options(options: Options) -> tuple[LakeView, Export]:
    from citelake.export.changes import starting_build
    from citelake.export.formats import GRAPH_FORMATS, SUFFIXES, TABLE_FORMATS, Export
    from citelake.graph.tables import CITATION_CHANGES, MATCHES
    from citelake.outside.stage import OUTSIDE_WORKS
    from citelake.queries.view import LakeView, table_named

    if (name := options.format.strip().lower()) in {table.name for table in STAGES.tables}:
        raise UsageError(f"{name} is a table: write `export csv --table {name}`, or parquet")
    name = known_name(options.format.replace("_", "-"), [*SUFFIXES, *_MAP_SUFFIXES], "format")
    flags = {
        "--table": (options.table, TABLE_FORMATS),
        "--since": (options.since, TABLE_FORMATS),
        "--include-external": (options.include_external, GRAPH_FORMATS),
        "--sources": (options.sources, ("dois",)),
        "--lacking": (options.lacking, ("dois",)),
        "--outside": (options.outside, ("dois", *_MAP_SUFFIXES)),
        **{f"--{flag}": (getattr(options, flag), (*_MAP_SUFFIXES,)) for flag in _MAP_FLAG_NAMES},
    }
    for flag, (value, formats) in flags.items():
        if value and name not in formats:
            raise UsageError(f"{flag} goes with {', '.join(formats)}: leave it out for {name}")
    if name in TABLE_FORMATS and not options.table:
        raise UsageError(f"{name} needs --table: `citelake status` lists the lake's")
    if options.outside and (options.sources or options.lacking):
        raise UsageError("no source has the DOIs of --outside: leave out --sources and --lacking")

    table = RECORDS if name == "dois" else MATCHES
    table = OUTSIDE_WORKS if options.outside and name == "dois" else table
    table = table_named(options.table) if options.table else table
    view = LakeView(existing_lake(options), options.build, of=table)
    view.version(table)
    if options.since is not None:
        if table is not CITATION_CHANGES:
            raise UsageError("--since goes with --table citation_changes: leave it out")
        since = starting_build(view, options.since)
        return view, Export(name, table, since=since, until=view.build_number or 0)
    compares = name == "dois" and not options.outside
    compared = view.compared_sources(options.sources, options.lacking) if compares else ([], [])
    return view, Export(name, table, options.include_external, *compared)


def _export_map(format_name: str, view: LakeView, out: Location, options: Options) -> int:
    from citelake.export import maps
    from citelake.queries.look_ups import LookUps
    from citelake.queries.related import CITATION, CO_CITATION, MAX_STARTING_WORKS, relation_named
    from citelake.resolve.chosen import find_works

    suffixes, count = _MAP_SUFFIXES[format_name], options.top or _DEFAULT_COUNT
    if out.is_folder() or not out.name.lower().endswith(suffixes):
        raise UsageError(f"{format_name} is one file: end the name in {suffixes[0]}")
    if options.list and out.is_same_file(Location.of(options.list)):
        raise UsageError(f"{out} is the list itself: give the map another name")
    by = relation_named(options.by or (CITATION if options.journals else CO_CITATION))
    if count > MAX_STARTING_WORKS:
        raise UsageError(f"a map has up to {MAX_STARTING_WORKS:,} items: lower --top")
    if options.journals and (options.list or options.outside or by != CITATION):
        raise UsageError("journals are mapped by citation: leave out --list, --outside and --by")

    look_ups, engine, outside = LookUps(view), chosen_engine(options), options.outside
    with showing_progress():
        if options.journals:
            network = maps.network_of_journals(view, engine, count)
        elif options.list:
            work_ids, warnings = find_works(options.list, look_ups, outside)
            for warning in warnings:
                warn(warning)
            network = maps.network_of_works(look_ups, work_ids, by, outside)
        else:
            work_ids = maps.most_cited_ids(view, engine, count, outside)
            network = maps.network_of_works(look_ups, work_ids, by, outside)
    out.replace_bytes((maps.as_graphml if format_name == "graphml" else maps.as_vosviewer)(network))
    nodes = counted(len(network.nodes), "journal" if options.journals else "work")
    say(f"Wrote {nodes}, linked by {network.by}, to {out}")
    return 0
