"""Takes out of copied text what belongs to its pages: line numbers, headers and page numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from citelake.lists.headings import is_references_heading
from citelake.lists.printed import OPEN

_LINE_NUMBERS = (re.compile(r"^\s*([0-9]{1,5})(?:\s|$)"), re.compile(r"(?:^|\s)([0-9]{1,5})\s*$"))
_PAGE_NUMBER = re.compile(
    r"(?i)\W{0,3}(?:page |seite )?[0-9]{1,3}(?: ?(?:of|von|/) ?[0-9]+)?[ –—-]*"
)
_NUMBERED_HEADERS = (
    re.compile(r"(?P<number>[0-9]{1,4})(?P<gap>\s+)(?P<title>\S.*)"),
    re.compile(r"(?P<title>.*[^\s,:;])(?P<gap>\s+)(?P<number>[0-9]{1,4})(?: of [0-9]+)?"),
)
_IN_TEXT = re.compile(rf"\.$|{OPEN.pattern}")
_MIN_PAGE_LINES = 5
_MAX_HEADER_LENGTH = 200
_FIRST_YEAR = 1500


def line_numbers(numbers: Mapping[int, int], line_count: int) -> set[int]:
    """Takes the number at one margin by each line's place. Returns the places of those that count
    the lines, if every line or every fifth has one."""
    # A page's lines all have the same difference between their number and their place.
    offsets = Counter(number - at for at, number in numbers.items())
    counted = {at for at, number in numbers.items() if offsets[number - at] > 2}
    step = 5 if all(numbers[at] % 5 == 0 for at in counted) else 1
    return counted if step * len(counted) > line_count / 2 else set()


def without_line_numbers(lines: Sequence[str]) -> list[str] | None:
    """Returns None if the lines have no numbers."""
    for pattern in _LINE_NUMBERS:
        found = {at: int(one[1]) for at, line in enumerate(lines) if (one := pattern.search(line))}
        if counted := line_numbers(found, sum(map(bool, lines))):
            others = [line for at, line in enumerate(lines) if line and at not in counted]
            # Where the lines without a number leave room for one, indents must stay in line.
            has_room = len(others) > len(counted) and all(line[0].isspace() for line in others)
            blank = partial(pattern.sub, (lambda one: " " * len(one[0])) if has_room else "")
            return [blank(line) if at in counted else line for at, line in enumerate(lines)]
    return None


def has_page_number(text: str) -> bool:
    """Tells whether a line at a page's edge is a number, or has one beyond a tab."""
    first, *rest = text.split("\t")
    return is_page_number(first) or any(map(is_page_number, rest[-1:])) or text.isdecimal()


def is_page_number(text: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(text))


def running_headers(lines: Sequence[str]) -> set[int]:
    """Returns the places of the lines that are a page's header, footer or number."""
    texts = [line.strip() if len(line) < _MAX_HEADER_LENGTH else "…" for line in lines]
    places: set[int] = set()
    pages_by_title = defaultdict(list)
    for at, text in enumerate(texts):
        if is_page_number(text):
            pages_by_title[""].append((at, int(re.findall("[0-9]+", text)[0])))
            # On its own after a full line, a number is a cited page.
            follows_end = texts[at - 1].endswith(".") and _MIN_PAGE_LINES < at < len(lines) - 1
            is_apart = follows_end or not texts[at - 1] or lines[at][:9].isspace()
            places |= {at} if is_apart or text[0].isalpha() else set()
        for found in filter(None, (one.fullmatch(text) for one in _NUMBERED_HEADERS)):
            if int(found["number"]) < _FIRST_YEAR and not text.endswith("."):
                pages_by_title[found["title"]].append((at, int(found["number"])))
                is_at_margin = len(found["gap"]) > 7 and found.start("number") > 0
                places |= {at} if is_at_margin or is_references_heading(found["title"]) else set()
    for pages in pages_by_title.values():
        for (at, page), (next_at, next_page) in pairwise(pages):
            if next_page - page in (1, 2) and next_at - at > _MIN_PAGE_LINES:
                places |= {at, next_at}
    # Numbers that stand alone from the start are those of the references.
    if texts and texts[0].rstrip(".").isdecimal():
        places = {at for at in places if not is_page_number(texts[at])}
    return places | _repeated_at_page_breaks(lines, places)


def _repeated_at_page_breaks(lines: Sequence[str], headers: set[int]) -> set[int]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    beside = {
        at
        for before, after in pairwise(filled)
        if {before, after} & headers or "\f" in "".join(lines[before + 1 : after + 1])
        for at in (before, after)
    }
    counts = Counter(lines[at].strip() for at in beside)
    elsewhere = {lines[at].strip() for at in filled if at not in beside}
    repeated = {text for text, count in counts.items() if count > 1 and not _IN_TEXT.search(text)}
    repeated -= elsewhere
    return {at for at in beside if lines[at].strip() in repeated}
