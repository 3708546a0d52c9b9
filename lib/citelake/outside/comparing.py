"""Decides whether two references cite the same work. Imports no Spark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray
from rapidfuzz import fuzz, process

MIN_TITLE_FOUND = 90  # percent of its letters, in order, in the other reference
MIN_NAME_FOUND = 85
_OPENING = 16


def agreement(a: pa.RecordBatch, b: pa.RecordBatch) -> ndarray:
    """Scores how surely each row of `a` cites the work of that in `b`; 0 means that it does not.

    Both have the columns of `fields.FIELDS`. Editions are different works.
    """

    def same(name: str) -> ndarray:
        values = a[name].to_numpy()
        return (values == b[name].to_numpy()) & (values != 0)

    def both(name: str) -> ndarray:
        return _is_given(a[name]) & _is_given(b[name])

    def found(part: pa.Array, other_part: pa.Array) -> ndarray:
        return np.stack([_found(part, b["letters"]), _found(other_part, a["letters"])])

    names, second_names = (
        found(a[name], b[name]) >= MIN_NAME_FOUND for name in ("name", "second_name")
    )
    second_names |= ~np.stack([_is_given(a["second_name"]), _is_given(b["second_name"])])
    # "Bank of England" is not "Bank of Japan", but "Aha, Kibler" is "David Aha, Dennis Kibler".
    names_agree = (names & second_names).any(axis=0) & both("name")
    is_distinctive = _is_given(a["is_distinctive"]) & _is_given(b["is_distinctive"])
    may_share_authors = names_agree | (is_distinctive & (names.all(axis=0) | ~both("name")))

    titles = found(a["title_key"], b["title_key"])
    openings = found(*(pc.utf8_slice_codeunits(one["title_key"], 0, _OPENING) for one in (a, b)))
    same_title = titles.min(axis=0) >= MIN_TITLE_FOUND
    # One of them may lack the subtitle, or run on into the venue.
    same_opening = (titles.max(axis=0) >= MIN_TITLE_FOUND) & (openings.min(axis=0) == 100)

    same_year, same_place = same("year_key"), same("volume_key") & same("page")
    year_gap = np.abs(a["year_key"].to_numpy() - b["year_key"].to_numpy()) * both("year_key")
    other_place = both("page") & ~same("page") & ~_is_page_range_joined(a["page"], b["page"])
    by_title = may_share_authors & ~other_place & (a["marks"].to_numpy() == b["marks"].to_numpy())
    may_share_year = ~_is_given(a["year_key"]) | (same("page") & (year_gap <= 1))
    by_title &= (same_year & (same_title | same_opening)) | (
        same_title & names_agree & may_share_year
    )
    by_place = same_place & (year_gap <= 1)
    by_place &= names_agree | same_title | (same_year & same("journal") & ~both("name"))
    by_place &= ~both("title_key") | (titles.max(axis=0) >= 75)

    score = 1 + titles.min(axis=0) + 100 * same_year + 200 * same_place
    return score * (by_title | by_place)


def _is_given(values: pa.Array) -> ndarray:
    lengths = pc.binary_length(values) if pa.types.is_string(values.type) else values
    return lengths.to_numpy(zero_copy_only=False) != 0


def _found(parts: pa.Array, texts: pa.Array) -> ndarray:
    """Returns how well each part fits anywhere in its text, in percent. An empty part fits none."""
    scores = process.cpdist(
        parts.to_pylist(),
        texts.to_pylist(),
        scorer=fuzz.partial_ratio,
        score_cutoff=75,
        dtype=np.int32,
    )
    return scores * _is_given(parts)


def _is_page_range_joined(a: pa.Array, b: pa.Array) -> ndarray:
    """Tells whether one page is the other with the last page glued on, as text from PDFs has it."""
    low, high = np.sort(np.stack([a.to_numpy(), b.to_numpy()]), axis=0)
    digits = np.floor(np.log10(np.maximum(low, 1))).astype(np.int64) + 1
    return (high // 10**digits == low) | (high // 10 ** (digits + 1) == low)
