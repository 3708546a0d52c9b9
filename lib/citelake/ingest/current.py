"""Chooses the rows of the log that are current, as a frame of their `place` column."""

from collections.abc import Collection

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.scratch import Materialize
from citelake.lake.folder import HARVEST_FOLDER
from citelake.lake.ingest_log import Kind, Outcome

_KEY = ["source", "record_id", "repository"]
# The order in which ties between versions break.
_RANKING = [
    *("is_verified", "version", "is_deletion", "reader_rank", "file_rank"),
    *("digest", "reading", "position", "place"),
]
_LAST_RANK = 2**31 - 1
_MONTH, _DAY = "(?:0[1-9]|1[0-2])", "[0-3][0-9]"
# The last date in a path, as 2022-11-24, 2022-11 or 20221124.
_DATE_IN_PATH = (
    rf"^.*[^0-9A-Za-z](20[0-9]{{2}}(?:-{_MONTH}(?:-{_DAY})?|{_MONTH}{_DAY}))(?:[^0-9]|$)"
)
_NANOSECONDS_PER_DAY = 86_400 * 10**9
# In NLM's numbered files: the year, the PMID's version, the file and offset, and the date revised.
_NUMBERED = r"^([0-9]{4})-00-v[0-9]+-n[0-9]{4}-[0-9]+-(.*)$"
# Between two responses of E-utilities, the place in the file says nothing of which is newer.
_LAST_OFFSET = r"-[0-9]{12}$"
_READING = ["source", "path", "reading"]
_ID = ["source", "record_id"]
# Of a cut file's records; the rest may be the garbled ones.
_MIN_SHARE = 0.9
_UNFINISHED_SUFFIX = r"\.(?:part|partial|filepart|crdownload|download|tmp|!qB)$"


def current_rows(log: DataFrame, sources: Collection[str]) -> DataFrame:
    """Chooses each live record's winning version, and the rejects of each file's last ingest.

    Of a record that is not live, it chooses the last merge, if any. `sources` are the log's.
    """
    changes, has_openalex = _changes(log), "openalex" in sources
    if "oai" in sources:
        changes = _place_deletions(changes)
    contested = _split_off_lone_deletions(changes)[0] if has_openalex else changes
    winners = _series_winners(contested, _KEY)
    if "pubmed" in sources:
        winners = _across_pmid_versions(winners)
    place = F.when(~F.col("winner.is_deletion"), F.col("winner.place"))
    if has_openalex:
        merges = _last_merges(changes).withColumnRenamed("place", "merge")
        winners, place = winners.join(merges, on=_ID, how="full"), place.otherwise(F.col("merge"))
    places = winners.select(place.alias("place")).where(F.col("place").isNotNull())
    return places.unionByName(_of_last_ingests(log, Kind.REJECT))


def repeated_ids(log: DataFrame) -> DataFrame:
    """One row per hash of an id that several versions have."""
    hashes = _of_kind(log, Kind.RECORD).select(F.xxhash64(*_ID).alias("hash"))
    return hashes.groupBy("hash").count().where(F.col("count") > 1)


def unrivalled_rows(log: DataFrame) -> DataFrame:
    """Chooses what `current_rows` does, from a log with no deletion and no repeated id."""
    records = _of_kind(log, Kind.RECORD).select("place")
    return records.unionByName(_of_last_ingests(log, Kind.REJECT))


def rows_to_keep(log: DataFrame) -> DataFrame:
    """Chooses what a compacted log keeps. A deletion stays, or an old dump would undo it."""
    changes = _changes(log).where(_is_verified())
    # Which repository an unplaced deletion means can still change, so it competes with no version.
    changes = changes.withColumn("is_unplaced", _is_unplaced())
    contested, lone = _split_off_lone_deletions(changes)
    winners = _series_winners(contested, [*_KEY, "is_unplaced"]).select("winner.place")
    deletions = _last_deletions(lone).unionByName(_last_merges(changes))
    winners = winners.unionByName(deletions.select("place")).distinct()
    # All of a cut file's records stay, since they tell when its good copy has come.
    unverified = _of_kind(log, Kind.RECORD, Kind.DELETION, Kind.FILE).where(~_is_verified())
    of_files = _of_last_ingests(log, Kind.REJECT, Kind.FILE).unionByName(unverified.select("place"))
    return winners.unionByName(of_files.distinct()).unionByName(_last_found_again(log))


