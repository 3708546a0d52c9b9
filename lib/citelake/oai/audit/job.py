"""Audits of many repositories into `audits`, and what has changed since each one's last."""

from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.clock import now
from citelake.lake.data_files import DataFile, DataFileWriter, Delivery, delivering
from citelake.oai.audit.auditor import Depth, audit_repository
from citelake.oai.audit.findings import FAIL
from citelake.pipeline.runner import Runner
from citelake.progress import step
from citelake.schema.web_tables import AUDITS
from citelake.web.addresses import host_of
from citelake.web.client import Client
from citelake.web.messages import Policy
from citelake.web.rounds import Turn, round_lengths, run_round


@dataclass
class _Errand:
    url: str
    is_done: bool = False

    @property
    def host(self) -> str:
        return host_of(self.url)


@dataclass(frozen=True)
class Standing:
    url: str
    failed: list[str]
    broke: list[str]  # those of them that did not fail in its audit before
    mended: list[str]


def audit_all(runner: Runner, urls: list[str], depth: Depth, policy: Policy) -> list[Standing]:
    runner.open_for_the_web()
    pending = list(map(_Errand, urls))
    with runner.workspace({"job": "audit"}, 0) as workspace:
        store, number = workspace.store, 1
        if runner.folder.snapshot(AUDITS):
            number += store.read(AUDITS).agg(F.max("audit_number")).collect()[0][0] or 0
        for seconds in round_lengths():
            step(f"Auditing: {len(pending):,} of {len(urls):,} repositories to go")
            with delivering(store.root, AUDITS) as delivery:
                work = partial(_audit_share, depth=depth, number=number, delivery=delivery)
                results = run_round(workspace.spark, pending, policy, seconds, work)
            store.commit(AUDITS, [file for _, files in results for file in files])
            pending = [errand for left, _ in results for errand in left]
            if not pending:
                break
        return [Standing(*row) for row in standings(store.read(AUDITS), number).collect()]


def standings(audits: DataFrame, number: int) -> DataFrame:
    """One row per repository in this audit, against its own last one."""
    failed = F.array_sort(F.collect_list(F.when(F.col("verdict") == FAIL, F.col("check_name"))))
    by_audit = audits.groupBy("url", "audit_number").agg(
        failed.alias("failed"), F.collect_list("check_name").alias("checked")
    )
    earlier = (
        by_audit.where(F.col("audit_number") < number)
        .groupBy("url")
        .agg(F.max_by("failed", "audit_number").alias("before"))
    )
    both = by_audit.where(F.col("audit_number") == number).join(earlier, on="url", how="left")
    before = F.coalesce("before", "failed")
    broke = F.array_except("failed", before)
    # A check that was not reached has not been mended.
    mended = F.array_intersect(F.array_except(before, "failed"), "checked")
    return both.select("url", "failed", broke.alias("broke"), mended.alias("mended")).orderBy("url")


def _audit_share(
    _: int, errands: list[_Errand], turn: Turn, depth: Depth, number: int, delivery: Delivery
) -> tuple[list[_Errand], list[DataFile]]:
    # An audit must see its redirects through, so it cannot put them off.
    client, rows = Client(turn.client.policy), []

    def audit(errand: _Errand) -> None:
        for found in audit_repository(errand.url, client, depth):
            about = {"url": errand.url, "audit_number": number, "audited_at": now()}
            rows.append({**about, "check_name": found.check, **found._asdict()})
        errand.is_done = True

    turn.run(errands, audit)
    writer = DataFileWriter(delivery)
    if rows:
        writer.write(AUDITS, pa.Table.from_pylist(rows, AUDITS.arrow_schema))
    return [errand for errand in errands if not errand.is_done], writer.finish()
