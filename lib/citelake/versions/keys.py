"""Computes the blocking keys under which two versions, or two copies, of a work meet."""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.keys import KeyCollector, KeyType, add_work_title_keys
from citelake.matching.works import Works

# These follow the matcher's own types of key.
AUTHOR_LIST, FIRST_AUTHORS, COPY = range(len(KeyType), len(KeyType) + 3)


def version_keys(works: Works) -> tuple[ndarray, ndarray]:
    """Returns the works' distinct keys, as parallel arrays of rows and keys."""
    keys = KeyCollector(works.size)
    surnames = [works.surname(place) for place in range(3)]
    add_work_title_keys(keys, works, surnames)

    # Sums, since the order of authors may change.
    rows, names = list_surnames(works)
    author_list = np.zeros(works.size, np.uint64)
    np.add.at(author_list, rows, names)
    keys.add(AUTHOR_LIST, author_list)
    for a, b in ((0, 1), (0, 2), (1, 2)):
        keys.add(FIRST_AUTHORS, (surnames[a] + surnames[b]) * (surnames[b] != 0))

    title = works.title.hash_of(works.title.row_start, works.main_title_end)
    keys.add(COPY, title, works.volume, works.page)
    keys.add(COPY, title + surnames[0], works.year)
    return keys.distinct()


def list_surnames(works: Works) -> tuple[ndarray, ndarray]:
    """Returns the row and the hashed surname of each author. A group goes by its first word."""
    rows, family = np.repeat(np.arange(works.size), works.author_count), works.family
    is_group = family.count(family.is_a(words.GROUP)) > 0
    token = np.where(is_group, family.nth(~family.is_a(words.STOPWORD)), works.surname_token)
    return rows, ragged.take(family.hash, token)
