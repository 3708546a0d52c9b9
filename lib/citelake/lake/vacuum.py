"""Delete the data files that no kept version of a table needs. Starts no JVM."""

from collections.abc import Iterable

from pyarrow import fs

from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.lake.tables import INGEST_LOG, Table
from citelake.lake.web_tables import ALL_TABLES


def vacuum_lake(folder: LakeFolder) -> int:
    """Returns the bytes freed. Delta's own VACUUM goes by age, and would break an old build."""
    return sum(_vacuum(list(_kept_versions(folder, table))) for table in ALL_TABLES)


def _kept_versions(folder: LakeFolder, table: Table) -> Iterable[Snapshot]:
    latest = folder.snapshot(table)
    if latest is None:
        return
    yield latest
    if table is INGEST_LOG:
        # Nothing reads an earlier log.
        return
    builds = [build for builds in folder.state.stages.values() for build in builds]
    versions = {
        build.version_of(table.name)
        for build in builds
        if table.name in build.tables or table.name in build.inputs
    }
    yield from (
        Snapshot(latest.folder, version) for version in versions if version < latest.version
    )


def _vacuum(kept: list[Snapshot]) -> int:
    if not kept:
        return 0
    needed = {
        snapshot.data_file(path).name
        for snapshot in kept
        for path in snapshot.files["path"].to_pylist()
    }
    table = kept[0].folder
    freed_bytes = 0
    for file in table.filesystem.get_file_info(fs.FileSelector(table.arrow_path, recursive=True)):
        # Hadoop keeps a checksum `.NAME.crc` beside each local file.
        name = file.base_name.removeprefix(".").removesuffix(".crc")
        is_data = name.endswith(".parquet") and "/_delta_log/" not in file.path
        if is_data and name not in needed:
            table.filesystem.delete_file(file.path)
            freed_bytes += file.size
    return freed_bytes
