"""The 64-bit keys through which references find their candidates.

A work emits every key by which it might be sought. A reference emits the few that its guessed
parts give. Title keys hash a fixed number of letters from the start of a word, spaces ignored.
"""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.references import CONTAINER, References
from citelake.matching.tokens import Tokens
from citelake.matching.works import Works

# Stored with a lake. Raise it with any change to the keys that a work emits.
KEY_SCHEME = 1

# A key that more works share says too little, and is dropped.
MAX_BLOCK = 50

LONG_WINDOW = 24
SHORT_WINDOW = 12
MAX_WINDOWS = 12
MIN_ANCHOR_LENGTH = 4
# A reference whose best phrase is shorter may well have no title.
MIN_SURE_TITLE = 45

(
    _WINDOW,
    _WHOLE_TITLE,
    _AUTHOR_TITLE,
    _YEAR_TITLE,
    _AUTHOR_VOLUME_PAGE,
    _AUTHOR_YEAR_PAGE,
    _AUTHOR_YEAR_VOLUME,
    _YEAR_VOLUME_PAGE,
    _JOURNAL_VOLUME_PAGE,
) = range(1, 10)


class _Keys:
    """Collects keys, each with the row that emitted it."""

    def __init__(self, size: int) -> None:
        self._all_rows = np.arange(size)
        self._rows: list[ndarray] = []
        self._keys: list[ndarray] = []

    def add(self, family: int, *parts: ndarray, rows: ndarray | None = None) -> None:
        """Add a key wherever no part is 0."""
        is_complete = np.logical_and.reduce([part != 0 for part in parts])
        key = np.full(is_complete.sum(), family << 56, np.uint64)
        for part in parts:
            key = mix(key, part[is_complete])
        self._rows.append((self._all_rows if rows is None else rows)[is_complete])
        self._keys.append(key.view(np.int64))

    def distinct(self) -> tuple[ndarray, ndarray]:
        rows, keys = np.concatenate(self._rows), np.concatenate(self._keys)
        _, index = np.unique(keys + rows, return_index=True)
        index = index[np.argsort(rows[index], kind="stable")]
        return rows[index], keys[index]


def mix(hashes: ndarray, part: ndarray) -> ndarray:
    mixed = (hashes ^ part.astype(np.uint64)) * np.uint64(0xD6E8FEB86659FD93)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(32))


def work_keys(works: Works) -> tuple[ndarray, ndarray]:
    """Each distinct pair of a work's row and a key."""
    keys, title = _Keys(works.size), works.title
    is_anchor = _is_anchor(title)
    anchors = np.flatnonzero(is_anchor & (title.start + LONG_WINDOW <= title.row_end[title.row]))
    anchors = anchors[ragged.rank(title.row[anchors]) < MAX_WINDOWS]
    starts = title.start[anchors]
    keys.add(_WINDOW, title.hash_of(starts, starts + LONG_WINDOW), rows=title.row[anchors])

    surnames = [works.surname(place) for place in range(3)]
    for end in (title.row_end, works.main_title_end):
        opening = _window(title, title.row_start, end, LONG_WINDOW)
        keys.add(_WHOLE_TITLE, title.hash_of(title.row_start, end))
        keys.add(_YEAR_TITLE, works.year, opening)
        for surname in surnames:
            keys.add(_AUTHOR_TITLE, surname, _window(title, title.row_start, end, SHORT_WINDOW))
    for place in range(3):
        window = _window_at(title, title.nth(is_anchor, place), title.row_end, SHORT_WINDOW)
        keys.add(_AUTHOR_TITLE, surnames[0], window)

    keys.add(_AUTHOR_VOLUME_PAGE, surnames[0], works.volume, works.page)
    keys.add(_AUTHOR_YEAR_PAGE, surnames[0], works.year, works.page)
    keys.add(_AUTHOR_YEAR_VOLUME, surnames[0], works.year, works.volume)
    keys.add(_YEAR_VOLUME_PAGE, works.year, works.volume, works.page)
    container = works.container
    for field in (0, 1):
        journal = _last_initials(container, container.field == field)
        keys.add(_JOURNAL_VOLUME_PAGE, journal, works.volume, works.page)
    return keys.distinct()


