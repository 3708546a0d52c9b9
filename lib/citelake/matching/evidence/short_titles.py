"""Find where a reference gives only the first words of a book's title, as footnotes do."""

import numpy as np
from numpy import ndarray
from rapidfuzz import fuzz, process

from citelake.matching import ragged, words
from citelake.matching.evidence.pairs import Pairs
from citelake.matching.tokens import CLOSE, COMMA, EDGE, OPEN, QUOTE, STOP

MIN_LENGTH = 8  # letters
MIN_SIMILARITY = 86
_ENDS = STOP | COMMA | OPEN | CLOSE | QUOTE | EDGE


def locate_short_titles(pairs: Pairs, is_sought: ndarray) -> ndarray:
    """Return the similarity, start and end of each pair's longest span that opens the title."""
    text, tokens, title = pairs.text, pairs.references.tokens, pairs.works.title
    initial = ragged.take(title.initial, title.nth(title.length > 0))[pairs.work]
    is_sought = is_sought[text.pair]
    firsts = np.flatnonzero(is_sought & (tokens.initial[text.token] == initial[text.pair]))
    is_last = (tokens.gap_after & _ENDS != 0) | ragged.lead(tokens.is_a(words.CITED_ABOVE))
    lasts = np.flatnonzero(is_sought & is_last[text.token])

    edges = ragged.offsets(text.pair[lasts], pairs.size)
    first, last = ragged.explode(np.searchsorted(lasts, firsts), edges[text.pair[firsts] + 1])
    first, last = firsts[first], lasts[last]
    start, end = tokens.start[text.token[first]], tokens.end[text.token[last]]
    pair = text.pair[first]
    work = pairs.work[pair]
    fits = (end - start >= MIN_LENGTH) & (end - start < pairs.works.title_length[work])
    pair, work, start, end = pair[fits], work[fits], start[fits], end[fits]

    openings = title.cut(title.row_start[work], title.row_start[work] + end - start)
    similarity = process.cpdist(
        tokens.cut(start, end), openings, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY
    )
    # A word that is not the title's costs more than its letters bring.
    best = ragged.argmax(pair, (similarity - MIN_SIMILARITY + 1.0) * (end - start), pairs.size)
    offset = tokens.row_start[pairs.reference][pair]
    return np.column_stack(
        [ragged.take(column, best) for column in (similarity / 100, start - offset, end - offset)]
    )
