"""Deletes citelake's data files that no kept version of a table needs. Starts no JVM.

Delta's own VACUUM deletes by age, and deletes whatever it finds in the folder.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from citelake.errors import CitelakeError
from citelake.lake.folder import LakeFolder
from citelake.lake.own_files import is_litter, is_own
from citelake.lake.snapshot import Snapshot
from citelake.schema.tables import INGEST_LOG, Table
from citelake.storage.listing import files_below
from citelake.storage.location import Location

_MAX_FILES_NAMED = 10


@dataclass
class VacuumResult:
    freed_bytes: int = 0
    other_count: int = 0  # of files that citelake did not write
    others: list[str] = field(default_factory=list)  # the first few of them


def vacuum_lake(folder: LakeFolder, tables: Iterable[Table]) -> VacuumResult:
    result = VacuumResult()
    # Without its log, a table's files may be all that is left of it.
    deleted = folder.deleted_tables()
    for table in (table for table in tables if table.name not in deleted):
        needed = {path for kept in _kept_versions(folder, table) for path in kept.data_paths}
        _vacuum(table, folder.root / table.name, needed, result)
    return result


def _kept_versions(folder: LakeFolder, table: Table) -> Iterator[Snapshot]:
    latest = folder.snapshot(table)
    if latest is None:
        return
    yield latest
    if table is INGEST_LOG:
        # Nothing reads an earlier log.
        return
    for builds in folder.state.stages.values():
        for build in builds:
            if table.name in build.tables or table.name in build.inputs:
                with suppress(CitelakeError):  # a table that was deleted since
                    yield Snapshot(latest.folder, build.version_of(table.name))


def _vacuum(table: Table, folder: Location, needed: set[str], result: VacuumResult) -> None:
    for file in files_below(folder):
        if file.path in needed or file.path.startswith(f"{folder}/_delta_log/") or is_litter(file):
            continue
        if not is_own(table, folder, file):
            result.other_count += 1
            result.others = [*result.others, file.path][:_MAX_FILES_NAMED]
        else:
            location = file.location
            location.remove_file()
            # Hadoop keeps a checksum beside each local file.
            (location.parent / f".{location.name}.crc").remove_file()
            result.freed_bytes += file.size
