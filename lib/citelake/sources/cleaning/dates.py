"""Parses years and publication dates, and turns timestamps into sortable versions."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

# A deletion that has no date of its own wins over every version.
ALWAYS_NEWEST = "9999"

_YEAR = re.compile(r"(?<![0-9])(?:1[0-9]|20)[0-9]{2}(?![0-9])")
_ISO_DATE = re.compile(r"\s*([0-9]{4})[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?(?![0-9])")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

Part = str | int | None


def year(value: Part) -> int | None:
    """Returns the first plausible year in a value such as `1998a` or `Winter 1998-1999`."""
    if isinstance(value, int):
        return value if 1000 <= value < 2100 else None
    found = _YEAR.search(value) if value else None
    return int(found[0]) if found else None


@lru_cache(maxsize=1 << 15)
def from_parts(year_part: Part = None, month: Part = None, day: Part = None) -> str | None:
    """Builds an ISO date, as precise as the valid parts allow."""
    year_number, month_number = year(year_part), _number(month)
    if year_number is None:
        return None
    if isinstance(month, str) and (name := month.strip()[:3].lower()) in _MONTHS:
        month_number = _MONTHS.index(name) + 1
    if not 1 <= month_number <= 12:
        return str(year_number)
    try:
        return date(year_number, month_number, _number(day)).isoformat()
    except ValueError:
        return f"{year_number}-{month_number:02}"


def from_text(value: str | None) -> str | None:
    found = _ISO_DATE.match(value) if value else None
    return from_parts(*found.groups()) if found else from_parts(value)


def version(timestamp: str | None) -> str:
    """Returns a timestamp as UTC text that sorts by time, or "" if it is invalid."""
    if not timestamp:
        return ""
    try:
        moment = datetime.fromisoformat(timestamp.strip().upper().removesuffix(" UTC"))
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return from_text(timestamp) or ""
    return moment.isoformat()


def deletion_version(timestamp: str | None) -> str:
    """Returns a deletion's version. One dated by the day outranks all versions of that day."""
    stamp = version(timestamp)
    if stamp and len((timestamp or "").strip()) == len("2000-01-01"):
        return f"{stamp[:10]}T24"
    return stamp or ALWAYS_NEWEST


def _number(part: Part) -> int:
    digits = str(part).strip()
    return int(digits) if len(digits) <= 2 and digits.isdecimal() else 0
