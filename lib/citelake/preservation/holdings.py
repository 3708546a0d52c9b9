"""Keeps holdings in `captures`. A changed file is read again, and takes no capture away."""

import uuid
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import task_slots
from citelake.engine.parts import for_each_part
from citelake.engine.store import spark_schema
from citelake.engine.tasks import balance
from citelake.engine.workspace import Workspace
from citelake.errors import require_equal_counts
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    PendingWrite,
    Row,
    pending_write,
    read_rows,
    write_rows,
)
from citelake.lake.folder import LakeFolder
from citelake.pipeline.runner import Runner
from citelake.preservation.holding_files import (
    CDX,
    READER_REVISION,
    HoldingFile,
    Reading,
    Split,
    read_split,
    recognise,
    splits_of,
)
from citelake.preservation.outcomes import seed_outcomes, tried_seeds
from citelake.progress import step
from citelake.schema.web_tables import CAPTURES, HOLDING_FILES, SEED_OUTCOMES, SEEDED_URLS
from citelake.storage.listed_files import ListedFile

_BYTES_PER_PART = 64 * 2**20
_CAPTURE_IDENTITY = ("url", "captured_at", "status", "mime", "target_key")


@dataclass
class Stored:
    read_count: int = 0
    unchanged_count: int = 0
    unreadable_count: int = 0  # lines
    problems: list[str] = field(default_factory=list)
    seed_outcomes: list[tuple[str, int]] = field(default_factory=list)  # if a crawl came in


def store_files(runner: Runner, listed: list[ListedFile], *, replace: bool) -> Stored:
    """Adds the files' captures. With `replace`, those of all other holdings are dropped."""
    folder = runner.folder
    keeps_captures = folder.snapshot(CAPTURES) is not None and not replace
    known = {row["path"]: row for row in read_rows(folder, HOLDING_FILES) if keeps_captures}
    as_read = {_as_listed(r) for r in known.values() if r["reader_revision"] == READER_REVISION}
    files = [recognise(one) for one in listed if one not in as_read]
    stored = Stored(len(files), len(listed) - len(files))

    if files or replace:
        outdated = [known[one.listed.path] for one in files if one.listed.path in known]
        size = sum(one.listed.size for one in files) + stored_size(folder)
        with runner.workspace({"job": "holdings"}, size) as workspace:
            step("Reading the holdings")
            known |= _add_files(workspace, files, outdated, replace)
            has_crawl = any(one.format != CDX for one in files)
            if has_crawl or (replace and folder.snapshot(SEED_OUTCOMES)):
                stored.seed_outcomes = _write_seed_outcomes(workspace)
        # Last, so that after a kill the files are only read once more.
        rows = [known[path] for path in sorted(known)]
        write_rows(folder.root, HOLDING_FILES, rows, replace=True)

    for row in (known[one.path] for one in listed):
        stored.unreadable_count += row["unreadable_count"]
        if row["problem"]:
            stored.problems.append(f"{row['path']} is damaged ({row['problem']}): copy it again")
    return stored


def stored_size(folder: LakeFolder) -> int:
    captures = folder.snapshot(CAPTURES)
    return captures.size_bytes() if captures else 0


def _as_listed(row: Row) -> ListedFile:
    return ListedFile(row["path"], row["size"], row["modified_ns"])


def _add_files(
    workspace: Workspace, files: list[HoldingFile], outdated: list[Row], replace: bool
) -> dict[str, Row]:
    """Returns the files' rows of `holding_files`. `outdated` has their earlier ones."""
    store = workspace.store
    splits = [split for file in files for split in splits_of(file, file.listed.path)]
    if outdated:
        new, readings = read_into_scratch(workspace, splits)
        _merge(workspace, new, outdated, {file.listed for file in files})
    else:
        with pending_write(store.root, CAPTURES) as write:
            written, readings = _read_splits(workspace, splits, write)
        store.commit(CAPTURES, written, replace=replace)
    as_read = {"unreadable_count": 0, "problem": None, "reader_revision": READER_REVISION}
    rows: dict[str, Row] = {file.listed.path: file.listed._asdict() | as_read for file in files}
    for reading in readings:
        row = rows[reading.holding]
        row["unreadable_count"] += reading.unreadable_count
        row["problem"] = row["problem"] or reading.problem
    return rows


