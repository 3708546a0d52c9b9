"""Gives each reference its verdict, from what its identifiers and its text led to.

Tables with a row for each reference are in the references' order. Imports no Spark.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.graph import rules
from citelake.graph.parsing import PARSED
from citelake.schema.arrow import columns_of
from citelake.schema.columns import DOUBLE, INT, REFERENCE, STRING

# What the rules read of a reference.
LINKABLE = pa.schema([*PARSED, REFERENCE.field("asserted_by")])
# An identifier that the lake knows, at its place in a reference's list. No work if works share it.
HITS = pa.schema({"position": INT, "at": INT, "work_id": STRING, "year": INT})
# The matcher's verdict, and what the rules read of the work that it names.
FUZZY = pa.schema(
    {"work_id": STRING, "status": STRING, "reason": STRING, "score": DOUBLE, "year": INT}
    | dict.fromkeys(rules.WORK_IDENTIFIER_FIELDS, STRING)
)
VERDICTS = pa.schema(
    dict.fromkeys(["cited_id", "identifier", "status", "reason", "asserted_by"], STRING)
    | {"score": DOUBLE, "cited_year": INT}
)


def best_hits(hits: pa.Table, reference_count: int) -> pa.Table:
    """Returns each reference's first identifier that resolves, else its first shared one."""
    ordered = hits.take(np.lexsort((hits["at"], hits["work_id"].is_null())))
    positions = pa.array(np.arange(reference_count), INT)
    return ordered.take(pc.index_in(positions, ordered["position"]))


def needs_matching(references: pa.Table, exact: pa.Table) -> pa.Array:
    has_only_isbn = pc.starts_with(_element(references["identifiers"], 0), rules.ISBN)
    is_open = pc.or_(exact["work_id"].is_null(), has_only_isbn.fill_null(False))
    return pc.and_(is_open, references["has_text"])


def with_verdicts(references: pa.Table, exact: pa.Table, fuzzy: pa.Table | None) -> pa.Table:
    """Adds the columns of VERDICTS. `fuzzy` is null where a text was not matched."""
    identifiers, size = references["identifiers"], len(references)
    has_identifiers = pc.greater(pc.list_value_length(identifiers), 0)
    if fuzzy is None:
        fuzzy = pa.table([pa.nulls(size, field.type) for field in FUZZY], schema=FUZZY)
    else:
        fuzzy = _accepted(fuzzy, identifiers)

    cited_id = pc.coalesce(fuzzy["work_id"], exact["work_id"])
    is_exact = pc.equal(exact["work_id"], cited_id).fill_null(False)
    is_fuzzy = pc.and_not(fuzzy["status"].is_valid(), is_exact)
    is_shared = pc.and_not(exact["at"].is_valid(), is_exact)

    at = exact["at"].fill_null(0)
    tried = _element(identifiers, at.to_numpy())
    is_in_text = pc.and_(has_identifiers, pc.greater_equal(at, references["field_count"]))
    kind = pc.list_element(pc.split_pattern(tried, ":", max_splits=1), 0)
    best = references["best_identifier"]

    verdicts = {
        "cited_id": cited_id,
        "identifier": pc.if_else(pc.and_not(pc.starts_with(best, "doi:"), is_exact), best, tried),
        "status": _first_case(
            (is_exact, rules.EXACT),
            (is_fuzzy, fuzzy["status"]),
            (is_shared, rules.AMBIGUOUS),
            (has_identifiers, rules.EXTERNAL),
            otherwise=rules.UNMATCHED,
        ),
        "reason": _first_case(
            (is_fuzzy, fuzzy["reason"]),
            (is_shared, _concat(rules.SHARED, kind)),
            (is_in_text, _concat(kind, rules.IN_TEXT)),
            (has_identifiers, kind),
            (references["has_text"], "no_identifier"),
            otherwise=rules.NO_TEXT,
        ),
        "asserted_by": _first_case(
            (pc.and_(is_fuzzy, cited_id.is_valid()), "citelake"),
            (is_in_text, "text"),
            (has_identifiers, references["asserted_by"]),
        ),
        "score": pc.if_else(is_exact, 1.0, fuzzy["score"]),
        "cited_year": pc.if_else(is_exact, exact["year"], fuzzy["year"]),
    }
    return pa.table(columns_of(references) | verdicts)


def _accepted(fuzzy: pa.Table, identifiers: pa.ChunkedArray) -> pa.Table:
    """Blanks the verdict on a reference with an identifier, unless it has a `fallback_reason`."""
    has_identifiers = pc.greater(pc.list_value_length(identifiers), 0)
    is_fallback = pc.and_(has_identifiers, fuzzy["work_id"].is_valid()).combine_chunks()
    links = zip(
        identifiers.filter(is_fallback).to_pylist(),
        fuzzy.filter(is_fallback).to_pylist(),
        strict=True,
    )
    fallbacks = [rules.fallback_reason(own, one, one["reason"], one["score"]) for own, one in links]
    reasons = pc.if_else(has_identifiers, None, fuzzy["reason"]).combine_chunks()
    reasons = pc.replace_with_mask(reasons, is_fallback, pa.array(fallbacks, STRING))
    accepted = fuzzy.take(pc.if_else(reasons.is_valid(), np.arange(len(fuzzy)), None))
    return accepted.drop_columns("reason").append_column("reason", reasons)


def _element(lists: pa.ChunkedArray, at: np.ndarray | int) -> pa.Array:
    """Takes one element of each list, or null if it is too short."""
    whole = lists.combine_chunks()
    offsets = whole.offsets.to_numpy()
    index = offsets[:-1] + at
    return whole.values.take(pa.array(index, mask=index >= offsets[1:]))


def _concat(*texts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*texts, "")


def _first_case(*cases: tuple[pa.Array, pa.Array | str], otherwise: str | None = None) -> pa.Array:
    conditions, values = zip(*cases, strict=True)
    named = pc.make_struct(*conditions, field_names=list(map(str, range(len(cases)))))
    return pc.case_when(named, *values, pa.scalar(otherwise, STRING))
