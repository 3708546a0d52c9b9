"""Finds sites' sitemaps, and reads them into `sitemap_urls` over as many rounds as it takes."""

import re
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.clock import now
from citelake.engine.rounds import fetch_in_rounds
from citelake.identifiers.credentials import Secrets, without_secrets
from citelake.identifiers.url import MAX_URL_LENGTH, clean_url
from citelake.lake.data_files import (
    DataFile,
    DataFileWriter,
    PendingWrite,
    Row,
    read_rows,
    write_rows,
)
from citelake.pipeline.runner import Runner
from citelake.preservation.sitemap_files import MAX_BYTES, Entry, NotASitemap, read_sitemap
from citelake.progress import step
from citelake.schema.web_tables import SITEMAP_SITES, SITEMAP_URLS
from citelake.web import content_types, failures, ojs
from citelake.web.addresses import host_of, origin_of, resolve
from citelake.web.failures import UNREACHABLE, Blocked, FetchError, Redirect, as_fetch_errors
from citelake.web.messages import Policy, Request, Response
from citelake.web.rounds import FetchRound

COMPLETE, PARTIAL, NONE, BLOCKED = "complete", "partial", "none", "blocked"

_USUAL_PLACES = ("/sitemap.xml", "/sitemap_index.xml", "/sitemap.xml.gz", "/sitemap")
_NAMES_A_SITEMAP = re.compile(r"sitemap|\.(?:xml|txt|gz|rss|atom)(?:\?|$)", re.IGNORECASE)
_MAX_INDEX_DEPTH = 8
_BATCH_ROWS = 2000

Rows = list[Row]
_Pages = dict[str, str | None]  # when each URL was modified


class Limits(NamedTuple):
    sitemaps: int
    urls: int


class SitemapLink(NamedTuple):
    url: str
    is_guess: bool = False  # then its absence is no fault
    depth: int = 0
    redirects: tuple[Redirect, ...] = ()


@dataclass
class SiteWalk:
    """The state of the crawl of one site's sitemaps, which is carried from round to round."""

    site: str
    secrets: Secrets  # the keys in the addresses that were given for it
    queue: deque[SitemapLink] = field(default_factory=deque)
    # Tried in order if the queue gives no sitemap. None until robots.txt has been read.
    guesses: list[str] | None = None
    visited: set[str] = field(default_factory=set)
    sitemap_count: int = 0
    url_count: int = 0
    first_problem: str | None = None
    problem_count: int = 0
    # The status and its reason, should no sitemap be read.
    failure: tuple[str, str | None] = (NONE, None)

    @property
    def host(self) -> str:
        return host_of(self.queue[0].url if self.queue and self.guesses is not None else self.site)

    @property
    def is_done(self) -> bool:
        has_guesses = self.guesses is None or (self.guesses and not self.sitemap_count)
        return not self.queue and not has_guesses

    @property
    def status(self) -> str:
        if not self.sitemap_count:
            return self.failure[0]
        return PARTIAL if self.problem else COMPLETE

    @property
    def problem(self) -> str | None:
        problem = self.first_problem or (None if self.sitemap_count else self.failure[1])
        return problem and self.secrets.hide(problem)

    def add_problem(self, problem: str) -> None:
        self.first_problem = self.first_problem or problem
        self.problem_count += 1

    def shown(self, url: str) -> str:
        """Takes out the user's key, which a server may repeat in the URLs that it lists."""
        return url if self.secrets.hide(url) == url else self.secrets.hide(without_secrets(url))


def plan_walks(urls: Iterable[str]) -> list[SiteWalk]:
    """Returns one walk per site. A site that is given only by its sitemaps is not searched."""
    by_site = defaultdict(list)
    for url in urls:
        by_site[origin_of(url) or url].append(url)
    return [_plan_walk(site, own) for site, own in by_site.items()]


def _plan_walk(site: str, urls: list[str]) -> SiteWalk:
    walk = SiteWalk(site, Secrets(urls), guesses=[])
    for url in urls:
        if _NAMES_A_SITEMAP.search(url.partition("://")[2].partition("/")[2]):
            walk.queue.append(SitemapLink(url))
        else:
            walk.guesses = None
            walk.queue.extend(SitemapLink(near, is_guess=True) for near in ojs.sitemaps_near(url))
    return walk


