"""A harvest into the lake: rounds of fetching, each followed by its commits."""

import re
from typing import Any

from citelake.engine.rounds import fetch_in_rounds
from citelake.ingest.stage import STAGE
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import HARVEST_FOLDER, IngestLog
from citelake.lake.small_tables import read_rows, write_rows
from citelake.oai.harvest.harvester import Endpoint, HarvestOptions
from citelake.oai.harvest.progress import COMPLETE, folder_name
from citelake.oai.harvest.task import INGESTED_PREFIX, SOURCE, HarvestTask, endpoint_row
from citelake.oai.harvest.vanished import FullList, delete_vanished
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, RECORDS
from citelake.schema.web_tables import ENDPOINTS
from citelake.sources.cleaning import dates
from citelake.web.messages import Policy

Row = dict[str, Any]
_INGESTED_AREA = re.compile(rf"{HARVEST_FOLDER}/{INGESTED_PREFIX}@[0-9]+")


def harvest_endpoints(
    runner: Runner, urls: list[str], options: HarvestOptions, policy: Policy
) -> list[Row]:
    """Returns these endpoints' rows."""
    runner.create_lake_if_missing()
    job = _Harvest(runner.folder, options)
    with runner.workspace({"job": "harvest", "scope": options.scope}, 0) as workspace:
        task = HarvestTask(options, job.area, IngestLog(runner.folder).next_ingest_number())
        endpoints, activity = list(map(job.endpoint, urls)), "Harvesting endpoints"
        # The log is committed first: after a kill in between, pages are only logged once more.
        for updated in fetch_in_rounds(workspace, activity, endpoints, policy, INGEST_LOG, task):
            job.record(updated)
            task.ingest_number = IngestLog(runner.folder).next_ingest_number()
    if job.full_lists:
        step("Looking for records that have gone")
        size = runner.folder.latest(INGEST_LOG).size_bytes(source=SOURCE)
        with runner.workspace({"job": "harvest", "scope": options.scope}, size) as workspace:
            ingest_number = IngestLog(runner.folder).next_ingest_number()
            delete_vanished(workspace, job.full_lists, job.area, ingest_number)
    if options.scope.prefix == INGESTED_PREFIX:
        job.set_record_counts(_count_records(runner))
    return [job.rows[job.key(url)] for url in urls]


class _Harvest:
    """The rows of `endpoints`, as the rounds update them."""

    def __init__(self, folder: LakeFolder, options: HarvestOptions) -> None:
        self._folder, self._options = folder, options
        self.area = _area(folder, options.scope.prefix)
        self.rows = {
            (row["metadata_prefix"], folder_name(row["url"], row["set_spec"])): row
            for row in read_rows(folder, ENDPOINTS)
        }
        self.full_lists: list[FullList] = []

    def key(self, url: str) -> tuple[str, str]:
        return self._options.scope.prefix, folder_name(url, self._options.scope.set_spec)

    def record(self, endpoints: list[Endpoint]) -> None:
        for endpoint in endpoints:
            self._record(endpoint)
        self._save()

    def set_record_counts(self, counts: dict[str, int]) -> None:
        for row in self.rows.values():
            if row["metadata_prefix"] == INGESTED_PREFIX:
                row["record_count"] = counts.get(row["repository"], 0)
        self._save()

    def endpoint(self, url: str) -> Endpoint:
        endpoint = Endpoint(url, f"{self.area}/{self.key(url)[1]}")
        row = self.rows.get(self.key(url))
        if row and row["folder"] == endpoint.folder:
            endpoint.logged_page_count = row["page_count"]
        return endpoint

    def _record(self, endpoint: Endpoint) -> None:
        progress = endpoint.progress
        if progress is None or progress.position is None:
            return
        self.rows[self.key(endpoint.url)] = endpoint_row(endpoint, progress)
        position = progress.position
        is_ingested = progress.scope.prefix == INGESTED_PREFIX and progress.first_page > 0
        is_all = progress.status == COMPLETE and position.is_surely_all
        if progress.scope.is_full and is_ingested and is_all:
            version = dates.version(position.started_at)
            self.full_lists.append((endpoint.folder, progress.first_ingest_number, version))

    def _save(self) -> None:
        rows = [self.rows[key] for key in sorted(self.rows)]
        write_rows(self._folder.root, ENDPOINTS, rows, replace=True)


def _area(folder: LakeFolder, prefix: str) -> str:
    """The log names the folder of oai_dc, so after `drop` or `--replace` harvests start anew."""
    if prefix != INGESTED_PREFIX:
        return f"{HARVEST_FOLDER}/{re.sub('[^A-Za-z0-9_-]', '_', prefix)}"
    ingest_log = IngestLog(folder)
    in_use = filter(_INGESTED_AREA.fullmatch, ingest_log.harvested_paths(SOURCE))
    return next(in_use, f"{HARVEST_FOLDER}/{prefix}@{ingest_log.next_ingest_number()}")


def _count_records(runner: Runner) -> dict[str, int]:
    """By repository."""
    records = runner.folder.built(RECORDS, runner.build(STAGE).build)
    own = [file["path"] for file in records.files.to_pylist() if file["partition.source"] == SOURCE]
    if not own:
        return {}
    with runner.workspace({"job": "harvest"}, 0) as workspace:
        # As plain Parquet: Spark's first Delta read would take longer than a small harvest.
        reader = workspace.spark.read.schema("repository string")
        rows = reader.parquet(*(records.data_file(path).spark_pattern for path in own))
        counts = rows.groupBy("repository").count().collect()
    return {row["repository"]: row["count"] for row in counts}
