"""Keeps records apart that share an identifier, but plainly describe different works.

Each is compared with one leading record of the identifier, so the cost grows with the records and
not with their pairs.
"""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.groups import first_rows
from citelake.engine.scratch import Materialize
from citelake.graph.rules import WORK_IDENTIFIER_FIELDS
from citelake.graph.works.identity import (
    first_surname,
    letters_of,
    prefixed,
    record_rank,
    source_rank,
    with_work_ids,
)
from citelake.graph.works.precedence import AUTHORITIES
from citelake.matching.comparison import CONTRADICTS, compare
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE
from citelake.matching.works import MAX_AUTHORS, WORK_SCHEMA
from citelake.schema.arrow import columns_of
from citelake.schema.tables import RECORDS

_RECORD = ["source", "record_id"]
_DOI_REGISTRIES = ("crossref", "datacite")
_DESCRIPTION = [name for name in WORK_SCHEMA.names if name in RECORDS.column_names]


def find_refusals(records: DataFrame, materialize: Materialize) -> DataFrame | None:
    """Returns one row per record and `identifier` that it must give up, or None if there is none.

    An identifier `is_shared` if the best records that give it contradict each other. Then only its
    authority keeps it.
    """
    stated = records.select(
        *_RECORD,
        F.inline(F.array(*map(_claim, WORK_IDENTIFIER_FIELDS))),
        F.col("title").isNull().alias("is_untitled"),
        _outline().alias("outline"),
    ).where(F.col("identifier").isNotNull())
    # Most records of one work have the very same title and first author.
    outlines = stated.groupBy("identifier").agg(
        (F.min("outline") != F.max("outline")).alias("vary")
    )
    varying = materialize(outlines.where("vary").select("identifier"))
    if varying.isEmpty():
        return None

    ranked = materialize(_with_leaders(stated.join(varying, on="identifier", how="left_semi")))
    found = materialize(_contradicting(ranked, records))
    if found.isEmpty():
        return None
    shared = found.where("is_tied").select("identifier")
    of_shared = ranked.join(shared, on="identifier", how="left_semi")
    of_others = found.join(shared, on="identifier", how="left_anti")
    refusals = of_shared.withColumn("is_shared", F.lit(True)).unionByName(
        of_others.withColumn("is_shared", F.lit(False)), allowMissingColumns=True
    )
    return materialize(
        refusals.where(~F.col("by_authority")).select(*_RECORD, "identifier", "is_shared")
    )


def assign_works(
    records: DataFrame, refusals: DataFrame | None, materialize: Materialize
) -> DataFrame:
    """Blanks the refused identifiers, and adds the `work_id` that follows from the others."""
    if refusals is None:
        return with_work_ids(records, materialize)
    assigned = with_work_ids(_without_refused(records, refusals), materialize)
    return _regrouped(assigned, refusals, materialize)


def shared_claims(records: DataFrame, refusals: DataFrame) -> DataFrame:
    """Returns the claims to shared identifiers, by which these are known to name no one work."""
    shared = refusals.where("is_shared").join(records, on=_RECORD, how="inner")
    return shared.select("work_id", "identifier", F.lit(False).alias("by_authority"))


def description() -> Column:
    """Gathers the fields of a record that a comparison reads."""
    authors = F.slice("authors", 1, MAX_AUTHORS).alias("authors")
    return F.struct(*(name for name in _DESCRIPTION if name != "authors"), authors)


def _without_refused(records: DataFrame, refusals: DataFrame) -> DataFrame:
    listed = F.collect_list("identifier").alias("refused_identifiers")
    marked = records.join(refusals.groupBy(*_RECORD).agg(listed), on=_RECORD, how="left")

    def kept(kind: str) -> Column:
        is_refused = F.array_contains("refused_identifiers", prefixed(kind))
        return F.when(~F.coalesce(is_refused, F.lit(False)), F.col(kind))

    return marked.withColumns({kind: kept(kind) for kind in WORK_IDENTIFIER_FIELDS})