def _changes(log: DataFrame) -> DataFrame:
    """Selects versions and deletions, each with the rank of its file."""
    changes = _of_kind(log, Kind.RECORD, Kind.DELETION)
    # The files are on the left, since Sail holds that side.
    ranked = _rank_files(_of_kind(log, Kind.FILE)).join(changes, on=_READING, how="right")
    # What was harvested is fresher than a dump.
    without_file = F.when(F.col("path").startswith(f"{HARVEST_FOLDER}/"), _LAST_RANK).otherwise(0)
    return ranked.withColumn("file_rank", F.coalesce("file_rank", without_file))


def _split_off_lone_deletions(changes: DataFrame) -> tuple[DataFrame, DataFrame]:
    """Returns the other changes, and OpenAlex's deletions of records that the log does not have.

    Its lists have 100 million rows, which `_series_winners` would sort twice.
    """
    is_listed = (F.col("source") == "openalex") & (F.col("kind") == Kind.DELETION.value)
    listed, records = changes.where(is_listed), _of_kind(changes, Kind.RECORD).select(*_ID)
    # A semi-join would make Sail hold the list.
    marked = (
        records.distinct().withColumn("is_known", F.lit(True)).join(listed, on=_ID, how="right")
    )
    contested = marked.where(F.col("is_known").isNotNull()).drop("is_known")
    lone = marked.where(F.col("is_known").isNull()).drop("is_known")
    return changes.where(~is_listed).unionByName(contested), lone


def _last_merges(changes: DataFrame) -> DataFrame:
    """These compete only with each other, since a merged record is also listed as deleted."""
    return _last_deletions(changes.where(F.col("merged_into").isNotNull()))


def _last_deletions(deletions: DataFrame) -> DataFrame:
    """One row per record, with the `place` of the last of these."""
    order = ["version", "file_rank", "reading", "position"]
    narrow = deletions.select(*_ID, "place", _is_verified().alias("is_verified"), *order)
    return _greatest(narrow, _ID, ["is_verified", *order]).select(*_ID, "place")


def _is_verified() -> Column:
    return ~F.coalesce("is_unverified", F.lit(False))


def _last_found_again(log: DataFrame) -> DataFrame:
    by_path = Window.partitionBy("source", F.coalesce("found_at", "path"))
    found = _of_kind(log, Kind.FOUND_AGAIN).withColumn("last", F.max("reading").over(by_path))
    return found.where(F.col("reading") == F.col("last")).select("place")


def _of_kind(log: DataFrame, *kinds: Kind) -> DataFrame:
    return log.where(F.col("kind").isin([kind.value for kind in kinds]))


def _of_last_ingests(log: DataFrame, *kinds: Kind) -> DataFrame:
    files = _of_kind(log, Kind.FILE)
    last = files.groupBy("source", "path").agg(F.max("reading").alias("reading"))
    rows = _of_kind(log, *kinds).join(last, on=_READING, how="left_semi")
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


def _version() -> Column:
    """The text by which a change is ranked. The engines disagree on how a null would compare."""
    source, version = F.col("source"), F.coalesce("version", F.lit(""))
    # fatcat's records have no dates, so a later export outranks all of an earlier one.
    is_in_export = (F.col("kind") == Kind.RECORD.value) | F.col("is_dated")
    of_export = F.lpad(F.col("file_rank").cast("string"), 12, "0")
    return (
        F.when(source == "pubmed", F.regexp_replace(version, _LAST_OFFSET, ""))
        .when((source == "fatcat") & is_in_export, of_export)
        .otherwise(version)
    )


def _series_winners(changes: DataFrame, key: list[str]) -> DataFrame:
    """One row per key and series of versions, with its `winner`.

    Only PubMed has several series: two for each version of a PMID.
    """
    narrow = changes.select(
        *key,
        F.xxhash64("path").alias("file"),
        _is_verified().alias("is_verified"),
        _version().alias("version"),
        (F.col("kind") == Kind.DELETION.value).alias("is_deletion"),
        F.shiftright("digest", 32).alias("reader_rank"),
        *["file_rank", "digest", "reading", "position", "place"],
    )
    is_pubmed, version = F.col("source") == "pubmed", F.col("version")
    series = {
        "is_numbered": is_pubmed & _is_from_numbered_file(version),
        "pmid_version": F.when(is_pubmed, _pmid_version(version)),
    }
    # Within one file, the last reading speaks, even if it has an older version.
    in_file = ["is_verified", "reading", "version", "is_deletion", "position", "place"]
    narrow = narrow.repartition(*key).withColumns(series)
    by_file = _greatest(narrow, [*key, *series, "file"], in_file)
    winners = _greatest(by_file, [*key, *series], _RANKING)
    return winners.select(*key, *series, F.struct(*_RANKING).alias("winner"))


