"""The commands that build a lake, search it and keep it in order."""

import argparse
from pathlib import Path

from citelake.cli.arguments.parsing import Commands
from citelake.sources.formats import SOURCE_NAMES

_SOURCE_HELP = f"one of {', '.join(sorted(SOURCE_NAMES))}"


def add_commands(commands: Commands) -> None:
    _add_pipeline(commands)
    _add_stages(commands)
    _add_matching(commands)
    _add_outputs(commands)


def _add_pipeline(commands: Commands) -> None:
    commands.add("demo", "jobs:demo", "generate a small synthetic corpus and run every stage on it")

    run = commands.add(
        "run", "jobs:run", "ingest a config's dumps, then overlap, domains, graph and report"
    )
    run.add_argument("config", metavar="CONFIG", type=Path, help="a TOML file")
    _add_rebuild(run)

    ingest = commands.add("ingest", "jobs:ingest", "read new and changed files into the lake")
    ingest.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)
    ingest.add_argument("paths", metavar="PATH", nargs="*", help="a file, folder, glob or URI")
    ingest.add_argument(
        "--replace", action="store_true", help="this is a full dump: records that it lacks go"
    )
    ingest.add_argument(
        "--force", action="store_true", help="replace even with under 90%% of the current records"
    )
    ingest.add_argument(
        "--reread",
        action="store_true",
        help="also read the files that an earlier release misread; this needs no PATH",
    )

    drop = commands.add("drop", "jobs:drop", "remove a source from the lake")
    drop.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)


def _add_stages(commands: Commands) -> None:
    overlap = commands.add("overlap", "jobs:overlap", "count the DOIs that sources share")
    compared = overlap.add_mutually_exclusive_group()
    compared.add_argument("--sources", metavar="A,B", help="default: all but fatcat, tei and jats")
    compared.add_argument(
        "--list",
        metavar="NAME=PATH",
        action="append",
        dest="lists",
        help="compare plain lists of DOIs, one a line, and leave the lake alone; repeat it",
    )
    overlap.add_argument("--out", metavar="DIR", help="with --list: write the three tables here")
    _add_rebuild(overlap)

    _add_rebuild(commands.add("domains", "jobs:domains", "count URLs by host and by domain"))

    graph = commands.add("graph", "jobs:graph", "build works, matches and citations")
    graph.add_argument("--exact-only", action="store_true", help="link by identifier alone")
    graph.add_argument(
        "--overrides",
        metavar="CSV",
        type=Path,
        help="links to force or forbid; the lake keeps a copy for later builds",
    )
    _add_rebuild(graph)


def _add_matching(commands: Commands) -> None:
    match = commands.add("match", "match:match", "find the works that a list of references cites")
    match.add_argument(
        "--references",
        metavar="FILE",
        type=Path,
        required=True,
        help="one reference a line, CSV, BibTeX, RIS or JSON lines",
    )
    match.add_argument(
        "--works", metavar="FILE", type=Path, help="a catalog as JSON lines; default: the lake"
    )
    match.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        required=True,
        help="the results: .tsv, .csv, .jsonl, or .bib or .ris for such a list",
    )

    explain = commands.add("explain", "match:explain", "show a reference's candidates and verdict")
    explain.add_argument("text", metavar="TEXT", nargs="+", help="the reference, in quotes")

    evaluate = commands.add("evaluate", "evaluate:evaluate", "measure precision and recall")
    evaluate.add_argument(
        "folder", metavar="DIR", type=Path, nargs="?", help="a labelled set; default: the lake"
    )
    evaluate.add_argument(
        "--sample",
        metavar="N",
        type=int,
        default=50_000,
        help="on the lake: references to draw from each source (default: %(default)s)",
    )


def _add_outputs(commands: Commands) -> None:
    report = commands.add("report", "outputs:report", "write the lake's results as one HTML page")
    report.add_argument("--out", metavar="FILE", help="default: report.html in the lake")

    export = commands.add("export", "outputs:export", "write the graph, DOIs or a table as files")
    export.add_argument(
        "format", metavar="FORMAT", help="doi-pairs, biblioref, opencitations, dois, csv or parquet"
    )
    export.add_argument(
        "--out", metavar="PATH", required=True, help="a folder, or a file such as edges.tsv.gz"
    )
    export.add_argument("--table", metavar="NAME", help="for csv and parquet: the table")
    export.add_argument(
        "--include-external", action="store_true", help="add cited DOIs that the lake lacks"
    )
    export.add_argument("--sources", metavar="A,B", help="for dois: of these; default: all others")
    export.add_argument("--lacking", metavar="C,D", help="for dois: that all of these lack")
    export.add_argument(
        "--build", choices=["last", "previous"], default="last", help="default: last"
    )


def add_upkeep(commands: Commands) -> None:
    status = commands.add("status", "status:status", "show the tables, and which are stale")
    status.add_argument("--json", action="store_true", help="print JSON")

    commands.add("compact", "jobs:compact", "drop superseded versions and unneeded files")

    for name, function, summary in [
        ("setup", "spark:setup", "check Java and fetch Delta's jars"),
        ("spark-flags", "spark:flags", "print the flags that give spark-submit Delta"),
    ]:
        parser = commands.add(name, function, summary, lake=False)
        parser.add_argument("--s3", action="store_true", help="with the jars for a lake on S3")


def _add_rebuild(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rebuild", action="store_true", help="build even what is already up to date"
    )
