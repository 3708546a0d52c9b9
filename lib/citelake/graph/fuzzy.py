"""Runs fuzzy matching in tasks, with the same keys and verdicts as `matching.search`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from xxhash import xxh3_128_digest

from citelake.engine.blocks import Shuffled
from citelake.engine.parts import Parts, part_count, split, write_parts
from citelake.engine.scratch import Scratch
from citelake.graph import rules
from citelake.graph.candidates import fetch_works, find_candidates
from citelake.graph.conflicts import is_too_weak
from citelake.graph.index import TextIndex
from citelake.graph.tables import TEXT_KEYS
from citelake.graph.verdicts import FUZZY
from citelake.matching import ragged, search
from citelake.matching.keys import reference_keys
from citelake.matching.references import REFERENCE_SCHEMA, References
from citelake.matching.verdicts import VERDICT_SCHEMA
from citelake.matching.works import WORK_SCHEMA
from citelake.schema.arrow import columns_of

# A task holds a part's texts and all their candidates.
TEXTS_PER_PART = 250_000
# 128 bits, since 64 would collide among billions of references.
TEXT_DIGEST = TEXT_KEYS.arrow_schema.field("text_digest")
_NULL, _SEPARATOR = "\x1e", "\x1f"
_VERDICT_COLUMNS = ["work_id", "status", "reason", "score"]
_KEYS = pa.schema([("has_enough_text", pa.bool_()), *TEXT_KEYS.arrow_schema])


@dataclass(frozen=True)
class TextMatcher:
    texts: Parts | Shuffled
    keys: Parts
    pairs: Parts
    candidates: Shuffled

    def read(self, number: int, columns: list[str]) -> pa.Table:
        """Scores a part's candidates. Returns these of its rows' columns, and of those of FUZZY."""
        rows, works = self.texts.read(number), self.candidates.read(number).sort_by("work_number")
        texts, places = _distinct(rows)
        text, work = _allowed_pairs(self.pairs.read(number), texts, works)
        scored, text = np.unique(text, return_inverse=True)
        batches = _verdicts(texts.take(scored), works, text, work)
        verdicts = pa.Table.from_batches(batches, VERDICT_SCHEMA)
        verdicts = verdicts.take(pc.index_in(places, pa.array(scored, places.type)))

        # Texts with no candidate need not be read again.
        has_enough = self.keys.read(number, ["has_enough_text"])[0].take(places)
        unscored = pc.if_else(has_enough, "no_candidate", "too_little_text")
        linked = works.take(pc.index_in(verdicts["work_number"], works["work_number"]))
        if "doubt" in rows.column_names:
            is_weak = is_too_weak(rows, linked, verdicts["score"])
            linked = linked.take(pa.array(np.arange(len(rows)), mask=is_weak))
        found = columns_of(linked) | {
            "status": verdicts["status"].fill_null(rules.UNMATCHED),
            "reason": pc.coalesce(verdicts["reason"], unscored),
            "score": verdicts["score"],
        }
        passed = columns_of(rows.drop_columns(REFERENCE_SCHEMA.names))
        return pa.table(found | passed).select(columns)


def match_fuzzily(references: DataFrame, index: TextIndex, scratch: Scratch) -> DataFrame:
    """Returns each row of `references`, with its verdict in place of the matcher's columns."""
    # The numbers differ from run to run, but only spread the rows of this stored frame.
    numbered = scratch.materialize(references.withColumn("part", F.monotonically_increasing_id()))
    count = part_count(scratch.spark, numbered.count(), TEXTS_PER_PART)
    texts = split(scratch, numbered.withColumn("part", F.pmod(F.xxhash64("part"), count)), count)
    matcher = match_texts(texts, index, scratch)
    passed = map(texts.schema.field, references.drop(*REFERENCE_SCHEMA.names).columns)
    schema = pa.schema([*passed, *map(FUZZY.field, _VERDICT_COLUMNS)])
    verdicts = write_parts(scratch, count, schema, lambda n: [matcher.read(n, schema.names)])
    return verdicts.frame(scratch.spark)


