"""The list of commands, grouped by what people come to do."""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from citelake import __version__
from citelake.cli.arguments import Command
from citelake.cli.commands import papers
from citelake.errors import UsageError

PAPERS = [
    papers.identify,
    papers.download,
    papers.tei,
    papers.tei_batch,
    papers.spider,
    papers.tei_spider,
]
_PAPERS_SUMMARY = "download papers, convert them to TEI, and index them"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **details: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **details)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}: see `{self.prog} --help`")


def command_groups() -> dict[str, list[Command]]:
    """Lists the commands, but for `papers`."""
    from citelake.cli.commands import (
        audit,
        build,
        fetch,
        harvest,
        links,
        match,
        outputs,
        overlap,
        preservation,
        related,
        serve,
        upkeep,
        verify,
    )
    from citelake.cli.stage_commands import stage_command
    from citelake.stages import STAGES

    # These two also do other work, so their commands add flags to those of their stages.
    extended = (overlap.overlap.name, preservation.preservation.name)
    derived = [stage_command(one) for one in STAGES if not (one.built_by or one.name in extended)]
    return {
        "Build a lake": [build.demo, fetch.fetch, build.run, build.ingest, build.drop],
        "Analyse it": [overlap.overlap, *derived, outputs.report, outputs.export],
        "Match your own references": [
            verify.verify,
            match.match,
            match.explain,
            related.related,
            match.evaluate,
        ],
        "Find what is not archived": [
            *(harvest.harvest, links.sitemaps, links.check_links),
            *(preservation.seeds, preservation.preservation),
        ],
        "Run a repository": [audit.audit, serve.serve],
        "Look after a lake": [
            *(upkeep.status, upkeep.keep, upkeep.compact),
            *(upkeep.setup, upkeep.spark_flags),
        ],
    }


def build_parser(*, only_papers: bool = False) -> argparse.ArgumentParser:
    """`papers` uses no lake, and is spared the time and memory that the stages take to load."""
    groups = {} if only_papers else command_groups()
    listed = {title: [one[:2] for one in commands] for title, commands in groups.items()}
    listed["Get full text"] = [("papers", _PAPERS_SUMMARY)]
    parser = _Parser(
        prog="citelake",
        description="Turn open scholarly metadata into Delta tables. Try `citelake demo` first.",
        epilog="\n\n".join(_listing(title, rows) for title, rows in listed.items()),
    )
    parser.add_argument("--version", action="version", version=f"citelake {__version__}")
    choices = _add_commands(parser, [one for group in groups.values() for one in group])
    listing = _listing("Commands", [one[:2] for one in PAPERS])
    epilog = f"{listing}\n\nexample:\n  citelake {papers.download.example}"
    own = choices.add_parser("papers", description=_sentence(_PAPERS_SUMMARY), epilog=epilog)
    _add_commands(own, PAPERS)
    return parser


def _add_commands(parser: argparse.ArgumentParser, commands: Iterable[Command]) -> Any:
    meaning = "one of those below; add --help to it for its flags and an example"
    choices = parser.add_subparsers(metavar="COMMAND", required=True, help=meaning)
    for one in commands:
        example = f"example:\n  citelake {one.example}"
        own = choices.add_parser(one.name, description=_sentence(one.summary), epilog=example)
        own.set_defaults(command=one.handler, command_name=one.name)
        for add in one.arguments:
            add(own)
    return choices


def _listing(title: str, rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<13}{summary}" for name, summary in rows)])


def _sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."
