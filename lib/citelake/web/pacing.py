"""Rate limiting: one request at a time to a host, and no sooner than it allows."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from citelake.web.failures import Postponed

MAX_WAIT_SECONDS = 300


class RateLimit(NamedTuple):
    gap: float = 0  # seconds from the end of one request to the start of the next
    quota: int = 0  # requests within the window; 0 for no limit
    window: float = 0


class HostThrottle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paused_until = -math.inf
        self._last_end = -math.inf
        self._starts: deque[float] = deque()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @contextmanager
    def request_slot(self, rate_limit: RateLimit | None) -> Iterator[None]:
        """Waits until a request may start. With no rate limit, only a pause holds requests up."""
        if rate_limit is None:
            self._wait_out_pause()
            yield
            return
        with self._lock:
            self._wait_out_pause()
            _sleep(self._last_end + rate_limit.gap - time.monotonic())
            if rate_limit.quota:
                if len(self._starts) >= rate_limit.quota:
                    _sleep(self._starts.popleft() + rate_limit.window - time.monotonic())
                self._starts.append(time.monotonic())
            try:
                yield
            finally:
                self._last_end = time.monotonic()

    def _wait_out_pause(self) -> None:
        wait = self._paused_until - time.monotonic()
        if wait > MAX_WAIT_SECONDS:
            raise Postponed(f"the server asks for a wait of {wait:,.0f} s: try again later")
        _sleep(wait)


def parse_retry_after(value: str | None) -> float | None:
    """Parses a Retry-After header, in seconds or as a date, into the seconds to wait."""
    value = (value or "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max((moment - datetime.now(UTC)).total_seconds(), 0)


def _sleep(seconds: float) -> None:
    if seconds > 0:
        time.sleep(seconds)
