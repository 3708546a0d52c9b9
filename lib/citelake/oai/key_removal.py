"""Takes the API keys of endpoints out of a lake that an earlier release wrote them into.

What was fetched is rewritten. What was built is deleted and built again, since its ids, its order
and its Delta logs all hold the key. Each step can be repeated, and a plan outlives a kill.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from citelake.errors import CitelakeError, UsageError
from citelake.identifiers.credentials import Secrets, without_secrets
from citelake.ingest.upkeep import vacuum_lake
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    Row,
    commit_files,
    pending_write,
    read_rows,
    row_groups,
    stored_files,
    write_rows,
)
from citelake.lake.folder import HARVEST_FOLDER, LakeFolder
from citelake.lake.own_files import require_own_folders
from citelake.lake.snapshot import Snapshot
from citelake.oai.harvest.progress import first_request, folder_name, hide_in_page_file
from citelake.oai.protocol import repository_of
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, Table
from citelake.schema.web_tables import AUDITS, ENDPOINT_CHANGES, ENDPOINTS
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.engine.workspace import Workspace

_PLAN_FILE = "_citelake_key_removal.json"
_SOURCE = "oai"
_OVERRIDES_BACKUP = re.compile(r"overrides-[0-9a-f]{8}\.csv")
# These name an endpoint, and lose the whole parameter. Other text gets a placeholder.
_ENDPOINT_COLUMNS = {
    ENDPOINTS.name: ("url", "repository", "moved_to"),
    ENDPOINT_CHANGES.name: ("url", "detail"),
    AUDITS.name: ("url",),
    INGEST_LOG.name: ("repository",),
}


class _Plan(msgspec.Struct):
    urls: list[str]  # that hold a key; none once the lake has lost them
    hosts: list[str]  # the folders of their raw pages
    tables: list[str]
    settings: dict[str, msgspec.Raw]  # of the stages to build again


def refuse_keys(folder: LakeFolder) -> None:
    """Keeps a reader from a lake that still holds a key."""
    if folder.state.is_free_of_keys:
        return
    tables = (ENDPOINTS if folder.snapshot(ENDPOINTS) else INGEST_LOG, ENDPOINT_CHANGES, AUDITS)
    if (folder.root / _PLAN_FILE).exists() or any(_keyed_urls(folder, one) for one in tables):
        raise UsageError(
            f"{folder.root} holds the API key of an endpoint: run `citelake compact`, which, "
            "like any job, first removes the key"
        )


def remove_keys(runner: Runner) -> None:
    """Runs before any job. A lake that is known to hold no key is not looked at."""
    folder, file = runner.folder, runner.folder.root / _PLAN_FILE
    if folder.state.is_free_of_keys:
        return
    plan = msgspec.json.decode(file.read_bytes(), type=_Plan) if file.exists() else _plan(runner)
    if plan.urls:
        folder.refuse_lost_log()
        step("Removing API keys from the lake")
        file.replace_bytes(msgspec.json.encode(plan))
        _remove(runner, plan)
        file.replace_bytes(msgspec.json.encode(_Plan([], [], [], plan.settings)))
    try:
        for stage in runner.stages:
            if stage.name in plan.settings:
                runner.build(stage, stage.settings.from_stored(plan.settings[stage.name]))
    except UsageError:
        # The job that mends the mistake, such as one in the overrides, must be able to start.
        file.remove_file()
        raise
    file.remove_file()
    folder.state.is_free_of_keys = True
    if plan.tables or plan.settings:
        folder.save_state()


def _plan(runner: Runner) -> _Plan:
    folder, urls = runner.folder, []
    for table in (ENDPOINTS, ENDPOINT_CHANGES, INGEST_LOG):
        urls += _keyed_urls(folder, table)
    unlisted, audited = _unlisted_keyed_folders(folder), _keyed_urls(folder, AUDITS)
    if not urls and not unlisted:
        return _Plan(audited, [], [AUDITS.name] if audited else [], {})

    # A repository's name has no scheme.
    addresses = (url if re.match("https?://", url) else f"http://{url}" for url in urls)
    hosts = {folder_name(url, None).partition("/")[0] for url in addresses}
    return _Plan(
        [*urls, *audited, *unlisted.values()],
        sorted(hosts.union(pages.parent.name for pages in unlisted)),
        [table.name for table in runner.stages.tables if _is_own(folder, table)],
        {stage: builds[0].settings for stage, builds in folder.state.stages.items() if builds},
    )


def _keyed_urls(folder: LakeFolder, table: Table) -> list[str]:
    """Returns the endpoints with a key that a table names. Of the log, only harvests are read."""
    is_log = table is INGEST_LOG
    if is_log and not (folder.root / HARVEST_FOLDER).exists():
        return []
    snapshot = folder.snapshot(table)
    if snapshot is None or not _is_own(folder, table):
        return []
    urls: set[str] = set()
    names = _ENDPOINT_COLUMNS[table.name]
    for location in snapshot.data_files(source=_SOURCE) if is_log else snapshot.data_files():
        # A damaged file is for the job that needs it to report.
        with suppress(FileNotFoundError, pa.ArrowInvalid), location.open() as stream:
            stored = set(names).intersection(pq.read_schema(stream).names)
            file = pq.ParquetFile(stream, read_dictionary=stored)
            for group in range(file.num_row_groups):
                if not is_log or _may_be_harvested(file, group):
                    for column in file.read_row_group(group, stored).columns:
                        urls.update(*(one.dictionary.to_pylist() for one in column.chunks))
    return sorted(url for url in urls if url != without_secrets(url))


def _may_be_harvested(log: pq.ParquetFile, group: int) -> bool:
    column = next(n for n in range(len(log.schema)) if log.schema.column(n).path == "path")
    paths = log.metadata.row_group(group).column(column).statistics
    is_known = paths and paths.has_min_max
    return not is_known or paths.min[: len(HARVEST_FOLDER)] <= HARVEST_FOLDER <= paths.max


def _unlisted_keyed_folders(folder: LakeFolder) -> dict[Location, str]:
    """Returns the folders, with their request, of harvests that were killed before any commit."""
    folders, listed = _endpoint_folders(folder), set()
    if not folders:
        return {}
    with suppress(CitelakeError):
        listed = {folder.root / row["folder"] for row in read_rows(folder, ENDPOINTS)}
    requests = {pages: first_request(pages) for pages in folders if pages not in listed}
    return {pages: request for pages, request in requests.items() if Secrets([request])}


def _is_own(folder: LakeFolder, table: Table) -> bool:
    try:
        require_own_folders(folder.root, [table])
    except UsageError:
        return False
    return True


def _remove(runner: Runner, plan: _Plan) -> None:
    from citelake.engine.parts import for_each_part

    folder, secrets = runner.folder, Secrets(plan.urls)
    tables = [table for table in runner.stages.tables if table.name in plan.tables]
    built = [table for table in tables if table in runner.stages.producers]
    if built:
        folder.state.stages, folder.state.edited_stages = {}, []
        folder.state.tables = sorted(set(folder.state.tables) - {table.name for table in built})
        folder.save_state()
        folder.replacement_file.remove_file()
    for table in built:
        (folder.root / table.name / "_delta_log").remove_folder()

    endpoints = read_rows(folder, ENDPOINTS) if ENDPOINTS in tables else []
    kept_rows, merged_folders = _one_row_for_each_endpoint(endpoints)
    clean = partial(_cleaned, secrets, merged_folders)
    pages = [one for one in _endpoint_folders(folder) if one.parent.name in plan.hosts]
    with runner.workspace({"job": "remove keys"}, 0) as workspace:
        spark = workspace.spark
        for_each_part(spark, len(pages), lambda n: _clean_pages(pages[n], secrets))
        for table in tables:
            if table not in (*built, ENDPOINTS) and (snapshot := folder.snapshot(table)):
                _clean_table(workspace, table, snapshot.require_whole(), partial(clean, table))
    # Last, since it says which folders the log merges.
    if endpoints:
        rows = clean(ENDPOINTS, ENDPOINTS.of_rows(kept_rows))
        write_rows(folder.root, ENDPOINTS, rows.to_pylist(), replace=True)
    vacuum_lake(folder, tables)
    _clean_loose_files(folder, plan.urls)


def _one_row_for_each_endpoint(rows: list[Row]) -> tuple[list[Row], dict[str, str]]:
    """Of the harvests with different keys, keeps the furthest. Maps the others' folders to its."""

    def endpoint(row: Row) -> tuple[str, ...]:
        return repository_of(row["url"]), row["metadata_prefix"], row["set_spec"] or ""

    def progress(row: Row) -> tuple[Any, ...]:
        # After `drop oai`, harvests go on in a folder with a greater number.
        number = row["folder"].split("/")[1].partition("@")[2]
        return int(number or 0), row["checkpoint"] or "", row["harvested_at"], row["folder"]

    kept = {endpoint(row): row for row in sorted(rows, key=progress)}
    others = (row for row in rows if row is not kept[endpoint(row)])
    return list(kept.values()), {row["folder"]: kept[endpoint(row)]["folder"] for row in others}


