"""How shared keys choose the few candidates whose evidence is worth weighing.

A shared key is a vote of its family's weight // (works with that key + DAMPING). Candidates are the
works with the most votes, then the lowest number. `graph.fuzzy` applies the same rule in Spark.
"""

import numpy as np
import pyarrow as pa
from numpy import ndarray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Pairs, Side
from citelake.matching.keys import FAMILY_MASK, Family
from citelake.matching.references import References
from citelake.matching.works import Works

_WEIGHT_OF_FAMILY = {
    Family.TITLE_WINDOW: 600,
    Family.TITLE_ENDING: 400,
    Family.WHOLE_TITLE: 2000,
    Family.YEAR_OPENING: 600,
    Family.AUTHOR_OPENING: 1000,
    Family.AUTHOR_WORD_PAIR: 1000,
    Family.TWO_AUTHORS_YEAR: 400,
    Family.AUTHOR_VOLUME_PAGE: 4000,
    Family.AUTHOR_YEAR_PAGE: 3000,
    Family.AUTHOR_YEAR_VOLUME: 1500,
    Family.AUTHOR_REPORT_NUMBER: 4000,
    Family.YEAR_VOLUME_PAGE: 2000,
    Family.JOURNAL_VOLUME_PAGE: 3000,
}
WEIGHTS = [_WEIGHT_OF_FAMILY[family] for family in Family]
DAMPING = 4
MIN_VOTES = 75
# A candidate has at least the leader's votes divided by this.
MAX_LEAD = 8
MAX_CANDIDATES = 6
MIN_SHARE = 0.5
MIN_SIMILARITY = 0.6


def elect(
    rows: ndarray, numbers: ndarray, keys: ndarray, work_counts: ndarray
) -> tuple[ndarray, ndarray]:
    """From one entry per shared key, the pairs of a reference's row and a work's number, sorted."""
    votes = np.array(WEIGHTS)[keys & FAMILY_MASK] // (work_counts + DAMPING)
    order = np.lexsort((numbers, rows))
    rows, numbers = rows[order], numbers[order]
    firsts = np.flatnonzero(ragged.starts_group(rows) | ragged.starts_group(numbers))
    rows, numbers, votes = rows[firsts], numbers[firsts], np.add.reduceat(votes[order], firsts)

    order = np.lexsort((numbers, -votes, rows))
    place, votes = ragged.rank(rows[order]), votes[order]
    leader = votes[np.arange(len(order)) - place]
    is_elected = (place < MAX_CANDIDATES) & (votes >= MIN_VOTES) & (votes * MAX_LEAD >= leader)
    elected = np.sort(order[is_elected])
    return rows[elected], numbers[elected]


def shortlist(
    references: References, works: pa.Table | pa.RecordBatch, reference: ndarray, work: ndarray
) -> Pairs:
    """`reference` and `work` give each candidate pair's rows."""
    pairs = Pairs(references, Works(works), reference, work)
    is_kept = _titles_overlap(pairs) | _numbers_overlap(pairs)
    rows, work = np.unique(work[is_kept], return_inverse=True)
    return Pairs(references, Works(pairs.works.table.take(rows)), reference[is_kept], work)


def _titles_overlap(pairs: Pairs) -> ndarray:
    works, references = pairs.works, pairs.references
    title = Side.of_rows(works.title, pairs.work)
    is_found, is_content = title.has_stem_in(pairs.text), ~title.is_a(words.FUNCTION)
    is_main = works.title.end[title.token] <= works.main_title_end[pairs.work][title.pair]
    shares = [title.share(is_found, among) for among in (is_content, is_content & is_main)]

    # Letter by letter too, for text that lost its spaces. The reference may be cut short.
    start, end = references.title_start[pairs.reference], references.title_end[pairs.reference]
    title_start = works.title.row_start[pairs.work]
    title_end = np.minimum(works.title.row_end[pairs.work], title_start + end - start)
    phrases, titles = references.tokens.cut(start, end), works.title.cut(title_start, title_end)
    similarity = process.cpdist(phrases, titles, scorer=Indel.normalized_similarity)
    return (np.maximum(*shares) >= MIN_SHARE) | ((similarity >= MIN_SIMILARITY) & (end > start))


def _numbers_overlap(pairs: Pairs) -> ndarray:
    """Two of year, volume and page, or a report's number."""
    works, text = pairs.works, pairs.text
    pair = text.pair[text.is_number]
    value = pairs.references.tokens.number[text.token[text.is_number]]

    def is_cited(numbers: ndarray) -> ndarray:
        is_same = (value == numbers[pairs.work][pair]) & (value > 0)
        return np.bincount(pair[is_same], minlength=pairs.size) > 0

    count = sum(is_cited(numbers) * 1 for numbers in (works.year, works.volume, works.page))
    return (count >= 2) | is_cited(works.report_number)
