"""Reduces references to the few fields by which they are clustered. Imports no Spark."""

import numpy as np
import pyarrow as pa
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.keys import journal_before_volume
from citelake.matching.references import AUTHORS, STRING, References
from citelake.outside.titles import is_content, title_tokens

MAX_LETTERS = 400
MIN_TITLE_WORDS = 2
MIN_DISTINCTIVE_WORDS = 4
_MAX_ISSUE = 12
# Texts hold only folded letters and digits. Missing is "" or 0.
FIELDS = pa.schema(
    [
        *((name, pa.string()) for name in ("title_key", "name", "second_name", "letters")),
        *((name, pa.int64()) for name in ("year_key", "volume_key", "page", "journal", "marks")),
        *((name, pa.bool_()) for name in ("is_distinctive", "is_vague")),
    ]
)


def clustering_fields(references: References) -> pa.RecordBatch:
    """Returns a row of FIELDS for each reference."""
    tokens = references.tokens
    in_title, content = title_tokens(references), is_content(references)
    names = name_tokens(references, in_title)
    word_count = tokens.count(in_title & content)
    is_distinctive = word_count >= MIN_DISTINCTIVE_WORDS
    has_title = is_distinctive | ((word_count >= MIN_TITLE_WORDS) & (names[0] >= 0))
    in_title &= has_title[tokens.row]
    # In a string, a small number at the end is as likely to be the issue.
    is_page = references.has_page_range | (references.page > _MAX_ISSUE * references.is_string)
    has_place = (references.volume > 0) & is_page

    def text(first: ndarray, last: ndarray) -> list[bytes]:
        start, end = ragged.take(tokens.start, first), ragged.take(tokens.end, last)
        return tokens.cut(start, np.minimum(end, start + MAX_LETTERS))

    everything = np.ones(len(in_title), bool)
    # The numeral of "Part II" looks like initials, and so is not among the title's tokens.
    runs_on = ragged.lag(in_title) & (tokens.gap_before == 0)
    is_mark = (in_title | runs_on) & tokens.is_a(words.CORRECTION | words.NUMERAL)
    columns = [
        text(tokens.nth(in_title), tokens.nth(in_title, -1)),
        *(text(name, name) for name in names),
        text(tokens.nth(everything), tokens.nth(everything, -1)),
        references.year,
        references.volume * has_place,
        references.page * has_place,
        journal_before_volume(references) * has_place,
        ragged.total(tokens.row, is_mark * (tokens.hash >> np.uint64(32)), references.size),
        is_distinctive,
        ~has_title & ~has_place & _says_too_little(references, content),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=FIELDS)


def name_tokens(references: References, in_title: ndarray) -> list[ndarray]:
    """Finds each reference's first two names. In a string, they precede the title."""
    tokens = references.tokens
    precedes_title = np.arange(len(in_title)) < tokens.nth(in_title)[tokens.row]
    is_untitled = (tokens.count(in_title) == 0)[tokens.row]
    in_string = (tokens.field == STRING) & (precedes_title | is_untitled)
    is_name = references.is_name & is_content(references) & (in_string | (tokens.field == AUTHORS))
    return [tokens.nth(is_name, place) for place in range(2)]


def _says_too_little(references: References, content: ndarray) -> ndarray:
    """Tells whether even two identical texts may mean different works: "Smith 2001"."""
    return (references.tokens.count(content) < MIN_DISTINCTIVE_WORDS) | (references.year == 0)
