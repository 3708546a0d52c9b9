"""A harvest into the lake: rounds of fetching, each followed by its commits."""

import re
from typing import Any

from citelake.engine.workspace import Workspace
from citelake.lake.data_files import delivering
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import HARVEST_FOLDER, Ledger
from citelake.lake.small_tables import read_rows, write_rows
from citelake.oai.harvest.harvester import Endpoint, Order
from citelake.oai.harvest.progress import COMPLETE, folder_name
from citelake.oai.harvest.task import INGESTED_PREFIX, SOURCE, Outcome, Round, endpoint_row
from citelake.oai.harvest.vanished import FullList, delete_vanished
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.tables import INGEST_LOG, RECORDS
from citelake.schema.web_tables import ENDPOINTS
from citelake.sources.cleaning import dates
from citelake.web.messages import Policy
from citelake.web.rounds import round_lengths, run_round

Row = dict[str, Any]
_INGESTED_AREA = re.compile(rf"{HARVEST_FOLDER}/{INGESTED_PREFIX}@[0-9]+")


def harvest_endpoints(runner: Runner, urls: list[str], order: Order, policy: Policy) -> list[Row]:
    """Returns these endpoints' rows."""
    runner.open_for_the_web()
    job = _Harvest(runner.folder, urls, order)
    with runner.workspace({"job": "harvest", "scope": order.scope}, 0) as workspace:
        for seconds in round_lengths():
            step(f"Harvesting: {len(job.pending):,} of {len(urls):,} endpoints to go")
            job.run_round(workspace, policy, seconds)
            if not job.pending:
                break
    if job.full_lists:
        step("Looking for records that have gone")
        size = runner.folder.latest(INGEST_LOG).size_bytes(source=SOURCE)
        with runner.workspace({"job": "harvest", "scope": order.scope}, size) as workspace:
            reading = Ledger(runner.folder).next_reading()
            delete_vanished(workspace, job.full_lists, job.area, reading)
    if order.scope.prefix == INGESTED_PREFIX:
        job.set_record_counts(_count_records(runner))
    return [job.rows[job.key(url)] for url in urls]


class _Harvest:
    def __init__(self, folder: LakeFolder, urls: list[str], order: Order) -> None:
        self._folder, self._order = folder, order
        self.area = _area(folder, order.scope.prefix)
        self.rows = {
            (row["metadata_prefix"], folder_name(row["url"], row["set_spec"])): row
            for row in read_rows(folder, ENDPOINTS)
        }
        self.pending = list(map(self._endpoint, urls))
        self.full_lists: list[FullList] = []

    def key(self, url: str) -> tuple[str, str]:
        return self._order.scope.prefix, folder_name(url, self._order.scope.set_spec)

    def run_round(self, workspace: Workspace, policy: Policy, seconds: float) -> None:
        """The log first: after a kill between the commits, pages are only logged once more."""
        reading = Ledger(self._folder).next_reading()
        with delivering(self._folder.root, INGEST_LOG) as delivery:
            work = Round(self._order, self.area, reading, delivery).run
            results = run_round(workspace.spark, self.pending, policy, seconds, work)
        if files := [file for _, files in results for file in files]:
            workspace.store.commit(INGEST_LOG, files)

        outcomes = [outcome for outcomes, _ in results for outcome in outcomes]
        for outcome in outcomes:
            self._record(outcome)
        # Those that got no turn go first in the next round.
        self.pending = [one.endpoint for one in outcomes if not one.progress]
        self.pending += [
            one.endpoint for one in outcomes if one.progress and not one.progress.status
        ]
        self._save()

    def set_record_counts(self, counts: dict[str, int]) -> None:
        for row in self.rows.values():
            if row["metadata_prefix"] == INGESTED_PREFIX:
                row["record_count"] = counts.get(row["repository"], 0)
        self._save()

    def _endpoint(self, url: str) -> Endpoint:
        endpoint = Endpoint(url, f"{self.area}/{self.key(url)[1]}")
        row = self.rows.get(self.key(url))
        if row and row["folder"] == endpoint.folder:
            endpoint.logged_page_count = row["page_count"]
        return endpoint

    def _record(self, outcome: Outcome) -> None:
        endpoint, progress = outcome
        if progress is None or progress.position is None:
            return
        endpoint.logged_page_count = progress.page_count
        self.rows[self.key(endpoint.url)] = endpoint_row(endpoint, progress)
        position = progress.position
        is_ingested = progress.scope.prefix == INGESTED_PREFIX and progress.first_page > 0
        is_all = progress.status == COMPLETE and position.is_surely_all
        if progress.scope.is_full and is_ingested and is_all:
            version = dates.version(position.started_at)
            self.full_lists.append((endpoint.folder, progress.first_reading, version))

    def _save(self) -> None:
        rows = [self.rows[key] for key in sorted(self.rows)]
        write_rows(self._folder.root, ENDPOINTS, rows, replace=True)


def _area(folder: LakeFolder, prefix: str) -> str:
    """The log names the folder of oai_dc, so after `drop` or `--replace` harvests start anew."""
    if prefix != INGESTED_PREFIX:
        return f"{HARVEST_FOLDER}/{re.sub('[^A-Za-z0-9_-]', '_', prefix)}"
    ledger = Ledger(folder)
    in_use = filter(_INGESTED_AREA.fullmatch, ledger.harvested_paths(SOURCE))
    return next(in_use, f"{HARVEST_FOLDER}/{prefix}@{ledger.next_reading()}")


def _count_records(runner: Runner) -> dict[str, int]:
    """By repository."""
    records = runner.folder.built(RECORDS, runner.records())
    own = [file["path"] for file in records.files.to_pylist() if file["partition.source"] == SOURCE]
    if not own:
        return {}
    with runner.workspace({"job": "harvest"}, 0) as workspace:
        # As plain Parquet: Spark's first Delta read would take longer than a small harvest.
        reader = workspace.spark.read.schema("repository string")
        rows = reader.parquet(*(records.data_file(path).spark_pattern for path in own))
        counts = rows.groupBy("repository").count().collect()
    return {row["repository"]: row["count"] for row in counts}
