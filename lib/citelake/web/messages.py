"""The HTTP client's policy, requests and responses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import requests

from citelake import __version__
from citelake.web.failures import BUSY_STATUSES, Redirect, ServerError, TooLarge
from citelake.web.transport import NETWORK_ERRORS, Deadline

PRODUCT = "citelake"
MIB = 2**20
_CHUNK_BYTES = 64 * 1024
_RETRYABLE = (429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Policy:
    """The user's settings for all requests: contact, rate limit, timeout and retries."""

    contact: str | None = None
    allow_private: bool = False
    delay: float = 0  # seconds between two requests to a host
    timeout: float = 60  # for the whole of one request
    retries: int = 3
    backoff: float = 1  # before the first retry; it doubles

    @property
    def email(self) -> str | None:
        return self.contact if self.contact and "://" not in self.contact else None

    @property
    def user_agent(self) -> str:
        contact = f"; {'mailto:' if self.email else '+'}{self.contact}" if self.contact else ""
        return f"{PRODUCT}/{__version__} (scholarly metadata harvester{contact})"


class RateLimit(NamedTuple):
    gap: float = 0  # seconds from the end of one request to the start of the next
    quota: int = 0  # requests within the window; 0 for no limit
    window: float = 0


class Service(NamedTuple):
    """A server that the user has chosen. It has its own rate limit."""

    origin: str
    name: str
    rate_limit: RateLimit | None = None  # None lets requests run side by side
    may_be_private: bool = True


@dataclass(frozen=True)
class Request:
    url: str = field(repr=False)
    form: Mapping[str, str] | None = None  # makes it a POST
    files: Mapping[str, Any] | None = None
    # Called for each hop, so that credentials and validators go only where they belong.
    headers_for: Callable[[str], Mapping[str, str]] = lambda url: {}
    service: Service | None = None
    obeys_robots: bool = True
    max_bytes: int = 64 * MIB
    timeout: float | None = None
    retries: int | None = None
    busy_retries: int = 0  # for a service whose 503 only means that it has a queue
    redirects: tuple[Redirect, ...] = ()  # those that led to `url` in an earlier round
    defers_redirects: bool = True  # to the next round, if they lead to another task's host


class Response:
    """A streamed response. Its body can be read once, while the connection is open."""

    def __init__(
        self, url: str, answer: requests.Response, max_bytes: int, deadline: Deadline
    ) -> None:
        self.url = url
        self.status = answer.status_code
        self.headers = answer.headers
        self.redirects: list[Redirect] = []
        self.body = b""
        self._raw = answer.raw
        self._max_bytes = max_bytes
        self._deadline = deadline

    @property
    def media_type(self) -> str | None:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower() or None

    @property
    def retry_after(self) -> float | None:
        """The seconds in Retry-After, on 429 and 503 only: some servers always send it."""
        is_busy = self.status in BUSY_STATUSES
        return parse_retry_after(self.headers.get("Retry-After")) if is_busy else None

    def chunks(self) -> Iterator[bytes]:
        """Streams the body. The first chunk stays in `body`, to detect a bot challenge."""
        size = 0
        try:
            for chunk in self._raw.stream(_CHUNK_BYTES, decode_content=True):
                size += len(chunk)
                if size > self._max_bytes:
                    raise TooLarge(f"the answer is larger than {self._max_bytes / MIB:g} MiB")
                self.body = self.body or chunk
                yield chunk
        except NETWORK_ERRORS as error:
            raise self._deadline.explain(error) from None
        if self._deadline.has_passed:
            # A body with no stated length seems to end well when it is cut.
            raise self._deadline.explain(None)

    def read(self, limit: int | None = None) -> bytes:
        """Returns the body, or its first `limit` bytes. `body` keeps a partial read."""
        content = bytearray()
        try:
            for chunk in self.chunks():
                content += chunk
                if limit is not None and len(content) >= limit:
                    break
        finally:
            self.body = bytes(content[:limit])
        return self.body

    def raise_for_server_error(self) -> None:
        if self.status in _RETRYABLE:
            raise ServerError(self.status, self.retry_after is not None)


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
