"""Reads references from plain text, one a line or wrapped over several."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, pairwise
from statistics import median
from typing import NamedTuple

from citelake.errors import UsageError
from citelake.lists import page_marks, printed
from citelake.lists.columns import HEADINGS, simplified
from citelake.lists.headings import is_references_heading
from citelake.lists.identifiers import lake_identifier
from citelake.lists.item import Item, ReferenceList
from citelake.lists.printed import AUTHOR, CLOSED, MAX_WIDTH, OPEN, breaks, has_year, is_whole
from citelake.lists.text import ListText
from citelake.lists.values import in_one_script, is_prose, item_of
from citelake.schema.record import Reference

_LABEL = re.compile(
    rf"\[[0-9]+\]|{printed.LABEL}|\[[A-Z][A-Za-z+]{{1,3}}\]\s+[A-Z]|{printed.BULLET}"
)
_DASH_BULLET = re.compile(r"[-*–]\s")
_NUMBER = re.compile(r"\(?([0-9]{1,5})(?:[.)](?![0-9])\s*|[:\s]\s*(?![\s0-9(])|$)")
_OWN_START = re.compile(r"(?i)ibid|id(?:em|\.)|ivi\b|ebd|там же|[—―⸺⸻_]|[-–]{2}")
_ONLY_NAMES = re.compile(r"(?:(?!\b[a-z]{4})\D)*(?:[.A-Z],|&| and)")
# The end of an article's reference: a volume and pages, with a year before or after them.
_PLACE = re.compile(r"[0-9)] ?[,:;(] ?(?:pp?\. ?)?\w?[0-9][-–0-9]*\)?\.?(?: \S*10\.[0-9]{4}\S*)?$")
_SAMPLED_LINES = 100
_MEASURED_LINES = 1000
# A longer list was not copied from pages.
_MAX_COPIED_LINES = 5000
_MAX_LINES = 200
_MAX_TITLE_LINES = 5


class Line(NamedTuple):
    text: str  # without the white space around it
    indent: int
    follows_blank: bool
    is_numbered: bool  # or has a bullet


class Borders(NamedTuple):
    name: str
    starts: Callable[[Line], bool]


class LineList(ReferenceList):
    format = "lines"
    columns = ("text",)

    def __init__(
        self, text: ListText, texts: Callable[[], Iterable[str]], layout: str = ""
    ) -> None:
        """`texts` gives each reference on one line, with its number if it has one."""
        super().__init__(text)
        self.texts = texts
        self.layout = layout or "one reference a line"

    def read(self) -> Iterator[Item]:
        sample = islice(self.texts(), _SAMPLED_LINES)
        are_pmids = all(printed.without_numbering(line).isdecimal() for line in sample)
        for number, line in enumerate(self.texts(), 1):
            text = printed.without_numbering(line, number)
            if is_prose(text):
                yield Item("", Reference(unstructured=in_one_script(text)), None, (line,))
                continue
            item = item_of({"pmid" if are_pmids and text.isdecimal() else "unstructured": text})
            item.cells = (line,)
            yield item


def open_lines(text: ListText) -> LineList:
    lines = list(islice(text.lines(), _MAX_COPIED_LINES + 1))
    is_copied = len(lines) <= _MAX_COPIED_LINES and _is_mostly_prose(lines)
    remarks: list[str] = []
    if is_copied:
        lines = _without_headers(_without_line_numbers(lines), remarks)
    lines = list(without_heading(lines))
    borders = _find_borders(lines[:_MEASURED_LINES])
    if is_copied and not borders:
        lines = _mended(lines, remarks)
    if not borders and (fragments := _find_fragments(lines[:_MEASURED_LINES])):
        if _are_fragments(lines[:_MEASURED_LINES]):
            raise UsageError(
                f"{text.path} has wrapped lines, such as {fragments[0][:60]!r}, and nothing "
                "shows where a reference ends: put each on one line, or a blank line between them"
            )
        rests = [line for line in fragments if not line[0].isupper()]
        remarks += printed.remark("read as references, but may belong to the line before", rests)

    def texts() -> Iterator[str]:
        kept = lines if is_copied else without_heading(text.lines())
        return _unwrapped(kept, borders) if borders else filter(str.strip, kept)

    layout = borders and f"wrapped text, in which {borders.name} show where references start"
    references = LineList(text, texts, layout or "")
    references.warn(*remarks, *(printed.doubts(list(texts())) if is_copied else ()))
    return references


def without_heading(lines: Iterable[str]) -> Iterator[str]:
    lines = (line.rstrip("\r\n") for line in lines)
    for first in islice(filter(str.strip, lines), 1):
        if simplified(first) not in HEADINGS and not is_references_heading(first):
            yield first
    yield from lines


def _is_mostly_prose(lines: list[str]) -> bool:
    filled = list(filter(str.strip, lines))
    return sum(len(line.split()) > 3 for line in filled) > len(filled) / 3


def _without_line_numbers(lines: list[str]) -> list[str]:
    """Keeps the numbers if each stands before a whole reference."""
    filled = list(filter(str.strip, lines))
    for numbered in (lines, filled):
        bare = page_marks.without_line_numbers([line.rstrip() for line in numbered])
        if bare and sum(map(is_whole, bare)) < 0.9 * len(filled):
            return bare
    return lines


def _without_headers(lines: list[str], remarks: list[str]) -> list[str]:
    """Also takes out the blank lines of a page's end, if that falls within a reference."""
    places = page_marks.running_headers(lines)
    headers = [" ".join(lines[at].split()) for at in sorted(places)]
    remarks += printed.remark("left out as page headers", headers)
    kept: list[str] = []
    for is_text, run in groupby(
        enumerate(lines), lambda one: one[0] not in places and bool(one[1].strip())
    ):
        numbers, texts = zip(*run, strict=True)
        after = "".join(lines[numbers[-1] + 1 : numbers[-1] + 2]).strip()
        if is_text or places.isdisjoint(numbers):
            kept += texts
        elif kept and CLOSED.search(kept[-1].strip()) and printed.starts_with_name(after):
            kept += [""] if "" in map(str.strip, kept) else []
    return kept


