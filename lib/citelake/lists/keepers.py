"""Reads which years of which journals a keeper holds, from KBART or from PKP PN's list."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from citelake.errors import UsageError
from citelake.lists.columns import find_columns, simplified
from citelake.lists.office import office_kind
from citelake.lists.table import find_header, read_rows
from citelake.lists.text import ListText
from citelake.sources.cleaning import dates, fields

_COLUMNS = {
    "issn": ["printidentifier", "issn"],
    "online_issn": ["onlineidentifier"],
    "linking_issn": ["linkingissn"],
    "first": ["datefirstissueonline"],
    "last": ["datelastissueonline"],
    "published": ["published"],  # of one issue, in PKP PN's list
    "embargo": ["embargoinfo"],
    "depth": ["coveragedepth"],
    "notes": ["notes", "coveragenotes"],
    "issues": ["holdinglist"],
}
_PKP = "PKP PN"
# CLOCKSS goes before the name that it contains.
_KEEPERS = ("CLOCKSS", "LOCKSS", "Portico", "HathiTrust", "JSTOR", "Scholars Portal", "Cariniana")
_VOLUME_YEARS = re.compile(r"([0-9]{4})(?:/([0-9]{4}))? [-–—] ")
_DATE_IN_NAME = re.compile(r"(?<![0-9])(20[0-9]{2})-?[01][0-9]-?[0-3][0-9](?![0-9])")
_MOVING_WALL = re.compile(r"P([0-9]{1,2})Y")
_NOT_HELD = re.compile(r"queued|abstracts", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


@dataclass
class Coverage:
    """One file's ranges. The register of ISSNs bounds their number."""

    keeper: str
    ranges: set[tuple[str, int, int]] = field(default_factory=set)  # ISSN, first and last year
    unreadable_lines: list[int] = field(default_factory=list)


def read_coverage(path: Path) -> Coverage:
    text = ListText(path)
    if office_kind(path) == "workbook":
        from citelake.lists.workbook import sheet_text

        text = sheet_text(path)
    text.head()
    header = find_header(text.lines(), lambda names: find_columns(names, _COLUMNS))
    places = header.places if header else {}
    if not (
        header
        and {"issn", "online_issn"} & places.keys()
        and {"first", "published"} & places.keys()
    ):
        raise UsageError(f"{path} is no KBART file and no list of PKP PN: check --keepers")

    named = (name for name in _KEEPERS if simplified(name) in simplified(path.name))
    coverage = Coverage(next(named, path.name.partition(".")[0]) if "first" in places else _PKP)
    file_year = _year_of_file(path)
    for line, cells, _ in read_rows(text.lines(), header.separator):
        if line <= header.line or cells == header.names:
            continue
        # Portico has rows with a tab in front, which puts the title where the ISSN belongs.
        if not cells[0].strip() and len(cells) > len(header.names):
            cells = cells[1:]
        row = {name: _in_ascii_digits(cells[at]) for name, at in places.items() if at < len(cells)}
        issns = fields.issns(value for name, value in row.items() if name.endswith("issn"))
        if not issns or any(_NOT_HELD.match(row.get(name, "")) for name in ("notes", "depth")):
            continue
        if any(_is_unreadable(row.get(name, "")) for name in ("first", "last", "published")):
            coverage.unreadable_lines.append(line)
        else:
            coverage.ranges |= {
                (issn, *years) for years in _years(row, file_year) for issn in issns
            }
    if coverage.unreadable_lines and not coverage.ranges:
        raise UsageError(f"the dates in {path} have no year of four digits: download it again")
    if line == header.line:
        raise UsageError(f"{path} has a header and no rows: download it again")
    return coverage


def _is_unreadable(date: str) -> bool:
    return not (dates.year(date) or date.lower() in ("", "present"))


def _years(row: dict[str, str], file_year: int) -> Iterator[tuple[int, int]]:
    # Portico's list of issues shows the gaps in a range.
    if volumes := _VOLUME_YEARS.findall(row.get("issues", "")):
        yield from (_in_order(int(first), int(last or first)) for first, last in volumes)
    elif published := dates.year(row.get("published")):
        yield published, published
    elif first := dates.year(row.get("first")):
        moving_wall = _MOVING_WALL.search(row.get("embargo", ""))
        newest = file_year - int(moving_wall[1] if moving_wall else 0)
        if last := dates.year(row.get("last")):
            yield _in_order(first, last)
        elif first <= newest or not moving_wall:
            yield first, max(first, newest)


def _in_order(first: int, last: int) -> tuple[int, int]:
    return min(first, last), max(first, last)


def _year_of_file(path: Path) -> int:
    dated = _DATE_IN_NAME.search(path.name)
    return int(dated[1]) if dated else datetime.fromtimestamp(path.stat().st_mtime, UTC).year


def _in_ascii_digits(cell: str) -> str:
    cell = cell.strip()
    return cell if cell.isascii() else _DIGIT.sub(lambda one: str(unicodedata.digit(one[0])), cell)
