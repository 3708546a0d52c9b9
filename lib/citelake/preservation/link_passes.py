"""The Spark job that checks links into `link_checks`. An interrupted pass can be resumed.

Links are checked in rounds over a frame, since there can be hundreds of millions of them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.console import counted
from citelake.domains.stage import STAGE as DOMAINS
from citelake.domains.stage import URLS
from citelake.engine.backend import Batches
from citelake.engine.rounds import round_lengths, task_count
from citelake.engine.workspace import Workspace
from citelake.errors import require_equal_counts
from citelake.identifiers.credentials import without_secrets
from citelake.lake.data_files import write_rows
from citelake.lake.folder import LakeFolder
from citelake.pipeline.runner import Runner
from citelake.preservation import link_check
from citelake.preservation.link_check import NAMED_SITE, REMEMBERED, SITES_ASKED, Link, Row
from citelake.preservation.urls import UrlFilter, with_derived_files, with_kinds
from citelake.schema.arrow import conform
from citelake.schema.tables import Table
from citelake.schema.web_tables import LINK_CHECKS
from citelake.web.failures import Redirect
from citelake.web.messages import Policy
from citelake.web.rounds import FetchRound

_URLS_PER_FILE = 500_000
_CHANGES_SHOWN = 20
_SITES_KEPT = 10

_COLUMNS = LINK_CHECKS.arrow_schema
_EARLIER = pa.struct([_COLUMNS.field(name) for name in REMEMBERED])
_CARRIED = [pa.field("earlier", _EARLIER), pa.field("secret_url", pa.string())]
_PENDING = pa.schema([_COLUMNS.field("url"), _COLUMNS.field("redirects"), *_CARRIED])
# A checked link has a verdict; one that waits has `earlier`, its redirects so far, and a `reason`
# if it was tried in vain.
_AFTER_ROUND = pa.schema([*map(_COLUMNS.field, link_check.RESULT_COLUMNS), *_CARRIED])
_LINKS_PER_TASK = 200_000
_MIN_RESPONSE_SECONDS = 0.02


class _Pass(msgspec.Struct):
    number: int
    of: str
    is_finished: bool = False


class _Pending(NamedTuple):
    link_count: int
    host_count: int
    redirect_count: int | None


class PassResult(NamedTuple):
    number: int
    was_resumed: bool
    counts: list[tuple[str, str | None, int]]  # verdict, change, links
    examples: list[tuple[str, str, str]]  # change, verdict, URL
    suspects: list[tuple[str, int, str]]  # why, how many links, and the first of them
    outage: str | None  # what ended the pass early, if no site answered


def run_pass(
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
        chosen = url_filter.narrow(_urls_of(links, workspace)).select("url", "secret_url")
        urls = url_filter.sample(chosen.distinct())
        pending = _unchecked_links(urls, store.read(LINK_CHECKS), current.number)
        outage = _check_all(workspace, pending, current.number, policy)
        checks = store.read(LINK_CHECKS).where(F.col("pass_number") == current.number)
        counts = list(map(tuple, checks.groupBy("verdict", "change").count().collect()))
        changes = checks.where(F.col("change").isin(link_check.ROTTED, link_check.CHANGED))
        examples = changes.select("change", "verdict", "url").orderBy(F.desc("change"), "url")
        shown = list(map(tuple, examples.limit(_CHANGES_SHOWN).collect()))
        by_reason = checks.dropna(subset="suspect").groupBy("suspect")
        suspects = sorted(map(tuple, by_reason.agg(F.count("*"), F.min("url")).collect()))
    current.is_finished = outage is None
    folder.link_pass_file.replace_bytes(msgspec.json.encode(current))
    return PassResult(current.number, was_resumed, counts, shown, suspects, outage)


def _urls_of(links: Table | Iterable[str], workspace: Workspace) -> DataFrame:
    """Returns each `url` with its `kind` and `secret_url`."""
    if isinstance(links, Table):
        rows = workspace.store.read(links).where(F.col("url").startswith("http"))
        rows = with_kinds(with_derived_files(rows.select("url"))) if links is URLS else rows
        return rows.withColumn("secret_url", F.lit(None).cast("string"))
    listed = with_kinds(workspace.scratch.materialize_tables(_as_tables(iter(links)))).distinct()
    # Links that differ in a key alone may be different documents.
    has_twin = F.count("*").over(Window.partitionBy("url")) > 1
    mark = F.concat(F.lit("#"), F.substring(F.sha2("secret_url", 256), 1, 8))
    return listed.withColumn("url", F.concat_ws("", "url", F.when(has_twin, mark)))


def _check_all(workspace: Workspace, pending: DataFrame, number: int, policy: Policy) -> str | None:
    """Checks the links in rounds, until none is left. Says so if a round gets no answer at all."""
    scratch, store = workspace.scratch, workspace.store
    place = scratch.write(pending)
    pending = scratch.read(place, pending.schema)
    left, sites = _count(pending), _answering_sites(store.read(LINK_CHECKS), number)
    # A lambda, since each round rebinds `left`.
    for seconds in round_lengths("Checking links", lambda: left.link_count):  # noqa: B023
        tasks = task_count(workspace.spark, left.host_count)
        outcome = _check_round(pending, policy, seconds, tasks, sites)
        earlier_place, place = place, scratch.write(outcome)
        scratch.remove(earlier_place)
        rows = scratch.read(place, outcome.schema).withColumn("pass_number", F.lit(number))
        require_equal_counts("links after a round", left.link_count, rows.count())
        is_checked = F.col("verdict").isNotNull()
        pending = rows.where(~is_checked)
        before, left = left, _count(pending)
        if left.link_count < before.link_count:
            store.append(LINK_CHECKS, rows.where(is_checked).drop("earlier", "secret_url"))
        elif left == before and (reason := _commonest_reason(pending)):
            links = counted(left.link_count, "link")
            return f"nothing could be reached ({reason}), so {links} got no verdict"
        if left.link_count:
            sites = list(dict.fromkeys([*_answering_sites(rows, number), *sites]))[:_SITES_KEPT]
    return None


def _count(pending: DataFrame) -> _Pending:
    # Spark 3.5 cannot aggregate this expression unless it has a name first.
    links = pending.withColumn("host", next_host())
    counts = links.agg(F.count("*"), F.approx_count_distinct("host"), F.sum(F.size("redirects")))
    return _Pending(*counts.collect()[0])


def _commonest_reason(pending: DataFrame) -> str | None:
    reasons = pending.dropna(subset="reason").groupBy("reason").count()
    first = reasons.orderBy(F.desc("count"), "reason").first()
    return first["reason"] if first else None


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
        shown = list(map(without_secrets, part))
        secret = [url if url != one else None for url, one in zip(part, shown, strict=True)]
        yield pa.table({"url": shown, "secret_url": pa.array(secret, pa.string())})


def _unchecked_links(urls: DataFrame, checks: DataFrame, pass_number: int) -> DataFrame:
    """One row per URL that this pass has not checked, with its last conclusive check."""
    in_this_pass = checks.where(F.col("pass_number") == pass_number)
    check = F.struct("pass_number", F.struct(*REMEMBERED).alias("remembered"))
    latest = F.max(check)["remembered"].alias("earlier")
    earlier = checks.where(F.col("verdict").isin(*link_check.CONCLUSIVE)).groupBy("url").agg(latest)
    pending = urls.join(in_this_pass, on="url", how="left_anti")
    no_redirects = F.array().cast(from_arrow_schema(_PENDING)["redirects"].dataType)
    return pending.join(earlier, on="url", how="left").withColumn("redirects", no_redirects)


def next_host() -> Column:
    """The host that a link's next request goes to, as `host_of` gives it for cleaned URLs."""
    address = F.coalesce(F.get("redirects.url", F.size("redirects") - 1), "url")
    host = r"^\w+://(?:[^/?#]*@)?(?:www\.)?(\[[^\]]*|[^/?#:]*)"
    return F.translate(F.regexp_extract(F.lower(address), host, 1), "[", "")


