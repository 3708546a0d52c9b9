"""Keeps holdings in `captures`. A file is read again only if it has changed."""

from collections import defaultdict
from dataclasses import dataclass, field

from pyspark.sql import functions as F

from citelake.engine.backend import task_slots
from citelake.engine.parts import for_each_part
from citelake.engine.tasks import balance
from citelake.engine.workspace import Workspace
from citelake.lake.data_files import DataFile, DataFileWriter, PendingWrite, pending_write
from citelake.lake.folder import LakeFolder
from citelake.lake.small_tables import read_rows, write_rows
from citelake.pipeline.runner import Runner
from citelake.preservation.holdings.formats import CDX, HoldingFile, recognise
from citelake.preservation.holdings.outcomes import seed_outcomes
from citelake.preservation.holdings.reading import Reading, Split, read_split, splits_of
from citelake.progress import step
from citelake.schema.web_tables import CAPTURES, HOLDING_FILES, SEED_OUTCOMES, SEEDED_URLS
from citelake.storage.listing import ListedFile

_BYTES_PER_PART = 64 * 2**20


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
    has_table = folder.snapshot(CAPTURES) is not None
    known = {
        row["path"]: row for row in read_rows(folder, HOLDING_FILES) if has_table and not replace
    }
    as_read = {ListedFile(r["path"], r["size"], r["modified_ns"]) for r in known.values()}
    files = [recognise(one) for one in listed if one not in as_read]
    stored = Stored(len(files), len(listed) - len(files))

    if files or replace:
        outdated = [one.listed.path for one in files if one.listed.path in known]
        size = sum(one.listed.size for one in files) + stored_size(folder)
        with runner.workspace({"job": "holdings"}, size) as workspace:
            step("Reading the holdings")
            known |= _add_files(workspace, files, outdated, replace)
            if any(one.format != CDX for one in files) or (
                replace and folder.snapshot(SEED_OUTCOMES)
            ):
                stored.seed_outcomes = _write_seed_outcomes(workspace)
        # Last, so that after a kill the files are only read once more.
        write_rows(
            folder.root, HOLDING_FILES, [known[path] for path in sorted(known)], replace=True
        )

    for row in (known[one.path] for one in listed):
        stored.unreadable_count += row["unreadable_count"]
        if row["problem"]:
            stored.problems.append(f"{row['path']} is damaged ({row['problem']}): copy it again")
    return stored


def stored_size(folder: LakeFolder) -> int:
    captures = folder.snapshot(CAPTURES)
    return captures.size_bytes() if captures else 0


def _add_files(
    workspace: Workspace, files: list[HoldingFile], outdated: list[str], replace: bool
) -> dict[str, dict]:
    """Returns the files' rows of `holding_files`."""
    store = workspace.store
    if outdated:
        store.replace(CAPTURES, store.read(CAPTURES).where(~F.col("holding").isin(outdated)))
    splits = [split for file in files for split in splits_of(file, file.listed.path)]
    with pending_write(store.root, CAPTURES) as write:
        written, readings = read_splits(workspace, splits, write)
    store.commit(CAPTURES, written, replace=replace)
    return {
        file.listed.path: file.listed._asdict()
        | {
            "unreadable_count": sum(one.unreadable_count for one in readings[file.listed.path]),
            "problem": max(one.problem or "" for one in readings[file.listed.path]) or None,
        }
        for file in files
    }


def read_splits(
    workspace: Workspace, splits: list[Split], write: PendingWrite
) -> tuple[list[DataFile], dict[str, list[Reading]]]:
    """Returns the files that were written, and each holding's readings."""
    count = max(sum(map(_size, splits)) // _BYTES_PER_PART, task_slots(workspace.spark))
    parts = balance(splits, _size, count)

    def read_part(number: int) -> tuple[list[DataFile], list[Reading]]:
        writer = DataFileWriter(write)
        readings = [read_split(split, writer) for split in parts[number]]
        return writer.finish(), readings

    results = for_each_part(
        workspace.spark, len(parts), read_part, tuple[list[DataFile], list[Reading]]
    )
    by_holding = defaultdict(list)
    for part, (_, readings) in zip(parts, results, strict=True):
        for split, reading in zip(part, readings, strict=True):
            by_holding[split.holding].append(reading)
    return [file for files, _ in results for file in files], by_holding


def _size(split: Split) -> int:
    return int(min(split.end, split.file.listed.size)) - split.start


def _write_seed_outcomes(workspace: Workspace) -> list[tuple[str, int]]:
    step("Finding the seeds' outcomes")
    store, seeded = workspace.store, workspace.store.read_if_present(SEEDED_URLS)
    outcomes = seed_outcomes(store.read(CAPTURES), seeded, workspace.scratch.materialize)
    store.replace(SEED_OUTCOMES, outcomes)
    counts = store.read(SEED_OUTCOMES).groupBy("outcome").count()
    return list(map(tuple, counts.orderBy(F.desc("count"), "outcome").collect()))
