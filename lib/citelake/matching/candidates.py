"""Choose the few candidates of each reference that are worth the costly evidence.

A shared key is a vote of its type's weight // (works with that key + DAMPING). Candidates are the
works with the most votes, then the lowest number. `graph.fuzzy` applies the same rule in Spark.
"""

import numpy as np
import pyarrow as pa
from numpy import ndarray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Pairs, PairTokens
from citelake.matching.keys import KEY_TYPE_MASK, KeyType
from citelake.matching.references import References
from citelake.matching.works import Works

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


def top_candidates(
    rows: ndarray, numbers: ndarray, keys: ndarray, work_counts: ndarray
) -> tuple[ndarray, ndarray]:
    """Sum the votes of one entry per shared key. Returns sorted reference rows and work numbers."""
    votes = np.array(WEIGHTS)[keys & KEY_TYPE_MASK] // (work_counts + DAMPING)
    order = np.lexsort((numbers, rows))
    rows, numbers = rows[order], numbers[order]
    firsts = np.flatnonzero(ragged.starts_group(rows) | ragged.starts_group(numbers))
    rows, numbers, votes = rows[firsts], numbers[firsts], np.add.reduceat(votes[order], firsts)

    order = np.lexsort((numbers, -votes, rows))
    place, votes = ragged.rank(rows[order]), votes[order]
    best_votes = votes[np.arange(len(order)) - place]
    is_top = (
        (place < MAX_CANDIDATES) & (votes >= MIN_VOTES) & (votes * MAX_VOTE_RATIO >= best_votes)
    )
    top = np.sort(order[is_top])
    return rows[top], numbers[top]


def shortlist(
    references: References, works: pa.Table | pa.RecordBatch, reference: ndarray, work: ndarray
) -> Pairs:
    """Keep the pairs whose titles or numbers overlap. `reference` and `work` are their rows."""
    pairs = Pairs(references, Works(works), reference, work)
    is_kept = _titles_overlap(pairs) | _numbers_overlap(pairs)
    rows, work = np.unique(work[is_kept], return_inverse=True)
    return Pairs(references, Works(pairs.works.table.take(rows)), reference[is_kept], work)


def _titles_overlap(pairs: Pairs) -> ndarray:
    works, references = pairs.works, pairs.references
    title = PairTokens.of_rows(works.title, pairs.work)
    is_found, is_content = title.has_stem_in(pairs.text), ~title.is_a(words.STOPWORD)
    is_main = works.title.end[title.token] <= works.main_title_end[pairs.work][title.pair]
    shares = [title.share(is_found, among) for among in (is_content, is_content & is_main)]

    # Letter by letter too, for text that lost its spaces. The reference may be cut short.
    start, end = references.title_start[pairs.reference], references.title_end[pairs.reference]
    title_start = works.title.row_start[pairs.work]
    title_end = np.minimum(works.title.row_end[pairs.work], title_start + end - start)
    phrases, titles = references.tokens.cut(start, end), works.title.cut(title_start, title_end)
    similarity = process.cpdist(phrases, titles, scorer=Indel.normalized_similarity)
    # A footnote may give only the first words of a book's title.
    has_share = np.maximum(*shares) >= np.where(
        works.is_book[pairs.work], MIN_BOOK_SHARE, MIN_SHARE
    )
    return has_share | ((similarity >= MIN_SIMILARITY) & (end > start))


def _numbers_overlap(pairs: Pairs) -> ndarray:
    """Tell whether the reference has two of year, volume and page, or the report's number."""
    works, text = pairs.works, pairs.text
    pair = text.pair[text.is_number]
    value = pairs.references.tokens.number[text.token[text.is_number]]

    def is_cited(numbers: ndarray) -> ndarray:
        is_same = (value == numbers[pairs.work][pair]) & (value > 0)
        return np.bincount(pair[is_same], minlength=pairs.size) > 0

    has_volume = is_cited(works.volume) | is_cited(works.year_and_month)
    has_volume |= is_cited(works.issue_as_volume) & is_cited(works.page)
    count = is_cited(works.year) * 1 + has_volume + is_cited(works.page)
    return (count >= 2) | is_cited(works.report_number)
