"""Shows the current step: as a bar on a terminal, and as a line anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from citelake.progress import LOGGER

_POLL_SECONDS = 0.5


@contextmanager
def showing_progress() -> Iterator[None]:
    handler = _Bar() if sys.stderr.isatty() else _Lines()
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        handler.close()


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._start = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        print(f"[{minutes}:{seconds:02}] {record.getMessage()}", file=sys.stderr, flush=True)


class _Bar(logging.Handler):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        super().__init__()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[tasks]}"),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._stopping = threading.Event()
        self._step = self._progress.add_task("Looking at the files", total=None, tasks="")
        self._progress.start()
        self._follower = threading.Thread(target=self._follow_spark, daemon=True)
        self._follower.start()

    def emit(self, record: logging.LogRecord) -> None:
        self._progress.update(self._step, description=record.getMessage())

    def close(self) -> None:
        self._stopping.set()
        self._progress.stop()
        super().close()

    def _follow_spark(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            done, total = _spark_tasks()
            if total:
                tasks = f"{done}/{total} tasks"
                # A full bar would stop the clock, and more stages may follow.
                self._progress.update(self._step, completed=done, total=total + 0.01, tasks=tasks)


def _spark_tasks() -> tuple[int, int]:
    """The finished tasks, and all tasks, of the stages that are running."""
    # Only what the job has already loaded: this thread must not import Spark.
    with suppress(Exception):  # if the JVM is gone, the job itself says so
        return sys.modules["citelake.engine.backend"].running_tasks()
    return 0, 0
