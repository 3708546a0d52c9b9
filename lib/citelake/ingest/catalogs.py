"""Ingests a user's own catalog. The log holds only the last reading of each of its files.

The readers of lists need a whole file, so the driver streams each one into the log.
"""

import hashlib
from collections.abc import Collection, Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.ingest.log_rows import LogWriter
from citelake.ingest.report import IngestReport
from citelake.ingest.streams import checksum_of
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    PendingWrite,
    commit_files,
    pending_write,
)
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import FileResult, FileRow, IngestLog, Kind
from citelake.lake.snapshot import Snapshot
from citelake.lists.works import read_works
from citelake.pipeline.runner import Runner, commit_note
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG
from citelake.sources.model import Record, Reject
from citelake.sources.recognition import passed_over
from citelake.sources.registry import SOURCES
from citelake.storage.listing import ListedFile, list_files
from citelake.storage.location import Location

# Merging keeps a work's sources as the bits of one number.
MAX_CATALOGS = 40
REPEATED_ID = "an earlier entry has the same id"
# Caps the memory of the check for repeats. Later ids are compared only with these.
_REMEMBERED_IDS = 5_000_000


def ingest_catalog(
    runner: Runner, name: str, paths: Sequence[Location], *, replace: bool = False
) -> IngestReport:
    """Reads the new and changed files. `replace` removes those that the paths do not name."""
    folder, log = runner.folder, IngestLog(runner.folder)
    runner.keep_demo_apart(synthetic=False)
    if len({name, *log.sources()}.difference(SOURCES)) > MAX_CATALOGS:
        raise UsageError(f"a lake can have {MAX_CATALOGS} catalogs: join some, or drop one")
    checksums = {file: checksum_of(name, file) for file in _list_files(name, paths)}
    known = {row.path: row.checksum for row in log.dump_files(name)}
    changed = [file for file in checksums if known.get(file.path, "") != checksums[file]]
    listed = {file.path for file in checksums}
    # A known file's content at another path is that file, moved.
    unlisted = [
        path for path in sorted(known.keys() - listed) if known[path] not in checksums.values()
    ]
    kept = listed.difference(file.path for file in changed).union([] if replace else unlisted)

    if changed or kept != known.keys():
        runner.save_state_before_ingest(synthetic=False)
        step(f"Reading the catalog {name}")
        # With no file read, nothing would tell the later stages that records are gone.
        changed = changed or list(checksums)
        kept -= {file.path for file in changed}
        with pending_write(folder.root, INGEST_LOG) as write:
            files = _copy_rows(folder, name, kept, write)
            writer = LogWriter(write, name, number := log.next_ingest_number(), task_number=0)
            for file in changed:
                result = FileResult(file.size, file.modified_ns)
                _read_file(file, result, f"{number:09}", writer)
                writer.add_row(FileRow(file.path, number, result, checksum=checksums[file]))
            files += writer.finish()
        note = commit_note({"job": "ingest", "catalog": name, "replace": replace})
        commit_files(folder.root, INGEST_LOG, files, note, replace=True, sources=[name])
    unlisted = [] if replace else unlisted
    return IngestReport(name, len(checksums), len(changed), [], 0, unlisted[:5], len(unlisted))


def _list_files(name: str, paths: Sequence[Location]) -> list[ListedFile]:
    found = {file for path in paths for file in list_files(path)}
    if files := sorted(file for file in found if not passed_over(name, file.path)):
        return files
    raise UsageError(f"no list of works in {paths[0]}: check the path")


def _copy_rows(
    folder: LakeFolder, name: str, paths: Collection[str], write: PendingWrite
) -> list[DataFile]:
    """Copies the log's rows of these files."""
    writer = DataFileWriter(write)
    for kind in Kind if paths else ():
        for part in folder.latest(INGEST_LOG).data_files(source=name, kind=kind):
            for batch in Snapshot.open(part).iter_batches():
                rows = batch.filter(pc.is_in(batch["path"], pa.array(paths)))
                writer.write(INGEST_LOG, pa.table(rows), source=name, kind=kind.value)
    return writer.finish()


def _read_file(file: ListedFile, result: FileResult, version: str, writer: LogWriter) -> None:
    seen: set[int] = set()
    with file.location.as_local_file() as path:
        for number, entry in enumerate(read_works(path), 1):
            if isinstance(entry, Record):
                entry.record_id, entry.version = entry.record_id or _id_of(entry), version
                if hash(entry.record_id) in seen:
                    entry = Reject(f"item {number}", REPEATED_ID, entry.record_id[:200])
                elif len(seen) < _REMEMBERED_IDS:
                    seen.add(hash(entry.record_id))
            writer.add_entry(file.path, entry, result)


def _id_of(work: Record) -> str:
    """Names a work that has no id. Its number would change whenever a row is inserted above it."""
    return work.doi or hashlib.sha256(msgspec.json.encode(work)).hexdigest()[:16]