def reference_keys(references: References) -> tuple[ndarray, ndarray]:
    """Each distinct pair of a reference's row and a key."""
    keys, tokens = _Keys(references.size), references.tokens
    surnames = [ragged.pick(tokens.hash, references.name(place)) for place in range(2)]
    _add_title_keys(keys, references, surnames)

    year, volume, page = references.year, references.volume, references.page
    # The loosest keys are for references that may have nothing better.
    is_terse = references.title_end - references.title_start < MIN_SURE_TITLE
    for surname in surnames:
        keys.add(_AUTHOR_VOLUME_PAGE, surname, volume, page)
        keys.add(_AUTHOR_YEAR_PAGE, surname * is_terse, year, page)
        # A lone number is taken for the page, but may be the volume.
        keys.add(_AUTHOR_YEAR_VOLUME, surname * is_terse, year, np.where(volume, volume, page))
    keys.add(_AUTHOR_VOLUME_PAGE, surnames[0], references.other_volume, page)
    keys.add(_YEAR_VOLUME_PAGE, year * is_terse, volume, page)
    keys.add(_JOURNAL_VOLUME_PAGE, _journal_before_volume(references), volume, page)

    rows, values = keys.distinct()
    is_sought = references.has_enough_text[rows]
    return rows[is_sought], values[is_sought]


def _add_title_keys(keys: _Keys, references: References, surnames: list[ndarray]) -> None:
    tokens = references.tokens
    is_anchor = _is_anchor(tokens)
    for order, phrase in enumerate(references.likely_titles):
        start, end = references.letters_of(phrase)
        anchors = is_anchor & (references.phrase == phrase[tokens.row])
        fitting = anchors & (tokens.start + LONG_WINDOW <= end[tokens.row])
        chosen = np.flatnonzero(fitting)
        rows = tokens.row[chosen]
        place, last = ragged.rank(rows), tokens.count(fitting)[rows] - 1
        is_wanted = place == 0
        if order < 2:
            is_wanted |= place == last
        if order == 0:
            is_wanted |= (place == last // 3) | (place == 2 * last // 3)
        starts = tokens.start[chosen[is_wanted]]
        keys.add(_WINDOW, tokens.hash_of(starts, starts + LONG_WINDOW), rows=rows[is_wanted])

        opening = _window(tokens, start, end, SHORT_WINDOW)
        keys.add(_AUTHOR_TITLE, surnames[0], opening)
        if order < 2:
            keys.add(_AUTHOR_TITLE, surnames[1], opening)
            keys.add(_WHOLE_TITLE, tokens.hash_of(start, end) * (end - start >= SHORT_WINDOW))
        if order == 0:
            keys.add(_YEAR_TITLE, references.year, _window(tokens, start, end, LONG_WINDOW))
            window = _window_at(tokens, tokens.nth(anchors, 1), end, SHORT_WINDOW)
            keys.add(_AUTHOR_TITLE, surnames[0], window)


def _is_anchor(tokens: Tokens) -> ndarray:
    return tokens.length >= MIN_ANCHOR_LENGTH


def _window(tokens: Tokens, start: ndarray, end: ndarray, length: int) -> ndarray:
    return tokens.hash_of(start, np.minimum(start + length, end))


def _window_at(tokens: Tokens, token: ndarray, end: ndarray, length: int) -> ndarray:
    start = np.where(token >= 0, ragged.pick(tokens.start, token), end)
    return _window(tokens, start, end, length)


def _last_initials(tokens: Tokens, chosen: ndarray) -> ndarray:
    """The first letters of the last two words, which a journal's abbreviation keeps."""
    is_skipped = tokens.is_a(words.FUNCTION | words.FILLER | words.MONTH) | tokens.is_number
    last, previous = (tokens.nth(chosen & ~is_skipped, place) for place in (-1, -2))
    initial = tokens.initial.astype(np.int64)
    return ragged.pick(initial, last) + 256 * ragged.pick(initial, previous)


def _journal_before_volume(references: References) -> ndarray:
    tokens = references.tokens
    precedes_volume = np.arange(len(tokens.row)) < references.volume_token[tokens.row]
    may_be_journal = references.is_string[tokens.row] | (tokens.field == CONTAINER)
    return _last_initials(tokens, precedes_volume & may_be_journal)
