"""Checks a list of references against a catalog, and online if asked."""

from collections.abc import Sequence

from citelake.lists.item import Item
from citelake.progress import step
from citelake.resolve.match import listed_references
from citelake.verification.candidates import Cited, find_candidates
from citelake.verification.catalogs import Catalog
from citelake.verification.online import Services, is_unsettled
from citelake.verification.results import Verification
from citelake.verification.venues import is_preprint
from citelake.verification.verdicts import NOT_COVERED, NOT_FOUND, REJECTED, Judgement, judge

# Each key costs a page of the lake, and each candidate is held as Python objects.
_BATCH_SIZE = 2000
_BEHIND = Judgement(NOT_COVERED, note="The lake has records that its graph has not seen.")


def verify_items(
    items: Sequence[Item], catalog: Catalog, services: Services | None
) -> list[Verification]:
    """Returns one result for each item, in order."""
    cited = list(map(Cited, listed_references(items, {}), items))
    results: list[Verification] = []
    for start in range(0, len(items), _BATCH_SIZE):
        step("Checking the references")
        results += _verify_batch(cited[start : start + _BATCH_SIZE], catalog, services)
    return results


def _verify_batch(
    cited: list[Cited], catalog: Catalog, services: Services | None
) -> list[Verification]:
    candidates = find_candidates(cited, catalog.index, catalog.coverage)
    items, statements = [one.item for one in cited], [one.statement for one in candidates]
    judgements = [
        Judgement(REJECTED, note=item.problem) if item.problem else judge(found, catalog.coverage)
        for item, found in zip(items, candidates, strict=True)
    ]
    if catalog.is_behind:
        judgements = list(map(_without_outdated_facts, judgements))
    if services and (rows := [row for row, one in enumerate(judgements) if is_unsettled(one)]):
        services.announce(len(rows))
        for row in rows:
            known = cited[row], candidates[row], judgements[row]
            judgements[row] = services.settle(*known, catalog.coverage)
    return list(map(Verification, items, statements, _with_published(judgements, catalog)))


def _without_outdated_facts(judgement: Judgement) -> Judgement:
    if judgement.work:
        return judgement._replace(work={**judgement.work, "is_retracted": None})
    return _BEHIND if judgement.verdict == NOT_FOUND else judgement


def _with_published(judgements: list[Judgement], catalog: Catalog) -> list[Judgement]:
    """Adds the articles that the stage `versions` has found, which may have another title."""
    if catalog.versions is None:
        return judgements
    preprints = {one.work["work_id"] for one in judgements if one.work and is_preprint(one.work)}
    rows = catalog.versions.rows_with(preprints, ["work_id", "family_id"])
    published_ids = dict(zip(*rows.to_pydict().values(), strict=True))
    works = catalog.index.describe(set(published_ids.values()))
    published = {
        own: works[other] for own, other in published_ids.items() if not is_preprint(works[other])
    }
    found = (published.get(one.work["work_id"]) if one.work else None for one in judgements)
    pairs = zip(judgements, found, strict=True)
    return [one._replace(published=work or one.published) for one, work in pairs]