def _is_single_reference(sample: list[str]) -> bool:
    """Tells whether there are a few lines, and only the first starts a reference."""
    first, *rest = [line.strip() for line in sample if line.strip()] or [""]
    whole = " ".join([first, *rest])
    if not rest or len(rest) > _MAX_TITLE_LINES or not has_year(whole):
        return False
    has_one_year = sum(map(has_year, [first, *rest])) == 1
    return printed.starts_with_name(printed.without_numbering(first)) and all(
        breaks(before, line) or (has_one_year and not AUTHOR.match(line))
        for before, line in pairwise([first, *rest])
    )


def _stands_alone(before: str, line: str) -> bool:
    """Tells whether the line is an identifier, a title or "Ibid.", which are items too."""
    if OPEN.search(before):
        return False
    is_title = has_year(before) and line[0].isupper() and not CLOSED.search(line)
    return bool(is_title or _OWN_START.match(line) or lake_identifier(line[:MAX_WIDTH]))


def _mended(lines: list[str], remarks: list[str]) -> list[str]:
    """Joins the few wrapped references of a list whose others have one line each."""
    filled = list(filter(str.strip, lines))
    is_single = _is_single_reference(lines)
    # Among short titles and the like, a line without a year is no sign of a cut.
    are_whole = sum(map(has_year, filled)) >= 0.85 * (len(filled) - 1)
    texts: list[str] = []
    rests = []
    for raw, line in zip(filled, _measured(lines), strict=True):
        before = texts[-1].rstrip() if texts else ""
        goes_on = before and (is_single or (are_whole and _is_rest_of(before, line)))
        if goes_on and not _stands_alone(before, line.text):
            texts[-1] = printed.joined(before, line.text)
            rests.append(line.text)
        else:
            texts.append(raw)
    remarks += printed.remark("joined to the line before, unless you add a blank line", rests)
    return texts


def _is_rest_of(before: str, line: Line) -> bool:
    """Tells whether a reference has begun, and this line, which could not begin one, goes on."""
    before, text = printed.without_numbering(before), line.text
    has_begun = printed.starts_with_name(before) and len(before) <= 2 * MAX_WIDTH
    if line.follows_blank or line.is_numbered or not has_begun:
        return False
    if _ONLY_NAMES.fullmatch(before):
        return True
    if AUTHOR.match(text):
        return not has_year(before + text) and bool(OPEN.search(before))
    if printed.is_reference(text) and (has_year(before) or len(text) > len(before)):
        return False
    has_ended = _PLACE.search(before) or CLOSED.search(before)
    if has_year(before) and has_year(text):
        return not has_ended and breaks(before, text) and len(text) < 2 * len(before)
    if _PLACE.search(before):
        return not any(map(str.isalpha, text)) and not text.isdecimal() and breaks(before, text)
    return breaks(before, text) or not has_ended or bool(_PLACE.search(text))


def _find_borders(sample: list[str]) -> Borders | None:
    """Returns what marks the start of each reference, or None if no lines are to be joined."""
    lines = list(_measured(sample))
    groupings = {borders: list(_grouped(lines, borders)) for borders in _visible_borders(lines)}
    fitting = (borders for borders, groups in groupings.items() if _are_references(groups))
    return min(fitting, key=lambda borders: _cut_count(groupings[borders]), default=None)


def _are_fragments(sample: list[str]) -> bool:
    """Tells whether so many lines continue another that they cannot be one reference each."""
    fragments = _find_fragments(sample)
    lines = list(filter(str.strip, sample))
    has_few_years = 0.1 * len(lines) < sum(map(has_year, lines)) < 0.9 * len(lines)
    is_sure = len(fragments) > 1 or any(not line[0].isupper() for line in fragments)
    return has_few_years and is_sure and len(fragments) > 0.12 * len(lines)


