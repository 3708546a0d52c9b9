"""Link a short list as `graph.linking` does, but in this process and without Spark."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citelake.graph import rules
from citelake.matching.schema import REFERENCES, WORKS
from citelake.matching.search import BATCH_SIZE, match_references
from citelake.resolve import conflicts
from citelake.resolve.catalogs import LocalCatalog
from citelake.schema.arrow import table_of
from citelake.sources.model import Reference


class Link(NamedTuple):
    work_id: str | None
    status: str
    reason: str
    score: float | None = None


def link_locally(references: Sequence[Reference], catalog: LocalCatalog) -> list[Link]:
    stated = [stated_identifiers(reference) for reference in references]
    known = catalog.resolve(identifier for identifiers in stated for identifier in identifiers)
    links = [
        _by_identifier(identifiers, known) or Link(None, rules.UNMATCHED, rules.NO_TEXT)
        for identifiers in stated
    ]

    unsure = [row for row, link in enumerate(links) if not link.work_id or "isbn" in link.reason]
    pending = [row for row in unsure if has_text(references[row])]
    table = as_table([references[row] for row in pending])
    verdicts = match_references(table, catalog).select(Link._fields).to_pylist()
    fuzzy = {row: Link(**verdict) for row, verdict in zip(pending, verdicts, strict=True)}

    fuzzy_links = [link.work_id for row, link in fuzzy.items() if stated[row] and link.work_id]
    works = catalog.describe(fuzzy_links)
    for row, link in fuzzy.items():
        if not stated[row]:
            links[row] = link
        elif link.work_id and link.score is not None and link.work_id != links[row].work_id:
            work = works[link.work_id]
            if reason := rules.fallback_reason(list(stated[row]), work, link.reason, link.score):
                links[row] = link._replace(reason=reason)
    return links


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


def stated_identifiers(reference: Reference) -> dict[str, str]:
    """Map the identifiers, most trusted first, to the reason that a link by each would get."""
    reasons: dict[str, str] = {}
    for name, prefix in rules.IDENTIFIER_FIELDS.items():
        if value := getattr(reference, name):
            reasons.setdefault(prefix + value, _kind(prefix + value))
    text = " ".join(filter(None, [reference.unstructured, reference.url]))
    for identifier in rules.identifiers_in(text):
        reasons.setdefault(identifier, _kind(identifier) + rules.IN_TEXT)
    others = {name: why for name, why in reasons.items() if not name.startswith(rules.ISBN)}
    return others or reasons


def _by_identifier(stated: Mapping[str, str], known: Mapping[str, str | None]) -> Link | None:
    for identifier, reason in stated.items():
        if known.get(identifier):
            return Link(known[identifier], rules.EXACT, reason, 1.0)
    for identifier in stated:
        if identifier in known:
            return Link(None, rules.AMBIGUOUS, rules.SHARED + _kind(identifier))
    return Link(None, rules.EXTERNAL, next(iter(stated.values()))) if stated else None


def _is_by_doi(link: Link) -> bool:
    return link.status == rules.EXACT and link.reason in conflicts.DOI_REASONS


def _kind(identifier: str) -> str:
    return identifier.partition(":")[0]
