"""Gives each reference that leads to no work an `outside_id`: an identifier, or its cluster's.

Clustering takes a fixed number of passes, however many references there are. Those with the same
fields are one variant. Each variant is compared with the few leading variants under each of its
keys, and follows the one that it agrees with best.
"""

from functools import reduce
from operator import and_

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from citelake.engine.backend import Batches
from citelake.engine.groups import first_rows
from citelake.engine.pointers import follow_pointers
from citelake.engine.scratch import Materialize, Scratch
from citelake.graph import rules
from citelake.graph.citations import REFERENCE_KEY
from citelake.graph.references import read_references
from citelake.lake.snapshot import Snapshot
from citelake.matching.references import REFERENCE_SCHEMA, References
from citelake.matching.search import in_batches
from citelake.outside.evidence import FIELDS, agreement, clustering_fields

LEADERS_PER_KEY = 4
MAX_STEPS = 4
_SIGNATURE = [name for name in FIELDS.names if name not in ("letters", "is_vague")]
_MORE_THAN_ANY_COUNT = 2 * 10**12
# The most lasting first. A work goes under the first kind that references give for it.
_KINDS = rules.WORK_IDENTIFIER_FIELDS


def unlinked_matches(matches: DataFrame) -> DataFrame:
    """Keeps the references with no work in the lake, and with an identifier or text."""
    is_unmatched = (F.col("status") == rules.UNMATCHED) & (F.col("reason") != rules.NO_TEXT)
    is_conflict = (F.col("status") == rules.CONFLICT) & (F.col("reason") != rules.COPIED_CONFLICT)
    return matches.where((F.col("status") == rules.EXTERNAL) | is_unmatched | is_conflict)


def unlinked_references(unlinked: DataFrame, records: Snapshot, scratch: Scratch) -> DataFrame:
    """Returns the identifiers and the text of each of these rows of `matches`."""
    by_record = unlinked.groupBy("citing_id", "source", "record_id")
    chosen = by_record.agg(F.collect_list("ref_index").alias("ref_indexes"))
    references = read_references(scratch, records, chosen, with_texts=True).frame(scratch.spark)
    return references.select(
        "citing_id",
        *REFERENCE_KEY,
        _without_arxiv_doi(F.col("best_identifier")).alias("outside_id"),
        F.transform("identifiers", _without_arxiv_doi).alias("identifiers"),
        *REFERENCE_SCHEMA.names,
    )


def list_synonyms(references: DataFrame, materialize: Materialize) -> DataFrame:
    """Returns one row per `alias` that references give beside a better identifier, its `prime`.

    Of several, such as a DOI and its typo, the most frequent wins.
    """
    given = references.where(F.size("identifiers") > 1).select(
        F.explode("identifiers").alias("alias"), F.col("outside_id").alias("prime")
    )
    pairs = given.where((_rank("alias") > _rank("prime")) & (_rank("prime") > 0))
    counted = pairs.groupBy("alias", "prime").agg(F.count("*").alias("reference_count"))
    best = first_rows(counted, "alias", _rank("prime"), F.desc("reference_count"), "prime")
    best = materialize(best.select("alias", "prime"))
    # Each link leads to a better kind, so chains are short and have no loops.
    return materialize(follow_pointers(best, "prime", best, len(_KINDS) - 2))


def under_primes(references: DataFrame, synonyms: DataFrame) -> DataFrame:
    """Replaces each `outside_id` that is an alias."""
    # References with no identifier would all meet in one task.
    has_id = F.col("outside_id").isNotNull()
    replaced = follow_pointers(references.where(has_id), "outside_id", synonyms, steps=1)
    return references.where(~has_id).unionByName(replaced)


def with_fields(references: DataFrame) -> DataFrame:
    """Adds the columns of `evidence.FIELDS`."""
    schema = StructType([*references.schema, *from_arrow_schema(FIELDS)])
    return references.mapInArrow(_add_fields, schema)


def cluster(references: DataFrame, materialize: Materialize) -> tuple[DataFrame, int]:
    """Gives an `outside_id` to each reference that has none. They must have the FIELDS.

    Also returns the number of keys that have more variants than can lead.
    """
    references = references.withColumn("variant", _variant())
    variants = materialize(_list_variants(references))
    keyed = variants.select(F.explode(_keys()).alias("key"), "variant", "rank", "outside_id")
    place = F.row_number().over(Window.partitionBy("key").orderBy("rank"))
    places = materialize(keyed.select("key", "variant", "outside_id", place.alias("place")))
    steps = materialize(_choose_leaders(_find_pairs(places), variants))

    followed = follow_pointers(steps, "leader", steps, MAX_STEPS - 1)
    ids = variants.select(F.col("variant").alias("leader"), _own_id().alias("joined_id"))
    joined = followed.join(ids, on="leader", how="inner").drop("leader")
    assigned = references.join(joined, on="variant", how="left")
    assigned = assigned.withColumn("outside_id", F.coalesce("joined_id", _own_id()))
    capped_count = places.where(F.col("place") == LEADERS_PER_KEY + 2).count()
    return assigned.drop("joined_id"), capped_count


