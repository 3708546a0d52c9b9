"""The Spark job that writes the lake's URLs, less those an archive holds, as a Heritrix job."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from rapidfuzz.distance import Prefix

from citelake.clock import now
from citelake.domains.stage import STAGE as DOMAINS
from citelake.engine.scratch import Scratch
from citelake.errors import CitelakeError, UsageError
from citelake.lake.ingest_log import IngestLog
from citelake.lake.small_tables import write_rows
from citelake.pipeline.runner import Runner
from citelake.preservation.seeds import heritrix, selection
from citelake.preservation.seeds.cdx_server import captures_under
from citelake.preservation.seeds.holdings import Layout, held_keys, may_be_held, read_captures
from citelake.progress import step
from citelake.schema.tables import URLS
from citelake.schema.web_tables import SEED_LISTS, SITEMAP_URLS
from citelake.storage.location import Location
from citelake.web.addresses import origin_of
from citelake.web.client import Client
from citelake.web.failures import FetchError
from citelake.web.messages import Policy

_MAX_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class SeedOptions:
    out: Path
    files: list[tuple[Location, Layout]]
    servers: list[str]
    policy: Policy
    part_size: int
    redirects: int


@dataclass(frozen=True)
class SeedCounts:
    raw_count: int
    likely_count: int
    new_count: int
    part_count: int
    unreadable_count: int  # lines of the holdings
    problems: list[str]  # sites that a CDX server gave no answer for

    @property
    def held_count(self) -> int:
        return self.likely_count - self.new_count


def write_seeds(runner: Runner, options: SeedOptions) -> SeedCounts:
    folder = runner.folder
    inputs = [(SITEMAP_URLS, folder.snapshot(SITEMAP_URLS))]
    if IngestLog(folder).source_versions():
        inputs.append((URLS, folder.built(URLS, runner.build(DOMAINS).build)))
    present = {table: snapshot for table, snapshot in inputs if snapshot}
    if not present:
        raise UsageError(f"{folder.root} has no URLs: run `citelake harvest` or `sitemaps` first")

    size = sum(snapshot.size_bytes() for snapshot in present.values())
    size += sum(file.info().size for file, _ in options.files)
    with runner.workspace({"job": "seeds"}, size) as workspace:
        step("Choosing the likely URLs")
        frames = [
            workspace.store.read(table, snapshot.version).select(
                "url", F.col("kind") if table is SITEMAP_URLS else F.lit(None).alias("kind")
            )
            for table, snapshot in present.items()
        ]
        raw = reduce(DataFrame.unionByName, frames)
        likely = workspace.scratch.materialize(selection.likely_urls(raw))
        problems: list[str] = []
        seeds, unreadable_count = _subtract_holdings(likely, options, workspace.scratch, problems)

        step("Writing the seeds")
        batches = workspace.scratch.stream(selection.interleaved(seeds), ["position", "site"])
        urls = (url for batch in batches for url in batch["url"].to_pylist())
        part_count = _write_job(urls, options)
        raw_count = sum(snapshot.row_count() for snapshot in present.values())
        result = SeedCounts(
            raw_count, likely.count(), seeds.count(), part_count, unreadable_count, problems
        )

    counts = {name: getattr(result, name) for name in SEED_LISTS.column_names if "_count" in name}
    row = {"written_at": now(), "folder": str(options.out.resolve()), **counts}
    write_rows(folder.root, SEED_LISTS, [row], replace=False)
    return result


def _subtract_holdings(
    likely: DataFrame, options: SeedOptions, scratch: Scratch, problems: list[str]
) -> tuple[DataFrame, int]:
    policy, servers = options.policy, options.servers
    answers = [_ask_server(server, likely, policy, scratch, problems) for server in servers]
    files = options.files + [(file, Layout()) for file in answers]
    if not files:
        return likely, 0
    step("Subtracting the holdings")
    is_unreadable = F.col("url").isNull()
    lines = read_captures(scratch.spark, files).where(is_unreadable | may_be_held())
    keyed = selection.with_keys(lines).select("*", is_unreadable.alias("is_unreadable")).drop("url")
    captures = scratch.materialize(keyed)
    seeds = scratch.materialize(selection.not_held(likely, held_keys(captures, likely)))
    return seeds, captures.where("is_unreadable").count()


def _ask_server(
    server: str, likely: DataFrame, policy: Policy, scratch: Scratch, problems: list[str]
) -> Location:
    """Saves the server's captures to a file. The driver asks serially, as it is all one host."""
    step("Asking the CDX server, site by site")
    client, folder = Client(policy), scratch.new_folder()
    folder.make_folder()
    file, answered_count = folder / "captures.cdx", 0
    failures: list[FetchError] = []  # in a row
    with file.create() as out:
        for prefix in _prefixes(scratch, likely):
            try:
                for lines in captures_under(client, server, prefix):
                    out.write(lines)
                answered_count, failures = answered_count + 1, []
            except FetchError as failure:
                failures.append(failure)
                problems.append(f"all of {prefix} counts as new: the CDX server gave {failure}")
            if len(failures) >= _MAX_FAILURES_IN_A_ROW:
                break
    if failures and (not answered_count or len(failures) >= _MAX_FAILURES_IN_A_ROW):
        raise CitelakeError(
            f"no seeds were written, as the CDX server at {origin_of(server)} fails "
            f"({failures[-1]}): check its address, which ends in /cdx, or try later"
        )
    return file


def _prefixes(scratch: Scratch, likely: DataFrame) -> Iterator[str]:
    for batch in scratch.stream(selection.site_prefixes(likely), ["site"]):
        for site in batch.to_pylist():
            shared = site["first"][: Prefix.similarity(site["first"], site["last"])]
            name, colon, port = site["site"].partition(":")
            host = ".".join(reversed(name.split(",")))
            # A key has lost its last slash, so a site's folder is asked for without it.
            path = shared.partition(")")[2].partition("?")[0].rpartition("/")[0]
            yield f"http://{host}{colon}{port}{path or '/'}"


def _write_job(urls: Iterator[str], options: SeedOptions) -> int:
    policy = options.policy
    contact = policy.contact if policy.contact and not policy.email else "YOUR_CONTACT_URL"
    settings = {"redirects": options.redirects, "contact_url": contact, "email": policy.email or ""}
    return heritrix.write_job(options.out, urls, options.part_size, **settings)
