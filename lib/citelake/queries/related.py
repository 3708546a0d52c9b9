"""Finds the works around a set of works, and the links among them. Starts no JVM."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError, known_name
from citelake.graph.tables import CITATIONS, CITED_BY
from citelake.lake.sorted_table import SortedTable
from citelake.outside.stage import CITES, OUTSIDE_CITATIONS, OUTSIDE_INDEX
from citelake.schema.tables import Table

CO_CITATION, COUPLING, CITATION = "co-citation", "coupling", "citation"
_SYNONYMS = {"cocitation": CO_CITATION, "direct": CITATION, "direct-citation": CITATION}
BACKWARD, FORWARD, BOTH = "backward", "forward", "both"
# As `fetch` names them.
_DIRECTION_SYNONYMS = {"cited": BACKWARD, "citing": FORWARD}
_ENDS = ["work_id", "other_id"]
_ORDER = [("strength", "descending"), ("work_id", "ascending")]
MAX_STARTING_WORKS = 5000
MAX_WORKS_REACHED = 5_000_000
_EDGES_HELD = 4_000_000
MAX_EDGES = 30_000_000
# They came later, so they stand after the works' own fields.
LAST_COLUMNS = ("direction", "starting_works")

Follow = Callable[[Sequence[str]], Iterator[pa.Table]]


def relation_named(text: str) -> str:
    name = "-".join(text.lower().replace("_", " ").split()).removeprefix("bibliographic-")
    return known_name(_SYNONYMS.get(name, name), (CO_CITATION, COUPLING, CITATION), "relation")


class Edges:
    """Yields batches of distinct edges, as the `work_id` that was asked for and the `other_id`."""

    def __init__(self, open_table: Callable[[Table], SortedTable], outside: bool) -> None:
        self._table, self._outside = open_table, outside

    def references(self, work_ids: Sequence[str]) -> Iterator[pa.Table]:
        for rows in self._table(CITATIONS).batches_with(work_ids, ["citing_id", "cited_id"]):
            yield rows.rename_columns(_ENDS)
        if self._outside:
            index = self._table(OUTSIDE_INDEX)
            for rows in index.batches_with(work_ids, OUTSIDE_INDEX.column_names):
                cited = rows.filter(pc.field("relation") == CITES).drop_columns("relation")
                yield cited.rename_columns(_ENDS)

    def citers(self, work_ids: Sequence[str]) -> Iterator[pa.Table]:
        for rows in self._table(CITED_BY).batches_with(work_ids, ["cited_id", "citing_id"]):
            yield rows.rename_columns(_ENDS)
        if self._outside:
            # That table has a row for each reference, and several can state one edge.
            rows = self._table(OUTSIDE_CITATIONS).rows_with(work_ids, ["outside_id", "citing_id"])
            yield rows.rename_columns(_ENDS).group_by(_ENDS).aggregate([])


class Search(NamedTuple):
    by: str
    steps: int
    directions: tuple[str, ...]


class Ranking(NamedTuple):
    works: pa.Table
    counts: Counter[str]  # by citation: the links in each direction, and those that add no work


def parse_search(by: str, steps: int, direction: str) -> Search:
    by, name = relation_named(by), direction.strip().lower()
    name = known_name(_DIRECTION_SYNONYMS.get(name, name), (BACKWARD, FORWARD, BOTH), "direction")
    if steps not in (1, 2):
        raise UsageError(f"cannot go {steps} steps out: go 1 or 2")
    if steps == 2 and by != CITATION:
        raise UsageError(f"{by} has no second step: leave the steps out, or go by {CITATION}")
    if name != BOTH and by != CITATION:
        raise UsageError(f"{by} has no direction: leave that out, or go by {CITATION}")
    return Search(by, steps, (BACKWARD, FORWARD) if name == BOTH else (name,))


def rank_related(
    edges: Edges, work_ids: Sequence[str], search: Search, screened: Sequence[str] = ()
) -> Ranking:
    """Gives one row per other work that is not `screened`, with its `strength`.

    The strength is summed over the starting works. Ties go by work_id.
    """
    start = _each_once(pa.array(sorted(set(work_ids)), pa.string()))
    if search.by == CITATION:
        works, counts = _snowball(edges, start, search)
    else:
        there, back = edges.citers, edges.references
        if search.by != CO_CITATION:
            there, back = back, there
        works, counts = _without(_step(_step(start, there), back), start).sort_by(_ORDER), Counter()
    new = _without(works, _each_once(pa.array(screened, pa.string())))
    counts["screened"] = len(works) - len(new)
    return Ranking(new, counts)


def _snowball(edges: Edges, start: pa.Table, search: Search) -> Ranking:
    """Adds `steps`, `direction`, and the `starting_works` that a work cites or is cited by."""
    ways = {FORWARD: edges.citers, BACKWARD: edges.references}
    follow = {one: ways[one] for one in search.directions}
    rings, counts, unmet = [start], Counter[str](), start
    for number in range(1, search.steps + 1):
        found = {one: _step(_each_once(rings[-1]["work_id"]), follow[one]) for one in follow}
        counts.update({one: pc.sum(found[one]["strength"]).as_py() or 0 for one in found})
        ring = _with_directions(found, number)
        unmet = _without(unmet, ring)
        for earlier in rings:
            ring = _without(ring, earlier)
        rings.append(ring.sort_by(_ORDER))
    works = pa.concat_tables(rings[1:])
    met_count = len(start) - len(unmet)
    counts.update(duplicates=counts.total() - met_count - len(works), starting=met_count)

    links = _held(batch for way in follow.values() for batch in way(start["work_id"].to_pylist()))
    links = links.group_by(_ENDS).aggregate([]).sort_by("work_id")
    # Without threads, each list keeps the order of the rows.
    lists = links.group_by("other_id", use_threads=False).aggregate([("work_id", "list")])
    own = lists["work_id_list"].take(pc.index_in(works["work_id"], lists["other_id"]))
    return Ranking(works.append_column("starting_works", pc.binary_join(own, "; ")), counts)


def _with_directions(found: dict[str, pa.Table], steps: int) -> pa.Table:
    """Makes one row of what each direction has found of a work."""
    rows = pa.concat_tables(
        works.append_column("way", pa.repeat(direction, len(works)))
        for direction, works in found.items()
    )
    sums = rows.group_by("work_id").aggregate([("strength", "sum"), ("way", "min"), ("way", "max")])
    columns = {
        "work_id": sums["work_id"],
        "strength": sums["strength_sum"],
        "steps": pa.repeat(steps, len(sums)),
        "direction": pc.if_else(pc.equal(sums["way_min"], sums["way_max"]), sums["way_min"], BOTH),
    }
    return pa.table(columns)


def _step(works: pa.Table, follow: Follow) -> pa.Table:
    """Passes each work's strength along its edges, and sums what arrives at each work."""
    ids, reached = works["work_id"].to_pylist(), works.schema.empty_table()
    held: list[pa.Table] = []
    for batch in follow(ids):
        if sum(map(len, held)) > _EDGES_HELD:
            reached, held = _add(reached, pa.concat_tables(held), works), []
        held.append(batch)
    return _add(reached, pa.concat_tables(held), works)


