"""The tasks of a harvest: they fetch, and log new pages and the records that have gone."""

from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.engine.workspace import Workspace
from citelake.identifiers.credentials import without_secrets
from citelake.ingest.log_rows import LogWriter
from citelake.lake.data_files import DataFile, PendingWrite, pending_write
from citelake.lake.ingest_log import FileResult, Kind
from citelake.oai.harvest.harvester import Endpoint, HarvestOptions, harvest
from citelake.oai.harvest.progress import EndpointFolder, page_name
from citelake.oai.pages import Page
from citelake.oai.protocol import DC_PREFIX, repository_of
from citelake.schema.tables import INGEST_LOG
from citelake.sources.cleaning import dates
from citelake.sources.formats.oai import read_record
from citelake.sources.problems import NO_METADATA, BadRecord, Reject, reason_for, reject
from citelake.sources.source import Deletion, Entry
from citelake.sources.xml_elements import content
from citelake.storage.location import Location
from citelake.web.rounds import FetchRound

SOURCE = "oai"
FullList = tuple[str, int, str]  # the endpoint's folder, the list's first ingest number, its date


@dataclass
class HarvestTask:
    options: HarvestOptions
    base_folder: str  # the folder of all endpoints, within the lake
    ingest_number: int = 0  # of the coming round

    def __call__(
        self, endpoints: list[Endpoint], fetch_round: FetchRound, write: PendingWrite
    ) -> list[DataFile]:
        folders: dict[str, EndpointFolder] = {}

        def fetch(endpoint: Endpoint) -> None:
            folder = EndpointFolder(Location.parse(write.lake) / endpoint.folder, endpoint.secrets)
            folders[endpoint.folder] = folder
            harvest(endpoint, folder, self.options, fetch_round, self.ingest_number)

        fetch_round.run(endpoints, fetch)
        log = LogWriter(write, SOURCE, self.ingest_number, fetch_round.task_number)
        total = FileResult(0, 0)
        for endpoint in filter(fetch_round.has_begun, endpoints):
            folder = folders[endpoint.folder]
            if self.options.scope.prefix == DC_PREFIX:
                _log_new_pages(endpoint, folder, log, total)
            endpoint.progress = folder.progress_as_stored()
            endpoint.logged_page_count = folder.progress.page_count
        if total.version_count or total.deletion_count or total.reject_count:
            log.add_file(self.base_folder, total)
        return log.finish()


def _log_new_pages(
    endpoint: Endpoint, folder: EndpointFolder, log: LogWriter, total: FileResult
) -> None:
    """Logs pages under the endpoint's one path, so later entries win whatever their datestamps."""
    for number, page in folder.pages_from(endpoint.logged_page_count):
        page_path, of_page = f"{endpoint.folder}/{page_name(number)}", FileResult(0, 0)
        for entry in _entries(page, without_secrets(endpoint.url)):
            if isinstance(entry, Reject):
                # Under the endpoint's path, a later ingest would replace the reject.
                log.add_entry(page_path, entry, of_page)
            else:
                log.add_entry(endpoint.folder, entry, total)
        if of_page.reject_count:
            log.add_file(page_path, of_page)
            total.add_counts(of_page)


def _entries(page: Page, url: str) -> Iterator[Entry]:
    repository = repository_of(url)
    for item in page.items:
        try:
            if item.is_record:
                if not item.is_deleted and not content(item.element.find("{*}metadata")):
                    # As the endpoint's latest version, it would wipe out a good one.
                    raise BadRecord(NO_METADATA)
                yield from read_record(item.element, repository)
            elif item.is_deleted:
                yield Deletion(item.identifier, dates.deletion_version(item.datestamp), repository)
        except Exception as error:
            place = f"{url}, {item.identifier}"
            yield reject(place, reason_for(error), etree.tostring(item.element))
    for record in page.unreadable:
        yield reject(f"{url}, {record.identifier or 'no identifier'}", record.reason, record.text)


def _vanished_records(log: DataFrame, lists: DataFrame) -> DataFrame:
    """One row per record whose latest log entry is a version from before its endpoint's list."""
    entries = log.where((F.col("source") == SOURCE) & F.col("record_id").isNotNull())
    entries = entries.select("path", "record_id", "repository", "reading", "kind")
    of_lists = entries.join(F.broadcast(lists), on="path", how="inner")
    last = of_lists.groupBy("path", "record_id", "repository", "first_ingest", "version").agg(
        F.max(F.struct("reading", "kind")).alias("last")
    )
    is_unlisted = F.col("last.reading") < F.col("first_ingest")
    is_live = F.col("last.kind") == Kind.RECORD.value
    return last.where(is_unlisted & is_live).select("path", "record_id", "repository", "version")


def delete_vanished(
    workspace: Workspace, lists: list[FullList], base_folder: str, ingest_number: int
) -> None:
    """Deletes records that a complete, full list lacks: many repositories report no deletions."""

    def log_deletions(batches: Batches) -> Batches:
        log, total = None, FileResult(0, 0)
        for row in (row for batch in batches for row in batch.to_pylist()):
            log = log or LogWriter(write, SOURCE, ingest_number, row["task"])
            deletion = Deletion(row["record_id"], row["version"], row["repository"])
            log.add_entry(row["path"], deletion, total)
        if log:
            log.add_file(base_folder, total)
            yield as_result(log.finish())

    schema = "path string, first_ingest long, version string"
    described = workspace.spark.createDataFrame(lists, schema)
    vanished = _vanished_records(workspace.store.read(INGEST_LOG), described)
    with pending_write(workspace.store.root, INGEST_LOG) as write:
        numbered = vanished.withColumn("task", F.spark_partition_id())
        written = collect_results(numbered.mapInArrow(log_deletions, RESULTS))
    if files := [file for files in written for file in files]:
        workspace.store.commit(INGEST_LOG, files)
