"""Reads a PDF's lines of text with their places, without headers, footers and line numbers."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from citelake.errors import UsageError
from citelake.lists import page_marks
from citelake.lists.headings import is_references_heading
from citelake.lists.printed import is_reference

MAX_PAGES = 1500
MAX_CHARACTERS = 10_000_000

_ACCENTS = "`´ˆ˜¯˘˙¨˚˝ˇ¸˛"
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENT = re.compile(f"[{_ACCENTS}]")
# PDFium puts \x02 for a hyphen at a line's end. TeX's bitmap fonts have only their own codes.
_SIGNS = str.maketrans(
    dict(zip("\x02\xad\u2010\x10\x11\x15\x16［］", "---“”–—[]", strict=True))
    | dict(zip("\x1b\x1c\x1d\x1e\x1fﬀﬁﬂﬃﬄ", ["ff", "fi", "fl", "ffi", "ffl"] * 2, strict=True))
    | dict.fromkeys("\0\u200b\ufeff\ufffe")
)
_WORD = re.compile(r"[^ \t\r\n\xa0\x02]+\x02?")
# To fill a line, TeX stretches the room around a link's signs.
_SPACED_SIGN = re.compile(r" ([./:_-]) ?")
_SPACED_LINK = re.compile(
    r"(?:https?:|\b10\.)\S* [./]|https? :|\b10 \.|^\S+ [./] \S+ [./_-](?: |$)"
)
_LINK_END = re.compile(r"(?=\S*[^\W\d])\S*[0-9]\.?")
# PDFium can put an accent as far on as the end of its line.
_MAX_LINE_LENGTH = 250
_EDGE_LINES = 4

# By a row's side, and where line numbers ended there: the last page that had them.
_Edges = dict[tuple[int, int], int]


class Line(NamedTuple):
    """A word, or the words of one column on one baseline. Lengths are in points."""

    text: str
    left: float
    right: float
    y: float  # of the baseline, from the page's bottom
    size: float  # of the font
    page: int


def read_lines(path: Path) -> list[Line]:
    """Keeps the order in which the lines are drawn, which follows the columns."""
    pages, length = [], 0
    edges: _Edges = {}
    try:
        with closing(pypdfium2.PdfDocument(path)) as document:
            if len(document) > MAX_PAGES:
                raise UsageError(f"{path} has over {MAX_PAGES:,} pages: save its references alone")
            for number, page in enumerate(document):
                with closing(page), closing(page.get_textpage()) as text:
                    if (length := length + text.count_chars()) > MAX_CHARACTERS:
                        raise UsageError(f"{path} has too much text: save its references alone")
                    rows = _without_line_numbers(list(_rows(_words(text, number))), edges)
                    left, _, right, _ = page.get_bbox()
                    pages.append(_by_column(rows, (left + right) / 2))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise UsageError(f"{path} is encrypted: save a copy without a password") from None
        raise UsageError(f"{path} is a damaged PDF: download or export it again") from None
    return list(_without_headers(pages))


def _words(text: Any, page: int) -> Iterator[Line]:
    """Yields the words that run from left to right, and so no stamp or watermark."""
    codes = (pdfium.FPDFText_GetUnicode(text.raw, at) for at in range(text.count_chars()))
    signs = [chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else "\0" for code in codes]
    letters = signs.copy()
    moved = _move_accents(text, signs, letters)
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    held, end = None, 0
    for found in _WORD.finditer("".join(signs)):
        pdfium.FPDFText_GetMatrix(text.raw, found.start(), matrix)
        if abs(matrix.b) > 0.1 * abs(matrix.a):
            continue
        pdfium.FPDFText_GetCharOrigin(text.raw, found.start(), x, y)
        right = text.get_charbox(found.end() - 1, loose=True)[2]
        size = abs(pdfium.FPDFText_GetFontSize(text.raw, found.start()) * matrix.d)
        if not (size and math.isfinite(size + right + x.value + y.value)):
            continue
        word = Line(
            "".join(letters[found.start() : found.end()]), x.value, right, y.value, size, page
        )
        had_accent = moved and not moved.isdisjoint(range(end, found.start()))
        if held and had_accent and abs(word.left - held.right) < 0.15 * size:
            word = held._replace(text=held.text + word.text, right=right)
        elif held:
            yield held
        held, end = word, found.end()
    if held:
        yield held


def _move_accents(text: Any, signs: list[str], letters: list[str]) -> set[int]:
    """Adds each accent that TeX drew by itself to its letter, and blanks it among the signs."""
    moved = set()
    for found in _ACCENT.finditer("".join(signs)):
        at = found.start()
        left, bottom, right, top = text.get_charbox(at)
        for other in range(min(at + 3, len(signs) - 1), max(at - _MAX_LINE_LENGTH, 0) - 1, -1):
            if signs[other].isalpha() and signs[other] not in _ACCENTS:
                start, low, end, high = text.get_charbox(other, loose=True)
                is_near = abs(top + bottom - high - low) / 2 < 0.8 * (high - low)
                if is_near and start <= (left + right) / 2 <= end:
                    mark = _MARKS[_ACCENTS.index(found[0])]
                    letters[other] = letters[other].replace("ı", "i") + mark
                    signs[at] = " "
                    moved.add(at)
                    break
    return moved


def _rows(words: Iterator[Line]) -> Iterator[list[Line]]:
    row: list[Line] = []
    for word in words:
        if row and all(abs(word.y - one.y) > 0.6 * max(word.size, one.size) for one in row[-3:]):
            yield sorted(row, key=lambda one: one.left)
            row = []
        row.append(word)
    if row:
        yield sorted(row, key=lambda one: one.left)


def _without_line_numbers(rows: list[list[Line]], edges: _Edges) -> list[list[Line]]:
    """Line numbers are drawn with their lines, or all together as a ruler."""
    is_number = [all(word.text.isdecimal() for word in row) for row in rows]
    rows = [
        row
        for at, row in enumerate(rows)
        if not (is_number[at] and sum(is_number[max(at - 2, 0) : at + 3]) > 2)
    ]
    for side in (0, -1):
        numbers = {
            at: int(row[side].text)
            for at, row in enumerate(rows)
            if re.fullmatch("[0-9]{1,5}", row[side].text)
        }
        # Two columns can have their numbers on opposite sides.
        counted = page_marks.line_numbers(numbers, len(rows) * 2 // 3)
        whole_count = sum(is_reference(_line(rows[at]).text.lstrip("0123456789")) for at in counted)
        # Otherwise they number references, of which many have one line.
        if whole_count <= len(counted) / 2 or len(counted) >= 0.9 * len(rows):
            words = (rows[at][side] for at in counted)
            edges |= {(side, round(word.right)): word.page for word in words}
        # Beside a table or a heading, a number can be out of step, but not out of line.
        for word, row in ((rows[at][side], rows[at]) for at in numbers):
            if word.page - edges.get((side, round(word.right)), -9) <= 2:
                row.remove(word)
        rows = list(filter(None, rows))
    return rows


def _by_column(rows: list[list[Line]], middle: float) -> list[Line]:
    """Parts the rows of a page whose two columns were drawn together."""
    halves = [_halves(row, middle) for row in rows]
    starts = Counter(round(right[0].left) for left, right in halves if left[2:] and right[2:])
    if max(starts.values(), default=0) > len(rows) / 4 > 1:
        rows = [half for column in zip(*halves, strict=True) for half in column if half]
    return list(map(_line, rows))


def _halves(row: list[Line], middle: float) -> tuple[list[Line], list[Line]]:
    at = sum(word.left < middle - 5 for word in row)
    runs_across = 0 < at < len(row) and row[at].left - row[at - 1].right < row[at].size
    return (row, []) if runs_across else (row[:at], row[at:])


def _line(words: list[Line]) -> Line:
    text = words[0].text
    for before, word in pairwise(words):
        text += ("\t" if word.left - before.right > 3 * word.size else " ") + word.text
    y, size = (median_high(word.y for word in words), median_high(word.size for word in words))
    text = unicodedata.normalize("NFC", text.translate(_SIGNS)).strip()
    if link := _SPACED_LINK.search(text):
        text = text[: link.start()] + _SPACED_SIGN.sub(r"\1", text[link.start() :])
    return Line(text, words[0].left, words[-1].right, y, size, words[0].page)


def _without_headers(pages: list[list[Line]]) -> Iterator[Line]:
    """A header is near an edge, and has a page's number or is the same on other pages."""

    def pattern(line: Line) -> tuple[str, int]:
        return re.sub(r"[0-9\s]+", "", line.text), round(line.y / 3)

    ordered = [sorted(lines, key=lambda line: line.y) for lines in pages]
    edges = (lines[:_EDGE_LINES] + lines[-_EDGE_LINES:] for lines in ordered)
    counts = Counter(one for lines in edges for one in set(map(pattern, lines)))
    for lines, kept in zip(pages, ordered, strict=True):
        for side in (0, -1):
            edge = kept[side].y if kept else 0
            for line in kept[:_EDGE_LINES] if side == 0 else kept[: -_EDGE_LINES - 1 : -1]:
                gaps = (abs(line.y - other.y) for other in kept)
                gap = min((one for one in gaps if one > 1), default=math.inf)
                is_apart = gap > 1.6 * line.size and not line.text.endswith(".")
                # The ends of two links can differ only in their digits.
                count = 1 if _LINK_END.fullmatch(line.text) else counts[pattern(line)]
                is_repeated = count > max(2, len(pages) / 4) or (count > 1 and is_apart)
                has_number = abs(line.y - edge) < 1 and page_marks.has_page_number(line.text)
                if _is_heading(line, lines, is_repeated) or not (
                    is_repeated or (is_apart and has_number)
                ):
                    break
                kept.remove(line)
        body = set(kept)
        yield from (line for line in lines if line in body and line.text)


def _is_heading(line: Line, page: list[Line], is_repeated: bool) -> bool:
    """Tells "7 References" from a running header of that name, which is small or wide."""
    is_large = line.size > 1.1 * median_high(one.size for one in page)
    is_narrow = line.right - line.left < 20 * line.size
    return is_references_heading(line.text) and (is_large or (is_narrow and not is_repeated))
