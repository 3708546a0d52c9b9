"""Drop the candidates that plainly are something else, before the costly evidence."""

import numpy as np
import pyarrow as pa
from numpy import ndarray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from citelake.matching import words
from citelake.matching.evidence.pairs import Pairs, Side
from citelake.matching.references import References
from citelake.matching.works import Works

MIN_SHARE = 0.5
MIN_SIMILARITY = 0.6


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
