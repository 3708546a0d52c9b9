"""Compares what a reference states with one work, field by field."""

import re
from typing import NamedTuple

from citelake.matching.venue_names import venue_name
from citelake.verification.authors import compare_authors
from citelake.verification.coverage import Coverage
from citelake.verification.spelling import CLOSE, SAME, UNKNOWN, Agreement
from citelake.verification.statements import Statement, Work, full_title, people_of
from citelake.verification.titles import compare_titles
from citelake.verification.venues import compare_venues, is_meeting

_MAX_YEARS_ONLINE = 2
_MAX_REPRINT_SHIFT = 50
_YEAR_OF_MEETING = re.compile(r"\b[A-Z]{3,} ((?:19|20)[0-9]{2})\b(?![-–,;:]+ ?[0-9]|[(])")
_NUMBERS_AT_END = re.compile(r"(?i)(?:[\d\s,;:.()–-]|\b(?:pp?|vol|no)\b)+$")


class Difference(NamedTuple):
    field: str
    stated: str
    found: str


class Finding(NamedTuple):
    work: Work
    statement: Statement
    fields: dict[str, Agreement]
    is_named: bool = False  # by one of the reference's identifiers
    is_linked: bool = False  # by `match`
    is_contradicted: bool = False  # by the graph's comparison

    def agree(self, *fields: str) -> bool:
        return all(self.fields[name] == SAME for name in fields)

    def differ(self, *fields: str) -> bool:
        return any(self.fields[name] >= CLOSE for name in fields)

    def differences(self) -> list[Difference]:
        stated, work, venue = self.statement, self.work, self.statement.venue or ""
        venue = _NUMBERS_AT_END.sub("", venue) if stated.numbers else venue
        names = (" ".join(one).strip() for one in people_of(work))
        values = {
            "title": (stated.title, full_title(work)),
            "authors": (stated.authors, "; ".join(names)),
            "year": (stated.year, work["year"]),
            "venue": (venue, work["container"]),
            "volume": (stated.volume, work["volume"]),
            "issue": (stated.issue, work["issue"]),
            "pages": (_range(stated._asdict()), _range(work)),
        }
        texts = {name: [str(one or "") for one in pair] for name, pair in values.items()}
        return [Difference(name, *pair) for name, pair in texts.items() if self.differ(name)]


def examine(stated: Statement, work: Work, coverage: Coverage) -> Finding:
    fields = {
        "title": compare_titles(stated.title, full_title(work)),
        "authors": compare_authors(stated.authors, people_of(work)),
        "year": _compare_years(stated, work, coverage),
        "venue": compare_venues(stated, work, coverage),
        "volume": _compare_volumes(stated, work),
        # A working paper has its number in place of an issue.
        "issue": _compare_numbers(stated, stated.issue, work["volume"] and work["issue"]),
        "pages": _compare_pages(stated, work),
    }
    if fields["venue"] == SAME and fields["year"] == SAME and _has_other_year(stated):
        fields["venue"] = CLOSE
    return Finding(work, stated, fields)


def _has_other_year(stated: Statement) -> bool:
    """Notices "CVPR 2020" beside the year 2016. Proceedings can come a year after their meeting."""
    years = _YEAR_OF_MEETING.findall(stated.venue or "")
    return any(abs(int(year) - (stated.year or 0)) > 1 for year in years)


def _compare_years(stated: Statement, work: Work, coverage: Coverage) -> Agreement:
    year, own, container, volume = stated.year, work["year"], work["container"], work["volume"]
    if not year or not own:
        return UNKNOWN
    if year == own or (own in stated.numbers and str(year) in (volume, work["first_page"])):
        return SAME
    # A record has the year in which its work was first online, and a reference that of the volume.
    is_near = 0 < year - own <= _MAX_YEARS_ONLINE and container and volume
    is_printed = is_near and year == max(coverage.years_of(container, volume), default=None)
    return UNKNOWN if is_printed else CLOSE


def _compare_volumes(stated: Statement, work: Work) -> Agreement:
    # Some journals number their volumes by year, and are cited by their issue or month.
    if _number(work["volume"]) == work["year"] or _number(stated.volume) == stated.year:
        return UNKNOWN
    found = _compare_numbers(stated, stated.volume, work["volume"])
    # NeurIPS and AAAI count their years, and their publisher's series has its own volumes.
    return UNKNOWN if found == CLOSE and is_meeting(work) else found


def _compare_pages(stated: Statement, work: Work) -> Agreement:
    # Some journals put an article's number before its pages: 140:1-140:67.
    pages = stated.first_page, stated.last_page, work["first_page"], work["last_page"]
    first, last, own_first, own_last = (_number((one or "").rpartition(":")[2]) for one in pages)
    found = _compare_numbers(stated, first, own_first)
    if not (first and own_first and own_last):
        return found
    # A text may give the pages of a passage.
    if stated.numbers and own_first < first <= own_last and (last or 0) < own_last:
        return UNKNOWN
    if not last:
        return found
    if found == SAME:
        short, long = map(str, sorted((last, own_last)))
        return SAME if long.endswith(short) or own_last == own_first else CLOSE
    # Proceedings are often printed twice, with other page numbers.
    is_shifted = first - own_first == last - own_last and abs(last - own_last) <= _MAX_REPRINT_SHIFT
    has_meeting = is_meeting(work) or venue_name(stated.venue or "").is_meeting
    return UNKNOWN if is_shifted and has_meeting else CLOSE


def _compare_numbers(stated: Statement, one: object, other: object) -> Agreement:
    ours, theirs = _number(one), _number(other)
    if theirs and (ours == theirs or theirs in stated.numbers):
        return SAME
    return CLOSE if ours and theirs else UNKNOWN


def _number(value: object) -> int | None:
    found = re.search(r"[0-9]{1,9}", str(value or ""))
    return int(found[0]) if found else None


def _range(pages: Work) -> str:
    return "-".join(filter(None, [pages["first_page"], pages["last_page"]]))