def is_comparable() -> Column:
    """Tests whether a reference's FIELDS have a title or a place."""
    return (F.col("title_key") != "") | (F.col("page") > 0)


def _rank(identifier: str) -> Column:
    """Returns the place of the identifier's kind from 1, or 0 for any other kind."""
    return F.find_in_set(F.substring_index(identifier, ":", 1), F.lit(",".join(_KINDS)))


def _without_arxiv_doi(identifier: Column) -> Column:
    return F.replace(identifier, F.lit(rules.ARXIV_DOI), F.lit("arxiv:"))


def _add_fields(batches: Batches) -> Batches:
    for batch in batches:
        for rows in in_batches(batch):
            fields = clustering_fields(References(rows))
            yield pa.record_batch(rows.columns + fields.columns, rows.schema.names + FIELDS.names)


def _variant() -> Column:
    """Digests a reference's fields and identifier.

    One that is too vague is only like itself, in another record of the citing work.
    """
    content = (
        F.when(F.col("is_vague"), F.concat_ws(" ", "citing_id", "ref_index", "letters"))
        .when(is_comparable(), F.concat_ws(" ", *(F.col(one).cast("string") for one in _SIGNATURE)))
        .otherwise(F.col("letters"))
    )
    # 96 bits, since 64 would collide among billions.
    return F.sha1(F.concat_ws("|", "outside_id", content)).substr(1, 24)


def _own_id() -> Column:
    return F.coalesce("outside_id", F.concat(F.lit("text:"), "variant"))


def _list_variants(references: DataFrame) -> DataFrame:
    """Returns one row per variant that can be compared. The least `rank` leads."""
    by_variant = references.where(is_comparable()).groupBy("variant", "outside_id", *_SIGNATURE)
    variants = by_variant.agg(F.count("*").alias("count"), F.min("letters").alias("letters"))
    # A variant with no year agrees with every edition, so it must not lead any.
    lacks = [F.col("outside_id").isNull(), F.col("year_key") == 0, F.col("title_key") == ""]
    order = [*(one.cast("int") for one in lacks), _MORE_THAN_ANY_COUNT - F.col("count")]
    rank = F.concat(*(one.cast("string") for one in order), "variant")
    id_count = F.sum("count").over(Window.partitionBy(_own_id()))
    has_single_witness = F.col("outside_id").isNotNull() & (id_count == 1)
    return variants.withColumns({"rank": rank, "has_single_witness": has_single_witness})


def _keys() -> Column:
    title, year = F.col("title_key"), F.col("year_key")
    opening, ending = title.substr(1, 12), F.right(title, F.lit(12))
    parts = [
        (title,),
        (title.substr(1, 24), year),
        (F.right(title, F.lit(16)), year),
        *((F.col(name), opening) for name in ("name", "second_name")),
        (F.col("name"), opening, year),
        (F.col("name"), ending),
        (F.col("volume_key"), F.col("page"), F.col("name")),
        (F.col("volume_key"), F.col("page"), year),
    ]
    keys = []
    for values in parts:
        texts = [value.cast("string") for value in values]
        is_complete = reduce(and_, (~text.isin("", "0") for text in texts))
        keys.append(F.when(is_complete, F.xxhash64(F.concat_ws(" ", *texts))))
    return F.array_distinct(F.filter(F.array(*keys), F.isnotnull))


def _find_pairs(places: DataFrame) -> DataFrame:
    """Returns one row per `variant` with no identifier, and `leader` that shares a key with it."""
    leaders = places.where(F.col("place") <= LEADERS_PER_KEY).drop("outside_id")
    followers = places.where(F.col("outside_id").isNull() & (F.col("place") > 1))
    pairs = followers.join(leaders.toDF("key", "leader", "leading_place"), on="key", how="inner")
    earlier = pairs.where(F.col("leading_place") < F.col("place"))
    return earlier.select("variant", "leader").distinct()


def _choose_leaders(pairs: DataFrame, variants: DataFrame) -> DataFrame:
    """Returns one row per `variant` that agrees with a `leader`: the best, then the first.

    An identifier that only one reference gives may be wrong, and so is the last choice.
    """
    fields = F.struct(*_SIGNATURE, "letters")
    ours = variants.select("variant", fields.alias("ours"))
    theirs = variants.select(
        F.col("variant").alias("leader"), "rank", "has_single_witness", fields.alias("theirs")
    )
    compared = pairs.join(ours, on="variant", how="inner").join(theirs, on="leader", how="inner")
    schema = compared.drop("ours", "theirs").withColumn("score", F.lit(0).cast("long")).schema
    scored = compared.mapInArrow(_score, schema)
    best = first_rows(scored, "variant", "has_single_witness", F.desc("score"), "rank")
    return best.select("variant", "leader")


def _score(batches: Batches) -> Batches:
    for pairs in filter(len, batches):
        sides = (pa.RecordBatch.from_struct_array(pairs[side]) for side in ("ours", "theirs"))
        scores = pa.array(agreement(*sides), pa.int64())
        scored = pairs.drop_columns(["ours", "theirs"]).append_column("score", scores)
        yield scored.filter(pc.greater(scores, 0))
