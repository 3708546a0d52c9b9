"""Links references to works: by identifier where that works, else by fuzzy matching."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.blocks import Shuffled, shuffle
from citelake.engine.parts import Parts, part_count, split, write_parts
from citelake.engine.scratch import Scratch
from citelake.graph.candidates import fetch_works
from citelake.graph.conflicts import compared_hits
from citelake.graph.fuzzy import TEXT_DIGEST, TEXTS_PER_PART, match_texts
from citelake.graph.index import SparkIndex, TextIndex
from citelake.graph.sorted_join import PART, by_part
from citelake.graph.verdicts import (
    BELIEVED,
    FUZZY,
    HITS,
    PARSED,
    best_hits,
    binding_identifiers,
    needs_matching,
    with_verdicts,
)
from citelake.matching.references import REFERENCE_SCHEMA
from citelake.progress import step
from citelake.schema.arrow import columns_of


@dataclass(frozen=True)
class Links:
    """What the references of each part led to."""

    references: Parts
    hits: Parts
    fuzzy: Shuffled | None = None
    text_keys: Parts | None = None  # of each distinct text that was matched

    def read(self, number: int, columns: list[str]) -> pa.Table:
        """Returns these columns of a part's references, with their verdicts.

        `text_digest` is null where the text played no part.
        """
        references = self.references.read(number, columns)
        exact = best_hits(self.hits.read(number), len(references))
        if self.fuzzy is None:
            digests, fuzzy = pa.nulls(len(references), TEXT_DIGEST.type), None
        else:
            stored = self.references.read(number, [TEXT_DIGEST.name])[0]
            digests = pc.if_else(needs_matching(references, exact), stored, None)
            verdicts = self.fuzzy.read(number)
            fuzzy = verdicts.take(pc.index_in(digests, verdicts[TEXT_DIGEST.name]))
        return with_verdicts(references.append_column(TEXT_DIGEST, digests), exact, fuzzy)


def link_references(references: Parts, index: SparkIndex, scratch: Scratch) -> Links:
    """Links references that `graph.references.write_references` wrote."""
    step("Linking references by identifier")
    hits = split(scratch, _find_hits(references.frame(scratch.spark), index), references.count)
    if index.texts is None:
        return Links(references, hits)

    step("Comparing those references with their identifiers' works")
    hits = _compare(references, hits, index.texts, scratch)

    step("Matching the other references by their text")
    texts = _open_texts(references, hits, scratch)
    matcher = match_texts(texts, index.texts, scratch)
    schema = pa.schema([PART, TEXT_DIGEST, *FUZZY])

    def verdicts_of(number: int) -> list[pa.Table]:
        return [matcher.read(number, schema.names)]

    fuzzy = shuffle(scratch, texts.count, verdicts_of, schema, references.count, by_part)
    return Links(references, hits, fuzzy, matcher.keys)


def _find_hits(references: DataFrame, index: SparkIndex) -> DataFrame:
    """Returns one row of `verdicts.HITS` per reference and known identifier."""
    # With no aggregation right before the join, Spark can split a much cited identifier's rows.
    shared = index.identifiers.where(~F.col("resolves")).select("identifier").distinct()
    resolving = index.identifiers.where("resolves").select("identifier", "work_id")
    works = index.works.select("work_id", "work_number", "year")
    dated = resolving.join(works, on="work_id", how="inner")
    targets = dated.unionByName(shared, allowMissingColumns=True)
    tried = references.select(
        "part", "position", "has_text", F.posexplode("identifiers").alias("at", "identifier")
    )
    hits = tried.join(targets, on="identifier", how="inner").drop("identifier")
    return hits.withColumn("doubt", F.lit(BELIEVED))


def _compare(references: Parts, hits: Parts, index: TextIndex, scratch: Scratch) -> Parts:
    """Returns the hits with their `doubt`."""

    def works_of_texts(number: int) -> pa.ChunkedArray:
        rows = hits.read(number, ["has_text", "work_number"])
        return rows["work_number"].filter(rows["has_text"])

    described = fetch_works(hits.count, works_of_texts, index, scratch)
    columns = ["identifiers", "has_text", *REFERENCE_SCHEMA.names]

    def compare_part(number: int) -> list[pa.Table]:
        texts = references.read(number, columns)
        return [compared_hits(hits.read(number), texts, described.read(number))]

    return write_parts(scratch, hits.count, HITS, compare_part)


def _open_texts(references: Parts, hits: Parts, scratch: Scratch) -> Shuffled:
    """Brings equal texts together. Each part sends a text once, however often it has it."""
    stored = pa.schema([PART, TEXT_DIGEST, PARSED.field("identifiers"), *REFERENCE_SCHEMA])
    schema = stored.append(HITS.field("doubt"))
    count = part_count(scratch.spark, references.row_count, TEXTS_PER_PART)

    def distinct_texts(number: int) -> list[pa.Table]:
        rows = references.read(number, ["has_text", *stored.names])
        exact = best_hits(hits.read(number), len(rows))
        changes = {"identifiers": binding_identifiers(rows, exact), "doubt": exact["doubt"]}
        texts = pa.table(columns_of(rows) | changes).filter(needs_matching(rows, exact))
        digests = texts[TEXT_DIGEST.name]
        return [texts.take(pc.index_in(digests.unique(), digests))]

    def by_digest(texts: pa.Table) -> np.ndarray:
        first_bytes = pc.binary_slice(texts[TEXT_DIGEST.name], 0, 4).cast(pa.binary(4))
        return first_bytes.combine_chunks().view(pa.int32()).to_numpy() % count

    return shuffle(scratch, references.count, distinct_texts, schema, count, by_digest)
