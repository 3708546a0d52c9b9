"""Records become works. Identity takes one hop and no closure, so two DOIs never merge."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.schema.columns import BIBLIOGRAPHIC
from citelake.works.merging import AUTHORITIES, PRECEDENCE

_SECONDARY_IDENTIFIERS = ("pmid", "pmcid", "arxiv")
_RECORD = ["source", "record_id"]


def adopted_dois(records: DataFrame) -> DataFrame:
    """One row per record without a DOI whose other identifiers lead to exactly one."""
    identifiers = F.array_compact(F.array(*map(_prefixed, _SECONDARY_IDENTIFIERS)))
    claims = records.select(*_RECORD, "doi", F.explode(identifiers).alias("identifier"))
    has_doi = F.col("doi").isNotNull()

    # The least and the greatest DOI are equal just when there is one, and never form a long list.
    offers = (
        claims.where(has_doi)
        .groupBy("identifier")
        .agg(F.min("doi").alias("least"), F.max("doi").alias("greatest"))
    )
    offered = (
        claims.where(~has_doi)
        .join(offers, on="identifier", how="inner")
        .groupBy(*_RECORD)
        .agg(F.min("least").alias("adopted_doi"), F.max("greatest").alias("greatest"))
    )
    return offered.where(F.col("adopted_doi") == F.col("greatest")).drop("greatest")


def with_work_ids(records: DataFrame, adopted: DataFrame) -> DataFrame:
    doi = F.coalesce("doi", "adopted_doi")
    work_id = F.coalesce(F.concat(F.lit("doi:"), doi), _prefixed("pmid"), _record_identifier())
    return records.join(adopted, on=_RECORD, how="left").withColumn("work_id", work_id)


def in_merging_order(records: DataFrame) -> DataFrame:
    """What `merge_records` takes: each work's records together, the preferred one first."""
    # One narrow field of the references is enough to count them.
    reference_count = F.size("refs.year").alias("reference_count")
    fields = [column.name for column in BIBLIOGRAPHIC]
    narrow = records.select("work_id", *_RECORD, reference_count, *fields)
    by_work = narrow.repartitionByRange("work_id")
    ordered = by_work.sortWithinPartitions("work_id", rank_in("source", PRECEDENCE), "record_id")
    return ordered.drop("record_id")


def list_identifiers(records: DataFrame) -> DataFrame:
    """One row per identifier and work. It resolves to the one work with the best claim."""
    pairs = [(_prefixed(kind), _is_authority(kind)) for kind in ("doi", *_SECONDARY_IDENTIFIERS)]
    pairs.append((_record_identifier(), F.lit(True)))
    structs = [F.struct(name.alias("identifier"), own.alias("by_authority")) for name, own in pairs]
    stated = records.select("work_id", F.inline(F.array(*structs))).dropna()
    distinct = (
        stated.repartition("identifier")
        .groupBy("identifier", "work_id")
        .agg(F.max("by_authority").alias("by_authority"))
    )

    rivals = Window.partitionBy("identifier")
    is_only_claim = F.count("*").over(rivals) == 1
    is_only_authority = F.col("by_authority") & (F.count_if("by_authority").over(rivals) == 1)
    resolves = (is_only_claim | is_only_authority).alias("resolves")
    return distinct.select("identifier", "work_id", resolves)


def rank_in(column: str, order: Sequence[str]) -> Column:
    """The place of the column's value in `order`, from 0."""
    ranks = F.create_map(*(F.lit(item) for rank, name in enumerate(order) for item in (name, rank)))
    return ranks[F.col(column)]


def _is_authority(field: str) -> Column:
    return F.col("source") == AUTHORITIES[field] if field in AUTHORITIES else F.lit(False)


def _prefixed(kind: str) -> Column:
    return F.concat(F.lit(f"{kind}:"), F.col(kind))


def _record_identifier() -> Column:
    return F.concat_ws(":", *_RECORD)