class Walker:
    def __init__(
        self, walk: SiteWalk, fetch_round: FetchRound, limits: Limits, emit: Callable[[Rows], None]
    ) -> None:
        self._walk, self._fetch_round, self._limits, self._emit = walk, fetch_round, limits, emit

    def advance(self) -> None:
        walk = self._walk
        if walk.guesses is None:
            self._read_robots()
        while not walk.is_done:
            if not walk.queue and walk.guesses:
                walk.queue.append(SitemapLink(walk.guesses.pop(0), is_guess=True))
            if not self._fetch_round.client.owns(walk.queue[0].url):
                return
            self._follow(walk.queue.popleft())
            if self._fetch_round.is_over:
                return

    def _read_robots(self) -> None:
        walk = self._walk
        walk.guesses = [walk.site + place for place in _USUAL_PLACES]
        try:
            named = self._fetch_round.client.robots(walk.site).sitemaps
        except FetchError as failure:
            walk.guesses, walk.queue = [], deque()
            self._fail(SitemapLink(walk.site), failure)
        else:
            walk.queue.extend(map(SitemapLink, named[: self._limits.sitemaps]))

    def _follow(self, link: SitemapLink) -> None:
        walk = self._walk
        if link.url in walk.visited:
            return
        if walk.sitemap_count >= self._limits.sitemaps or walk.url_count >= self._limits.urls:
            walk.queue.clear()
            walk.add_problem(self._describe_limit())
            return
        request = Request(link.url, max_bytes=MAX_BYTES, redirects=link.redirects)
        try:
            with as_fetch_errors():
                self._fetch_round.client.attempt(request, partial(self._read, link=link))
            walk.visited.add(link.url)
        except failures.CrossHostRedirect as moved:
            walk.queue.appendleft(link._replace(url=moved.url, redirects=tuple(moved.redirects)))
        except NotASitemap as failure:
            # DSpace announces an HTML twin of its sitemap.
            if not link.is_guess and not link.url.endswith((".html", "/htmlmap")):
                self._fail(link, failure)
        except FetchError as failure:
            self._fail(link, failure)

    def _fail(self, link: SitemapLink, failure: FetchError) -> None:
        problem = f"{link.url}: {failure}"
        if not isinstance(failure, NotASitemap):
            self._walk.failure = BLOCKED if isinstance(failure, Blocked) else UNREACHABLE, problem
        # A guess may yet be named by an index, and then its failure counts.
        if not link.is_guess:
            self._walk.visited.add(link.url)
            self._walk.add_problem(problem)

    def _read(self, response: Response, link: SitemapLink) -> None:
        walk, is_ojs = self._walk, False
        if response.url in walk.visited:
            return
        if response.status != 200:
            with suppress(FetchError):
                response.read(content_types.HEAD_BYTES)
            content_types.raise_for_refusal(response)
            raise NotASitemap(f"HTTP {response.status}")
        for pages in self._batches(response, link._replace(url=response.url)):
            is_ojs = is_ojs or ojs.is_ojs_sitemap(response.url, list(pages))
            self._emit(list(_rows(pages, walk.shown(response.url), walk.site, is_ojs)))
        walk.sitemap_count += 1
        walk.visited.add(response.url)

    def _batches(self, response: Response, link: SitemapLink) -> Iterator[_Pages]:
        """Yields the pages that a sitemap lists, up to a limit or to its damage."""
        pages: _Pages = {}
        entry = None
        try:
            for entry in read_sitemap(response.chunks()):
                if not self._add_entry(entry, link, pages):
                    self._walk.add_problem(self._describe_limit())
                    break
                if len(pages) >= _BATCH_ROWS:
                    yield pages
                    pages = {}
        except NotASitemap:
            content_types.raise_for_challenge(response)
            raise
        except FetchError as failure:
            if not entry and isinstance(failure, failures.Transient):
                raise
            self._walk.add_problem(f"{link.url}: {failure}")
        yield pages

    def _add_entry(self, entry: Entry, link: SitemapLink, pages: _Pages) -> bool:
        """Queues a sitemap or adds a page's URL. Returns False once a limit is reached."""
        walk = self._walk
        url = resolve(link.url, entry.link) if len(entry.link) <= MAX_URL_LENGTH else None
        if url and entry.is_sitemap:
            if link.depth >= _MAX_INDEX_DEPTH:
                walk.add_problem(f"{link.url}: indexes nest more than {_MAX_INDEX_DEPTH} deep")
            elif len(walk.queue) + len(walk.visited) > 2 * self._limits.sitemaps:
                return False
            else:
                walk.queue.append(SitemapLink(url, depth=link.depth + 1))
        elif url:
            if walk.url_count >= self._limits.urls:
                return False
            pages[walk.shown(clean_url(url) or url)] = entry.modified and entry.modified[:40]
            walk.url_count += 1
        return True

    def _describe_limit(self) -> str:
        if self._walk.url_count >= self._limits.urls:
            return f"stopped at {self._limits.urls:,} URLs: raise --max-urls"
        return f"stopped at {self._limits.sitemaps:,} sitemaps: raise --max-sitemaps"