def _cleaned(secrets: Secrets, merged: dict[str, str], table: Table, rows: pa.Table) -> pa.Table:
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    for name in columns.keys() & _ENDPOINT_COLUMNS.get(table.name, ()):
        columns[name] = _mapped(columns[name], without_secrets)
    if table.name == INGEST_LOG.name:
        columns["path"] = _mapped(columns["path"], lambda path: merged.get(path, path))
    return pa.table([_hidden(values, secrets) for values in columns.values()], schema=rows.schema)


def _hidden(values: pa.Array, secrets: Secrets) -> pa.Array:
    if pa.types.is_struct(values.type):
        fields = [_hidden(one, secrets) for one in values.flatten()]
        return pa.StructArray.from_arrays(fields, fields=list(values.type), mask=values.is_null())
    if pa.types.is_list(values.type):
        items = _hidden(values.values, secrets)
        return pa.ListArray.from_arrays(values.offsets, items, values.type, mask=values.is_null())
    if not pa.types.is_string(values.type):
        return values
    has_secret = pc.match_substring_regex(values, secrets.pattern).fill_null(False)
    hidden = _mapped(values.filter(has_secret), secrets.hide)
    return pc.replace_with_mask(values, has_secret, hidden)


def _mapped(texts: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Changes each distinct text once."""
    encoded = texts.dictionary_encode()
    changed = pa.array(list(map(change, encoded.dictionary.to_pylist())), pa.string())
    return changed.take(encoded.indices)


def _clean_table(
    workspace: "Workspace", table: Table, snapshot: Snapshot, clean: Callable[[pa.Table], pa.Table]
) -> None:
    """Replaces the data files that hold a key, in one commit."""
    from citelake.engine.parts import for_each_part

    root, files = workspace.store.root, stored_files(table, snapshot)
    if table is INGEST_LOG:
        files = [file for file in files if file.partition["source"] == _SOURCE]

    def rewrite(number: int) -> list[DataFile]:
        file, writer = files[number], DataFileWriter(write)
        if not all(rows.equals(clean(rows)) for rows in row_groups(table, file.location(root))):
            for rows in row_groups(table, file.location(root)):
                writer.write(table, clean(rows), **file.partition)
        return writer.finish()

    with pending_write(root, table) as write:
        written = for_each_part(workspace.spark, len(files), rewrite)
    if removed := [old for old, new in zip(files, written, strict=True) if new]:
        added = [file for new in written for file in new]
        commit_files(root, table, added, workspace.store.provenance, removed=removed)


def _clean_pages(pages: Location, secrets: Secrets) -> None:
    for file in _children(pages):
        if file.name.endswith(".draft"):
            file.remove_file()
        elif file.name.endswith(".xml.gz"):
            hide_in_page_file(file, secrets)
        elif file.name == "progress.json":
            file.replace_bytes(secrets.hide(file.read_bytes()))


def _clean_loose_files(folder: LakeFolder, urls: list[str]) -> None:
    """Cleans the report and the overrides, whose ids must follow those of the records."""
    files = [folder.link_pass_file, folder.overrides_file]
    files += [file for file in _children(folder.root) if _OVERRIDES_BACKUP.fullmatch(file.name)]
    if folder.report_file.is_file() and b"citelake-basis" in folder.report_file.read_bytes():
        files.append(folder.report_file)
    for file in files:
        if file.is_file():
            content = stored = file.read_bytes()
            for name in sorted(urls, key=len, reverse=True):
                content = content.replace(name.encode(), without_secrets(name).encode())
            if (content := Secrets(urls).hide(content)) != stored:
                file.replace_bytes(content)


def _endpoint_folders(folder: LakeFolder) -> list[Location]:
    hosts = [host for base in _children(folder.root / HARVEST_FOLDER) for host in _children(base)]
    return [pages for host in hosts for pages in _children(host)]


def _children(folder: Location) -> list[Location]:
    if not folder.is_folder():
        return []
    found = folder.filesystem.get_file_info(fs.FileSelector(folder.arrow_path))
    return [folder.with_arrow_path(one.path) for one in found]
