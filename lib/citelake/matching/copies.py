"""Recognise one work that the catalog lists twice, because its sources share no identifier."""

import numpy as np
from numpy import ndarray
from rapidfuzz import fuzz, process

from citelake.matching.works import Works

MIN_TITLE_SIMILARITY = 95
# A shorter title, such as "Editorial", may recur with the same author in the same year.
MIN_DISTINCTIVE_TITLE = 20


def are_copies(works: Works, a: ndarray, b: ndarray) -> ndarray:
    """Whether rows `a` and `b` agree in all that both state. Two DOIs are always two works."""
    result = (a != b) & ~(works.has_doi[a] & works.has_doi[b])
    for values in (works.year, works.volume, works.issue, works.page, works.surname(0)):
        result &= (values[a] == values[b]) | (values[a] == 0) | (values[b] == 0)
    result &= works.is_preprint[a] == works.is_preprint[b]
    same_page = (works.page[a] == works.page[b]) & (works.page[a] > 0)
    result &= same_page | (works.title_length[a] >= MIN_DISTINCTIVE_TITLE)

    rows, title = np.flatnonzero(result), works.title
    ours, theirs = (title.cut(title.row_start[w[rows]], title.row_end[w[rows]]) for w in (a, b))
    result[rows] = process.cpdist(ours, theirs, scorer=fuzz.ratio) >= MIN_TITLE_SIMILARITY
    return result
