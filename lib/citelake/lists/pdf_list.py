"""Finds the lists of references among a PDF's lines, and what in them is a reference."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from citelake.errors import UsageError
from citelake.lists import printed
from citelake.lists.headings import is_references_heading
from citelake.lists.line_list import LineList
from citelake.lists.pdf_layout import Layout, Paragraph, first_number
from citelake.lists.pdf_lines import Line, read_lines
from citelake.lists.text import ListText

_SUBHEADING = re.compile(r"(?:[^\W\d]+ ){0,3}[^\W\d]+:?")
# A note can stand between the heading and the first number.
_MAX_NOTE_LINES = 6
# Pages of figures and tables can interrupt a list.
_MAX_OTHER_PAGES = 4
_MIN_WITHOUT_HEADING = 3
_MAX_LISTS = 200
_MAX_LENGTH = 500


class _Found(NamedTuple):
    texts: list[str]
    remarks: list[str]
    end: Line


def open_pdf(path: Path) -> LineList:
    lines = read_lines(path)
    letters = sum(sum(map(str.isalpha, line.text)) for line in lines)
    if not letters or letters < 20 * lines[-1].page:
        raise UsageError(f"{path} has no text, as in a scan: run OCR on it, or give its source")
    headed = (at + 1 for at, line in enumerate(lines[:-1]) if is_references_heading(line.text))
    lists = list(_lists(lines, [_after_note(lines, at) for at in headed], True))
    # Many journals print no heading, or one only above the later part of the list.
    if not lists or (_number(lists[0].texts[0]) or 1) > 1:
        end = lines.index(lists[0].end) if lists else len(lines)
        lists[:0] = _lists(lines[:end], list(_starts_without_heading(lines[:end])), False)
    if not lists:
        raise UsageError(
            f"found no list of references in {path}: copy them into a text file, one a line"
        )
    texts = [text for found in lists for text in found.texts]
    layout = f"a PDF, whose references end on page {lists[-1].end.page + 1}"
    references = LineList(ListText(path), lambda: texts, layout)
    references.warn(*(one for found in lists for one in found.remarks), *printed.doubts(texts))
    return references


def _after_note(lines: list[Line], start: int) -> int:
    """Passes over a note above the first number, and over a heading of the list's first part."""
    head = [line.text for line in lines[start : start + _MAX_NOTE_LINES]]
    if not printed.starts_with_name(head[0]) and 1 in (numbers := list(map(_number, head))):
        return start + numbers.index(1)
    return start + (len(head) > 1 and bool(_SUBHEADING.fullmatch(head[0])))


def _number(text: str) -> int | None:
    found = first_number(text)
    return found[1] if found else None


def _starts_without_heading(lines: list[Line]) -> Iterator[int]:
    for at, line in enumerate(lines):
        if _number(line.text) == 1 or (at < _MAX_NOTE_LINES and printed.AUTHOR.match(line.text)):
            yield at


def _lists(lines: list[Line], starts: list[int], is_headed: bool) -> Iterator[_Found]:
    """Yields the list at each start that has one, and is not within the list before."""
    end = -1
    for start in starts[-_MAX_LISTS:]:
        if start > end:
            found = _read_list(Layout(lines[start:]))
            if _is_list(found.texts, is_headed, lines[start].text.startswith("[")):
                yield found
                end = lines.index(found.end, start)


def _is_list(texts: list[str], is_headed: bool, has_brackets: bool) -> bool:
    """Tells references from the prose of a section, and from numbered steps or footnotes."""
    dated = sum(map(printed.has_year_or_link, texts))
    if dated < max(1 if is_headed else _MIN_WITHOUT_HEADING, len(texts) / 3):
        return False
    is_marked = has_brackets or (is_headed and dated >= max(0.8 * len(texts), 3))
    return is_marked or sum(map(printed.is_reference, texts)) >= len(texts) / 3


