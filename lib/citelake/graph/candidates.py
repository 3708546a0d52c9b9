"""Finds the candidates of texts by their keys, and brings each part the works that it needs."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.engine.blocks import Shuffled
from citelake.engine.parts import Parts, write_parts
from citelake.engine.scratch import Scratch
from citelake.graph.index import TextIndex
from citelake.graph.sorted_join import SortedSide, join_sorted
from citelake.graph.tables import WORK_KEYS, WORKS
from citelake.graph.verdicts import FUZZY
from citelake.matching import search
from citelake.matching.works import MAX_AUTHORS, WORK_SCHEMA
from citelake.schema.arrow import columns_of
from citelake.schema.columns import INT, LONG

# `text` is the text's place in its part.
_SOUGHT = pa.schema({"text": INT, "key": LONG})
_PAIRS = pa.schema({"text": INT, "work_number": LONG})
_VOTES = _PAIRS.append(pa.field("vote", pa.int16()))
_NUMBERS = pa.schema([_PAIRS.field("work_number")])
_WORKS = pa.unify_schemas(
    [WORK_SCHEMA, pa.schema(one for one in FUZZY if one.name in WORKS.column_names)]
)
_KEYS_PER_RANGE = 3_000_000
_WORKS_PER_RANGE = 100_000
_VOTE_BYTES_PER_PASS = 128 * 2**20


def find_candidates(texts: Parts, index: TextIndex, scratch: Scratch) -> Parts:
    """Returns one row per `text` and `work_number`, in order. The texts have `keys`."""

    def keys_of(number: int) -> pa.Table:
        keys = texts.read(number, ["keys"])[0]
        return pa.table([pc.list_parent_indices(keys), pc.list_flatten(keys)], schema=_SOUGHT)

    postings = SortedSide(index.keys, WORK_KEYS.arrow_schema, _KEYS_PER_RANGE, _with_votes)
    votes = join_sorted(scratch, texts.count, keys_of, _SOUGHT, postings, _VOTES)

    pairs = write_parts(scratch, texts.count, _PAIRS, lambda n: [_best_pairs(votes, n)])
    scratch.remove(votes.blocks.folder)
    return pairs


def fetch_works(
    count: int, numbers_of: Callable[[int], pa.ChunkedArray], index: TextIndex, scratch: Scratch
) -> Shuffled:
    """Brings each part the works with its numbers. It gets one once, however often it names it."""

    def distinct_numbers(number: int) -> pa.Table:
        return pa.table([numbers_of(number).drop_null().unique()], schema=_NUMBERS)

    works = SortedSide(index.works, _WORKS, _WORKS_PER_RANGE, _with_first_authors)
    return join_sorted(scratch, count, distinct_numbers, _NUMBERS, works, _WORKS)


def _best_pairs(votes: Shuffled, number: int) -> pa.Table:
    """A text can have hundreds of votes, so each pass over a part's votes ranks some texts."""
    pass_count, best = votes.size(number) // _VOTE_BYTES_PER_PASS + 1, []
    for rest in range(pass_count):
        own = (
            one.filter(one["text"].to_numpy() % pass_count == rest) for one in votes.stream(number)
        )
        rows = pa.concat_tables([votes.schema.empty_table(), *own])
        columns = (rows[name].to_numpy() for name in _VOTES.names)
        best.append(pa.table(list(search.top_candidates(*columns)), schema=_PAIRS))
    return pa.concat_tables(best).sort_by("text")


def _with_votes(keys: pa.Table) -> pa.Table:
    """Leaves out the overfull keys, so that a key joins at most MAX_BLOCK works."""
    postings = keys.drop_null()
    votes = search.vote_of(postings["key"].to_numpy(), postings["work_count"].to_numpy())
    return postings.drop_columns("work_count").append_column("vote", [votes.astype(np.int16)])


def _with_first_authors(works: pa.Table) -> pa.Table:
    return pa.table(
        columns_of(works) | {"authors": pc.list_slice(works["authors"], 0, MAX_AUTHORS)}
    )
