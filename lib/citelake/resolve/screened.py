"""Recognises screened outside works by their description, since `text:` ids differ among lakes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from citelake.outside.places import DESCRIPTION, with_place
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.queries.look_ups import LookUps
from citelake.queries.related import Ranking
from citelake.resolve.chosen import Entries
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE

Key = tuple[str | int, ...]


def without_described(ranking: Ranking, lists: Sequence[Entries], look_ups: LookUps) -> Ranking:
    """Drops the outside works that entries describe, and counts those entries that had no work."""
    entries = [one for listed in lists for one in listed.references]
    if not entries:
        return ranking
    found = [one for listed in lists if listed.references for one in listed.found]
    unknown = {number for number, work_id in enumerate(found) if not work_id}
    nameless = {number for number in unknown if not entries[number].doi}
    numbers = defaultdict(list)
    for number, keys in enumerate(_keys(table_of(entries, pa.schema(REFERENCE)))):
        for key in keys:
            numbers[key].append(number)

    dropped, used = [], set[int]()
    columns, ids = ["outside_id", "authors", "year", *DESCRIPTION], ranking.works["work_id"]
    for batch in filter(len, look_ups.table(OUTSIDE_WORKS).batches_with(ids.to_pylist(), columns)):
        works = [_as_written(with_place(work)) for work in batch.to_pylist()]
        rows = pa.Table.from_pylist(works, pa.schema(REFERENCE))
        for work, keys in zip(works, _keys(rows), strict=True):
            # An entry need not state the year.
            keys += [(0, *key[1:]) for key in keys]
            same = {number for key in keys for number in numbers.get(key, ())}
            # A preprint and its article differ only in their identifiers.
            if not work["outside_id"].startswith("text:"):
                same &= nameless
            if same:
                dropped.append(work["outside_id"])
                used |= same
    counts = ranking.counts.copy()
    counts.update(screened=len(dropped), described=len(used & unknown))
    is_dropped = pc.is_in(ids, pa.array(dropped, pa.string()))
    return Ranking(ranking.works.filter(pc.invert(is_dropped)), counts)


def _as_written(work: dict[str, Any]) -> dict[str, Any]:
    return work | {"title": work["title"] or work["example"]}


def _keys(references: pa.Table) -> Iterator[list[Key]]:
    """Yields what each reference can be recognised by. A key starts with the year, or with 0."""
    # The matcher is slow to import.
    from citelake.matching.ascii_folding import fold
    from citelake.matching.references import References
    from citelake.matching.search import BATCH_SIZE
    from citelake.outside.evidence import clustering_fields

    for rows in references.to_batches(BATCH_SIZE):
        titles = pc.replace_substring_regex(pc.ascii_lower(fold(rows["title"])), r"\W", "")
        fields = clustering_fields(References(rows)).to_pylist()
        for stated, one in zip(titles.to_pylist(), fields, strict=True):
            title, year, name = stated or one["title_key"], one["year_key"], one["name"]
            keys: list[Key] = []
            if title and (name or one["is_distinctive"]):
                keys.append((year, title, name))
            if year and one["is_distinctive"]:
                keys.append((year, title))
            if name and one["page"]:
                keys.append((year, name, one["volume_key"], one["page"]))
            yield keys
