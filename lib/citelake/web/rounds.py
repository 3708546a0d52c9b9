"""Fetching goes in rounds. In each, a host belongs to one thread of one task."""

import pickle
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import TYPE_CHECKING, Protocol, TypeVar

from citelake.errors import UsageError
from citelake.web.client import Client
from citelake.web.messages import Policy

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

THREADS = 256
# Short at first, so that a kill loses little of a small job; then long, so that commits are few.
FIRST_ROUND_SECONDS = 15.0
_LONGEST_ROUND_SECONDS = 600
# Fewer hosts are not worth a task, and one task need not put redirects off.
_HOSTS_PER_TASK = 32


class Errand(Protocol):
    @property
    def host(self) -> str: ...


AnyErrand = TypeVar("AnyErrand", bound=Errand)
Result = TypeVar("Result")


class Turn:
    """One task's part of a round."""

    def __init__(self, policy: Policy, seconds: float, own_hosts: Collection[str] | None) -> None:
        self.client = Client(policy, own_hosts)
        self._ends_at = time.monotonic() + seconds
        self._busy_threads: set[int] = set()  # with a step that began in time

    @property
    def is_over(self) -> bool:
        """While the round has to wait for a slow host anyway, the others go on."""
        if time.monotonic() <= self._ends_at:
            self._busy_threads.add(threading.get_ident())
            return False
        self._busy_threads.discard(threading.get_ident())
        return not self._busy_threads

    def run(self, errands: Iterable[AnyErrand], work: Callable[[AnyErrand], None]) -> None:
        """Each host's errands in their order, until the time is up."""

        def serve_host(own: list[AnyErrand]) -> None:
            try:
                for errand in takewhile(lambda _: not self.is_over, own):
                    work(errand)
            finally:
                self._busy_threads.discard(threading.get_ident())

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(serve_host, _by_host(errands)))


def round_lengths() -> Iterator[float]:
    seconds = FIRST_ROUND_SECONDS
    while True:
        yield seconds
        seconds = min(2 * seconds, _LONGEST_ROUND_SECONDS)


def task_count(spark: "SparkSession", host_count: int) -> int:
    from citelake.engine.settings import task_slots

    if spark.conf.get("spark.speculation", "false") == "true":
        raise UsageError("speculation would ask hosts twice at once: set spark.speculation=false")
    return min(task_slots(spark), host_count // _HOSTS_PER_TASK + 1)


def run_round(
    spark: "SparkSession",
    errands: Sequence[AnyErrand],
    policy: Policy,
    seconds: float,
    work: Callable[[int, list[AnyErrand], Turn], Result],
) -> list[Result]:
    """`work` gets each task's number, errands and turn. Its result must be small."""
    from citelake.engine.tasks import balance, run_tasks

    hosts = _by_host(errands)
    shares = balance(hosts, len, task_count(spark, len(hosts)))
    is_alone = len(shares) == 1

    def run(plan: bytes) -> bytes:
        number, share = pickle.loads(plan)
        turn = Turn(policy, seconds, None if is_alone else {own[0].host for own in share})
        return pickle.dumps(work(number, [errand for own in share for errand in own], turn))

    plans = [pickle.dumps(numbered) for numbered in enumerate(shares)]
    return [pickle.loads(result) for result in run_tasks(spark, plans, run, bytes)]


def _by_host(errands: Iterable[AnyErrand]) -> list[list[AnyErrand]]:
    groups = defaultdict(list)
    for errand in errands:
        groups[errand.host].append(errand)
    return list(groups.values())
