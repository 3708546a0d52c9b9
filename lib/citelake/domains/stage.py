"""The stage that counts URLs by host and by domain."""

from functools import partial

import msgspec
import pyarrow as pa

from citelake.console import show_table
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import columns as c
from citelake.schema.columns import STRING, Column
from citelake.schema.tables import RECORDS, Table

URLS = Table(
    "urls",
    "a distinct URL of a source",
    (
        c.SOURCE,
        Column("url", STRING, "The cleaned URL"),
        c.HOST,
        c.DOMAIN,
        Column("origin", STRING, "record, or reference if only references have it"),
    ),
)

HOSTS = Table("hosts", "a source's host", (c.SOURCE, c.HOST, c.DOMAIN, c.URL_COUNT, c.GIT_HOSTING))

DOMAINS = Table(
    "domains", "a source's registrable domain", (c.SOURCE, c.DOMAIN, c.URL_COUNT, c.GIT_HOSTING)
)

_TOP_HOSTS = 10


class HostCount(msgspec.Struct):
    source: str
    host: str
    domain: str
    url_count: int
    git_hosting: bool


class DomainsSummary(Summary, frozen=True):
    top_hosts: list[HostCount]

    def show(self) -> None:
        rows = [(one.host, one.source, one.url_count) for one in self.top_hosts]
        show_table("Top hosts", ["host", "source", "URLs"], rows)


def build(run: StageRun[Settings]) -> DomainsSummary:
    from pyspark.sql import functions as F

    from citelake.domains.urls import describe_urls, shuffle_mentions, with_git_hosting
    from citelake.engine.parts import as_parts, for_each_part
    from citelake.engine.scratch_files import ScratchFile, write_file
    from citelake.errors import require_equal_counts
    from citelake.lake.data_files import DataFile, DataFileWriter, pending_write

    store, scratch = run.workspace.store, run.workspace.scratch
    step("Finding URLs")
    mentions = shuffle_mentions(scratch, run.snapshot(RECORDS))

    step("Counting hosts and domains")
    unflagged = pa.schema(field for field in HOSTS.arrow_schema if field.name != "git_hosting")
    folder = scratch.new_folder()

    def count_part(number: int) -> tuple[list[DataFile], ScratchFile]:
        rows, hosts, writer = mentions.read(number), [], DataFileWriter(write)
        for source in rows["source"].unique().to_pylist():
            urls, of_source = describe_urls(rows, source)
            writer.write(URLS, urls)
            hosts.append(of_source)
        return writer.finish(), write_file(folder, number, unflagged, hosts)

    with pending_write(store.root, URLS) as write:
        written = for_each_part(store.spark, mentions.count, count_part)
    store.commit(URLS, [file for files, _ in written for file in files], replace=True)
    counts = as_parts(scratch, folder, unflagged, mentions.count, [file for _, file in written])
    by_host = counts.frame(store.spark).groupBy("source", "host", "domain")
    totals = by_host.agg(F.sum("url_count").alias("url_count"))
    store.replace(HOSTS, totals, through=partial(map, with_git_hosting))
    hosts = store.read(HOSTS)
    url_count = hosts.agg(F.sum("url_count")).collect()[0][0] or 0
    require_equal_counts("URLs of the hosts", run.folder.latest(URLS).row_count(), url_count)
    # A university is no git hosting site for having a GitLab among its hosts.
    sums = F.sum("url_count").alias("url_count"), F.min("git_hosting").alias("git_hosting")
    store.replace(DOMAINS, hosts.groupBy("source", "domain").agg(*sums))

    top_hosts = hosts.orderBy(F.desc("url_count"), "source", "host").limit(_TOP_HOSTS)
    rows = top_hosts.select(*HostCount.__struct_fields__).collect()
    return DomainsSummary([HostCount(*row) for row in rows])


STAGE = Stage(
    name="domains",
    help="count URLs by host and by domain",
    revision=2,
    inputs=(RECORDS,),
    outputs=(URLS, HOSTS, DOMAINS),
    settings=Settings,
    summary=DomainsSummary,
    job=build,
)
