"""Match references against a catalog, in one process. `graph.fuzzy` does the same as joins."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy import ndarray

from citelake.matching import ragged
from citelake.matching.candidates import shortlist, top_candidates
from citelake.matching.evidence.describe import describe
from citelake.matching.evidence.gather import gather_evidence
from citelake.matching.evidence.pairs import Pairs
from citelake.matching.keys import MAX_BLOCK, reference_keys, work_keys
from citelake.matching.references import References
from citelake.matching.schema import VERDICTS, WORKS, conform
from citelake.matching.trees import shipped_trees
from citelake.matching.verdicts import MatchResult, decide
from citelake.matching.works import Works

# Small enough for the processor's cache, large enough to hide the cost of each array call.
BATCH_SIZE = 5000


class Catalog(Protocol):
    """Gives the matcher an inverted index of keys, and the works that it points to."""

    def postings(self, keys: ndarray) -> pa.Table:
        """Return the rows (key, work_number) of these distinct keys, except overfull ones."""

    def works(self, numbers: ndarray) -> pa.Table:
        """Return the works with these distinct numbers, in any order."""


class MemoryCatalog:
    def __init__(self, works: pa.Table) -> None:
        self._works = conform(works, WORKS)
        self._order = np.argsort(self._works["work_number"].to_numpy())
        self._sorted_numbers = self._works["work_number"].to_numpy()[self._order]

        keys, numbers = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for batch in map(Works, in_batches(self._works)):
            rows, values = work_keys(batch)
            keys.append(values)
            numbers.append(batch.number[rows])
        all_keys = np.concatenate(keys)
        order = np.argsort(all_keys)
        self._keys, self._numbers = all_keys[order], np.concatenate(numbers)[order]

    def postings(self, keys: ndarray) -> pa.Table:
        starts, ends = _ranges(self._keys, keys)
        _, index = ragged.explode(starts, np.where(ends - starts > MAX_BLOCK, starts, ends))
        return pa.table({"key": self._keys[index], "work_number": self._numbers[index]})

    def works(self, numbers: ndarray) -> pa.Table:
        _, index = ragged.explode(*_ranges(self._sorted_numbers, numbers))
        return pa.table(self._works.take(self._order[index]))


@dataclass(frozen=True)
class Candidate:
    work: dict[str, Any]
    score: float
    evidence: dict[str, str]


@dataclass(frozen=True)
class Explanation:
    work_number: int | None
    work_id: str | None
    status: str
    reason: str
    score: float | None
    candidates: list[Candidate]  # the best first


def match_references(references: pa.Table, catalog: Catalog) -> pa.Table:
    """Return one row of VERDICTS for each reference, in order."""
    batches = [match_pairs(find_pairs(batch, catalog)) for batch in in_batches(references)]
    return pa.Table.from_batches([batch.verdicts for batch in batches], VERDICTS)


def explain_reference(references: pa.Table, catalog: Catalog) -> Explanation:
    """Return the verdict on the table's first row, with every candidate that was scored."""
    pairs = find_pairs(references.slice(0, 1), catalog)
    evidence = gather_evidence(pairs)
    result = decide(pairs, evidence, shipped_trees().log_odds(evidence))
    verdict = result.verdicts.to_pylist()[0]
    candidates = [
        Candidate(work, float(result.scores[pair]), describe(evidence, pair))
        for pair, work in enumerate(pairs.works.table.take(pairs.work).to_pylist())
    ]
    candidates.sort(key=lambda one: (-one.score, one.work["work_id"] != verdict["work_id"]))
    return Explanation(**verdict, candidates=candidates)


def match_pairs(pairs: Pairs) -> MatchResult:
    evidence = gather_evidence(pairs)
    return decide(pairs, evidence, shipped_trees().log_odds(evidence))


def find_pairs(table: pa.Table | pa.RecordBatch, catalog: Catalog) -> Pairs:
    references = References(table)
    rows, numbers = find_candidates(references, catalog)
    distinct, work = np.unique(numbers, return_inverse=True)
    return shortlist(references, catalog.works(distinct).sort_by("work_number"), rows, work)


def find_candidates(references: References, catalog: Catalog) -> tuple[ndarray, ndarray]:
    """Return candidates as sorted parallel arrays of reference rows and work numbers."""
    rows, keys = reference_keys(references)
    order = np.argsort(keys)
    rows, keys = rows[order], keys[order]
    postings = catalog.postings(keys[ragged.starts_group(keys)]).sort_by("key")
    starts, ends = _ranges(postings["key"].to_numpy(), keys)
    which, posting = ragged.explode(starts, ends)
    numbers = postings["work_number"].to_numpy()[posting]
    return top_candidates(rows[which], numbers, keys[which], (ends - starts)[which])


def in_batches(table: pa.Table | pa.RecordBatch) -> Iterator[pa.Table | pa.RecordBatch]:
    for start in range(0, table.num_rows, BATCH_SIZE):
        yield table.slice(start, BATCH_SIZE)


def _ranges(ordered: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
    return np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
