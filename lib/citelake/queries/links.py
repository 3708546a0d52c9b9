"""Finds the links among a set of works, for a map. Starts no JVM."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.queries.edges import CITATION, CO_CITATION, Edges

MAX_EDGES = 30_000_000
LINK_COLUMNS = ["source_id", "target_id", "strength"]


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
    return pa.table([members.take(sources), members.take(targets), found], LINK_COLUMNS)


def count_citers(edges: Edges, work_ids: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in edges.citers(work_ids):
        counts.update(
            {row["values"]: row["counts"] for row in batch["work_id"].value_counts().to_pylist()}
        )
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
