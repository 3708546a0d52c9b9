"""Which rows of the log are current. The answer is a frame of their `place` column."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.sources.ingest.ledger import Kind

_KEY = ["source", "record_id", "repository"]


def current_rows(log: DataFrame, *, has_repositories: bool = True) -> DataFrame:
    """Each live record's winning version, and the rejects of each file's last reading."""
    claims = _of_kind(log, Kind.VERSION, Kind.DELETION)
    if has_repositories:
        claims = _place_deletions(claims)
    live = _winners(claims, _KEY).where(~F.col("is_deletion"))
    return live.select("place").unionByName(_of_last_readings(log, Kind.REJECT))


def rows_that_count(log: DataFrame) -> DataFrame:
    """What a compacted log keeps. A winning deletion stays, or an old dump would undo it."""
    claims = _of_kind(log, Kind.VERSION, Kind.DELETION)
    # Which repository an unplaced deletion means can still change, so it competes with no version.
    winners = _winners(claims.withColumn("is_unplaced", _is_unplaced()), [*_KEY, "is_unplaced"])
    return winners.select("place").unionByName(_of_last_readings(log, Kind.REJECT, Kind.FILE))


def _of_kind(log: DataFrame, *kinds: Kind) -> DataFrame:
    return log.where(F.col("kind").isin([kind.value for kind in kinds]))


def _of_last_readings(log: DataFrame, *kinds: Kind) -> DataFrame:
    files = _of_kind(log, Kind.FILE)
    last = files.groupBy("source", "path").agg(F.max("reading").alias("reading"))
    rows = _of_kind(log, *kinds).join(last, on=["source", "path", "reading"], how="left_semi")
    return rows.select("place")


def _is_unplaced() -> Column:
    is_deletion = F.col("kind") == Kind.DELETION.value
    return (F.col("source") == "oai") & is_deletion & F.col("repository").isNull()


def _place_deletions(claims: DataFrame) -> DataFrame:
    """An OAI deletion that names no repository belongs to the only one with its identifier."""
    holder = F.coalesce("repository", F.lit(""))
    holders = (
        claims.where((F.col("source") == "oai") & ~_is_unplaced())
        .groupBy("record_id")
        .agg(F.min(holder).alias("first_holder"), F.max(holder).alias("last_holder"))
    )
    sole_holders = holders.where(F.col("first_holder") == F.col("last_holder")).select(
        "record_id", F.nullif(F.col("first_holder"), F.lit("")).alias("repository")
    )
    unplaced = claims.where(_is_unplaced()).drop("repository")
    placed = unplaced.join(sole_holders, on="record_id", how="inner")
    return claims.where(~_is_unplaced()).unionByName(placed)


def _winners(claims: DataFrame, key: list[str]) -> DataFrame:
    """One row per key: the place of its winning claim, and whether that is a deletion."""
    narrow = claims.select(
        *key,
        F.xxhash64("path").alias("file"),
        (F.col("kind") == Kind.DELETION.value).alias("is_deletion"),
        *["version", "digest", "reading", "position", "place"],
    )
    # Structs compare field by field, so this is the order in which ties break.
    claim = F.struct("version", "is_deletion", "digest", "reading", "position", "place")
    # Within one file, the last reading speaks, even if it has an older version.
    by_file = (
        narrow.repartition(*key)
        .groupBy(*key, "file")
        .agg(F.max(F.struct("reading", claim.alias("claim"))).alias("last"))
    )
    return by_file.groupBy(*key).agg(F.max("last.claim").alias("winner")).select("winner.*")