def _merge(
    workspace: Workspace, new: DataFrame, outdated: list[Row], read: set[ListedFile]
) -> None:
    """Adds the captures in one commit, and keeps those that only their paths' earlier files had."""
    store, materialize = workspace.store, workspace.scratch.materialize
    stored = store.read(CAPTURES)
    is_outdated = F.col("holding").isin([row["path"] for row in outdated])
    parts = (F.coalesce(F.col(name).cast("string"), F.lit("")) for name in _CAPTURE_IDENTITY)
    identity = F.concat_ws(" ", *parts)
    earlier = materialize(stored.where(is_outdated).withColumn("identity", identity))
    identities = new.select(identity.alias("identity"))
    kept = earlier.join(identities, on="identity", how="left_anti")

    is_of_last_file = F.col("is_file_replaced").isNull()
    same = [row["path"] for row in outdated if _as_listed(row) in read]
    if damaged := [row["path"] for row in outdated if row["problem"]]:
        # What a damaged file has, and another copy of it lacks, was garbled.
        doubtful = earlier.where(F.col("holding").isin(damaged) & is_of_last_file)
        repeated = doubtful.join(identities, on="identity", how="left_semi")
        same += [row["holding"] for row in repeated.select("holding").distinct().collect()]
    if same:
        kept = kept.where(~(F.col("holding").isin(same) & is_of_last_file))

    kept = materialize(kept.drop("identity").withColumn("is_file_replaced", F.lit(True)))
    other_count = stored.count() - earlier.count()
    rows = stored.where(~is_outdated).unionByName(kept).unionByName(new)
    store.replace(CAPTURES, rows, row_count=other_count + kept.count() + new.count())


def read_into_scratch(workspace: Workspace, splits: list[Split]) -> tuple[DataFrame, list[Reading]]:
    """Returns the captures, and each split's reading."""
    place = workspace.scratch.new_folder()
    files, readings = _read_splits(workspace, splits, PendingWrite(str(place), uuid.uuid4().hex))
    written = workspace.scratch.note_files(place / CAPTURES.name, files)
    return workspace.scratch.read(written, spark_schema(CAPTURES)), readings


def _read_splits(
    workspace: Workspace, splits: list[Split], write: PendingWrite
) -> tuple[list[DataFile], list[Reading]]:
    count = max(sum(map(Split.size, splits)) // _BYTES_PER_PART, task_slots(workspace.spark))
    parts = balance(splits, Split.size, count)

    def read_part(number: int) -> tuple[list[DataFile], list[Reading]]:
        writer = DataFileWriter(write)
        readings = [read_split(split, writer) for split in parts[number]]
        return writer.finish(), readings

    results = for_each_part(workspace.spark, len(parts), read_part)
    written = [file for files, _ in results for file in files]
    readings = [reading for _, of_part in results for reading in of_part]
    read_count = sum(reading.capture_count for reading in readings)
    require_equal_counts("captures", read_count, sum(file.row_count for file in written))
    return written, readings


def _write_seed_outcomes(workspace: Workspace) -> list[tuple[str, int]]:
    step("Finding the seeds' outcomes")
    store, seeded = workspace.store, workspace.store.read_if_present(SEEDED_URLS)
    captures, materialize = store.read(CAPTURES), workspace.scratch.materialize
    seeds = materialize(tried_seeds(captures, seeded))
    outcomes = seed_outcomes(seeds, captures, materialize)
    store.replace(SEED_OUTCOMES, outcomes, row_count=seeds.count())
    counts = store.read(SEED_OUTCOMES).groupBy("outcome").count()
    return list(map(tuple, counts.orderBy(F.desc("count"), "outcome").collect()))
