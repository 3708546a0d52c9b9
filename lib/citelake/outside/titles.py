"""Guesses which tokens of a reference are its title, with no catalog to confirm the guess."""

import numpy as np
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.references import CONTAINER, STRING, TITLE, References
from citelake.matching.tokens import CLOSE, COMMA, OPEN, QUOTE, STOP

_VENUE = words.JOURNAL | words.MEETING | words.PREPRINT
_NOT_CONTENT = words.STOPWORD | words.FILLER | words.MONTH | words.GENERIC
# Each is a factor on a piece's length.
_QUOTED, _AFTER_DATE, _UNLIKELY, _LATER = 6, 3, 0.2, 0.5
_MAX_NAME_TOKENS = 5
_MIN_PLAUSIBLE_LENGTH = 15


def is_content(references: References) -> ndarray:
    """Marks the words that can tell one work from another."""
    tokens = references.tokens
    return ~tokens.is_number & (tokens.length > 1) & ~tokens.is_a(_NOT_CONTENT)


def title_tokens(references: References) -> ndarray:
    """Marks the tokens of each reference's title. One that shows only a venue has none."""
    tokens = references.tokens
    piece, first, last = _pieces(references)
    row, field = tokens.row[first], tokens.field[first]

    def total(values: ndarray) -> ndarray:
        return ragged.total(piece, values, len(first))

    size, has_lower = last - first + 1, total(tokens.is_lower & (tokens.length > 3)) > 0
    is_quoted = tokens.gap_before[first] & QUOTE != 0
    is_after_date = ragged.lag(references.is_year)[first] & (first > tokens.first[row])
    is_venue = (total(tokens.is_a(_VENUE)) > 0) & ~has_lower & ~is_quoted
    is_publisher = (total(tokens.is_a(words.BOOK)) > 0) & ~has_lower & ~is_quoted
    is_venue |= (is_publisher | _opens_venue(references)[first]) & ~is_after_date
    is_names = ~has_lower & (size <= _MAX_NAME_TOKENS) & ~is_quoted & ~is_after_date
    is_names &= total(tokens.is_a(words.STOPWORD) & ~tokens.is_a(words.PARTICLE)) == 0
    is_names &= _may_be_author(references)[first]

    length = total(tokens.length * is_content(references)) * np.isin(field, (CONTAINER, STRING))
    score = length * ~is_venue * np.where(is_names, _UNLIKELY, 1)
    # Journal, publisher and place all follow the title.
    is_plausible = score >= _MIN_PLAUSIBLE_LENGTH
    earlier = np.cumsum(is_plausible) - is_plausible
    earlier -= earlier[ragged.offsets(row, references.size)[row]]
    score *= _LATER**earlier * np.select([is_quoted, is_after_date], [_QUOTED, _AFTER_DATE], 1)
    # Beside a volume, a container is a journal. Without one, it is often a book.
    score[(field == CONTAINER) & (references.volume[row] > 0)] = 0

    best = ragged.argmax(row, score, references.size)
    # "Data for" and "Comment on" make another work's title of the one that follows.
    is_prefix = (total(tokens.is_a(words.NOTICE)) > 0) & tokens.is_a(words.STOPWORD)[last]
    is_guessed = (piece == best[tokens.row]) | ((piece + 1 == best[tokens.row]) & is_prefix[piece])
    return np.where(references.has_title_field[tokens.row], tokens.field == TITLE, is_guessed)


def _pieces(references: References) -> tuple[ndarray, ndarray, ndarray]:
    """Splits the phrases again where a comma or a bracket leads on to a name, place or number."""
    tokens = references.tokens
    is_set_off = (tokens.gap_before & (COMMA | OPEN | CLOSE) != 0) & (tokens.field == STRING)
    goes_on = tokens.is_lower & ~tokens.is_a(words.FILLER | words.BOOK | words.GENERIC)
    # "In" opens the name of a book or meeting.
    goes_on &= tokens.length != 2
    in_quotes = (tokens.gap_before[references.phrase_first] & QUOTE != 0)[references.phrase]
    # A style that has a full stop after the date has one after the title too.
    follows_date = ragged.lag(references.is_year) & (tokens.gap_before & STOP != 0)
    goes_on |= follows_date[references.phrase_first][references.phrase] & (
        tokens.gap_before == COMMA
    )
    starts = ragged.starts_group(references.phrase) | (is_set_off & ~goes_on & ~in_quotes)
    return np.cumsum(starts) - 1, np.flatnonzero(starts), np.flatnonzero(ragged.lead(starts, True))


def _opens_venue(references: References) -> ndarray:
    """Marks "In" and "Proceedings", which open the name of a book or meeting."""
    tokens = references.tokens
    is_in = tokens.is_a(words.STOPWORD) & (tokens.length == 2) & (tokens.initial == ord("i"))
    return (is_in | tokens.is_a(words.MEETING)) & (tokens.field == STRING)


def _may_be_author(references: References) -> ndarray:
    """Marks what precedes an early year or the first full stop, and else the very start."""
    tokens = references.tokens
    index, content = np.arange(len(tokens.row)), is_content(references)

    def precedes(end: ndarray) -> ndarray:
        has_text_after = (end >= 0) & (tokens.count((index > end[tokens.row]) & content) > 1)
        return (index <= end[tokens.row]) & has_text_after[tokens.row]

    stop = tokens.nth((tokens.gap_after & STOP != 0) & (tokens.length > 2))
    opens = (index < tokens.first[tokens.row] + 3) & (
        (index <= stop[tokens.row]) | (stop < 0)[tokens.row]
    )
    return precedes(tokens.nth(references.is_year)) | precedes(stop) | opens
