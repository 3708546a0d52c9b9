"""The Spark job that checks links into `link_checks`. An interrupted pass can be resumed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.domains.stage import STAGE as DOMAINS
from citelake.engine.rounds import round_lengths, task_count
from citelake.engine.workspace import Workspace
from citelake.lake.folder import LakeFolder
from citelake.lake.small_tables import write_rows
from citelake.pipeline.runner import Runner
from citelake.preservation.link_checks.check import CHANGED, ROTTED
from citelake.preservation.link_checks.pending import check_round, next_host, unchecked_links
from citelake.preservation.urls import UrlFilter, with_derived_files, with_kinds
from citelake.schema.tables import URLS, Table
from citelake.schema.web_tables import LINK_CHECKS
from citelake.web.messages import Policy

_URLS_PER_FILE = 500_000
_CHANGES_SHOWN = 20


class _Pass(msgspec.Struct):
    number: int
    of: str
    is_finished: bool = False


@dataclass(frozen=True)
class PassResult:
    number: int
    was_resumed: bool
    counts: list[tuple[str, str | None, int]]  # verdict, change, links
    examples: list[tuple[str, str, str]]  # change, verdict, URL
    suspects: list[tuple[str, int, str]]  # why, how many links, and the first of them


def check_links(
    runner: Runner,
    links: Table | Iterable[str],
    description: str,
    url_filter: UrlFilter,
    policy: Policy,
) -> PassResult:
    """Runs a pass over the links, or resumes an unfinished one with the same `description`."""
    runner.create_lake_if_missing()
    folder = runner.folder
    if folder.snapshot(LINK_CHECKS) is None:
        write_rows(folder.root, LINK_CHECKS, [], replace=False)
    if links is URLS:
        runner.build(DOMAINS)
    if url_filter != UrlFilter():
        description += f" {url_filter}"
    current, was_resumed = _begin_pass(folder, description)
    size = folder.latest(links).size_bytes() if isinstance(links, Table) else 0
    with runner.workspace({"job": "check-links", "pass": current.number}, size) as workspace:
        store = workspace.store
        urls = url_filter.sample(
            url_filter.narrow(_urls_of(links, workspace)).select("url").distinct()
        )
        pending = unchecked_links(urls, store.read(LINK_CHECKS), current.number)
        _check_all(workspace, pending, current.number, policy)
        checks = store.read(LINK_CHECKS).where(F.col("pass_number") == current.number)
        counts = list(map(tuple, checks.groupBy("verdict", "change").count().collect()))
        changes = checks.where(F.col("change").isin(ROTTED, CHANGED))
        examples = changes.select("change", "verdict", "url").orderBy(F.desc("change"), "url")
        shown = list(map(tuple, examples.limit(_CHANGES_SHOWN).collect()))
        by_reason = checks.dropna(subset="suspect").groupBy("suspect")
        suspects = sorted(map(tuple, by_reason.agg(F.count("*"), F.min("url")).collect()))
    current.is_finished = True
    folder.link_pass_file.replace_bytes(msgspec.json.encode(current))
    return PassResult(current.number, was_resumed, counts, shown, suspects)


def _urls_of(links: Table | Iterable[str], workspace: Workspace) -> DataFrame:
    """Returns each `url` with its `kind`."""
    if not isinstance(links, Table):
        return with_kinds(workspace.scratch.materialize_tables(_as_tables(iter(links))))
    rows = workspace.store.read(links).where(F.col("url").startswith("http"))
    return with_kinds(with_derived_files(rows.select("url"))) if links is URLS else rows


def _check_all(workspace: Workspace, pending: DataFrame, number: int, policy: Policy) -> None:
    scratch = workspace.scratch
    place = scratch.write(pending)
    pending = scratch.read(place, pending.schema)
    # A lambda, since each round rebinds `pending`.
    for seconds in round_lengths("Checking links", lambda: pending.count()):  # noqa: B023
        hosts = pending.select(next_host().alias("host"))
        host_count = hosts.agg(F.approx_count_distinct("host")).collect()[0][0]
        outcome = check_round(pending, policy, seconds, task_count(workspace.spark, host_count))
        earlier_place, place = place, scratch.write(outcome)
        earlier_place.remove_folder()
        rows = scratch.read(place, outcome.schema)
        is_checked = F.col("verdict").isNotNull()
        checked = rows.where(is_checked).withColumn("pass_number", F.lit(number))
        workspace.store.append(LINK_CHECKS, checked)
        pending = rows.where(~is_checked)


def _begin_pass(folder: LakeFolder, description: str) -> tuple[_Pass, bool]:
    file = folder.link_pass_file
    last = msgspec.json.decode(file.read_bytes(), type=_Pass) if file.exists() else None
    if last and last.of == description and not last.is_finished:
        return last, True
    # Each pass that has rows has a commit, so this holds even if the file was lost.
    number = last.number if last else folder.latest(LINK_CHECKS).version
    current = _Pass(number + 1, description)
    file.replace_bytes(msgspec.json.encode(current))
    return current, False


def _as_tables(urls: Iterator[str]) -> Iterator[pa.Table]:
    while part := list(islice(urls, _URLS_PER_FILE)):
        yield pa.table({"url": part})
