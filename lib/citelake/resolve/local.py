"""Link a short list as `graph.linking` does, but in this process and without Spark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citelake.graph import rules
from citelake.graph.parsing import with_identifiers
from citelake.graph.verdicts import FUZZY, HITS, best_hits, needs_matching, with_verdicts
from citelake.matching.schema import REFERENCES, WORKS
from citelake.matching.search import BATCH_SIZE, match_references
from citelake.resolve import conflicts
from citelake.resolve.catalogs import LocalCatalog
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.sources.model import Reference


class Link(NamedTuple):
    work_id: str | None
    status: str
    reason: str
    score: float | None = None


def link_locally(references: Sequence[Reference], catalog: LocalCatalog) -> list[Link]:
    table = with_identifiers(table_of(references, pa.schema(REFERENCE)))
    stated = table["identifiers"].to_pylist()
    known = catalog.resolve(identifier for identifiers in stated for identifier in identifiers)
    hits = [
        {"position": position, "at": at, "work_id": known[identifier]}
        for position, identifiers in enumerate(stated)
        for at, identifier in enumerate(identifiers)
        if identifier in known
    ]
    exact = best_hits(pa.Table.from_pylist(hits, HITS), len(table))

    is_open = np.asarray(needs_matching(table, exact))
    verdicts = match_references(table.filter(is_open), catalog).to_pylist()
    works = catalog.describe(verdict["work_id"] for verdict in verdicts if verdict["work_id"])
    fuzzy = pa.Table.from_pylist([works.get(one["work_id"], {}) | one for one in verdicts], FUZZY)
    fuzzy = fuzzy.take(pa.array(np.cumsum(is_open) - 1, mask=~is_open))
    linked = with_verdicts(table, exact, fuzzy).select(["cited_id", "status", "reason", "score"])
    return list(map(Link, *linked.to_pydict().values()))


def with_conflicts(
    references: Sequence[Reference], links: Sequence[Link], catalog: LocalCatalog
) -> list[Link]:
    """Replace each link by a DOI that plainly belongs to another work than the text names."""
    checked = list(links)
    by_doi = [
        row for row, link in enumerate(links) if _is_by_doi(link) and has_text(references[row])
    ]
    for start in range(0, len(by_doi), BATCH_SIZE):
        rows = by_doi[start : start + BATCH_SIZE]
        table, ids = (
            as_table([references[row] for row in rows]),
            [str(links[row].work_id) for row in rows],
        )
        works = catalog.describe(ids)
        fits = conflicts.compare(table, pa.Table.from_pylist([works[one] for one in ids], WORKS))
        doubtful = np.flatnonzero(fits != conflicts.FITS)
        verdicts = match_references(table.take(doubtful), catalog).to_pylist()
        for at, verdict in zip(doubtful, verdicts, strict=True):
            work_id, score = verdict["work_id"], verdict["score"]
            if work_id not in (None, ids[at]):
                checked[rows[at]] = Link(work_id, conflicts.CONFLICT, conflicts.WRONG_DOI, score)
            elif work_id != ids[at] and fits[at] == conflicts.IS_UNRELATED:
                checked[rows[at]] = Link(None, conflicts.CONFLICT, conflicts.WRONG_DOI)
    return checked


def as_table(references: Sequence[Reference]) -> pa.Table:
    return table_of(references, REFERENCES)


def has_text(reference: Reference) -> bool:
    return any(getattr(reference, name) is not None for name in rules.TEXT_FIELDS)


def stated_identifiers(reference: Reference) -> list[str]:
    """Lists the identifiers, the most trusted first."""
    return list(
        with_identifiers(table_of([reference], pa.schema(REFERENCE)))["identifiers"][0].as_py()
    )


def _is_by_doi(link: Link) -> bool:
    return link.status == rules.EXACT and link.reason in conflicts.DOI_REASONS
