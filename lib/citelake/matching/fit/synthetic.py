"""Made-up examples of what the labelled sets lack. Each stays in the fold of its real work."""

from collections.abc import Iterator
from random import Random

import numpy as np
import pyarrow as pa

from citelake.matching.evidence.pairs import Pairs
from citelake.matching.evidence.weigh import gather_evidence
from citelake.matching.fit.damage import damage
from citelake.matching.fit.lookalikes import LOOKALIKES, as_catalogued
from citelake.matching.fit.styles import Row, as_string, cite
from citelake.matching.fit.trials import Examples
from citelake.matching.labelled import LabelledSet
from citelake.matching.references import References
from citelake.matching.schema import REFERENCES, WORKS
from citelake.matching.search import BATCH_SIZE
from citelake.matching.works import Works

_WITH_ID = REFERENCES.append(pa.field("id", pa.string()))


def lookalike_examples(works: pa.Table, folds: dict[str, int], count: int) -> Examples:
    """For each of `count` made-up references, its work and one look-alike."""
    random = Random(0)
    articles = [
        work
        for work in works.to_pylist()
        if work["type"] == "journal-article" and work["title"] and work["authors"] and work["year"]
    ]
    by_fold: dict[int, list[Row]] = {}
    for work in articles:
        by_fold.setdefault(folds[work["work_id"]], []).append(work)
    batches = []
    for fold, pool in sorted(by_fold.items()):
        share = count // len(by_fold)
        for start in range(0, share, BATCH_SIZE):
            batches.append(_examples(pool, fold, min(BATCH_SIZE, share - start), random))
    return Examples.concatenate(batches)


def _examples(pool: list[Row], fold: int, count: int, random: Random) -> Examples:
    references, works = [], []
    for make in random.choices(list(LOOKALIKES), list(LOOKALIKES.values()), k=count):
        cited, other = make(random.choice(pool), random.choice(pool), random)
        if random.random() < 0.25:
            cited, other = other, cited
        reference = cite(cited, random)
        if "unstructured" in reference and random.random() < 0.4:
            reference["unstructured"] = damage(reference["unstructured"], random)
        references.append(reference)
        works += [as_catalogued(cited, random), as_catalogued(other, random)]

    work = np.arange(2 * count)
    pairs = Pairs(
        References(pa.Table.from_pylist(references, REFERENCES)),
        Works(pa.Table.from_pylist(works, WORKS)),
        work // 2,
        work,
    )
    size = pairs.size
    return Examples(gather_evidence(pairs), work % 2 == 0, np.full(size, fold), np.ones(size))


def damaged_references(labelled: LabelledSet, seed: int) -> pa.Table:
    """The set's strings as if they came out of PDFs."""
    random = Random(seed)
    rows = [
        {"id": row["id"], "unstructured": damage(row["unstructured"], random)}
        for row in labelled.references.select(["id", "unstructured"]).to_pylist()
        if row["unstructured"]
    ]
    return pa.Table.from_pylist(rows, _WITH_ID)


def untitled_references(labelled: LabelledSet, count: int, seed: int) -> LabelledSet:
    """References in physics and chemistry style. Half cite works taken out of the catalog."""
    random = Random(seed)
    cited = random.sample(list(_citable(labelled.works)), count)
    rows = [
        {"id": work["work_id"], "unstructured": as_string(work, True, random)} for work in cited
    ]
    removed = {row["id"] for row in rows[::2]}
    is_kept = [work_id not in removed for work_id in labelled.works["work_id"].to_pylist()]
    truth = {row["id"]: {row["id"]} - removed for row in rows}
    return LabelledSet(labelled.works.filter(is_kept), pa.Table.from_pylist(rows, _WITH_ID), truth)


def _citable(works: pa.Table) -> Iterator[Row]:
    for work in works.to_pylist():
        if all(work[name] for name in ("authors", "year", "container", "volume", "first_page")):
            yield work