def _add(reached: pa.Table, edges: pa.Table, works: pa.Table) -> pa.Table:
    strengths = works["strength"].take(pc.index_in(edges["work_id"], works["work_id"]))
    arriving = pa.table([edges["other_id"], strengths], schema=reached.schema)
    both = pa.concat_tables([reached, arriving])
    sums = both.group_by("work_id").aggregate([("strength", "sum")])
    if len(sums) > MAX_WORKS_REACHED:
        raise UsageError(
            f"this reaches over {MAX_WORKS_REACHED:,} works: start from fewer, or less cited ones"
        )
    return sums.rename_columns({"strength_sum": "strength"})


def _each_once(work_ids: pa.Array) -> pa.Table:
    return pa.table({"work_id": work_ids, "strength": pa.repeat(1, len(work_ids))})


def _without(works: pa.Table, others: pa.Table) -> pa.Table:
    return works.filter(pc.invert(pc.is_in(works["work_id"], others["work_id"])))


def link_works(edges: Edges, work_ids: Sequence[str], by: str) -> pa.Table:
    """Returns one row per linked pair, in id order. A citation runs from source to target."""
    ids = sorted(set(work_ids))
    members = pa.array(ids, pa.string())
    rows = _held(edges.citers(ids) if by == CO_CITATION else edges.references(ids))
    own = pc.index_in(rows["work_id"], members).to_numpy()
    strengths = np.zeros((len(ids), len(ids)), np.int32)
    if by == CITATION:
        cited = pc.index_in(rows["other_id"], members).fill_null(-1).to_numpy()
        strengths[own[cited >= 0], cited[cited >= 0]] = 1
    else:
        others = rows["other_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        order = np.lexsort((own, others))
        _count_pairs(own[order], others[order], strengths)
    sources, targets = np.nonzero(strengths)
    found = strengths[sources, targets].astype(np.int64)
    ends = {"source_id": members.take(sources), "target_id": members.take(targets)}
    return pa.table(ends | {"strength": found})


def count_citers(edges: Edges, work_ids: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in edges.citers(work_ids):
        rows = batch["work_id"].value_counts().to_pylist()
        counts.update({row["values"]: row["counts"] for row in rows})
    return counts


def _held(batches: Iterable[pa.Table]) -> pa.Table:
    held = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) > MAX_EDGES:
            raise UsageError(f"these works have over {MAX_EDGES:,} edges: choose fewer")
    return pa.concat_tables(held)


def _count_pairs(members: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> None:
    """Counts each two members of a group, without listing all pairs at once. Rows are sorted."""
    firsts, gap = np.arange(len(groups)), 0
    while len(firsts):
        gap += 1
        firsts = firsts[firsts + gap < len(groups)]
        firsts = firsts[groups[firsts] == groups[firsts + gap]]
        np.add.at(counts, (members[firsts], members[firsts + gap]), np.int32(1))
