"""A list of papers to fetch: one a line, or a table with a column of DOIs or URLs."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path

from citelake.errors import UsageError
from citelake.sources.lists.cells import unguarded
from citelake.sources.lists.table import find_header, rows_below
from citelake.sources.lists.text import read_head, read_lines

_COLUMNS = ("doi", "url", "link", "pmid", "pmcid", "identifier")
# A DOI may hold these, but hardly ever does, apart from the ";2-" of a SICI.
_SEPARATOR = re.compile(r"[,\t]|;(?!2-)")


def read_papers(path: Path, understand: Callable[[str], object]) -> Iterator[str]:
    """Lines above the first that `understand` makes something of are a title."""
    read_head(path, path)
    header = find_header(read_lines(path, path), _column)
    cells: Iterator[str]
    if header:
        cells = (
            row.cells[header.places["paper"]] for row in rows_below(header, read_lines(path, path))
        )
    else:
        cells = dropwhile(lambda text: not understand(text), _lines(path))
    texts = (unguarded(cell.strip()) for cell in cells)
    listed = (text for text in texts if text and not text.startswith("#"))
    first = next(listed, None)
    if first is None:
        raise UsageError(f"{path} names no papers: give one DOI or URL a line")
    yield first
    yield from listed


def _lines(path: Path) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, path), start=1):
        text = line.strip().strip(",;\x1a").strip().strip('"')
        if (
            "10." in text
            and not text.startswith("#")
            and _SEPARATOR.search(text)
            and line[0] != '"'
        ):
            raise UsageError(f"{path}, line {number} has columns: add a header that calls one doi")
        if not text.startswith("#"):
            yield text


def _column(names: list[str]) -> dict[str, int]:
    plain = [re.sub("[^a-z0-9]", "", name.lower()).removesuffix("s") for name in names]
    return next(({"paper": plain.index(name)} for name in _COLUMNS if name in plain), {})
