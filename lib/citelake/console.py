"""Prints results to standard output, and everything else to standard error."""

import re
import sys
from collections.abc import Iterable, Sequence

Cell = str | int | None
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
# A file or pipe has no width to wrap at.
_UNWRAPPED = 1000
_MAX_PROBLEMS_NAMED = 100


def warn(message: str) -> None:
    print(f"citelake: {plain(message)}", file=sys.stderr)


def note(message: str) -> None:
    """Prints what a job is about to do. Unlike a step, it stays on the screen."""
    print(plain(message), file=sys.stderr, flush=True)


def name_problems(problems: Sequence[str], where: str = "", total: int = 0) -> int:
    """Prints the first problems, and returns the exit code. `total` counts any not listed."""
    for problem in problems[:_MAX_PROBLEMS_NAMED]:
        warn(problem)
    if (more := max(total, len(problems)) - _MAX_PROBLEMS_NAMED) > 0:
        warn(f"and {more:,} more{where}")
    return 1 if problems else 0


def say(message: str = "") -> None:
    print(plain(message))


def plain(text: str) -> str:
    """Makes text one line, with nothing that a terminal would take for a command."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    # Loaded late: it takes a tenth of a second, and some commands print only lines.
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        is_number = any(_is_number(row[column]) for row in rows)
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_format, row))

    width = None if sys.stdout.isatty() else _UNWRAPPED
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(f"\n{plain(title)}", style="bold")
    console.print(table if rows else "(none)")


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, int) or (isinstance(cell, str) and cell.endswith("%"))


def _format(cell: Cell) -> str:
    return f"{cell:,}" if isinstance(cell, int) else plain(cell or "")
