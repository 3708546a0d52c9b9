"""Every command and its flags. A command's module loads only once it is chosen."""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from citelake import __version__
from citelake.errors import UsageError
from citelake.sources.names import SOURCES

Options = argparse.Namespace
_SOURCE_HELP = f"one of {', '.join(SOURCES)}"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}: see `{self.prog} --help`")


class _Commands:
    def __init__(self, parser: _Parser) -> None:
        self._parsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(self, name: str, function: str, summary: str, *, lake: bool = True) -> Any:
        """`function` is `module:name` within this package."""
        parser = self._parsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        parser.set_defaults(command=_lazily(function))
        if lake:
            parser.add_argument(
                "--lake", metavar="PATH_OR_URI", help="default: CITELAKE_LAKE, else ./lake"
            )
        return parser


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="citelake",
        description="Turn open scholarly metadata into Delta tables. Try `citelake demo` first.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"citelake {__version__}")
    commands = _Commands(parser)
    _add_pipeline(commands)
    _add_stages(commands)
    _add_matching(commands)
    _add_upkeep(commands)
    return parser


def _lazily(function: str) -> Callable[[Options], int]:
    module, name = function.split(":")
    return lambda options: getattr(import_module(f"citelake.cli.{module}"), name)(options)


def _add_pipeline(commands: _Commands) -> None:
    commands.add("demo", "jobs:demo", "generate a small synthetic corpus and run every stage on it")

    run = commands.add(
        "run", "jobs:run", "ingest a config's dumps, then overlap, domains and graph"
    )
    run.add_argument("config", metavar="CONFIG", type=Path, help="a TOML file")
    _add_rebuild(run)

    ingest = commands.add("ingest", "jobs:ingest", "read new and changed files into the lake")
    ingest.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)
    ingest.add_argument("paths", metavar="PATH", nargs="+", help="a file, folder, glob or URI")
    ingest.add_argument(
        "--replace", action="store_true", help="this is a full dump: records that it lacks go"
    )
    ingest.add_argument(
        "--force", action="store_true", help="replace even with under 90%% of the current records"
    )

    drop = commands.add("drop", "jobs:drop", "remove a source from the lake")
    drop.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)


def _add_stages(commands: _Commands) -> None:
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


def _add_matching(commands: _Commands) -> None:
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


def _add_upkeep(commands: _Commands) -> None:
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
