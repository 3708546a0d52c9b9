"""The job that harvests into the lake in rounds, and keeps each endpoint's row and history."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from itertools import chain, takewhile

from citelake.clock import now
from citelake.engine.backend import read_parquet
from citelake.engine.rounds import fetch_in_rounds
from citelake.identifiers.credentials import without_secrets
from citelake.ingest.file_index import FileIndex
from citelake.ingest.stage import STAGE
from citelake.lake.data_files import Row, read_rows, write_rows
from citelake.lake.folder import HARVEST_FOLDER, LakeFolder
from citelake.lake.ingest_log import FileRow, IngestLog, Outcome
from citelake.oai.harvest.harvester import Endpoint, HarvestOptions
from citelake.oai.harvest.progress import (
    COMPLETE,
    INCOMPLETE,
    MARKS,
    NOT_OAI,
    Progress,
    Scope,
    folder_name,
)
from citelake.oai.harvest.task import SOURCE, FullList, HarvestTask, delete_vanished
from citelake.oai.protocol import DC_PREFIX, base_url, repository_of
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, RECORDS
from citelake.schema.web_tables import ENDPOINT_CHANGES, ENDPOINTS
from citelake.sources.cleaning import dates
from citelake.sources.formats.oai import metha_scope
from citelake.web.addresses import origin_of
from citelake.web.failures import UNREACHABLE, is_own_outage
from citelake.web.messages import Policy

_INGESTED_FOLDER = re.compile(rf"{HARVEST_FOLDER}/{DC_PREFIX}@[0-9]+")
# The harvester metha names a file after the last day that it was asked for.
_METHA_FILE = re.compile(r"/([0-9]{4}-[0-9]{2}-[0-9]{2})-[0-9]{8}\.xml(?:\.\w+)?$")


def harvest_endpoints(
    runner: Runner, urls: list[str], options: HarvestOptions, policy: Policy
) -> list[Row]:
    """Harvests the endpoints, and returns their rows of the `endpoints` table."""
    runner.create_lake_if_missing()
    folder, scope = runner.folder, options.scope
    base_folder, job = _base_folder(folder, scope.prefix), {"job": "harvest", "scope": scope}
    keys = {url: (scope.prefix, folder_name(url, scope.set_spec)) for url in urls}
    rows = {
        (row["metadata_prefix"], folder_name(row["url"], row["set_spec"])): row
        for row in read_rows(folder, ENDPOINTS)
    }
    earlier = {url: dict.fromkeys(MARKS) | rows.get(keys[url], {}) for url in urls}
    cached = _metha_checkpoints(IngestLog(folder).dump_files(SOURCE), scope)
    endpoints = [_endpoint(url, base_folder, keys[url][1], earlier[url], cached) for url in urls]
    asked: dict[str, Endpoint] = {}
    full_lists: list[FullList] = []

    def save_rows() -> None:
        write_rows(folder.root, ENDPOINTS, [rows[key] for key in sorted(rows)], replace=True)

    with runner.workspace(job, 0) as workspace:
        task = HarvestTask(options, base_folder, IngestLog(folder).next_ingest_number())
        activity = "Harvesting endpoints"
        # The log is committed first: after a kill in between, pages are only logged once more.
        for updated in fetch_in_rounds(workspace, activity, endpoints, policy, INGEST_LOG, task):
            for endpoint in updated:
                if progress := endpoint.progress:
                    asked[endpoint.url] = endpoint
                    row = _endpoint_row(endpoint, progress)
                    rows[keys[endpoint.url]] = earlier[endpoint.url] | row
                    if _shows_deletions(progress):
                        version = dates.version(progress.position.started_at)
                        full_lists.append((endpoint.folder, progress.first_ingest_number, version))
            save_rows()
            task.ingest_number = IngestLog(folder).next_ingest_number()
    if full_lists:
        step("Looking for records that have gone")
        size = folder.latest(INGEST_LOG).size_bytes(source=SOURCE)
        with runner.workspace(job, size) as workspace:
            delete_vanished(workspace, full_lists, base_folder, task.ingest_number)
    if scope.prefix == DC_PREFIX:
        _count_records(
            runner, [row for row in rows.values() if row["metadata_prefix"] == DC_PREFIX]
        )
    harvested = [rows[keys[url]] for url in urls]
    if not is_own_outage(harvested):
        changes = [_mark_changes(rows[keys[url]], earlier[url], asked[url]) for url in urls]
        if any(changes):
            write_rows(folder.root, ENDPOINT_CHANGES, list(chain(*changes)), replace=False)
    save_rows()
    return harvested


def _endpoint(
    url: str, base_folder: str, name: str, earlier: Row, checkpoints: dict[str, str]
) -> Endpoint:
    folder, page_count = f"{base_folder}/{name}", 0
    if earlier.get("folder", "").startswith(f"{base_folder}/"):
        folder, page_count = earlier["folder"], earlier["page_count"]
    checkpoint = checkpoints.get(repository_of(url))
    return Endpoint(url, folder, logged_page_count=page_count, first_checkpoint=checkpoint)


def _shows_deletions(progress: Progress) -> bool:
    """Whether the list is full and complete, so that earlier records missing from it are gone."""
    is_ingested = progress.scope.prefix == DC_PREFIX and progress.first_page > 0
    is_all = progress.status == COMPLETE and progress.position.is_surely_all
    return progress.scope.is_full and is_ingested and is_all


def _endpoint_row(endpoint: Endpoint, progress: Progress) -> Row:
    position = progress.position
    return {
        "url": without_secrets(endpoint.url),
        "status": progress.status or INCOMPLETE,
        "record_count": position.received_count,
        "received_count": position.received_count,
        "expected_count": position.expected_count,
        "missing_count": position.missing_count or (0 if progress.status == COMPLETE else None),
        "missing": position.lost,
        "problem": progress.problem if progress.status else "still running, or interrupted",
        "repairs": sorted(progress.repairs),
        "name": progress.name,
        "metadata_prefix": progress.scope.prefix,
        "set_spec": progress.scope.set_spec,
        "repository": repository_of(endpoint.url),
        "checkpoint": progress.checkpoint,
        "harvested_at": now(),
        "folder": endpoint.folder,
        "page_count": progress.page_count,
    }


def _base_folder(folder: LakeFolder, prefix: str) -> str:
    """Returns a format's folder. The log names oai_dc's, so `drop` or `--replace` resets it."""
    if prefix != DC_PREFIX:
        return f"{HARVEST_FOLDER}/{re.sub('[^A-Za-z0-9_-]', '_', prefix)}"
    ingest_log = IngestLog(folder)
    in_use = filter(_INGESTED_FOLDER.fullmatch, ingest_log.harvested_paths(SOURCE))
    return next(in_use, f"{HARVEST_FOLDER}/{prefix}@{ingest_log.next_ingest_number()}")


def _count_records(runner: Runner, rows: list[Row]) -> None:
    """Sets each row's `record_count` to the number of its repository's records in the lake."""
    records = runner.folder.built(RECORDS, runner.build(STAGE).build)
    counts: dict[str, int] = {}
    if own := records.data_files(source=SOURCE):
        with runner.workspace({"job": "harvest"}, records.size_bytes(source=SOURCE)) as workspace:
            # As plain Parquet: Spark's first Delta read would take longer than a small harvest.
            found = read_parquet(workspace.spark, own, "repository string")
            counts = dict(found.groupBy("repository").count().collect())
    for row in rows:
        row["record_count"] = counts.get(row["repository"], 0)


def _mark_changes(row: Row, earlier: Row, endpoint: Endpoint) -> list[Row]:
    """Sets the marks of which this harvest has learnt, and returns rows of `endpoint_changes`."""
    answering = (COMPLETE, INCOMPLETE)
    had_answered = earlier.get("status") in answering or row["checkpoint"]
    if row["status"] in (NOT_OAI, UNREACHABLE) and had_answered:
        row["vanished_at"] = earlier["vanished_at"] or row["harvested_at"]
    elif row["status"] in answering:
        row["vanished_at"], row["moved_to"] = None, endpoint.moved_to

    is_empty = endpoint.progress and endpoint.progress.is_empty
    # It can also report each of its records as deleted.
    if row["received_count"] and not row["record_count"]:
        is_empty = True
    if is_empty and (earlier.get("record_count") or endpoint.first_checkpoint):
        row["emptied_at"] = earlier["emptied_at"] or row["harvested_at"]
    elif is_empty is False:
        row["emptied_at"] = None

    changes = {
        "vanished_at": ("vanished", row["problem"]) if row["vanished_at"] else ("returned", None),
        "moved_to": ("moved", row["moved_to"] or row["url"]),
        "emptied_at": ("emptied" if row["emptied_at"] else "refilled", None),
    }
    own = {name: row[name] for name in ("url", "metadata_prefix", "set_spec")}
    return [
        own | {"change": change, "detail": detail, "noticed_at": row["harvested_at"]}
        for mark, (change, detail) in changes.items()
        if row[mark] != earlier[mark]
    ]


def _metha_checkpoints(files: Iterable[FileRow], scope: Scope) -> dict[str, str]:
    """Returns, by repository, the last day before any damaged file of an ingested metha cache."""
    wanted = (scope.set_spec or "", scope.prefix)
    days: dict[str, set[tuple[str, bool]]] = defaultdict(set)  # and if the file is whole
    with closing(FileIndex(row for row in files if _METHA_FILE.search(row.path))) as index:
        for file in index.current_files():
            name, cache = _METHA_FILE.search(file.found_at), metha_scope(file.found_at)
            if name and cache and cache[:2] == wanted and origin_of(cache[-1]):
                is_whole = file.outcome in (Outcome.COMPLETE, Outcome.PASSED_OVER)
                days[repository_of(base_url(cache[-1]))].add((name[1], is_whole))
    today, checkpoints = now().partition("T")[0], {}
    for repository, own in days.items():
        # Within a day, a damaged file sorts first.
        for day, _ in takewhile(lambda one: one[1], sorted(own)):
            checkpoints[repository] = f"{min(day, today)}T00:00:00Z"
    return checkpoints
