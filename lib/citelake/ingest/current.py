"""Chooses the rows of the log that are current, as a frame of their `place` column."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.ingest import pubmed_order
from citelake.ingest.rereading import CORRUPT
from citelake.lake.ingest_log import Kind

_KEY = ["source", "record_id", "repository"]


def current_rows(log: DataFrame, *, has_repositories: bool = True) -> DataFrame:
    """Chooses each live record's winning version, and the rejects of each file's last ingest."""
    changes = _changes(log)
    if has_repositories:
        changes = _place_deletions(changes)
    live = _overall_winners(_series_winners(changes, _KEY)).where(~F.col("is_deletion"))
    return live.select("place").unionByName(_of_last_ingests(log, Kind.REJECT))


def rows_to_keep(log: DataFrame) -> DataFrame:
    """Chooses what a compacted log keeps. A deletion stays, or an old dump would undo it."""
    changes = _changes(log)
    # Which repository an unplaced deletion means can still change, so it competes with no version.
    changes = changes.withColumn("is_unplaced", _is_unplaced())
    winners = _series_winners(changes, [*_KEY, "is_unplaced"]).select("winner.place")
    versions = _of_last_ingests(log, Kind.REJECT, Kind.FILE)
    return winners.unionByName(versions).unionByName(_last_aliases(log))


def _changes(log: DataFrame) -> DataFrame:
    """Selects versions and deletions, without format 1's garbled ones once they are reread."""
    is_garbled = (F.col("file.reader_revision") == 1) & F.col("file.problem").contains(CORRUPT)
    files = _of_kind(log, Kind.FILE)
    later = files.select("source", "path", F.col("reading").alias("later_reading"))
    garbled = files.where(is_garbled).join(later, on=["source", "path"], how="inner")
    void = garbled.where(F.col("later_reading") > F.col("reading"))
    void = F.broadcast(void.select("source", "path", "reading"))
    changes = _of_kind(log, Kind.VERSION, Kind.DELETION)
    return changes.join(void, on=["source", "path", "reading"], how="left_anti")


def _last_aliases(log: DataFrame) -> DataFrame:
    by_path = Window.partitionBy("source", F.coalesce("found_at", "path"))
    aliases = _of_kind(log, Kind.ALIAS).withColumn("last", F.max("reading").over(by_path))
    return aliases.where(F.col("reading") == F.col("last")).select("place")


def _of_kind(log: DataFrame, *kinds: Kind) -> DataFrame:
    return log.where(F.col("kind").isin([kind.value for kind in kinds]))


def _of_last_ingests(log: DataFrame, *kinds: Kind) -> DataFrame:
    files = _of_kind(log, Kind.FILE)
    last = files.groupBy("source", "path").agg(F.max("reading").alias("reading"))
    rows = _of_kind(log, *kinds).join(last, on=["source", "path", "reading"], how="left_semi")
    return rows.select("place")


def _is_unplaced() -> Column:
    is_deletion = F.col("kind") == Kind.DELETION.value
    return (F.col("source") == "oai") & is_deletion & F.col("repository").isNull()


def _place_deletions(changes: DataFrame) -> DataFrame:
    """Gives an OAI deletion with no repository to the only one that has its identifier."""
    holder = F.coalesce("repository", F.lit(""))
    holders = (
        changes.where((F.col("source") == "oai") & ~_is_unplaced())
        .groupBy("record_id")
        .agg(F.min(holder).alias("first_holder"), F.max(holder).alias("last_holder"))
    )
    sole_holders = holders.where(F.col("first_holder") == F.col("last_holder")).select(
        "record_id", F.nullif(F.col("first_holder"), F.lit("")).alias("repository")
    )
    unplaced = changes.where(_is_unplaced()).drop("repository")
    placed = unplaced.join(sole_holders, on="record_id", how="inner")
    return changes.where(~_is_unplaced()).unionByName(placed)


def _series_winners(changes: DataFrame, key: list[str]) -> DataFrame:
    """One row per key and series of versions, with its `winner`. Only PubMed has two series."""
    is_pubmed = F.col("source") == "pubmed"
    version = F.when(is_pubmed, pubmed_order.in_present_form(F.col("version")))
    narrow = changes.select(
        *key,
        F.xxhash64("path").alias("file"),
        (F.col("kind") == Kind.DELETION.value).alias("is_deletion"),
        # The engines disagree on how a null within a struct compares.
        F.coalesce(version, "version", F.lit("")).alias("version"),
        *["digest", "reading", "position", "place"],
    )
    is_numbered = is_pubmed & pubmed_order.is_from_numbered_file(F.col("version"))
    # Structs compare field by field, so this is the order in which ties break.
    change = F.struct("version", "is_deletion", "digest", "reading", "position", "place")
    # Within one file, the last reading speaks, even if it has an older version.
    by_file = (
        narrow.repartition(*key)
        .groupBy(*key, is_numbered.alias("is_numbered"), "file")
        .agg(F.max(F.struct("reading", change.alias("change"))).alias("last"))
    )
    return by_file.groupBy(*key, "is_numbered").agg(F.max("last.change").alias("winner"))


def _overall_winners(series_winners: DataFrame) -> DataFrame:
    """One row per key: the place of its winning row, and whether that is a deletion."""
    version = F.col("winner.version")
    date = pubmed_order.date_of(version, F.col("winner.is_deletion"))
    rank = F.when(F.col("source") == "pubmed", date)
    best = F.max(F.struct(rank.alias("rank"), "winner")).alias("best")
    return series_winners.groupBy(*_KEY).agg(best).select("best.winner.*")
