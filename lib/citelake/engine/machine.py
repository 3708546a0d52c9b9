"""What this machine can give to a job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import psutil

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
_MIB = 2**20
_IS_SERIAL = ContextVar("is_serial", default=False)


def is_submitted() -> bool:
    """Whether spark-submit started this process. It tells Python where its JVM listens."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def embedded_cores() -> int:
    return 1 if _IS_SERIAL.get() else core_count()


@contextmanager
def serial_tasks() -> Iterator[None]:
    """Makes the embedded engine run one task at a time, which needs no worker's memory."""
    token = _IS_SERIAL.set(True)
    try:
        yield
    finally:
        _IS_SERIAL.reset(token)


def memory_bytes() -> int:
    physical = int(psutil.virtual_memory().total)
    limit = _CONTAINER_MEMORY.read_text().strip() if _CONTAINER_MEMORY.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def heap_size(memory: int, cores: int) -> str:
    """Chooses the JVM's heap: at most a third of the memory, as Python workers need the rest."""
    useful = (2048 + 2048 * cores) * _MIB
    return f"{max(min(memory // 3, useful) // _MIB, 1024)}m"


def task_slots(memory: int, cores: int) -> int:
    """Chooses how many tasks run at once. Each needs about 1.5 GB, in the JVM and in Python."""
    return max(1, min(cores, memory // (1536 * _MIB)))
