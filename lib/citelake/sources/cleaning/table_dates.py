"""Reads the dates of a table, as its publisher wrote them or as a spreadsheet has saved them."""

import re
from datetime import date, timedelta

from citelake.sources.cleaning import dates
from citelake.sources.problems import WrongSource

_NUMERIC = re.compile(r"([0-9]{1,2})[/.-] ?([0-9]{1,2})[/.-] ?([0-9]{4}|[0-9]{2})\b")
_AS_PUBLISHED = re.compile(r"[1-9][0-9]?/[1-9][0-9]?/[0-9]{4} [0-9]:00")
_YEAR_FIRST = re.compile(
    r"(?P<year>[0-9]{4})([/.-]?)(?P<month>[0-9]{2}|[0-9]\b)\2(?P<day>[0-9]{1,2})"
)
_DAY_AND_NAME = re.compile(
    r"(?P<day>[0-9]{1,2})\.?[ -](?P<month>[A-Za-z]{3,})\.?[ -](?P<year>[0-9]{2,4})"
)
_NAME_AND_DAY = re.compile(r"(?P<month>[A-Za-z]{3,})\.? (?P<day>[0-9]{1,2}),? (?P<year>[0-9]{4})")
# A spreadsheet counts days from this one, and shows the count in a cell without a format.
_SERIAL_START = date(1899, 12, 30)
_SERIAL = re.compile(r"([0-9]{5})(?:[.,][0-9]+)?")
_NO_DATE = re.compile(r"(?:[0-9:]{4,8}(?: [AP]M)?)?")
_REMEDY = "use the file as downloaded, or write its dates as 2010-02-06"


def read_date(value: str, is_day_first: bool) -> str | None:
    """Returns an ISO date, or None for a cell that holds none."""
    if numeric := _NUMERIC.match(value):
        month, day = (numeric[2], numeric[1]) if is_day_first else (numeric[1], numeric[2])
        return dates.from_parts(_full_year(numeric[3]), month, day)
    if serial := _SERIAL.fullmatch(value):
        return (_SERIAL_START + timedelta(int(serial[1]))).isoformat()
    found = _YEAR_FIRST.match(value) or _DAY_AND_NAME.match(value) or _NAME_AND_DAY.match(value)
    return (
        dates.from_parts(_full_year(found["year"]), found["month"], found["day"]) if found else None
    )


class DateOrder:
    """Tells from all the dates of a file whether the day or the month comes first."""

    def __init__(self) -> None:
        self._examples: dict[str, str] = {}  # the first date of each kind, with its line

    def add(self, value: str, line: int) -> None:
        if kind := _kind_of(value):
            self._examples.setdefault(kind, f"{value} in line {line}")

    def is_day_first(self) -> bool:
        """Raises WrongSource if the dates could be misread."""
        seen = self._examples
        day_first, month_first = seen.get("day first"), seen.get("month first")
        if day_first and month_first:
            problem = f"has dates in both orders, {day_first} and {month_first}"
        elif "respelled" in seen and not (day_first or month_first):
            problem = f"has {seen['respelled']}, and no date that shows which is the month"
        elif month_first and "swappable" in seen and not seen.keys() & {"clear", "published"}:
            # A spreadsheet that expects the day first converts just the dates that allow it.
            problem = (
                f"has {seen['swappable']} beside {month_first}, so day and month may be swapped"
            )
        elif seen.keys() == {"unreadable"}:
            problem = f"has dates in an unknown form, such as {seen['unreadable']}"
        else:
            return bool(day_first)
        raise WrongSource(f"{problem}; {_REMEDY}")


def _kind_of(value: str) -> str | None:
    if numeric := _NUMERIC.match(value):
        first, second = int(numeric[1]), int(numeric[2])
        if (first > 12) != (second > 12):
            return "day first" if first > 12 else "month first"
        if first == second:
            return None
        return "published" if _AS_PUBLISHED.fullmatch(value) else "respelled"
    if found := read_date(value, is_day_first=False):
        return "swappable" if found[8:] <= "12" else "clear"
    return None if _NO_DATE.fullmatch(value) else "unreadable"


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) > 2:
        return year
    return 2000 + year if 2000 + year <= date.today().year + 1 else 1900 + year
