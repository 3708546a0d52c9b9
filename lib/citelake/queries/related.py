"""Ranks the works around a set of works. Starts no JVM."""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.queries.edges import CITATION, CO_CITATION, Edges

MAX_STARTING_WORKS = 5000
MAX_WORKS_REACHED = 5_000_000
_EDGES_HELD = 4_000_000

Follow = Callable[[Sequence[str]], Iterator[pa.Table]]


def check_steps(by: str, steps: int) -> None:
    if steps not in (1, 2):
        raise UsageError(f"cannot go {steps} steps out: go 1 or 2")
    if steps == 2 and by != CITATION:
        raise UsageError(f"{by} has no second step: leave the steps out, or go by {CITATION}")


def rank_related(edges: Edges, work_ids: Sequence[str], by: str, steps: int) -> pa.Table:
    """Returns one row per other work, with its `strength`, and by citation its `steps`.

    The strength is summed over the starting works. Ties go by work_id.
    """
    start = _each_once(pa.array(sorted(set(work_ids)), pa.string()))
    order = [("strength", "descending"), ("work_id", "ascending")]
    if by != CITATION:
        there, back = edges.citers, edges.references
        if by != CO_CITATION:
            there, back = back, there
        return _without(_step(_step(start, there), back), start).sort_by(order)

    rings = [start]
    for _ in range(steps):
        reached = _step(_each_once(rings[-1]["work_id"]), edges.citers, edges.references)
        rings.append(_without(reached, pa.concat_tables(rings)).sort_by(order))
    return pa.concat_tables(
        ring.append_column("steps", pa.repeat(number, len(ring)))
        for number, ring in enumerate(rings[1:], 1)
    )


def _step(works: pa.Table, *ways: Follow) -> pa.Table:
    """Passes each work's strength along its edges, and sums what arrives at each work."""
    ids, reached = works["work_id"].to_pylist(), works.schema.empty_table()
    held: list[pa.Table] = []
    for batch in (batch for follow in ways for batch in follow(ids)):
        if sum(map(len, held)) > _EDGES_HELD:
            reached, held = _add(reached, pa.concat_tables(held), works), []
        held.append(batch)
    return _add(reached, pa.concat_tables(held), works)


def _add(reached: pa.Table, edges: pa.Table, works: pa.Table) -> pa.Table:
    strengths = works["strength"].take(pc.index_in(edges["work_id"], works["work_id"]))
    arriving = pa.table([edges["other_id"], strengths], schema=reached.schema)
    sums = (
        pa.concat_tables([reached, arriving]).group_by("work_id").aggregate([("strength", "sum")])
    )
    if len(sums) > MAX_WORKS_REACHED:
        raise UsageError(
            f"this reaches over {MAX_WORKS_REACHED:,} works: start from fewer, or less cited ones"
        )
    return sums.rename_columns({"strength_sum": "strength"})


def _each_once(work_ids: pa.Array) -> pa.Table:
    return pa.table({"work_id": work_ids, "strength": pa.repeat(1, len(work_ids))})


def _without(works: pa.Table, others: pa.Table) -> pa.Table:
    return works.filter(pc.invert(pc.is_in(works["work_id"], others["work_id"])))
