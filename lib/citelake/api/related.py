"""The search behind `citelake related` and `Lake.related`. Starts no JVM."""

from collections.abc import Iterable

from citelake.lake.data_files import Row
from citelake.lists.bibliography import FIELDS
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.queries.look_ups import LookUps
from citelake.queries.related import Ranking, Search, rank_related
from citelake.resolve.chosen import MAX_SCREENED, Entries, Works, find_entries
from citelake.resolve.screened import without_described


def search_related(
    look_ups: LookUps, start: list[str], search: Search, screened: Iterable[Works], outside: bool
) -> tuple[Ranking, list[Entries]]:
    """Ranks the works that are in none of the `screened` lists, and gives those lists' entries."""
    lists = [find_entries(one, look_ups, outside, MAX_SCREENED) for one in screened]
    seen = [work_id for entries in lists for work_id in entries.work_ids]
    ranking = rank_related(look_ups.edges(outside), start, search, seen)
    return without_described(ranking, lists if outside else [], look_ups), lists


def describe_works(look_ups: LookUps, work_ids: list[str], outside: bool) -> dict[str, Row]:
    """Gives each work the fields of a bibliography, but for its abstract."""
    works = look_ups.describe(work_ids, [name for name in FIELDS if name != "abstract"])
    if outside:  # without its reference's text, a work with no title could not be screened
        untitled = (one for one in work_ids if not works[one]["title"])
        for row in look_ups.rows(OUTSIDE_WORKS, untitled, ["outside_id", "example"]):
            works[row["outside_id"]]["title"] = row["example"]
    return works
