"""Reads references from plain text, one a line or wrapped over several."""

import re
from collections.abc import Iterator
from itertools import islice

from citelake.errors import UsageError
from citelake.lists.columns import HEADINGS, simplified
from citelake.lists.item import Item, ReferenceList
from citelake.lists.text import ListText
from citelake.lists.values import in_one_script, is_prose, item_of
from citelake.lists.wrapping import Borders, are_fragments, find_borders, find_fragments, unwrapped
from citelake.sources.model import Reference

# A digit after the dot would be a DOI or an arXiv id. A dash before a year or another sign
# stands for the author of the reference before.
_NUMBERING = re.compile(
    r"\s*(?:\[[0-9]+\]\.?|\([0-9]{1,3}\)|(?P<number>[0-9]+)(?:\.?\)|\.(?![0-9])|\t)"
    r"|[-–—](?=\s)(?!\s+(?:[-–—.,:]\s|[-–—][.,]|\(?[12][0-9]{3}[a-z]?\b))|\*(?=\s)"
    r"|[•·▪◦‣●\uf0b7])\s*(?=\S)"
)
_YEAR = re.compile(r"(?:1[5-9]|20)[0-9]{2}")
_SAMPLED_LINES = 100
_MEASURED_LINES = 1000


class LineList(ReferenceList):
    format = "lines"
    columns = ("text",)

    def __init__(self, text: ListText, borders: Borders | None = None) -> None:
        super().__init__(text)
        self.borders = borders
        self.layout = (
            f"wrapped text, in which {borders.name} show where references start"
            if borders
            else "one reference a line"
        )

    def read(self) -> Iterator[Item]:
        sample = islice(self._references(), _SAMPLED_LINES)
        are_pmids = all(without_numbering(line, 1).isdecimal() for line in sample)
        for number, line in enumerate(self._references(), 1):
            text = without_numbering(line, number)
            if is_prose(text):
                yield Item("", Reference(unstructured=in_one_script(text)), None, (line,))
                continue
            item = item_of({"pmid" if are_pmids and text.isdecimal() else "unstructured": text})
            item.cells = (line,)
            yield item

    def lines(self) -> Iterator[str]:
        return (line.rstrip("\r\n") for line in self.text.lines())

    def _references(self) -> Iterator[str]:
        lines = _without_heading(self.lines())
        return unwrapped(lines, self.borders) if self.borders else filter(str.strip, lines)


def open_lines(text: ListText) -> LineList:
    sample = list(islice(_without_heading(text.lines()), _MEASURED_LINES))
    references = LineList(text, find_borders(sample))
    fragments = [] if references.borders else find_fragments(sample)
    if fragments and are_fragments(sample):
        raise UsageError(
            f"{text.path} has wrapped lines, such as {fragments[0][:60]!r}, and nothing shows "
            "where a reference ends: put each on one line, or a blank line between them"
        )
    if rest := next((line for line in fragments if not line[0].isupper()), None):
        references.warnings.append(
            f"{text.path}: {rest[:60]!r} was read as a reference. "
            "If it belongs to the line before, join the two"
        )
    return references


def _without_heading(lines: Iterator[str]) -> Iterator[str]:
    for first in islice(filter(str.strip, lines), 1):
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
