"""Derives `records` and its side tables from the log, and drops the log's superseded rows."""

from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from citelake.engine.backend import read_parquet
from citelake.engine.scratch import Scratch
from citelake.engine.store import spark_schema
from citelake.engine.workspace import Workspace
from citelake.errors import require_equal_counts
from citelake.ingest.current import (
    current_rows,
    repeated_ids,
    rows_to_keep,
    unrivalled_rows,
    without_replaced,
)
from citelake.ingest.misread_openalex import without_misread
from citelake.ingest.row_copies import (
    CHECKSUM_BITS,
    copy_as_derived,
    copy_as_is,
    copy_rows,
    read_keys,
    read_numbered,
)
from citelake.ingest.upgrade import has_older_files
from citelake.lake.data_files import DataFile, commit_files, pending_write, stored_files
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog, Kind
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.pipeline.stage import StageRun
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, MERGED_RECORDS, RECORDS, REJECTS, Table
from citelake.sources.registry import SOURCES

_TABLES = (RECORDS, REJECTS, MERGED_RECORDS)
# Not the version, which many sources renew when nothing that the lake keeps has changed.
_KEY = ["source", "record_id", "checksum"]
# New records make a new file each time. Once a source has many small ones, they are joined.
_SMALL_FILE_BYTES = 8 * 2**20
MAX_SMALL_FILES = 20


def compact_log(workspace: Workspace, folder: LakeFolder, sources: list[str]) -> None:
    step("Compacting the log")
    log = folder.latest(INGEST_LOG)
    places = rows_to_keep(_keys(workspace.scratch, folder, log, sources))
    with pending_write(workspace.store.root, INGEST_LOG) as write:
        files = copy_rows(log, sources, places, write, copy_as_is)
    workspace.store.commit(INGEST_LOG, files, replace=True, sources=sources)


def derive_records(run: StageRun) -> set[str]:
    """Brings the sources that have changed up to date, and returns them."""
    last = run.previous
    step("Choosing each record's newest version")
    if last and all(run.folder.is_as_built(table, last) for table in _TABLES):
        return _update(run, last)
    _replace(run, list(run.ingest_numbers), only_these=False)
    return set(run.ingest_numbers)


def current_figures(run: StageRun, sources: list[str]) -> DataFrame:
    """One row per live record with figures. `records` lacks them, since they change so often."""
    return _figures(run, _keys_with_figures(run, sources), sources)


def _keys_with_figures(run: StageRun, sources: list[str]) -> DataFrame:
    log = run.snapshot(INGEST_LOG)
    return _keys(run.workspace.scratch, run.folder, log, sources, "year", "figures")


def _figures(run: StageRun, keys: DataFrame, sources: list[str]) -> DataFrame:
    rows = keys.where(F.col("figures").isNotNull()).select(
        "place", "source", _record_id().alias("record_id"), "year", "figures.*"
    )
    return rows.join(_current(run, keys, sources), on="place", how="left_semi").drop("place")


def _have_figures_changed(run: StageRun, source: str, earlier_ingest: int) -> bool:
    """Compares the figures without their dates, which every new stamp moves."""
    if source in SOURCES and not SOURCES[source].has_figures:
        return False
    keys = _keys_with_figures(run, [source])
    earlier, now = (
        _figures(run, rows, [source]).drop("date")
        for rows in (keys.where(F.col("reading") <= earlier_ingest), keys)
    )
    both = run.workspace.scratch.materialize(earlier.unionByName(now))
    return not both.groupBy(*both.columns).count().where(F.col("count") == 1).isEmpty()


def _record_id() -> Column:
    return F.concat_ws("@", "record_id", "repository")


def _replace(run: StageRun, sources: list[str], *, only_these: bool) -> None:
    keys = _keys(run.workspace.scratch, run.folder, run.snapshot(INGEST_LOG), sources)
    files = _derive(run, sources, _current(run, keys, sources))
    for table in _TABLES:
        run.workspace.store.commit(
            table, files, replace=True, sources=sources if only_these else ()
        )


def _update(run: StageRun, last: Build) -> set[str]:
    """Returns the sources whose records have changed. Notes an ingest that no stage depends on."""
    old, new = last.ingest_numbers, run.ingest_numbers
    came_or_went = sorted(old.keys() ^ new.keys())
    ingested = [source for source in new if old.get(source, new[source]) != new[source]]
    if came_or_went:
        _replace(run, came_or_went, only_these=True)
    if not ingested:
        return set(came_or_went)

    scratch, store = run.workspace.scratch, run.workspace.store
    keys = _keys(scratch, run.folder, run.snapshot(INGEST_LOG), ingested)
    places = _current(run, keys, ingested)
    comparison = _compare_records(scratch, keys, places, run.folder.built(RECORDS, last), ingested)
    files = _derive(run, ingested, comparison.places)
    if comparison.changed_sources:
        commit_files(store.root, RECORDS, files, store.provenance, removed=comparison.removed)
    _replace_changed(run, REJECTS, files, ingested)
    with_other_merges = _replace_changed(run, MERGED_RECORDS, files, ingested)

    # No stage reads the rejects.
    for source in set(ingested) - comparison.changed_sources - with_other_merges:
        state = run.folder.state
        # An earlier one may have changed no record either.
        last_ingest = max(old[source], *state.unchanged_ingests.get(source, (0, 0)))
        if _have_figures_changed(run, source, last_ingest):
            state.figure_ingests[source] = new[source]
        state.unchanged_ingests[source] = (new[source], old[source])
    return comparison.changed_sources.union(came_or_went)


