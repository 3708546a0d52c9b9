"""Sites' sitemaps into `sitemap_urls`: rounds of walking, each followed by a commit."""

import threading
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.clock import now
from citelake.lake.data_files import DataFile, DataFileWriter, Delivery, delivering
from citelake.lake.small_tables import read_rows, write_rows
from citelake.pipeline.runner import Runner
from citelake.preservation.sitemaps.walk import Budget, Rows, SiteWalk, Walker, plan_walks
from citelake.progress import step
from citelake.schema.web_tables import SITEMAP_SITES, SITEMAP_URLS
from citelake.web.messages import Policy
from citelake.web.rounds import Turn, round_lengths, run_round

_ROWS_PER_WRITE = 50_000


@dataclass(frozen=True)
class _Round:
    budget: Budget
    seen_at: str
    delivery: Delivery

    def run(
        self, _: int, walks: list[SiteWalk], turn: Turn
    ) -> tuple[list[SiteWalk], list[DataFile]]:
        writer, lock = DataFileWriter(self.delivery), threading.Lock()
        held: list[pa.Table] = []

        def deliver(rows: Rows) -> None:
            stamped = [row | {"seen_at": self.seen_at} for row in rows]
            with lock:
                held.append(pa.Table.from_pylist(stamped, SITEMAP_URLS.arrow_schema))
                if sum(map(len, held)) >= _ROWS_PER_WRITE:
                    write()

        def write() -> None:
            writer.write(SITEMAP_URLS, pa.concat_tables(held))
            held.clear()

        turn.run(walks, lambda walk: Walker(walk, turn, self.budget, deliver).advance())
        if held:
            write()
        return walks, writer.finish()


def walk_sitemaps(
    runner: Runner, urls: list[str], budget: Budget, policy: Policy
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """Returns these sites' rows, and the URLs that the walk found by their kind."""
    runner.open_for_the_web()
    folder, seen_at = runner.folder, now()
    pending = plan_walks(urls)
    done: Rows = []
    with runner.workspace({"job": "sitemaps"}, 0) as workspace:
        for seconds in round_lengths():
            step(f"Reading sitemaps: {len(pending):,} of {len(pending) + len(done):,} sites to go")
            with delivering(folder.root, SITEMAP_URLS) as delivery:
                work = _Round(budget, seen_at, delivery).run
                results = run_round(workspace.spark, pending, policy, seconds, work)
            workspace.store.commit(SITEMAP_URLS, [file for _, files in results for file in files])
            walks = [walk for walks, _ in results for walk in walks]
            pending = [walk for walk in walks if not walk.is_done]
            done += [_site_row(walk, seen_at) for walk in walks if walk.is_done]
            if not pending:
                break

    step("Removing repeated URLs")
    with runner.workspace(
        {"job": "sitemaps"}, folder.latest(SITEMAP_URLS).size_bytes()
    ) as workspace:
        store = workspace.store
        store.replace(SITEMAP_URLS, one_row_per_url(store.read(SITEMAP_URLS)))
        kinds = store.read(SITEMAP_URLS).where(F.col("seen_at") == seen_at).groupBy("kind").count()
        counts = {row["kind"]: row["count"] for row in kinds.collect()}
    sites = {row["site"]: row for row in [*read_rows(folder, SITEMAP_SITES), *done]}
    write_rows(folder.root, SITEMAP_SITES, [sites[site] for site in sorted(sites)], replace=True)
    return sorted(done, key=lambda row: row["site"]), counts


def one_row_per_url(found: DataFrame) -> DataFrame:
    """The last walk's. A URL that has left its sitemap stays, since it may still need saving."""
    order = [F.desc("seen_at"), *map(F.asc, ["is_derived", "sitemap", "site", "modified"])]
    rank = F.row_number().over(Window.partitionBy("url").orderBy(*order))
    return found.withColumn("rank", rank).where(F.col("rank") == 1).drop("rank")


def _site_row(walk: SiteWalk, seen_at: str) -> dict[str, Any]:
    names = [name for name in SITEMAP_SITES.column_names if name != "seen_at"]
    return {name: getattr(walk, name) for name in names} | {"seen_at": seen_at}
