"""What a user asks `fetch` for, in a command, a config or a call in Python."""

import hashlib
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from citelake.errors import UsageError, known_name
from citelake.identifiers.works import (
    has_issn_check_digit,
    has_ror_check_digits,
    normalize_issn,
    normalize_ror,
)
from citelake.pipeline.settings import Settings
from citelake.sources.formats import SOURCE_NAMES
from citelake.storage.location import Location

# More is a job for the dump, and would take OpenAlex's free budget of ten days.
MAX_WORKS = 10_000_000
_MAX_VALUES = 50
_YEARS = re.compile(r"([0-9]{4})?(\s*(?:[-–—:/]|\.\.|to)\s*)?([0-9]{4})?")
_EARLIEST, _LATEST = 1000, 2099


class Selection(Settings, frozen=True):
    source: Annotated[str, "crossref, openalex, pubmed, dblp or retractionwatch"] = ""
    issn: Annotated[list[str] | None, "the works of these journals"] = None
    ror: Annotated[list[str] | None, "the works of these institutions"] = None
    years: Annotated[str | None, "the years of publication: 2020, 2015-2020 or 2015-"] = None
    filter: Annotated[str | None, "a filter in the service's own syntax"] = None
    ids: Annotated[Location | None, "the works of a list that `match` reads"] = None
    outside: Annotated[int | None, "so many of the most cited works that the lake lacks"] = None
    cited: Annotated[bool, "also the works that the selected ones cite"] = False
    citing: Annotated[bool, "also the works that cite them, which only openalex knows"] = False
    yes: Annotated[bool, "agree to a download of over 10 GB"] = False
    force: Annotated[bool, "let a dump replace its source even if it has shrunk by a tenth"] = False

    @property
    def has_filter(self) -> bool:
        return bool(self.issn or self.ror or self.years or self.filter)

    @property
    def is_whole_dump(self) -> bool:
        return not (self.has_filter or self.ids or self.outside)

    @property
    def year_range(self) -> tuple[int, int] | None:
        if not self.years:
            return None
        found = _YEARS.fullmatch(self.years.strip())
        if found and (found[1] or found[3]):
            first = int(found[1] or (_EARLIEST if found[2] else found[3]))
            last = int(found[3] or (_LATEST if found[2] else found[1]))
            if first <= last:
                return first, last
        raise UsageError(f"{self.years!r} is no range of years: write 2020, 2015-2020 or 2015-")

    @property
    def flags(self) -> str:
        """Spells the selection as the command does, in one way however it was given."""
        years = "{}-{}".format(*self.year_range) if self.year_range else ""
        values = {
            "--issn": ",".join(self.issn or ()),
            "--ror": ",".join(self.ror or ()),
            "--years": years.removeprefix(str(_EARLIEST)).removesuffix(str(_LATEST)),
            "--filter": self.filter,
            "--ids": self.ids and self.ids.name,
            "--outside": self.outside,
        }
        return " ".join(f"{flag} {shlex.quote(str(one))}" for flag, one in values.items() if one)

    def folder_name(self, listed: Iterable[str]) -> str:
        """Names the folder of its pages. `listed` has the identifiers of `ids`, sorted."""
        digest = hashlib.sha256(f"{self.source} {self.flags}".encode())
        for identifier in listed:
            digest.update(identifier.encode())
        return digest.hexdigest()[:12]


def parse_selection(given: Mapping[str, Any], base: Path | None = None) -> Selection:
    """Checks the values that a user gave, by name. A relative path starts at `base`."""
    names = Selection.__struct_fields__
    values = {known_name(name, names, "key"): value for name, value in given.items()}
    if isinstance(values.get("years"), int):
        values["years"] = str(values["years"])
    # An unset variable in a script must not select the whole dump.
    if empty := [name for name, value in values.items() if not str(value).strip(" ,[]")]:
        raise UsageError(f"{empty[0]} is empty: give it a value, or leave it out")
    parsed = Selection.parse(values, base)
    selection = msgspec.structs.replace(
        parsed,
        source=known_name(parsed.source, SOURCE_NAMES, "source"),
        issn=_checked(parsed.issn, "ISSN", "0002-8282", normalize_issn, has_issn_check_digit),
        ror=_checked(parsed.ror, "ROR id", "05a28rw58", normalize_ror, has_ror_check_digits),
        filter=parsed.filter and parsed.filter.strip().removeprefix("filter="),
    )
    if problem := _problem_with(selection):
        raise UsageError(problem)
    return selection


def _checked(
    texts: list[str] | None,
    kind: str,
    example: str,
    normalize: Callable[[str], str | None],
    is_sound: Callable[[str], bool],
) -> list[str] | None:
    found = set()
    for text in texts or ():
        if not (value := normalize(text)):
            raise UsageError(f"{text!r} is no {kind}: give one such as {example}")
        if not is_sound(value):
            raise UsageError(f"the {kind} {value} has a wrong check digit: look for a typo")
        found.add(value)
    if len(found) > _MAX_VALUES:
        raise UsageError(f"those are over {_MAX_VALUES} {kind}s: fetch them in several calls")
    return sorted(found) or None


def _problem_with(selection: Selection) -> str | None:
    is_slice = bool(selection.flags)
    if is_slice and selection.source not in ("crossref", "openalex"):
        return f"{selection.source} comes only whole: select works from crossref or openalex"
    if selection.has_filter + bool(selection.ids) + bool(selection.outside) > 1:
        return "--ids and --outside each select by themselves: leave the other selection out"
    if selection.outside is not None and not 0 < selection.outside <= MAX_WORKS:
        return f"--outside takes a number from 1 to {MAX_WORKS:,}"
    if (selection.cited or selection.citing) and not is_slice:
        return "--cited and --citing need a selection: add --issn, --ror, --ids or --filter"
    if selection.citing and selection.source == "crossref":
        return "Crossref does not say which works cite a work: fetch --citing from openalex"
    if "api_key" in (selection.filter or ""):
        return "a filter is stored, so it must have no key: set OPENALEX_API_KEY instead"
    return None
