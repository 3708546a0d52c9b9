"""Runs a job that fetches in rounds, and commits after each, so that a kill loses little."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pyspark.sql import SparkSession

from citelake.engine.backend import task_slots
from citelake.engine.session import setting_of
from citelake.engine.tasks import balance, run_tasks
from citelake.engine.workspace import Workspace
from citelake.errors import UsageError
from citelake.lake.data_files import DataFile, PendingWrite, pending_write
from citelake.progress import step
from citelake.schema.tables import Table
from citelake.web.messages import Policy
from citelake.web.rounds import AnyItem, FetchRound, by_host

# Short at first, so that a kill loses little of a small job; then long, so that commits are few.
FIRST_ROUND_SECONDS = 15.0
_MAX_ROUND_SECONDS = 600
# Fewer hosts are not worth a task, and one task need not put redirects off.
_HOSTS_PER_TASK = 32


def round_lengths(activity: str, count_pending: Callable[[], int]) -> Iterator[float]:
    """The seconds that each round may take, for as long as anything is pending."""
    seconds = FIRST_ROUND_SECONDS
    while count := count_pending():
        step(f"{activity}: {count:,} to go")
        yield seconds
        seconds = min(2 * seconds, _MAX_ROUND_SECONDS)


def task_count(spark: SparkSession, host_count: int) -> int:
    if setting_of(spark, "spark.speculation") == "true":
        raise UsageError("speculation would ask hosts twice at once: set spark.speculation=false")
    return min(task_slots(spark), host_count // _HOSTS_PER_TASK + 1)


def fetch_in_rounds(
    workspace: Workspace,
    activity: str,
    items: Sequence[AnyItem],
    policy: Policy,
    table: Table,
    work: Callable[[list[AnyItem], FetchRound, PendingWrite], list[DataFile]],
) -> Iterator[list[AnyItem]]:
    """Gives the items as each round leaves them. `work` updates a task's items, and writes rows."""

    def fetch_share(seconds: float, is_alone: bool, plan: tuple[int, list[list[AnyItem]]]) -> tuple:
        number, hosts = plan
        own = [item for of_host in hosts for item in of_host]
        own_hosts = None if is_alone else {item.host for item in own}
        fetch_round = FetchRound(policy, seconds, own_hosts, number)
        files = work(own, fetch_round, write)
        # Those that had no time go first in the next round.
        return sorted(own, key=fetch_round.has_begun), files

    pending = list(items)
    for seconds in round_lengths(activity, lambda: len(pending)):
        hosts = by_host(pending)
        shares = balance(hosts, len, task_count(workspace.spark, len(hosts)))
        with pending_write(workspace.store.root, table) as write:
            fetch = partial(fetch_share, seconds, len(shares) == 1)
            results = run_tasks(workspace.spark, list(enumerate(shares)), fetch)
        files = [file for _, files in results for file in files]
        if files or not (workspace.store.root / table.name / "_delta_log").exists():
            workspace.store.commit(table, files)
        updated = [item for own, _ in results for item in own]
        yield updated
        pending[:] = [item for item in updated if not item.is_done]
