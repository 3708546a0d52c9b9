"""Search an index for each reference's few candidates, and judge them, in one process.

A shared key is a vote of its type's weight // (works with that key + DAMPING). Candidates are the
works with the most votes, then the lowest number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy import ndarray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import ragged, words
from citelake.matching.evidence.gather import describe, gather_evidence
from citelake.matching.evidence.pairs import Pairs
from citelake.matching.keys import KEY_TYPE_MASK, MAX_BLOCK, KeyType, reference_keys, work_keys
from citelake.matching.references import References
from citelake.matching.verdicts import VERDICT_SCHEMA, MatchResult, decide, shipped_trees
from citelake.matching.works import WORK_SCHEMA, Works, as_batch

# Small enough for the processor's cache, large enough to hide the cost of each array call.
BATCH_SIZE = 5000

_WEIGHT_OF_KEY_TYPE = {
    KeyType.TITLE_WINDOW: 600,
    KeyType.TITLE_ENDING: 400,
    KeyType.WHOLE_TITLE: 2000,
    KeyType.YEAR_OPENING: 600,
    KeyType.AUTHOR_OPENING: 1000,
    KeyType.AUTHOR_WORD_PAIR: 1000,
    KeyType.TWO_AUTHORS_YEAR: 400,
    KeyType.AUTHOR_VOLUME_PAGE: 4000,
    KeyType.AUTHOR_YEAR_PAGE: 3000,
    KeyType.AUTHOR_YEAR_VOLUME: 1500,
    KeyType.AUTHOR_REPORT_NUMBER: 4000,
    KeyType.YEAR_VOLUME_PAGE: 2000,
    KeyType.JOURNAL_VOLUME_PAGE: 3000,
    KeyType.AUTHOR_YEAR_VOLUME_PAGE: 4000,
}
WEIGHTS = [_WEIGHT_OF_KEY_TYPE[key_type] for key_type in KeyType]
DAMPING = 4
MIN_VOTES = 75
# A candidate has at least the best one's votes divided by this.
MAX_VOTE_RATIO = 8
MAX_CANDIDATES = 6
# The shortlist needs this share of the title's words, or this similarity of its letters.
MIN_SHARE = 0.5
MIN_BOOK_SHARE = 0.1
MIN_SIMILARITY = 0.6


class WorkIndex(Protocol):
    """Gives the matcher an inverted index of keys, and the works that it points to."""

    def postings(self, keys: ndarray) -> pa.Table:
        """Return the rows (key, work_number) of these distinct keys, except overfull ones."""

    def works(self, numbers: ndarray) -> pa.Table:
        """Return the works with these distinct numbers, in any order."""


class MemoryIndex:
    def __init__(self, works: pa.Table) -> None:
        self._works = as_batch(works, WORK_SCHEMA)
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
        starts, ends = ragged.ranges_of(self._keys, keys)
        _, rows = ragged.explode(starts, np.where(ends - starts > MAX_BLOCK, starts, ends))
        return pa.table({"key": self._keys[rows], "work_number": self._numbers[rows]})

    def works(self, numbers: ndarray) -> pa.Table:
        _, rows = ragged.explode(*ragged.ranges_of(self._sorted_numbers, numbers))
        return pa.table(self._works.take(self._order[rows]))


@dataclass(frozen=True)
class Candidate:
    work: dict[str, Any]
    score: float
    evidence: dict[str, str]


def match_references(references: pa.Table, index: WorkIndex) -> pa.Table:
    """Return one row of VERDICT_SCHEMA for each reference, in order."""
    batches = [match_pairs(find_pairs(batch, index)) for batch in in_batches(references)]
    return pa.Table.from_batches([batch.verdicts for batch in batches], VERDICT_SCHEMA)


def explain_reference(references: pa.Table, index: WorkIndex) -> list[Candidate]:
    """Return every candidate that is scored for the table's first row, the best first."""
    pairs = find_pairs(references.slice(0, 1), index)
    evidence = gather_evidence(pairs)
    result = decide(pairs, evidence, shipped_trees().log_odds(evidence))
    linked = result.verdicts["work_id"][0].as_py()
    candidates = [
        Candidate(work, float(result.scores[pair]), describe(evidence, pair))
        for pair, work in enumerate(pairs.works.table.take(pairs.work).to_pylist())
    ]
    return sorted(candidates, key=lambda one: (-one.score, one.work["work_id"] != linked))


def match_pairs(pairs: Pairs) -> MatchResult:
    evidence = gather_evidence(pairs)
    return decide(pairs, evidence, shipped_trees().log_odds(evidence))


