"""Failures that a user can mend. Each message is one line that names the remedy."""

from collections.abc import Collection
from difflib import get_close_matches


class CitelakeError(Exception):
    """The job could not be done."""

    exit_code = 1


class UsageError(CitelakeError):
    """The call itself is wrong, and nothing was changed."""

    exit_code = 2


def known_name(text: str, names: Collection[str], what: str) -> str:
    """The name that the user means. An unknown one raises, with the closest as advice."""
    name = text.strip().lower()
    if name in names:
        return name
    close = get_close_matches(name, names, n=1)
    advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}"
    raise UsageError(f"unknown {what} {text!r}: {advice}")
