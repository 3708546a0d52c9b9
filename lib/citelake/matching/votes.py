"""How shared keys choose the few candidates whose evidence is worth weighing.

A shared key is a vote of its family's weight // (works with that key + DAMPING). Candidates are the
works with the most votes, then the lowest number. `graph.fuzzy` applies the same rule in Spark.
"""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged
from citelake.matching.keys import FAMILY_MASK, Family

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
