"""Records become works. Identity takes one hop and no closure, so two DOIs never merge."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.lake.columns import BIBLIOGRAPHIC

# A field comes from the first of these sources that has it: registries, then curated indexes,
# then aggregators, then what was scraped or extracted. Within a source, the least record_id wins.
PRECEDENCE = (
    *("crossref", "pubmed", "datacite", "jats", "dblp"),
    *("doaj", "openalex", "fatcat", "oai", "tei"),
)
# The source that issues an identifier, or is the authority on a field, goes before all others.
AUTHORITIES = {
    "pmid": "pubmed",
    "pmcid": "pubmed",
    "arxiv": "datacite",
    "container_short": "pubmed",
}
_LISTS = ("authors", "issns")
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


def merge_works(records: DataFrame) -> DataFrame:
    """One row per work_id of the records."""
    fields = [_preferred(column.name).alias(column.name) for column in BIBLIOGRAPHIC]
    # A set of names would make Spark hold every group as an object; bits are cheaper.
    source_bits = F.bit_or(F.expr("shiftleft(1, source_rank)")).alias("source_bits")
    reference_count = F.max(F.size("refs.year")).alias("reference_count")

    ranked = records.withColumn("source_rank", rank_in("source", PRECEDENCE)).repartition("work_id")
    merged = ranked.groupBy("work_id").agg(source_bits, reference_count, *fields)
    names = [
        F.when(F.getbit("source_bits", F.lit(PRECEDENCE.index(source))) == 1, source)
        for source in sorted(PRECEDENCE)
    ]
    lists = {name: F.coalesce(name, F.array()) for name in _LISTS}
    return merged.withColumns({"sources": F.array_compact(F.array(*names)), **lists}).drop(
        "source_bits"
    )


def list_identifiers(records: DataFrame) -> DataFrame:
    """One row per identifier and work. It resolves to the one work with the best claim."""
    claims = [
        F.struct(_prefixed(kind).alias("identifier"), _is_authority(kind).alias("by_authority"))
        for kind in ("doi", *_SECONDARY_IDENTIFIERS)
    ]
    claims.append(
        F.struct(_record_identifier().alias("identifier"), F.lit(True).alias("by_authority"))
    )
    stated = records.select("work_id", F.inline(F.array(*claims))).dropna()
    distinct = (
        stated.repartition("identifier")
        .groupBy("identifier", "work_id")
        .agg(F.max("by_authority").alias("by_authority"))
    )

    rivals = Window.partitionBy("identifier")
    is_only_claim = F.count("*").over(rivals) == 1
    is_only_authority = F.col("by_authority") & (F.count_if("by_authority").over(rivals) == 1)
    return distinct.select(
        "identifier", "work_id", (is_only_claim | is_only_authority).alias("resolves")
    )


def _preferred(field: str) -> Column:
    has_value = F.size(field) > 0 if field in _LISTS else F.col(field).isNotNull()
    rank = F.when(_is_authority(field), -1).otherwise(F.col("source_rank"))
    return F.min_by(field, F.when(has_value, F.struct(rank, "record_id")))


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
