"""Assign records to works. Identifiers are followed for one hop only, so two DOIs never merge."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.schema.columns import BIBLIOGRAPHIC
from citelake.works.merging import AUTHORITIES, PRECEDENCE

_SECONDARY_IDENTIFIERS = ("pmid", "pmcid", "arxiv")
# Each work's records come together, the preferred one first.
MERGING_ORDER = ("work_id", "rank", "record_id")
_RECORD = ["source", "record_id"]


def adopted_dois(records: DataFrame) -> DataFrame:
    """Return one row per record without a DOI whose other identifiers lead to exactly one."""
    identifiers = F.array_compact(F.array(*map(_prefixed, _SECONDARY_IDENTIFIERS)))
    stated = records.select(*_RECORD, "doi", F.explode(identifiers).alias("identifier"))
    has_doi = F.col("doi").isNotNull()

    # Comparing min and max tests for a single DOI without collecting a long list.
    dois = (
        stated.where(has_doi)
        .groupBy("identifier")
        .agg(F.min("doi").alias("least"), F.max("doi").alias("greatest"))
    )
    found = (
        stated.where(~has_doi)
        .join(dois, on="identifier", how="inner")
        .groupBy(*_RECORD)
        .agg(F.min("least").alias("adopted_doi"), F.max("greatest").alias("greatest"))
    )
    return found.where(F.col("adopted_doi") == F.col("greatest")).drop("greatest")


def with_work_ids(records: DataFrame, adopted: DataFrame) -> DataFrame:
    """Add `work_id`: the record's own or adopted DOI, else its PMID, else its own identifier."""
    doi = F.coalesce("doi", "adopted_doi")
    work_id = F.coalesce(F.concat(F.lit("doi:"), doi), _prefixed("pmid"), _record_identifier())
    return records.join(adopted, on=_RECORD, how="left").withColumn("work_id", work_id)


def for_merging(records: DataFrame) -> DataFrame:
    """Narrow the records to what `merge_records` needs, and what sorts them for it."""
    # One narrow field of the references is enough to count them.
    reference_count = F.size("refs.year").alias("reference_count")
    fields = [column.name for column in BIBLIOGRAPHIC]
    rank = rank_in("source", PRECEDENCE).alias("rank")
    return records.select(
        "work_id", rank, *_RECORD, reference_count, *fields, F.lit(False).alias("is_retracted")
    )


def list_identifiers(records: DataFrame) -> DataFrame:
    """Return one row per identifier and work. A shared one resolves only by its authority."""
    pairs = [(_prefixed(kind), _is_authority(kind)) for kind in ("doi", *_SECONDARY_IDENTIFIERS)]
    pairs.append((_record_identifier(), F.lit(True)))
    structs = [F.struct(name.alias("identifier"), own.alias("by_authority")) for name, own in pairs]
    stated = records.select("work_id", F.inline(F.array(*structs))).dropna()
    distinct = (
        stated.repartition("identifier")
        .groupBy("identifier", "work_id")
        .agg(F.max("by_authority").alias("by_authority"))
    )

    by_identifier = Window.partitionBy("identifier")
    is_unique = F.count("*").over(by_identifier) == 1
    is_only_authority = F.col("by_authority") & (
        F.count_if("by_authority").over(by_identifier) == 1
    )
    resolves = (is_unique | is_only_authority).alias("resolves")
    return distinct.select("identifier", "work_id", resolves)


def rank_in(column: str, order: Sequence[str]) -> Column:
    """Return the position of the column's value in `order`, from 0."""
    ranks = F.create_map(*(F.lit(item) for rank, name in enumerate(order) for item in (name, rank)))
    return ranks[F.col(column)]


def _is_authority(field: str) -> Column:
    return F.col("source") == AUTHORITIES[field] if field in AUTHORITIES else F.lit(False)


def _prefixed(kind: str) -> Column:
    return F.concat(F.lit(f"{kind}:"), F.col(kind))


def _record_identifier() -> Column:
    return F.concat_ws(":", *_RECORD)