def match_texts(texts: Parts | Shuffled, index: TextIndex, scratch: Scratch) -> TextMatcher:
    """Finds the candidates of each distinct text of each part."""
    keys = write_parts(scratch, texts.count, _KEYS, lambda n: _keys_of(texts.read(n)))
    pairs = find_candidates(keys, index, scratch)
    works = fetch_works(texts.count, lambda n: pairs.read(n)["work_number"], index, scratch)
    return TextMatcher(texts, keys, pairs, works)


def text_digests(references: pa.Table) -> pa.Array:
    """Returns a digest of each reference's text, and of its `identifiers` if it has that column."""
    authors = references["authors"].combine_chunks()
    names = _joined(*(authors.values.field(name) for name in ("given", "family")))
    lists = [pa.ListArray.from_arrays(authors.offsets, names)]
    if "identifiers" in references.column_names:
        lists.append(references["identifiers"])
    plain = references.select(REFERENCE_SCHEMA.names).drop_columns("authors")
    fields = [column.cast(pa.string()) for column in plain.columns]
    texts = _joined(*fields, *(pc.binary_join(one, "|") for one in lists)).cast(pa.binary())
    return pa.array(map(xxh3_128_digest, texts.to_numpy()), pa.binary(), size=len(texts))


def _joined(*columns: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *columns, _SEPARATOR, null_handling="replace", null_replacement=_NULL
    )


def _distinct(rows: pa.Table) -> tuple[pa.Table, pa.Array]:
    """Returns the distinct texts, and each row's place among them."""
    if TEXT_DIGEST.name not in rows.column_names:
        rows = rows.append_column(TEXT_DIGEST, text_digests(rows))
    digests = rows[TEXT_DIGEST.name].combine_chunks().dictionary_encode()
    firsts = np.unique(digests.indices, return_index=True)[1]
    return rows.take(firsts), digests.indices


def _keys_of(rows: pa.Table) -> Iterator[pa.Table]:
    texts, _ = _distinct(rows)
    for batch in search.in_batches(texts):
        references = References(batch)
        owners, keys = reference_keys(references)
        found = {
            "has_enough_text": references.has_enough_text,
            "keys": pa.ListArray.from_arrays(ragged.offsets(owners, len(batch)), keys),
        }
        yield pa.table(columns_of(batch) | found)


def _allowed_pairs(
    pairs: pa.Table, texts: pa.Table, works: pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of the texts and of their candidates, in order.

    A text with identifiers is left out if these forbid a link to any of its candidates.
    """
    text = pairs["text"].to_numpy()
    work = pc.index_in(pairs["work_number"], works["work_number"]).to_numpy()
    if "identifiers" not in texts.column_names:
        return text, work

    is_allowed = pc.list_value_length(texts["identifiers"]).to_numpy()[text] == 0
    doubtful = np.flatnonzero(~is_allowed)
    stated = texts["identifiers"].take(text[doubtful]).to_pylist()
    own = works.select(rules.WORK_IDENTIFIER_FIELDS).to_pylist()
    candidates = (own[at] for at in work[doubtful])
    is_allowed[doubtful] = list(map(rules.may_fall_back, stated, candidates))
    is_kept = ragged.total(text, is_allowed, len(texts))[text] > 0
    return text[is_kept], work[is_kept]


def _verdicts(
    texts: pa.Table, works: pa.Table, text: np.ndarray, work: np.ndarray
) -> Iterator[pa.RecordBatch]:
    """Yields the verdicts on the texts, in order. `text` and `work` are the rows of the pairs."""
    works = works.select(WORK_SCHEMA.names).combine_chunks()
    for start in range(0, len(texts), search.BATCH_SIZE):
        own = slice(*np.searchsorted(text, [start, start + search.BATCH_SIZE]))
        rows, places = np.unique(work[own], return_inverse=True)
        references = References(texts.slice(start, search.BATCH_SIZE))
        pairs = search.shortlist(references, works.take(rows), text[own] - start, places)
        yield search.match_pairs(pairs).verdicts