def _regrouped(records: DataFrame, refusals: DataFrame, materialize: Materialize) -> DataFrame:
    """Joins each work that was left without a DOI to the best record of its title and author."""
    letters = letters_of("title")
    # One author can write many an "Editorial".
    place = F.when(F.length(letters) < MIN_DISTINCTIVE_TITLE, F.concat_ws(" ", "year", "volume"))
    key = F.concat_ws(" ", letters, first_surname(), place).alias("key")
    is_preprint = F.col("type").eqNullSafe("posted-content").alias("is_preprint")
    keyed = records.where(letters != "").select(
        *_RECORD, "work_id", key, is_preprint, record_rank()
    )

    has_doi = F.col("work_id").startswith("doi:")
    homeless = keyed.where(~has_doi).join(refusals, on=_RECORD, how="left_semi")
    homeless = materialize(homeless.select("work_id", "key"))
    alike = keyed.join(homeless.select("key"), on="key", how="left_semi")
    best = first_rows(alike, "key", ~has_doi, "is_preprint", "rank", *_RECORD)
    moves = homeless.join(best.select("key", F.col("work_id").alias("best_id")), "key", "inner")
    moves = materialize(moves.groupBy("work_id").agg(F.min("best_id").alias("best_id")))
    moved = records.join(moves, on="work_id", how="left")
    return moved.withColumn("work_id", F.coalesce("best_id", "work_id"))


def _claim(kind: str) -> Column:
    authorities = _DOI_REGISTRIES if kind == "doi" else [AUTHORITIES[kind]]
    by_authority = F.col("source").isin(*authorities)
    return F.struct(prefixed(kind).alias("identifier"), by_authority.alias("by_authority"))


def _outline() -> Column:
    return F.xxhash64(F.concat_ws(" ", F.lower("title"), first_surname()))


def _with_leaders(stated: DataFrame) -> DataFrame:
    """Adds the identifier's leading record, and whether each `is_tied` with that in its claim."""
    alike_count = F.count("*").over(Window.partitionBy("identifier", "outline"))
    claims = stated.withColumns({"alike_count": alike_count, "source_rank": source_rank()})
    strength = [F.asc("is_untitled"), F.desc("by_authority")]
    strength += [F.asc("source_rank"), F.desc("alike_count")]
    group = Window.partitionBy("identifier")
    so_far = group.orderBy(*strength, *_RECORD).rowsBetween(Window.unboundedPreceding, 0)
    return claims.select(
        *("identifier", *_RECORD, "by_authority"),
        *(F.first(name).over(so_far).alias(f"leading_{name}") for name in _RECORD),
        (F.rank().over(group.orderBy(*strength)) == 1).alias("is_tied"),
        (F.first("outline").over(so_far) != F.col("outline")).alias("differs"),
    )


def _contradicting(ranked: DataFrame, records: DataFrame) -> DataFrame:
    """Keeps the claims of the records that contradict their identifier's leading one."""
    described = records.select(*_RECORD, description().alias("own"))
    leading = described.toDF("leading_source", "leading_record_id", "leading")
    pairs = ranked.where("differs").join(described, on=_RECORD, how="inner")
    pairs = pairs.join(leading, on=leading.columns[:2], how="inner")
    return pairs.select(*ranked.columns, "own", "leading").mapInArrow(_compare, ranked.schema)


def _compare(batches: Batches) -> Batches:
    for pairs in filter(len, batches):
        own, leading = (pa.Table.from_struct_array(pairs[side]) for side in ("own", "leading"))
        whole = pc.binary_join_element_wise(own["title"], own["subtitle"], ": ")
        own = pa.table(columns_of(own) | {"title": pc.coalesce(whole, own["title"])})
        verdicts = compare(own, leading).verdict
        yield pairs.drop_columns(["own", "leading"]).filter(verdicts == CONTRADICTS)