def _find_fragments(sample: list[str]) -> list[str]:
    """Returns the lines that go on from one which reaches the right margin."""
    lines = list(_measured(sample))
    full = _full_length([line.text for line in lines])
    return [
        line.text
        for before, line in pairwise(lines)
        if full <= len(before.text) <= MAX_WIDTH
        and not line.is_numbered
        and breaks(before.text, line.text)
        and not (has_year(before.text) and has_year(line.text))
    ]


def _unwrapped(lines: Iterable[str], borders: Borders) -> Iterator[str]:
    """Yields each reference on one line."""
    for group in _grouped(_measured(lines), borders):
        text, *rest = group
        for line in rest:
            # Numbers and blank lines that stop half way must not make one reference of the rest.
            is_next = AUTHOR.match(line) and is_whole(line)
            if is_next and is_whole(text) and CLOSED.search(text):
                yield text
                text = line
            else:
                text = printed.joined(text, line)
        yield text


def _measured(lines: Iterable[str]) -> Iterator[Line]:
    follows_blank, last_number, before = False, 0, ""
    has_dashes = False
    for line in lines:
        if not (text := line.strip()):
            follows_blank = True
            continue
        # Russian references have dashes between their parts, so the first line decides.
        is_dashed = (has_dashes or not before) and bool(_DASH_BULLET.match(text))
        has_dashes |= is_dashed
        is_numbered = is_dashed or bool(_LABEL.match(text))
        # A volume or a page can start a line too.
        if found := _NUMBER.match(text):
            has_author = AUTHOR.match(text, found.end()) and not OPEN.search(before)
            if is_numbered := int(found[1]) == last_number + 1 or bool(has_author):
                last_number = int(found[1])
        indent = len(line[: line.index(text)].expandtabs().strip("\f"))
        yield Line(text, indent, follows_blank, is_numbered)
        follows_blank, before = False, text


def _visible_borders(lines: list[Line]) -> Iterator[Borders]:
    numbered = [place for place, line in enumerate(lines) if line.is_numbered]
    if numbered and numbered[0] < _MAX_TITLE_LINES and (len(numbered) > 1 or numbered == [0]):
        yield Borders("numbers or bullets", lambda line: line.is_numbered)
    indents = {line.indent for line in lines}
    if len(indents) > 1:
        margin = min(indents)
        yield Borders("indents", lambda line: line.indent <= margin)
        if lines[0].indent > margin:
            yield Borders("indents", lambda line: line.indent > margin)
    if any(line.follows_blank for line in lines[1:]):
        yield Borders("blank lines", lambda line: line.follows_blank)


def _are_references(groups: list[list[str]]) -> bool:
    """Tells whether these groups of lines are one reference each, and some are wrapped."""
    wrapped = [group for group in groups if len(group) > 1]
    if 2 * sum(map(len, filter(_is_one_reference, wrapped))) <= sum(map(len, wrapped)):
        return False
    # Lines break at the margin, unless each part of each reference has a line of its own.
    broken_length = median(len(line) for group in wrapped for line in group[:-1])
    is_at_margin = broken_length >= _full_length([line for group in groups for line in group])
    texts = list(map(" ".join, groups))
    whole_share = sum(map(is_whole, texts)) / len(texts)
    is_stacked = len(wrapped) > 0.7 * len(groups) and whole_share > 0.7
    return (is_stacked or (is_at_margin and whole_share >= 0.25)) and not _are_fragments(texts)


def _cut_count(groups: list[list[str]]) -> int:
    """Counts the borders that fall within a sentence."""
    return sum(breaks(before[-1], group[0]) for before, group in pairwise(groups))


def _grouped(lines: Iterable[Line], borders: Borders) -> Iterator[list[str]]:
    group: list[str] = []
    for line in lines:
        starts = (
            line.is_numbered or borders.starts(line) or printed.REPEATED_AUTHOR.match(line.text)
        )
        if group and (starts or len(group) == _MAX_LINES):
            yield group
            group = []
        group.append(line.text)
    if group:
        yield group


def _is_one_reference(lines: list[str]) -> bool:
    year_count = sum(map(has_year, lines))
    if year_count > 3 or " " not in " ".join(lines[:-1]) or all(map(is_whole, lines)):
        return False
    for place, (before, line) in enumerate(pairwise(lines), 1):
        if CLOSED.search(before) and AUTHOR.match(line) and any(map(has_year, lines[:place])):
            return False
    return year_count <= 1 or any(breaks(before, line) for before, line in pairwise(lines))


def _full_length(lines: list[str]) -> float:
    """Returns the length from which a line may have had no room for another word."""
    return 0.75 * sorted(map(len, lines))[len(lines) * 19 // 20] if lines else 0
