"""Measures how a list of references is set in a PDF, and cuts its lines into paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, takewhile
from statistics import median_high

from citelake.lists import printed
from citelake.lists.headings import is_caption, is_next_section, is_references_heading
from citelake.lists.pdf_lines import Line

# A raised number touches its first word.
_NUMBERINGS = (
    re.compile(r"\[ ?[A-Z]?([0-9]{1,4}) ?\]\.?\s*"),
    re.compile(r"\(?([0-9]{1,3})\)\s*"),
    re.compile(r"S?([0-9]{1,3}) ?\.(?![0-9])\s*"),
    re.compile(r"([0-9]{1,3})(?:\s+(?=[^\s0-9])|(?=[^\W\d_a-z]))"),
)
_LABEL = re.compile(rf"{printed.LABEL}|{printed.BULLET}")
_LINK = re.compile(r"(?i)https?:|www\.|doi\b|url\b|arxiv|10\.|available|retrieved")
_SAMPLED_LINES = 30
_MAX_PAGE_LINES = 400
_MAX_LOST_NUMBERS = 5


@dataclass
class Paragraph:
    lines: list[Line]
    is_start: bool  # of a reference, to judge by its place and its label
    is_other: bool  # a heading, a caption or text of another size

    @property
    def is_next_section(self) -> bool:
        return self.is_other and is_next_section(self.text)

    @property
    def text(self) -> str:
        return reduce(printed.joined, (line.text.replace("\t", " ") for line in self.lines))


def first_number(text: str) -> tuple[re.Pattern[str], int] | None:
    """Returns the kind of numbering that the text starts with, and the number."""
    return next(((one, int(at[1])) for one in _NUMBERINGS if (at := one.match(text))), None)


class Layout:
    """Is measured on the first lines. Those after the list's end can be anything."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.size = median_high(line.size for line in lines[:3])
        self.pages: dict[int, list[Line]] = defaultdict(list)
        for line in filter(self.has_size, lines):
            if len(self.pages[line.page]) < _MAX_PAGE_LINES:
                self.pages[line.page].append(line)
        self.captioned_pages = {line.page for line in lines if is_caption(line.text)}
        sample = lines[:1] + list(takewhile(self._may_be_listed, lines[1:_SAMPLED_LINES]))
        pairs = [pair for pair in pairwise(sample) if self.is_below(*pair, 4 * self.size)]
        # A line that ends within a sentence has the next line of its reference below it.
        wrapped = [pair for pair in pairs if not printed.is_closed(pair[0].text)][:5]
        steps = [before.y - line.y for before, line in wrapped or pairs]
        self.leading = min(steps, default=1.2 * self.size)
        self.has_gaps = not all(self.follows(*pair) for pair in pairs)
        # How far a reference's later lines start to the right of its first.
        shifts = (line.left - before.left for before, line in pairs)
        self.hang = next((shift for shift in shifts if abs(shift) > 0.6 * self.size), 0)
        found = first_number(lines[0].text)
        self.numbering = found[0] if found else None
        self.last_number = found[1] if found else 0
        self.has_labels = bool(_LABEL.match(lines[0].text))

    @property
    def shows_starts(self) -> bool:
        return bool(self.numbering or self.has_labels or self.hang or self.has_gaps)

    def has_size(self, line: Line) -> bool:
        return abs(line.size - self.size) <= 0.06 * self.size

    def is_below(self, before: Line, line: Line, distance: float) -> bool:
        is_in_column = before.page == line.page and abs(line.left - before.left) < 15 * self.size
        return is_in_column and 0 < before.y - line.y <= distance

    def follows(self, before: Line, line: Line) -> bool:
        return self.is_below(before, line, self.leading + 0.15 * self.size)

    def indent(self, line: Line) -> int:
        """Is below 0 for a first line and above 0 for a later one, if the page's indents tell."""
        shifts = [line.left - other.left for other in self.pages[line.page]]
        near = self.size / 4
        return sum((abs(one - self.hang) < near) - (abs(one + self.hang) < near) for one in shifts)

    def is_short(self, before: Line, line: Line) -> bool:
        """Tells whether the line's first word had room on the line before."""
        pages = (self.pages[before.page - 2], self.pages[before.page])
        column = [
            one for page in pages for one in page if abs(one.left - before.left) < 4 * self.size
        ]
        width = sorted(one.right for one in column)[len(column) * 4 // 5] if column else 0
        return width - before.right > (len(line.text.split()[0]) + 4) * 0.6 * self.size

    def paragraphs(self) -> Iterator[Paragraph]:
        held = Paragraph(self.lines[:1], is_start=True, is_other=False)
        for before, line in pairwise(self.lines):
            is_next, is_listed = self.follows(before, line), self._may_be_listed(line)
            # A title can go on with "Tables." or "Appendix B".
            is_due = is_next or (printed.OPEN.search(before.text) and not is_caption(line.text))
            is_listed |= bool(is_due) and self.has_size(line) and not printed.is_closed(before.text)
            is_listed &= is_next or not self._is_in_table(line)
            is_start = (
                is_listed and (self.has_size(line) or self.numbering) and self._starts(held, line)
            )
            if is_next and ((is_listed and not is_start) or is_caption(held.lines[0].text)):
                held.lines.append(line)
            else:
                yield held
                is_other = not (is_start or (is_listed and self.has_size(line)))
                held = Paragraph([line], bool(is_start), is_other)
        yield held

    def _may_be_listed(self, line: Line) -> bool:
        is_heading = is_next_section(line.text) or is_references_heading(line.text)
        # Within a reference, a link or a name in capitals can be set smaller.
        return 0.65 < line.size / self.size < 1.16 and not (is_heading or is_caption(line.text))

    def _is_in_table(self, line: Line) -> bool:
        """Tells whether the line is out of line with the list, on a page that has a caption."""
        if (
            line.page not in self.captioned_pages
            or first_number(line.text)
            or (self.hang and self.indent(line))
        ):
            return False
        near = (one for page in range(line.page - 2, line.page + 3) for one in self.pages[page])
        aligned = (one for one in near if abs(one.left - line.left) < 1)
        return not any(one.page != line.page or one.text.endswith(".") for one in aligned)

    def _starts(self, held: Paragraph, line: Line) -> bool:
        before = held.lines[-1]
        if self.numbering:
            return self._has_next_number(held, line)
        if self.has_labels:
            return bool(_LABEL.match(line.text) or (line.text[0] == "[" and self.indent(line) < 0))
        if self.hang and (indent := self.indent(line)):
            return indent < 0
        is_out_of_line = (
            self.hang
            and self.is_below(before, line, 5 * self.size)
            and abs(line.left - held.lines[0].left) > 2
        )
        if _LINK.match(line.text) or (held.is_start and is_out_of_line):
            return False
        if self.has_gaps and not held.is_other and self.is_below(before, line, 5 * self.size):
            return not self.follows(before, line)
        if not held.is_start:
            is_apart = not self.follows(before, line)
            return (is_apart or self.is_short(before, line)) and printed.starts_with_name(line.text)
        has_ended = printed.is_closed(before.text) and any(
            printed.has_year(one.text) for one in held.lines[-_SAMPLED_LINES:]
        )
        if self.is_short(before, line):
            return bool(has_ended or printed.starts_with_name(line.text))
        # At a column's top no gap shows, and a title seldom comes after a number.
        is_at_top = self.has_gaps and before.text.rstrip(".")[-1:].isdecimal()
        starts = printed.starts_with_name if is_at_top else printed.surely_starts
        return has_ended and starts(line.text)

    def _has_next_number(self, held: Paragraph, line: Line) -> bool:
        if not (found := self.numbering and self.numbering.match(line.text)):
            return False
        step = int(found[1]) - self.last_number
        is_next = self.follows(held.lines[-1], line)
        if is_next and held.is_start and self.hang:
            shift = (line.left - held.lines[0].left) / self.hang
            is_start = shift < 0.6 and abs(step) <= _MAX_LOST_NUMBERS
        else:
            has_name = printed.starts_with_name(line.text[found.end() :])
            goes_on = is_next and printed.OPEN.search(held.lines[-1].text)
            is_start = 0 < step <= _MAX_LOST_NUMBERS if has_name else step == 1 and not goes_on
        self.last_number += step if is_start else 0
        return is_start
