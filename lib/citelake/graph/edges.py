"""Derives the rows of `matches` and `citations` from linked references. Imports no Spark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.graph import rules
from citelake.matching import ragged
from citelake.schema.arrow import columns_of


def as_matches(linked: pa.Table) -> pa.Table:
    """Adds `cited_doi`, and marks a link from a work to itself, which is no edge."""
    cites_itself = pc.equal(linked["cited_id"], linked["citing_id"]).fill_null(False)
    status = pc.if_else(cites_itself, rules.SELF, linked["status"])
    cited_doi = _doi_of(pc.coalesce(linked["cited_id"], linked["identifier"]))
    return pa.table(columns_of(linked) | {"status": status, "cited_doi": cited_doi})


def in_order(matches: pa.Table) -> pa.Table:
    """Sorts references as their table is sorted. Of two rows of one reference, the last stays."""
    keys = [_ranks(matches[name]) for name in ("citing_id", "source", "record_id")]
    keys.append(matches["ref_index"].to_numpy())
    order = np.lexsort(keys[::-1])
    return matches.take(order[ragged.lead(_starts_run(keys, order), True)])


def distinct_edges(matches: pa.Table) -> pa.Table:
    """Returns one row per citing and cited work, with its most trusted reference's verdict.

    The references are in order, which breaks ties, and so are the edges.
    """
    statuses = pa.array(rules.EDGE_STATUSES)
    links = matches.filter(pc.is_in(matches["status"], statuses))
    pair = [_ranks(links["citing_id"]), _ranks(links["cited_id"])]
    trust = pc.index_in(links["status"], statuses)
    # A DOI from Crossref's own matcher is a guess too.
    is_guess = pc.equal(links["asserted_by"], "crossref").fill_null(False)
    order = np.lexsort([is_guess, pc.negate(links["score"]), trust, *pair[::-1]])
    edges = links.take(order[_starts_run(pair, order)])

    by_source = [*pair, _ranks(links["source"])]
    order = np.lexsort(by_source[::-1])
    order = order[_starts_run(by_source, order)]
    offsets = np.append(np.flatnonzero(_starts_run(pair, order)), len(order))
    sources = pa.ListArray.from_arrays(offsets, links["source"].take(order).combine_chunks())
    return pa.table(
        columns_of(edges) | {"citing_doi": _doi_of(edges["citing_id"]), "sources": sources}
    )


def _ranks(texts: pa.ChunkedArray) -> np.ndarray:
    """Replaces texts by numbers in the same order. Only the distinct ones are compared."""
    encoded = texts.combine_chunks().dictionary_encode()
    return pc.rank(encoded.dictionary).to_numpy().astype(np.int32)[encoded.indices]


def _starts_run(keys: list[np.ndarray], order: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce([ragged.starts_group(key[order]) for key in keys])


def _doi_of(identifiers: pa.ChunkedArray) -> pa.ChunkedArray:
    dois = pc.if_else(pc.starts_with(identifiers, "doi:"), identifiers, None)
    return pc.binary_replace_slice(dois, 0, len("doi:"), "")
