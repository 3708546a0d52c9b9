"""Run fuzzy matching as Spark joins, with the same keys and verdicts as `matching.search`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches, map_sorted
from citelake.graph.postings import count_and_cap
from citelake.matching import candidates, search
from citelake.matching.keys import KEY_TYPE_MASK, reference_keys, work_keys
from citelake.matching.names import MAX_AUTHORS
from citelake.matching.references import References
from citelake.matching.schema import REFERENCES, WORKS
from citelake.matching.works import Works

Materialize = Callable[[DataFrame], DataFrame]
_VERDICT_COLUMNS = ["work_id", "status", "reason", "score"]


def list_postings(works: DataFrame) -> DataFrame:
    """Return one row per key and work."""
    return works.select(*WORKS.names).mapInArrow(_work_keys, "key long, work_number long")


def index_works(works: DataFrame, materialize: Materialize) -> DataFrame:
    """Return one row per key and work. An overfull key is one row, with a null work."""
    postings = materialize(list_postings(works))
    schema = "key long, work_number long, work_count long"
    return map_sorted(postings, postings.columns, count_and_cap, schema, together=1)


def match_fuzzily(
    references: DataFrame, works: DataFrame, work_keys: DataFrame, materialize: Materialize
) -> DataFrame:
    """Return each row of `references`, with its verdict in place of the REFERENCES columns."""
    passed = [name for name in references.columns if name not in REFERENCES.names]
    # 128 bits, since 64 would collide among billions of references.
    digest = F.unhex(F.sha1(F.to_json(F.struct(*REFERENCES.names))).substr(1, 32))
    digested = references.withColumn("digest", digest)
    distinct = digested.select("digest", *REFERENCES.names).dropDuplicates(["digest"])
    # The numbers differ from run to run, but only ever join this stored frame to itself.
    distinct = materialize(distinct.withColumn("reference_number", F.monotonically_increasing_id()))

    found = _with_works(_find_candidates(distinct, work_keys), works)
    verdicts = distinct.join(found, on="reference_number", how="left").mapInArrow(
        _verdicts, "digest binary, work_id string, status string, reason string, score double"
    )
    rows = digested.select("digest", *passed)
    return rows.join(verdicts, on="digest", how="inner").select(*passed, *_VERDICT_COLUMNS)


def _find_candidates(references: DataFrame, work_keys: DataFrame) -> DataFrame:
    """Return one row per reference and candidate. A key joins at most MAX_BLOCK works."""
    keys = references.drop("digest").mapInArrow(_reference_keys, "reference_number long, key long")
    postings = work_keys.where(F.col("work_number").isNotNull())
    key_type = F.col("key").bitwiseAND(KEY_TYPE_MASK).cast("int")
    weight = F.get(F.array(*map(F.lit, candidates.WEIGHTS)), key_type)
    vote = F.floor(weight / (F.col("work_count") + candidates.DAMPING)).cast("int")
    hits = keys.join(postings, on="key", how="inner")
    hits = hits.select("reference_number", "work_number", vote.alias("vote"))

    # One shuffle serves both the sum and the ranking.
    by_pair = hits.repartition("reference_number").groupBy("reference_number", "work_number")
    voted = by_pair.agg(F.sum("vote").alias("votes")).where(F.col("votes") >= candidates.MIN_VOTES)
    ranking = Window.partitionBy("reference_number").orderBy(F.desc("votes"), "work_number")
    is_leading = F.row_number().over(ranking) <= candidates.MAX_CANDIDATES
    is_close = F.col("votes") * candidates.MAX_VOTE_RATIO >= F.first("votes").over(ranking)
    ranked = voted.withColumn("is_candidate", is_leading & is_close)
    return ranked.where("is_candidate").select("reference_number", "work_number")


def _with_works(pairs: DataFrame, works: DataFrame) -> DataFrame:
    """Collect each reference's candidates in one array, so that no batch divides them."""
    trimmed = works.withColumn("authors", F.slice("authors", 1, MAX_AUTHORS))
    described = trimmed.select("work_number", F.struct(*WORKS.names).alias("work"))
    joined = pairs.join(described, on="work_number", how="inner")
    by_reference = joined.repartition("reference_number").groupBy("reference_number")
    return by_reference.agg(F.collect_list("work").alias("works"))


def _sliced(batches: Batches) -> Batches:
    for batch in batches:
        yield from search.in_batches(batch)


def _work_keys(batches: Batches) -> Batches:
    for works in map(Works, _sliced(batches)):
        rows, keys = work_keys(works)
        yield pa.record_batch({"key": keys, "work_number": works.number[rows]})


def _reference_keys(batches: Batches) -> Batches:
    for batch in _sliced(batches):
        rows, keys = reference_keys(References(batch))
        numbers = batch["reference_number"].take(rows)
        yield pa.record_batch({"reference_number": numbers, "key": keys})


def _verdicts(batches: Batches) -> Batches:
    for batch in _sliced(batches):
        listed = pa.RecordBatch.from_struct_array(batch["works"].flatten())
        counts = pc.list_value_length(batch["works"]).fill_null(0).to_numpy()
        rows = np.repeat(np.arange(batch.num_rows), counts)
        numbers = listed["work_number"].to_numpy()
        _, first, work = np.unique(numbers, return_index=True, return_inverse=True)
        works, order = listed.take(first), np.lexsort((numbers, rows))
        pairs = candidates.shortlist(References(batch), works, rows[order], work[order])
        verdicts = search.match_pairs(pairs).verdicts.select(_VERDICT_COLUMNS)
        yield verdicts.add_column(0, "digest", batch["digest"].cast(pa.binary()))