def _greatest(rows: DataFrame, key: list[str], order: list[str]) -> DataFrame:
    """One row per key: the last in this order. For `max` of a struct, Sail needs kilobytes."""
    last_first = Window.partitionBy(*key).orderBy(*map(F.desc, order))
    ranked = rows.withColumn("rank", F.row_number().over(last_first))
    return ranked.where(F.col("rank") == 1).drop("rank")


def _across_pmid_versions(series_winners: DataFrame) -> DataFrame:
    """One row per key, with the `winner` among the versions of its PMID that are not deleted."""
    by_version = _across_series(series_winners, [*_KEY, "pmid_version"])
    live = by_version.where(~F.col("winner.is_deletion"))
    is_numbered = _is_from_numbered_file(F.col("winner.version")).alias("is_numbered")
    return _across_series(
        live.groupBy(*_KEY, is_numbered).agg(F.max("winner").alias("winner")), _KEY
    )


def _across_series(series_winners: DataFrame, key: list[str]) -> DataFrame:
    """Ranks PubMed's two kinds of record against each other.

    Those in NLM's numbered files follow the files' order, and those from E-utilities their dates of
    revision. No single text can sort both ways, so the winners of the two series meet by date.
    """
    date = _date_of(F.col("winner.version"), F.col("winner.is_deletion"))
    rank = F.when(F.col("source") == "pubmed", date).otherwise("").alias("rank")
    best = F.max(F.struct("winner.is_verified", rank, "winner")).alias("best")
    return series_winners.groupBy(*key).agg(best).select(*key, "best.winner")


def _rank_files(files: DataFrame) -> DataFrame:
    """One row per reading of a file, with its `file_rank`, and whether its path `is_dated`.

    The rank is by age, and decides between records whose versions do not. The date in the path
    comes first, since a download or a copy may give a file any time.
    """
    named = F.regexp_extract(F.coalesce("found_at", "path"), _DATE_IN_PATH, 1)
    modified = F.coalesce("file.modified_ns", F.lit(0))
    readings = files.select(*_READING, named.alias("named"), modified.alias("modified")).distinct()

    is_dated = F.col("named") != ""
    days = (F.col("modified") / _NANOSECONDS_PER_DAY).cast("int")
    modified_on = F.date_add(F.lit("1970-01-01").cast("date"), days).cast("string")
    day = F.regexp_replace(F.when(is_dated, F.col("named")).otherwise(modified_on), "-", "")
    by_age = Window.partitionBy("source").orderBy("day", "modified", "reading", "path")
    return readings.withColumn("day", day).select(
        *_READING, F.row_number().over(by_age).alias("file_rank"), is_dated.alias("is_dated")
    )


def _pmid_version(version: Column) -> Column:
    """The PMID's own version, such as `002`. NLM revises and deletes each by itself."""
    number = F.regexp_extract(version, "v([0-9]+)-", 1)
    return F.when(number == "", "001").otherwise(number)


def _is_from_numbered_file(version: Column) -> Column:
    return version.rlike(_NUMBERED)


def _date_of(version: Column, is_deletion: Column) -> Column:
    """The date by which the winners of the two series are compared."""
    year, revised = (F.regexp_extract(version, _NUMBERED, group) for group in (1, 2))
    # A baseline is cut in the December before its year. A deletion has no date within its year.
    baseline = F.concat((year.cast("int") - 1).cast("string"), F.lit("-12"))
    in_file = F.when(is_deletion, F.concat(year, F.lit("-99"))).otherwise(
        F.greatest(baseline, revised)
    )
    fetched = F.regexp_replace(version, "^v[0-9]+-", "")
    return F.when(_is_from_numbered_file(version), in_file).otherwise(fetched)


