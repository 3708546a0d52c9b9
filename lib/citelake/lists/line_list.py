"""Reads references from plain text, one a line."""

import re
from collections.abc import Iterator
from itertools import islice

from citelake.lists.columns import HEADINGS, simplified
from citelake.lists.item import Item, ReferenceList
from citelake.lists.text import read_lines
from citelake.lists.values import is_prose, item_of
from citelake.sources.model import Reference

# A digit after the dot would be a DOI or an arXiv id.
_NUMBERING = re.compile(
    r"\s*(?:\[[0-9]+\]\.?|\([0-9]{1,3}\)|(?P<number>[0-9]+)(?:\.?\)|\.(?![0-9])|\t)"
    r"|[-*–—](?=\s)|[•·▪◦‣●\uf0b7])\s*(?=\S)"
)
_YEAR = re.compile(r"(?:1[5-9]|20)[0-9]{2}")
_SAMPLED_LINES = 100


class LineList(ReferenceList):
    format = "lines"
    columns = ("text",)

    def read(self) -> Iterator[Item]:
        sample = islice(self._references(), _SAMPLED_LINES)
        are_pmids = all(without_numbering(line, 1).isdecimal() for line in sample)
        for number, line in enumerate(self._references(), 1):
            text = without_numbering(line, number)
            if is_prose(text):
                yield Item("", Reference(unstructured=text), None, (line,))
                continue
            item = item_of({"pmid" if are_pmids and text.isdecimal() else "unstructured": text})
            item.cells = (line,)
            yield item

    def lines(self) -> Iterator[str]:
        return (line.rstrip("\r\n") for line in read_lines(self.path))

    def _references(self) -> Iterator[str]:
        lines = (line for line in self.lines() if line.strip())
        for first in islice(lines, 1):
            if simplified(first) not in HEADINGS:
                yield first
        yield from lines


def without_numbering(line: str, number: int) -> str:
    """Strips the number or bullet from the line that is at this position in its list."""
    if found := _NUMBERING.match(line):
        # No list gets to "2004." in its first thousand lines.
        is_year = number < 1000 and _YEAR.fullmatch(found["number"] or "")
        line = line if is_year else line[found.end() :]
    # Only the plain space is printable, so most lines have nothing to collapse.
    return line.strip() if line.isprintable() and "  " not in line else " ".join(line.split())
