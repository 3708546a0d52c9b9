"""What this machine can give to a job, and who else uses it."""

import os
import sys
from pathlib import Path

import psutil

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
_MIB = 2**20
_FIRST_PERSONAL_UID = 500 if sys.platform == "darwin" else 1000
# systemd's services, and `nobody`.
_LATER_SYSTEM_UIDS = {*range(61184, 65536), 2**32 - 2, -2}


def is_submitted() -> bool:
    """Whether spark-submit started this process. It tells Python where its JVM listens."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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


def is_shared() -> bool:
    """Whether other people have processes here, or might. Root and system accounts do not count."""
    if not psutil.POSIX:
        return len({user.name for user in psutil.users()}) > 1
    owners = {one.info["uids"].real for one in psutil.process_iter(["uids"]) if one.info["uids"]}
    if 1 not in psutil.pids():
        return True  # other users' processes are hidden, as on many login nodes
    others = owners - {os.getuid()} - _LATER_SYSTEM_UIDS
    return any(uid >= _FIRST_PERSONAL_UID for uid in others)
