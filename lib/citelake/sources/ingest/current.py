"""From the log to the current records and rejects."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.sources.ingest.ledger import Kind

_KEY = ["source", "record_id", "repository"]
_LISTS = ("authors", "issns", "urls", "refs")


def current_records(log: DataFrame, *, has_repositories: bool = True) -> DataFrame:
    """One row per live record: its winning version. Whole records are never shuffled."""
    claims = log.where(F.col("kind").isin(Kind.VERSION.value, Kind.DELETION.value))
    if has_repositories:
        claims = _place_deletions(claims)
    bitmaps = _address_bitmaps(_winning_addresses(claims))

    versions = log.where(F.col("kind") == Kind.VERSION.value)
    with_bucket = versions.withColumn("bucket", _bucket())
    with_bitmap = with_bucket.join(F.broadcast(bitmaps), on=["reading", "bucket"], how="inner")
    winners = with_bitmap.where(_is_set(F.col("bitmap"), _bit()))
    return winners.withColumns(
        {
            "record_id": F.concat_ws("@", "record_id", "repository"),
            **{name: F.coalesce(name, F.array()) for name in _LISTS},
        }
    )


def current_rejects(log: DataFrame) -> DataFrame:
    """One row per reject of each file's last reading."""
    files = log.where(F.col("kind") == Kind.FILE.value)
    last = files.groupBy("source", "path").agg(F.max("reading").alias("reading"))
    rejects = log.where(F.col("kind") == Kind.REJECT.value)
    return rejects.join(last, on=["source", "path", "reading"], how="left_semi")


def _place_deletions(claims: DataFrame) -> DataFrame:
    """An OAI deletion that names no repository belongs to the only one with its identifier."""
    is_oai = F.col("source") == "oai"
    is_unplaced = is_oai & (F.col("kind") == Kind.DELETION.value) & F.col("repository").isNull()
    holder = F.coalesce("repository", F.lit(""))
    holders = (
        claims.where(is_oai & (F.col("kind") == Kind.VERSION.value))
        .groupBy("record_id")
        .agg(F.min(holder).alias("first_holder"), F.max(holder).alias("last_holder"))
    )
    sole_holders = holders.where(F.col("first_holder") == F.col("last_holder")).select(
        "record_id", F.nullif(F.col("first_holder"), F.lit("")).alias("repository")
    )
    unplaced = claims.where(is_unplaced).drop("repository")
    placed = unplaced.join(sole_holders, on="record_id", how="inner")
    return claims.where(~is_unplaced).unionByName(placed)


def _winning_addresses(claims: DataFrame) -> DataFrame:
    """One row per live record: the reading and position of its winning version."""
    narrow = claims.select(
        *_KEY,
        F.xxhash64("path").alias("file"),
        (F.col("kind") == Kind.DELETION.value).alias("is_deletion"),
        *["version", "digest", "reading", "position"],
    )
    # Structs compare field by field, so this is the order in which ties break.
    claim = F.struct("version", "is_deletion", "digest", "reading", "position")
    # Within one file, the last reading speaks, even if it has an older version.
    by_file = (
        narrow.repartition(*_KEY)
        .groupBy(*_KEY, "file")
        .agg(F.max(F.struct("reading", claim.alias("claim"))).alias("last"))
    )
    winners = by_file.groupBy(*_KEY).agg(F.max("last.claim").alias("winner"))
    return winners.where(~F.col("winner.is_deletion")).select("winner.reading", "winner.position")


def _address_bitmaps(addresses: DataFrame) -> DataFrame:
    """A bit for each row of the log: 125 MB for a billion."""
    bitmap = F.bitmap_construct_agg(_bit()).alias("bitmap")
    return addresses.groupBy("reading", _bucket().alias("bucket")).agg(bitmap)


def _bucket() -> Column:
    # Spark's bitmaps count from 1.
    return F.bitmap_bucket_number(F.col("position") + 1)


def _bit() -> Column:
    return F.bitmap_bit_position(F.col("position") + 1)


def _is_set(bitmap: Column, bit: Column) -> Column:
    byte = F.substr(bitmap, (F.shiftright(bit, 3) + 1).cast("int"), F.lit(1))
    value = F.conv(F.hex(byte), 16, 10).cast("int")
    return F.getbit(value, (bit % 8).cast("int")) == 1