def without_replaced(log: DataFrame, materialize: Materialize) -> DataFrame:
    """Drops the records that no checksum has vouched for, once a good copy of their file has come.

    Compressed data that ends before its checksum may be garbled, even in the records' ids. The good
    copy can have any name and packaging, so it is also recognised by the records that it shares.
    """
    files, changes = _of_kind(log, Kind.FILE), _of_kind(log, Kind.RECORD, Kind.DELETION)
    verified, unverified = changes.where(_is_verified()), changes.where(~_is_verified())
    unverified = materialize(unverified.select(*_READING, "record_id", "version", "position"))
    replaced = _read_again(unverified, files).union(_with_copies(unverified, verified, files))
    replaced = materialize(replaced.distinct()).withColumn("is_replaced", F.lit(True))

    marked = log.join(F.broadcast(replaced), on=_READING, how="left")
    is_change = F.col("kind").isin(Kind.RECORD.value, Kind.DELETION.value)
    is_dropped = is_change & ~_is_verified() & F.col("is_replaced").isNotNull()
    return marked.where(~is_dropped).drop("is_replaced")


def _read_again(unverified: DataFrame, files: DataFrame) -> DataFrame:
    """One row per reading whose file was read later, also under the name of a finished download."""
    name = F.regexp_replace("path", _UNFINISHED_SUFFIX, "").alias("name")
    outcome = F.col("file.outcome")
    others = files.where(outcome.isin(Outcome.COMPLETE.value, Outcome.TRUNCATED.value)).select(
        "source", name, F.col("reading").alias("other"), outcome.alias("outcome")
    )
    cut = unverified.select(*_READING, name).distinct()
    pairs = others.join(F.broadcast(cut), on=["source", "name"], how="inner")
    is_later = F.col("other") > F.col("reading")
    is_beside = (F.col("other") == F.col("reading")) & (F.col("outcome") == Outcome.COMPLETE.value)
    return pairs.where(is_later | is_beside).select(*_READING)


def _with_copies(unverified: DataFrame, verified: DataFrame, files: DataFrame) -> DataFrame:
    """One row per reading that good files nearly cover, or that one as long begins like."""
    copies = verified.select(
        *_ID,
        _reading_key().alias("copy"),
        F.col("version").alias("copy_version"),
        F.col("position").alias("copy_position"),
    )
    pairs = unverified.join(copies, on=_ID, how="inner").where(F.col("copy") != _reading_key())
    cut = unverified.groupBy(*_READING).agg(
        F.count_distinct("record_id").alias("id_count"),
        F.count("*").alias("row_count"),
        F.min("position").alias("position"),
    )
    # If a file's own row is unverified, so were all its records, even those that the log has lost.
    sizes = files.where(~_is_verified()).groupBy(*_READING).agg(_change_count().alias("size"))
    cut = cut.join(F.broadcast(sizes), on=_READING, how="left").withColumn(
        "dropped_count", F.coalesce(F.col("size") - F.col("row_count"), F.lit(0))
    )
    needed_count = _MIN_SHARE * (F.col("id_count") + F.col("dropped_count"))

    shared = pairs.groupBy(*_READING).agg(F.count_distinct("record_id").alias("shared_count"))
    covered_count = F.coalesce("shared_count", F.lit(0)) + F.col("dropped_count")
    covered = cut.join(shared, on=_READING, how="left").where(covered_count >= needed_count)

    # After a hole near the start, most ids can be garbled.
    starts = pairs.join(cut, on=[*_READING, "position"], how="inner")
    starts = starts.join(_sizes_and_starts(verified, files), on="copy", how="inner")
    is_same_record = F.col("version") == F.col("copy_version")
    begins_alike = is_same_record | (F.col("copy_position") == F.col("first_position"))
    begun = starts.where(begins_alike & (F.col("copy_count") >= needed_count))
    return covered.select(*_READING).union(begun.select(*_READING))


def _sizes_and_starts(verified: DataFrame, files: DataFrame) -> DataFrame:
    """One row per reading: how many versions and deletions it had, and where the first is."""
    sizes = files.groupBy(*_READING).agg(_change_count().alias("copy_count"))
    starts = verified.groupBy(*_READING).agg(F.min("position").alias("first_position"))
    both = sizes.join(starts, on=_READING, how="inner")
    return both.select(_reading_key().alias("copy"), "copy_count", "first_position")


def _change_count() -> Column:
    return F.sum(F.col("file.version_count") + F.col("file.deletion_count"))


def _reading_key() -> Column:
    """A hash, to keep shuffles narrow."""
    return F.xxhash64(*_READING)