def _keys(
    scratch: Scratch, folder: LakeFolder, log: Snapshot, sources: list[str], *more: str
) -> DataFrame:
    keys = read_keys(scratch, log, sources, *more)
    if "openalex" in sources and has_older_files(IngestLog(folder), "openalex"):
        keys = without_misread(keys)
    has_truncated_files = any(map(IngestLog(folder).has_truncated_files, sources))
    return without_replaced(keys, scratch.materialize) if has_truncated_files else keys


def _current(run: StageRun, keys: DataFrame, sources: list[str]) -> DataFrame:
    log = run.snapshot(INGEST_LOG)
    has_deletions = any(log.row_count(source=one, kind=Kind.DELETION) for one in sources)
    # Ranking sorts all versions, which a catalog or a first dump can be spared.
    if not has_deletions and repeated_ids(keys).isEmpty():
        return unrivalled_rows(keys)
    return current_rows(keys, sources)


def _derive(run: StageRun, sources: list[str], places: DataFrame) -> list[DataFile]:
    with pending_write(run.workspace.store.root, *_TABLES) as write:
        files = copy_rows(run.snapshot(INGEST_LOG), sources, places, write, copy_as_derived)
        run.workspace.scratch.require_whole()
    step("Committing the records and rejects")
    return files


def _replace_changed(
    run: StageRun, table: Table, files: list[DataFile], sources: list[str]
) -> set[str]:
    """Commits the files of the sources whose rows differ, and returns those. The others' go."""
    stored, changed = stored_files(table, run.folder.latest(table)), set()
    files = [file for file in files if file.table == table.name]
    for source in sources:
        old, new = _of_source(stored, source), _of_source(files, source)
        if _have_same_rows(run, table, old, new):
            for file in new:
                file.location(run.folder.root).remove_file()
        else:
            changed.add(source)
    if changed:
        added = [file for file in files if file.partition["source"] in changed]
        run.workspace.store.commit(table, added, replace=True, sources=sorted(changed))
    return changed


def _of_source(files: list[DataFile], source: str) -> list[DataFile]:
    return [file for file in files if file.partition["source"] == source]


def _have_same_rows(run: StageRun, table: Table, old: list[DataFile], new: list[DataFile]) -> bool:
    old_count, new_count = (sum(file.row_count for file in files) for files in (old, new))
    if old_count != new_count or not new_count:
        return old_count == new_count
    schema = StructType([field for field in spark_schema(table) if field.name != "source"])
    old_rows, new_rows = (
        read_parquet(run.workspace.spark, [one.location(run.folder.root) for one in files], schema)
        for files in (old, new)
    )
    return new_rows.subtract(old_rows).isEmpty()


def count_fields(records: DataFrame, sources: list[str]) -> dict[str, dict[str, int]]:
    """Counts each of these sources' records, and those that have each main field."""
    if not sources:
        return {}
    counts = {
        "record_count": F.count("*"),
        "with_doi_count": F.count("doi"),
        "with_title_count": F.count("title"),
        "with_references_count": F.count_if(F.col("reference_count") > 0),
    }
    by_source = records.where(F.col("source").isin(sources)).groupBy("source")
    rows = by_source.agg(*(count.alias(name) for name, count in counts.items())).collect()
    return {source: dict(zip(counts, numbers, strict=True)) for source, *numbers in rows}


class _Comparison(NamedTuple):
    places: DataFrame  # of the rejects and merges, and of the records in no file that stays
    removed: list[DataFile]
    changed_sources: set[str]


def _compare_records(
    scratch: Scratch, keys: DataFrame, places: DataFrame, records: Snapshot, sources: list[str]
) -> _Comparison:
    """Compares the log's rows at these places with `records`, so that only changes are written."""
    current = keys.join(places, on="place", how="left_semi").withColumns(
        {
            "record_id": _record_id(),
            "checksum": F.coalesce("content_checksum", F.col("digest").bitwiseAND(CHECKSUM_BITS)),
        }
    )
    files = [file for file in stored_files(RECORDS, records) if file.partition["source"] in sources]
    locations = [records.data_file(file.path) for file in files]
    schema = pa.schema(map(RECORDS.arrow_schema.field, _KEY))
    stored = read_numbered(scratch, records, locations, schema)
    both = current.select(*_KEY, "kind", "place").join(
        stored.drop("row_index"), on=_KEY, how="full"
    )
    both = scratch.materialize(both.select("source", "kind", "place", "file_name"))
    stored_count = sum(file.row_count for file in files)
    require_equal_counts(
        "stored records", stored_count, both.where("file_name IS NOT NULL").count()
    )

    is_new = (F.col("kind") == Kind.RECORD.value) & F.col("file_name").isNull()
    changes = (
        both.where(is_new | F.col("kind").isNull())
        .select("source", "file_name")
        .distinct()
        .collect()
    )
    changed_sources, outdated = {row.source for row in changes}, {row.file_name for row in changes}
    for source in changed_sources:
        small = [file for file in _of_source(files, source) if file.size < _SMALL_FILE_BYTES]
        if len(small) > MAX_SMALL_FILES:
            outdated.update(map(_name, small))

    kept = [(_name(file),) for file in files if _name(file) not in outdated]
    staying = F.broadcast(scratch.spark.createDataFrame(kept, "file_name string"))
    copied = both.where(F.col("kind").isNotNull()).join(staying, on="file_name", how="left_anti")
    removed = [file for file in files if _name(file) in outdated]
    return _Comparison(copied.select("place"), removed, changed_sources)


def _name(file: DataFile) -> str:
    return file.path.rpartition("/")[2]
