"""Every command and its flags. A command's module loads only once it is chosen."""

import argparse

from citelake import __version__
from citelake.cli.arguments import lake, papers, web
from citelake.cli.arguments.parsing import Commands, Options, Parser

__all__ = ["Options", "build_parser"]


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="citelake",
        description="Turn open scholarly metadata into Delta tables. Try `citelake demo` first.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"citelake {__version__}")
    commands = Commands(parser)
    lake.add_commands(commands)
    web.add_commands(commands)
    papers.add_commands(commands)
    lake.add_upkeep(commands)
    return parser
