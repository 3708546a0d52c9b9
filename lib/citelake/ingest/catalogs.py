"""Ingests a user's own catalog. The log holds only the last reading of each of its files.

The readers of lists need a whole file, so the driver streams each one into the log.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace as with_fields
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.ingest.catalog_ids import COMPARED_COLUMNS, CatalogIds
from citelake.ingest.file_index import FileIndex
from citelake.ingest.log_rows import LogWriter, new_parts
from citelake.ingest.report import IngestReport, are_too_many, refuse_rejects, report_on
from citelake.ingest.selection import Selection
from citelake.ingest.streams import checksum_of
from citelake.ingest.upgrade import CATALOG_REVISION
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    PendingWrite,
    commit_files,
    pending_write,
    row_groups,
)
from citelake.lake.ingest_log import FileResult, FileRow, IngestLog, Kind
from citelake.lake.snapshot import Snapshot
from citelake.lists.works import read_works
from citelake.pipeline.runner import Runner, commit_note
from citelake.progress import step
from citelake.schema.record import Record
from citelake.schema.tables import INGEST_LOG
from citelake.sources.problems import Reject
from citelake.sources.registry import SOURCES, passed_over
from citelake.storage.listed_files import ListedFile, list_files
from citelake.storage.location import Location

# Merging keeps a work's sources as the bits of one number.
MAX_CATALOGS = 40
REPEATED_ID = "an earlier entry has the same id"
# Caps the memory of the check for repeats. Later ids are compared only with these.
_REMEMBERED_IDS = 5_000_000


def ingest_catalog(
    runner: Runner,
    name: str,
    paths: Sequence[Location],
    *,
    replace: bool = False,
    force: bool = False,
) -> IngestReport:
    """Reads the new and changed files, and those that an earlier release misread.

    `replace` removes those that the paths do not name.
    """
    folder, log = runner.folder, IngestLog(runner.folder)
    runner.keep_demo_apart(synthetic=False)
    if len({name, *log.sources()}.difference(SOURCES)) > MAX_CATALOGS:
        raise UsageError(f"a lake can have {MAX_CATALOGS} catalogs: join some, or drop one")
    checksums = {file: checksum_of(name, file) for file in _list_files(name, paths)}
    known = {row.path: row for row in log.dump_files(name)}
    sound = {
        (path, row.checksum)
        for path, row in known.items()
        if row.file.reader_revision >= CATALOG_REVISION
    }
    changed = [file for file in checksums if (file.path, checksums[file]) not in sound]
    # In the order in which they came to the lake.
    arrivals = {path: row.ingest_number for path, row in known.items()}
    changed.sort(key=lambda file: arrivals.get(file.path, math.inf))
    places = _present_paths(checksums, known, replace)

    renamed: list[str] = []
    if changed or any(places.get(path) != path for path in known):
        runner.save_state_before_ingest(synthetic=False)
        step(f"Reading the catalog {name}")
        # With no file read, nothing would tell the later stages that records are gone.
        changed = changed or list(checksums)
        with pending_write(folder.root, INGEST_LOG) as write, closing(CatalogIds()) as ids:
            has_several_files = len({*places.values(), *(file.path for file in checksums)}) > 1
            if has_several_files:
                _hold_ids(ids, log.parts(name, Kind.RECORD), places)
            writer = LogWriter(write, name, number := log.next_ingest_number(), task_number=0)
            rows = []
            for file in changed:
                result = FileResult(file.size, file.modified_ns)
                rows.append(FileRow(file.path, number, result, checksum=checksums[file]))
                renamed += _read_file(rows[-1], writer, ids if has_several_files else None)
            files = writer.finish()
            runner.log.note_input(sum(row.file.entry_count for row in rows))
            if replace and known and not force:
                _refuse_rejects(name, rows, folder.root, files)
            files += _copy_old_rows(log, name, places, rows, write, replace)
        note = commit_note({"job": "ingest", "catalog": name, "replace": replace})
        commit_files(folder.root, INGEST_LOG, files, note, replace=True, sources=[name])

    with closing(FileIndex(IngestLog(folder).dump_files(name))) as index:
        index.add_listed(checksums)
        report = report_on(Selection(folder, name, paths, index, len(changed)))
    return with_fields(report, renamed=tuple(renamed))


def _list_files(name: str, paths: Sequence[Location]) -> list[ListedFile]:
    found = {file for path in paths for file in list_files(path)}
    if files := sorted(file for file in found if not passed_over(name, file.path)):
        return files
    raise UsageError(f"no list of works in {paths[0]}: check the path")


def _present_paths(
    checksums: Mapping[ListedFile, str | None], known: Mapping[str, FileRow], replace: bool
) -> dict[str, str]:
    """Says where each known file that stays now lies. Its content at another path is it, moved."""
    listed = {file.path for file in checksums}
    by_checksum = {checksum: file.path for file, checksum in checksums.items()}
    places = {
        path: path if path in listed else by_checksum.get(row.checksum, path)
        for path, row in known.items()
    }
    return {path: place for path, place in places.items() if place in listed or not replace}


def _hold_ids(ids: CatalogIds, parts: list[Location], places: Mapping[str, str]) -> None:
    for part in parts:
        columns = ["path", "reading", "record_id", "repository", *COMPARED_COLUMNS]
        for batch in Snapshot.open(part).iter_batches(10_000, columns=columns):
            for row in batch.to_pylist():
                if place := places.get(row["path"]):
                    fields = {name: value for name, value in row.items() if value}
                    work = msgspec.convert(fields | {"version": ""}, Record)
                    ids.hold(place, row["reading"], work)


def _read_file(row: FileRow, writer: LogWriter, ids: CatalogIds | None) -> list[str]:
    """Logs the file and its entries. Returns the first id that had to be qualified, if any."""
    renamed: list[str] = []
    with row.listed.location.as_local_file() as path:
        if ids:
            ids.name_works(row.path, row.ingest_number, _entries(path))
        for entry in _entries(path):
            if isinstance(entry, Record):
                entry.version = f"{row.ingest_number:09}"
                entry.repository = ids.qualifier(entry.record_id) if ids else None
                if entry.repository and not renamed:
                    renamed = [f"{entry.record_id}@{entry.repository}"]
            writer.add_entry(row.path, entry, row.file)
    writer.add_row(row)
    return renamed


def _entries(path: Path) -> Iterator[Record | Reject]:
    seen: set[int] = set()
    for number, entry in enumerate(read_works(path, for_lake=True), 1):
        if isinstance(entry, Record):
            if hash(entry.record_id) in seen:
                entry = Reject(f"item {number}", REPEATED_ID, entry.record_id[:200])
            elif len(seen) < _REMEMBERED_IDS:
                seen.add(hash(entry.record_id))
        yield entry


def _refuse_rejects(name: str, rows: list[FileRow], lake: Location, files: list[DataFile]) -> None:
    with closing(FileIndex(rows)) as index:
        index.add_listed(row.listed for row in rows)
        refuse_rejects(name, index, new_parts(lake, files, name, Kind.REJECT))


def _copy_old_rows(
    log: IngestLog,
    name: str,
    places: Mapping[str, str],
    read: list[FileRow],
    write: PendingWrite,
    replace: bool,
) -> list[DataFile]:
    """Copies the rows of the files that stay as they were."""
    kept = {path for path, place in places.items() if path == place} - {row.path for row in read}
    # A file with too many rejects cannot tell which works it no longer has.
    spoilt = {
        row.path
        for row in read
        if not replace and are_too_many(row.file.reject_count, row.file.version_count)
    }
    writer = DataFileWriter(write)
    for kind in Kind:
        paths = pa.array(kept | spoilt if kind is Kind.RECORD else kept, pa.string())
        for part in log.parts(name, kind) if paths else ():
            for rows in row_groups(INGEST_LOG, part):
                staying = rows.filter(pc.is_in(rows["path"], paths))
                writer.write(INGEST_LOG, staying, source=name, kind=kind.value)
    return writer.finish()