def find_pairs(table: pa.Table | pa.RecordBatch, index: WorkIndex) -> Pairs:
    references = References(table)
    rows, numbers = top_candidates(*_votes(references, index))
    distinct, work = np.unique(numbers, return_inverse=True)
    return shortlist(references, index.works(distinct).sort_by("work_number"), rows, work)


def in_batches(table: pa.Table | pa.RecordBatch) -> Iterator[pa.Table | pa.RecordBatch]:
    for start in range(0, table.num_rows, BATCH_SIZE):
        yield table.slice(start, BATCH_SIZE)


def _votes(references: References, index: WorkIndex) -> tuple[ndarray, ndarray, ndarray]:
    """Return a reference's row, a work's number and a vote for each key that the two share."""
    rows, keys = reference_keys(references)
    order = np.argsort(keys)
    rows, keys = rows[order], keys[order]
    postings = index.postings(keys[ragged.starts_group(keys)]).sort_by("key")
    starts, ends = ragged.ranges_of(postings["key"].to_numpy(), keys)
    which, posting = ragged.explode(starts, ends)
    votes = vote_of(keys, ends - starts)
    return rows[which], postings["work_number"].to_numpy()[posting], votes[which]


def vote_of(keys: ndarray, work_counts: ndarray) -> ndarray:
    return np.array(WEIGHTS)[keys & KEY_TYPE_MASK] // (work_counts + DAMPING)


def top_candidates(rows: ndarray, numbers: ndarray, votes: ndarray) -> tuple[ndarray, ndarray]:
    """Sum each pair's votes, and return the best as sorted reference rows and work numbers."""
    # Sorting one integer for two columns is several times faster than `lexsort`.
    pairs = rows.astype(np.int64) << 32 | numbers
    order = np.argsort(pairs)
    firsts = np.flatnonzero(ragged.starts_group(pairs[order]))
    rows, numbers = np.divmod(pairs[order[firsts]], 1 << 32)
    votes = np.add.reduceat(votes[order].astype(np.int64), firsts)

    order = np.argsort((rows << 32) - votes, kind="stable")
    place, votes = ragged.rank(rows[order]), votes[order]
    best_votes = votes[np.arange(len(order)) - place]
    has_enough = (votes >= MIN_VOTES) & (votes * MAX_VOTE_RATIO >= best_votes)
    top = np.sort(order[has_enough & (place < MAX_CANDIDATES)])
    return rows[top], numbers[top]


def shortlist(
    references: References, works: pa.Table | pa.RecordBatch, reference: ndarray, work: ndarray
) -> Pairs:
    """Keep the pairs whose titles or numbers overlap. `reference` and `work` are their rows."""
    pairs = Pairs(references, Works(works), reference, work)
    is_kept = _titles_overlap(pairs) | _numbers_overlap(pairs)
    return Pairs(references, pairs.works, reference[is_kept], work[is_kept])


def _titles_overlap(pairs: Pairs) -> ndarray:
    works, references, title = pairs.works, pairs.references, pairs.title
    is_found, is_content = title.has_stem_in(pairs.text), ~title.is_a(words.STOPWORD)
    whole_share = title.share(is_found, is_content)
    main_share = title.share(is_found, is_content & pairs.in_main_title)

    # Letter by letter too, for text that lost its spaces. The reference may be cut short.
    start, end = references.title_start[pairs.reference], references.title_end[pairs.reference]
    title_start = works.title.row_start[pairs.work]
    title_end = np.minimum(works.title.row_end[pairs.work], title_start + end - start)
    phrases, titles = references.tokens.cut(start, end), works.title.cut(title_start, title_end)
    similarity = process.cpdist(phrases, titles, scorer=Indel.normalized_similarity)
    # A footnote may give only the first words of a book's title.
    min_share = np.where(works.is_book[pairs.work], MIN_BOOK_SHARE, MIN_SHARE)
    has_share = np.maximum(whole_share, main_share) >= min_share
    return has_share | ((similarity >= MIN_SIMILARITY) & (end > start))


def _numbers_overlap(pairs: Pairs) -> ndarray:
    """Tell whether the reference has two of year, volume and page, or the report's number."""
    works, text = pairs.works, pairs.text
    pair = text.pair[text.is_number]
    value = pairs.references.tokens.number[text.token[text.is_number]]

    def is_cited(numbers: ndarray) -> ndarray:
        is_same = (value == numbers[pairs.work][pair]) & (value > 0)
        return ragged.total(pair, is_same, pairs.size) > 0

    has_volume = is_cited(works.volume) | is_cited(works.year_and_month)
    has_volume |= is_cited(works.issue_as_volume) & is_cited(works.page)
    count = is_cited(works.year) * 1 + has_volume + is_cited(works.page)
    return (count >= 2) | is_cited(works.report_number)
