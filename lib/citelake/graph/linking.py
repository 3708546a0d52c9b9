"""Links references to works: by identifier where that works, else by fuzzy matching."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.blocks import Shuffled, shuffle
from citelake.engine.parts import Parts, part_count, split
from citelake.engine.scratch import Scratch
from citelake.graph.catalog import SparkCatalog
from citelake.graph.fuzzy import TEXTS_PER_PART, match_texts
from citelake.graph.parsing import PARSED, TEXT_DIGEST
from citelake.graph.verdicts import FUZZY, best_hits, needs_matching, with_verdicts
from citelake.matching.schema import REFERENCES
from citelake.progress import step

_PART = pa.field("part", pa.int32())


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
        references, exact = self.with_hits(number, columns)
        if self.fuzzy is None:
            return with_verdicts(references, exact, None)
        stored = self.references.read(number, [TEXT_DIGEST.name])[0]
        digests = pc.if_else(needs_matching(references, exact), stored, None)
        verdicts = self.fuzzy.read(number)
        fuzzy = verdicts.take(pc.index_in(digests, verdicts[TEXT_DIGEST.name]))
        return with_verdicts(references.append_column(TEXT_DIGEST, digests), exact, fuzzy)

    def with_hits(self, number: int, columns: list[str]) -> tuple[pa.Table, pa.Table]:
        references = self.references.read(number, columns)
        return references, best_hits(self.hits.read(number), len(references))


def link_references(references: Parts, catalog: SparkCatalog, scratch: Scratch) -> Links:
    """Links references that `graph.references.write_references` wrote."""
    step("Linking references by identifier")
    hits = _find_hits(references.frame(scratch.spark), catalog)
    links = Links(references, split(scratch, hits, references.count))
    if catalog.keys is None:
        return links

    step("Matching the other references by their text")
    texts = _open_texts(links, scratch)
    matcher = match_texts(texts, catalog.works, catalog.keys, scratch)
    verdicts = pa.schema([_PART, TEXT_DIGEST, *FUZZY])
    fuzzy = shuffle(
        scratch,
        texts.count,
        matcher.read,
        verdicts,
        references.count,
        lambda rows: rows["part"].to_numpy(),
    )
    return replace(links, fuzzy=fuzzy, text_keys=matcher.keys)


def _find_hits(references: DataFrame, catalog: SparkCatalog) -> DataFrame:
    """Returns one row of `verdicts.HITS` per reference and known identifier."""
    # With no aggregation right before the join, Spark can split a much cited identifier's rows.
    shared = catalog.identifiers.where(~F.col("resolves")).select("identifier").distinct()
    resolving = catalog.identifiers.where("resolves").select("identifier", "work_id")
    dated = resolving.join(catalog.works.select("work_id", "year"), on="work_id", how="inner")
    targets = dated.unionByName(shared, allowMissingColumns=True)
    tried = references.select(
        "part", "position", F.posexplode("identifiers").alias("at", "identifier")
    )
    return tried.join(targets, on="identifier", how="inner").drop("identifier")


def _open_texts(links: Links, scratch: Scratch) -> Shuffled:
    """Brings equal texts together. Each part sends a text once, however often it has it."""
    schema = pa.schema([_PART, TEXT_DIGEST, PARSED.field("identifiers"), *REFERENCES])
    count = part_count(scratch.spark, links.references.row_count, TEXTS_PER_PART)

    def distinct_texts(number: int) -> pa.Table:
        references, exact = links.with_hits(number, ["has_text", *schema.names])
        texts = references.filter(needs_matching(references, exact))
        digests = texts[TEXT_DIGEST.name]
        return texts.take(pc.index_in(digests.unique(), digests))

    def by_digest(texts: pa.Table) -> np.ndarray:
        first_bytes = pc.binary_slice(texts[TEXT_DIGEST.name], 0, 4).cast(pa.binary(4))
        return first_bytes.combine_chunks().view(pa.int32()).to_numpy() % count

    return shuffle(scratch, links.references.count, distinct_texts, schema, count, by_digest)
