"""Allows one writer at a time. Delta itself would let two builds interleave their commits."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from citelake.errors import CitelakeError
from citelake.storage.location import Location

LOCK_FILES = (".lock", ".lock-holder")


@contextmanager
def writer_lock(root: Location) -> Iterator[None]:
    """Locks a local lake until the block or the process ends. Object stores have no such lock."""
    if not root.is_local:
        yield
        return

    lock_file, holder = (Path(root.path) / name for name in LOCK_FILES)
    lock = FileLock(lock_file)
    try:
        root.make_folder()
        lock.acquire(blocking=False)
    except Timeout:
        name = holder.read_text() if holder.exists() else "another process"
        raise CitelakeError(f"{root} is being written by {name}: wait until it ends") from None
    except OSError as error:
        raise CitelakeError(f"cannot write to {root} ({error}): name another lake") from None
    try:
        since = time.strftime("%Y-%m-%d %H:%M:%S %Z")
        holder.write_text(f"process {os.getpid()} on {socket.gethostname()}, since {since}")
        yield
    finally:
        lock.release()