def _rows(pages: _Pages, sitemap: str, site: str, is_ojs: bool) -> Iterator[Row]:
    for url, modified in pages.items():
        row = {"sitemap": sitemap, "site": site, "modified": modified}
        yield row | {"url": url, "kind": ojs.kind_of(url, is_on_ojs=is_ojs), "is_derived": False}
        if file := ojs.file_of_galley(url):
            yield row | {"url": file, "kind": ojs.FILE, "is_derived": True}


def walk_sitemaps(
    runner: Runner, urls: list[str], limits: Limits, policy: Policy
) -> tuple[Rows, dict[str, int]]:
    """Reads the sites' sitemaps. Returns the sites' rows, and the number of URLs of each kind."""
    runner.create_lake_if_missing()
    folder, seen_at = runner.folder, now()
    planned, work = plan_walks(urls), partial(_walk_task, limits, seen_at)
    finished: list[SiteWalk] = []
    with runner.workspace({"job": "sitemaps"}, 0) as workspace:
        activity = "Reading sites' sitemaps"
        for walks in fetch_in_rounds(workspace, activity, planned, policy, SITEMAP_URLS, work):
            finished += [walk for walk in walks if walk.is_done]

    size = folder.latest(SITEMAP_URLS).size_bytes()
    with runner.workspace({"job": "sitemaps"}, size) as workspace:
        step("Removing repeated URLs")
        store = workspace.store
        found = store.read(SITEMAP_URLS)
        url_count = found.select("url").distinct().count()
        store.replace(SITEMAP_URLS, _one_row_per_url(found), row_count=url_count)
        kinds = store.read(SITEMAP_URLS).where(F.col("seen_at") == seen_at).groupBy("kind").count()
        counts = {row["kind"]: row["count"] for row in kinds.collect()}
    names = [name for name in SITEMAP_SITES.column_names if not name.endswith("_at")]
    done = [{name: getattr(one, name) for name in names} | {"seen_at": seen_at} for one in finished]
    sites = {row["site"]: row for row in read_rows(folder, SITEMAP_SITES)}
    says_nothing = failures.is_own_outage(done)
    for row in done:
        earlier = sites.get(row["site"])
        row["vanished_at"] = None if says_nothing else _vanished_at(row, earlier)
        sites[row["site"]] = earlier if earlier and says_nothing else row
    write_rows(folder.root, SITEMAP_SITES, [sites[site] for site in sorted(sites)], replace=True)
    return sorted(done, key=lambda row: row["site"]), counts


def _walk_task(
    limits: Limits, begun: str, walks: list[SiteWalk], fetch_round: FetchRound, write: PendingWrite
) -> list[DataFile]:
    writer, lock = DataFileWriter(write), threading.Lock()

    def emit(rows: Rows) -> None:
        stamped = SITEMAP_URLS.of_rows([row | {"seen_at": begun} for row in rows])
        with lock:
            writer.write(SITEMAP_URLS, stamped)

    fetch_round.run(walks, lambda walk: Walker(walk, fetch_round, limits, emit).advance())
    return writer.finish()


def _vanished_at(row: Row, earlier: Row | None) -> str | None:
    """A site that loses its sitemaps has often become a parked domain."""
    if not earlier or row["sitemap_count"]:
        return None
    is_new = earlier["sitemap_count"] and row["status"] in (NONE, UNREACHABLE)
    return earlier["vanished_at"] or (row["seen_at"] if is_new else None)


def _one_row_per_url(found: DataFrame) -> DataFrame:
    """Keeps each URL's latest row. One that left its sitemap stays: it may still need saving."""
    order = [F.desc("seen_at"), *map(F.asc, ["is_derived", "sitemap", "site", "modified"])]
    rank = F.row_number().over(Window.partitionBy("url").orderBy(*order))
    return found.withColumn("rank", rank).where(F.col("rank") == 1).drop("rank")
