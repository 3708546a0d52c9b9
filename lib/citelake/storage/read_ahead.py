"""Reads a file in parallel requests ahead of its reader, and hashes it on the way."""

import io
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from citelake.storage.location import Location

_MIN_BLOCK_BYTES = 2**20
_MAX_BLOCK_BYTES = 8 * 2**20
# One connection to an object store carries under 100 MB a second.
_REQUEST_COUNT = 8
_RETRY_SECONDS = (0, 1, 10)
_MAX_AHEAD_BYTES = _REQUEST_COUNT * _MAX_BLOCK_BYTES


class ReadAhead(io.BufferedIOBase):
    """A seekable file. It reads no further ahead than its reader has come since the last jump.

    `update_hash` gets each byte once and in order, as far as the reader has left no gap.
    """

    def __init__(
        self, location: Location, update_hash: Callable[[memoryview], Any] | None = None
    ) -> None:
        self._file = location.filesystem.open_input_file(location.arrow_path)
        self._size: int = self._file.size()
        self._pool = ThreadPoolExecutor(_REQUEST_COUNT)
        self._update_hash, self._hashed = update_hash, 0
        self._pending: deque[Future[bytes]] = deque()
        self._position = 0
        self._jump(0)

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._file.close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a seek before the start of the file")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._position + size, self._size)
        pieces = []
        while self._position < end:
            if not self._block_start <= self._position <= self._requested:
                self._jump(self._position)
            while self._position >= self._block_start + len(self._block):
                self._take_block()
            pieces.append(self._block[self._position - self._block_start : end - self._block_start])
            self._position += len(pieces[-1])
        return b"".join(pieces)

    def finish_hash(self) -> None:
        """Reads what the hash still lacks."""
        self._jump(self._hashed)
        while self._hashed < self._size:
            self._take_block()

    def _jump(self, offset: int) -> None:
        while self._pending:
            self._pending.pop().cancel()
        self._block = b""
        self._run_start = self._block_start = self._requested = offset

    def _take_block(self) -> None:
        start = self._block_start + len(self._block)
        ahead = min(start - self._run_start, _MAX_AHEAD_BYTES)
        while self._requested <= start + ahead and self._requested < self._size:
            size = min(max(ahead // _REQUEST_COUNT, _MIN_BLOCK_BYTES), self._size - self._requested)
            self._pending.append(self._pool.submit(self._fetch, self._requested, size))
            self._requested += size
        # A request that has failed stays first, so that no later block takes its place.
        self._block, self._block_start = self._pending[0].result(), start
        self._pending.popleft()
        if self._update_hash and start <= self._hashed < start + len(self._block):
            self._update_hash(memoryview(self._block)[self._hashed - start :])
            self._hashed = start + len(self._block)

    def _fetch(self, offset: int, size: int) -> bytes:
        block = self._read_at(offset, size)
        if len(block) < size:
            raise OSError("the file became shorter while it was read")
        return block

    def _read_at(self, offset: int, size: int) -> bytes:
        """Tries again after a failure, which would otherwise cost all that was read so far."""
        for seconds in _RETRY_SECONDS:
            with suppress(OSError):
                return bytes(self._file.read_at(size, offset))
            time.sleep(seconds)
        return bytes(self._file.read_at(size, offset))
