"""What the declarations of commands are made with."""

import argparse
import math
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from citelake.errors import UsageError

Options = argparse.Namespace


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}: see `{self.prog} --help`")


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(self, name: str, function: str, summary: str, *, lake: bool = True) -> Any:
        """`function` is `module:name` within `citelake.cli`."""
        parser = self._add_parser(name, summary)
        parser.set_defaults(command=_lazily(function))
        if lake:
            parser.add_argument(
                "--lake", metavar="PATH_OR_URI", help="default: CITELAKE_LAKE, else ./lake"
            )
        return parser

    def add_group(self, name: str, summary: str) -> "Commands":
        return Commands(self._add_parser(name, summary))

    def _add_parser(self, name: str, summary: str) -> Any:
        description = f"{summary[0].upper()}{summary[1:]}."
        return self._parsers.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )


def add_count(parser: Any, flag: str, default: int, meaning: str, *aliases: str) -> None:
    described = f"{meaning} (default: {default:,})"
    parser.add_argument(*aliases, flag, metavar="N", type=_count, default=default, help=described)


def add_seconds(parser: Any, flag: str, default: float, meaning: str) -> None:
    described = f"{meaning} (default: {default:g})"
    parser.add_argument(flag, metavar="SECONDS", type=_seconds, default=default, help=described)


def add_contact(parser: Any) -> None:
    parser.add_argument(
        "--contact", metavar="EMAIL", help="your address or web page; default: CITELAKE_CONTACT"
    )


def add_fetching(parser: Any, *, delay: float) -> None:
    group = parser.add_argument_group("fetching")
    add_contact(group)
    group.add_argument(
        "--allow-private", action="store_true", help="also fetch loopback and private addresses"
    )
    add_seconds(group, "--delay", delay, "the least pause between two requests to a host")
    add_seconds(group, "--timeout", 60, "the most time for one request")


def _count(text: str) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not digits.isdecimal() or int(digits) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(digits)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 86_400:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds, up to a day")
    return seconds


def _lazily(function: str) -> Callable[[Options], int]:
    module, name = function.split(":")
    return lambda options: getattr(import_module(f"citelake.cli.{module}"), name)(options)