def _answering_sites(checks: DataFrame, pass_number: int) -> list[str]:
    """Returns a few sites that have answered lately. One with no name must be of this pass."""
    answered = F.coalesce("final_url", F.when(F.size("redirects") > 0, F.col("url")))
    parts = (F.regexp_extract(answered, r"^(\w+://)(?:[^/?#]*@)?([^/?#]+)", n) for n in (1, 2))
    sites = checks.withColumn("site", F.lower(F.concat(*parts))).where(F.col("site") != "")
    is_named = F.col("site").rlike(NAMED_SITE)
    sites = sites.where(is_named | (F.col("pass_number") == pass_number))
    latest = sites.groupBy("site").agg(F.max("checked_at").alias("checked_at"))
    chosen = latest.orderBy(is_named.desc(), F.desc("checked_at"), "site").limit(SITES_ASKED)
    return [row["site"] for row in chosen.collect()]


def _check_round(
    pending: DataFrame, policy: Policy, seconds: float, tasks: int, known_sites: Sequence[str]
) -> DataFrame:
    """One row per pending link, checked if there was time. Each evaluation fetches again.

    `known_sites` have answered before.
    """

    def check(batches: Batches) -> Batches:
        max_per_host = int(seconds / max(policy.delay, _MIN_RESPONSE_SECONDS)) + 1
        links: list[Link] = []
        yield from _choose(batches, links, max_per_host)
        own_hosts = None if tasks == 1 else {link.host for link in links}
        fetch_round = FetchRound(policy, seconds, own_hosts)
        fetch_round.run(links, lambda link: link_check.check_link(link, fetch_round.client))
        link_check.withdraw_doubtful(links, fetch_round.client, known_sites)
        yield pa.RecordBatch.from_pylist(list(map(_as_row, links)), _AFTER_ROUND)

    by_host = pending.select(*_PENDING.names, next_host().alias("host"))
    schema = from_arrow_schema(_AFTER_ROUND)
    return by_host.repartition(tasks, "host").mapInArrow(check, schema)


def _choose(batches: Batches, links: list[Link], max_per_host: int) -> Iterator[pa.RecordBatch]:
    """Fills `links` with what a round can hold, and passes the others on unchecked."""
    taken: Counter[str] = Counter()
    for batch in batches:
        is_chosen = []
        for host in batch["host"].to_pylist() if taken.total() < _LINKS_PER_TASK else ():
            is_chosen.append(taken[host] < max_per_host)
            taken[host] += is_chosen[-1]
        mask = pa.array(is_chosen or [False] * len(batch), pa.bool_())
        for row in batch.filter(mask).to_pylist():
            redirects = [Redirect(**one) for one in row["redirects"]]
            links.append(Link(row["url"], row["earlier"], redirects, row["secret_url"]))
        yield from conform(pa.table(batch.filter(pc.invert(mask))), _AFTER_ROUND).to_batches()


def _as_row(link: Link) -> Row:
    return link.result or {
        "url": link.url,
        "redirects": [redirect._asdict() for redirect in link.redirects],
        "reason": link.failure and str(link.failure),
        "earlier": link.earlier,
        "secret_url": link.secret_url,
    }