def _read_list(layout: Layout) -> _Found:
    texts: list[str] = []
    left_out: list[str] = []
    strays: list[str] = []  # since the last reference
    end, has_ended = layout.lines[0], False
    for paragraph in _mended(layout):
        text = paragraph.text
        if paragraph.lines[0].page > end.page + _MAX_OTHER_PAGES:
            break
        if paragraph.is_start and _is_reference(paragraph, layout, bool(strays), has_ended):
            texts.append(_numbered(text, layout.numbering))
            left_out += strays
            end, strays, has_ended = paragraph.lines[-1], [], False
        elif not is_references_heading(text):
            strays.append(text)
            has_ended |= paragraph.is_next_section
        elif len(strays) + len(left_out) > len(texts):
            break  # the list is yet to come
    trailing = map(printed.without_numbering, strays)
    left_out += [
        text for text in trailing if printed.surely_starts(text) and printed.is_whole(text)
    ]
    remarks = printed.remark("left out, as no references of the list", left_out)
    if not layout.shows_starts and any(map(layout.follows, layout.lines, layout.lines[1:])):
        remarks.append("no number, indent or gap shows where references start: check the results")
    return _Found(texts, remarks, end)


def _is_reference(
    paragraph: Paragraph, layout: Layout, follows_stray: bool, has_ended: bool
) -> bool:
    """Asks more of a paragraph once other text has interrupted the list."""
    text = paragraph.text
    if layout.numbering or layout.has_labels:
        return not follows_stray or printed.has_year_or_link(text)
    hangs = layout.hang > 0 and len(paragraph.lines) > 1 and text[0].isupper()
    is_closed = printed.is_closed(text)
    if follows_stray:
        is_sure = printed.is_reference(text) and (is_closed or len(paragraph.lines) > 1)
        if has_ended:
            return is_sure and printed.surely_starts(text) and len(text) < _MAX_LENGTH
        return is_sure or (hangs and is_closed and printed.is_whole(text))
    is_dated = printed.has_year_or_link(text) and (hangs or printed.starts_with_name(text))
    return is_dated or (is_closed and text.count(" ") > 3)


def _numbered(text: str, numbering: re.Pattern[str] | None) -> str:
    found = numbering and numbering.match(text)
    return f"[{found[1]}] {text[found.end() :]}" if found else text


def _mended(layout: Layout) -> Iterator[Paragraph]:
    """Gives each reference its lines in the next column, or below a figure."""
    held: list[Paragraph] = []  # a start, and all that stands before the next
    for paragraph in layout.paragraphs():
        if held and (
            paragraph.is_start
            or paragraph.lines[0].page > held[0].lines[-1].page + _MAX_OTHER_PAGES
        ):
            yield from _with_rest(held, paragraph, layout)
            held = []
        held.append(paragraph)
    yield from _with_rest(held, None, layout)


def _with_rest(held: list[Paragraph], after: Paragraph | None, layout: Layout) -> list[Paragraph]:
    start, *others = held
    last = others[-1] if after and others and _stands_above(others[-1], after, layout) else None
    while others and not others[0].is_other and others[0] is not last:
        before, line = start.lines[-1], others[0].lines[0]
        is_apart = line.page == before.page and before.y - line.y > 1.7 * layout.leading
        is_above_last = last and line.page == last.lines[0].page != before.page
        if is_apart or is_above_last or not _may_go_on(start, others[0], layout):
            break
        start.lines += others.pop(0).lines
    if last and not any(one.is_next_section for one in others):
        before, line = start.lines[-1], last.lines[0]
        is_in_next_column = len(others) == 1 and (line.page > before.page or line.y > before.y)
        if is_in_next_column or _may_go_on(start, last, layout):
            start.lines += others.pop().lines
    return [start, *others]


def _may_go_on(start: Paragraph, rest: Paragraph, layout: Layout) -> bool:
    before, line = start.lines[-1], rest.lines[0]
    is_heading_or_prose = not printed.is_closed(rest.text) or len(rest.lines) > _MAX_NOTE_LINES
    if is_heading_or_prose and printed.is_closed(before.text) and printed.is_whole(start.text):
        return False
    if layout.hang and layout.indent(line) > 0 and line.page != before.page:
        return True
    return bool(printed.OPEN.search(before.text)) or not layout.is_short(before, line)


def _stands_above(paragraph: Paragraph, start: Paragraph, layout: Layout) -> bool:
    """Tells whether the paragraph is set as the end of the reference before that start."""
    line, below = paragraph.lines[-1], start.lines[0]
    is_aligned = abs(line.left - below.left - layout.hang) < 1.5 * layout.size
    is_near = layout.is_below(line, below, layout.leading + 1.5 * layout.size)
    is_heading = not re.search(r"[0-9.,]", paragraph.text) and line.left <= below.left + 1
    return is_aligned and is_near and not (paragraph.is_other or is_heading)
