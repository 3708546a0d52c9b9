"""Turn lists of authors into text, and find the tokens that can be a surname."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.tokens import Tokens

MAX_AUTHORS = 20


def flatten_authors(authors: pa.Array) -> tuple[ndarray, pa.Array, pa.Array]:
    """Flatten each row's first authors into row offsets, given names and family names."""
    counts = pc.list_value_length(authors).fill_null(0).to_numpy()
    starts = authors.offsets.to_numpy()[:-1].astype(np.int64)
    row, index = ragged.explode(starts, starts + np.minimum(counts, MAX_AUTHORS))
    people = authors.values.take(index)
    given, family = pc.struct_field(people, "given"), pc.struct_field(people, "family")
    return ragged.offsets(row, len(authors)), given, pc.coalesce(family, given)


def join_by_row(first: ndarray, names: pa.Array) -> pa.Array:
    lists = pa.ListArray.from_arrays(pa.array(first, pa.int32()), names.fill_null(""))
    return pc.binary_join(lists, ", ")


def is_initials(tokens: Tokens) -> ndarray:
    """Mark tokens such as "JA", unless the whole text is in capitals and this may be "LI"."""
    has_case = (tokens.count(~tokens.is_upper & ~tokens.is_number) > 0)[tokens.row]
    is_short = (tokens.length == 1) | (tokens.is_upper & (tokens.length <= 3) & has_case)
    return is_short & ~tokens.is_number


def is_name(tokens: Tokens) -> ndarray:
    return ~tokens.is_number & ~is_initials(tokens) & ~tokens.is_a(words.PARTICLE)
