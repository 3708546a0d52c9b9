"""Tells which venues a catalog knows, and for which years it has all their works."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from citelake.matching.venue_names import VenueName, is_same_venue, venue_name

Volume = dict[str, Any]  # a row of the table `venues`

_NAMES = ("container", "container_short")
# The rest of a volume's pages are blank, or hold front matter and advertisements.
_MIN_PAGE_SHARE = 0.8
# Without pages, only their number suggests that a year's works were taken whole.
_MIN_PAGED_WORKS, _MIN_UNPAGED_WORKS = 10, 20
# Few venues double or halve in a year.
_MIN_SHARE_OF_NEIGHBOUR = 0.5
# A catalog's last year of a venue, if it is smaller than this, was not over when it was made.
_MIN_SHARE_OF_YEAR_BEFORE = 0.75


class Coverage:
    def __init__(self, volumes_with: Callable[[set[str]], pa.Table]) -> None:
        """Takes a function that looks up the rows of `venues` with any of these keys."""
        self._volumes_with = volumes_with
        self._volumes = lru_cache(maxsize=1000)(self._look_up)

    def names_of(self, venue: str) -> set[str]:
        """Returns all the names that the catalog has for this venue."""
        volumes = self._volumes(venue_name(venue))
        return {name for one in volumes for name in map(one.get, _NAMES) if name}

    def years_of(self, venue: str, volume: str | None) -> set[int]:
        volumes = self._volumes(venue_name(venue))
        return {one["year"] for one in volumes if one["volume"] == volume} - {None}

    def work_count(self, venue: str, year: int) -> int | None:
        """Counts the venue's works of a year, or returns None unless they seem to be complete."""
        is_side_track = venue_name(venue).is_side_track
        by_year: defaultdict[int, list[Volume]] = defaultdict(list)
        for one in self._volumes(venue_name(venue)):
            if one["year"] and venue_name(one["container"]).is_side_track == is_side_track:
                by_year[one["year"]].append(one)
        counts = Counter({year: sum(v["work_count"] for v in vs) for year, vs in by_year.items()})
        count, share = counts[year], _page_share(by_year[year])
        is_whole = (
            count >= (_MIN_UNPAGED_WORKS if share is None else _MIN_PAGED_WORKS)
            and (share is None or share >= _MIN_PAGE_SHARE)
            and count >= _MIN_SHARE_OF_NEIGHBOUR * max(counts[year - 1], counts[year + 1])
            and (year < max(counts) or count >= _MIN_SHARE_OF_YEAR_BEFORE * counts[year - 1])
        )
        return count if is_whole and year < date.today().year else None

    def _look_up(self, venue: VenueName) -> list[Volume]:
        rows = self._volumes_with(venue.keys).drop_columns("key")
        # In a large lake, thousands of journals have the same initials.
        masks = []
        for column in _NAMES:
            names = rows[column].drop_null().unique().to_pylist()
            own = [name for name in names if is_same_venue(venue, venue_name(name))]
            masks.append(pc.is_in(rows[column], pa.array(own, pa.string())))
        volumes = rows.filter(pc.or_(*masks)).to_pylist()
        # One volume can be found under several keys.
        return list({tuple(one.values()): one for one in volumes}.values())


def _page_share(volumes: list[Volume]) -> float | None:
    """Returns the share of the pages between the first and the last that the works fill."""
    by_number: defaultdict[str | None, list[Volume]] = defaultdict(list)
    for one in volumes:
        if one["first_page"] is not None:
            by_number[one["volume"]].append(one)
    filled = spanned = 0
    for parts in by_number.values():
        span = max(one["last_page"] for one in parts) - min(one["first_page"] for one in parts) + 1
        filled += min(sum(one["page_count"] for one in parts), span)
        spanned += span
    return filled / spanned if spanned else None
