"""The ways in which a fetch can fail. No message holds the URL, which can carry an API key."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

UNREACHABLE = "unreachable"  # the status of an endpoint or a site that gave no answer
BUSY_STATUSES = (429, 503)


class FetchError(Exception):
    """A fetch failed. Unless it is Transient, retrying now would not help."""

    origin: str | None = None  # whose connection failed, if one did
    is_unresolved = False  # whether the look-up of that host's name failed
    status: int | None = None  # of a server's error
    has_retry_after = False

    @property
    def is_busy(self) -> bool:
        return self.status in BUSY_STATUSES


class Refused(FetchError):
    """The client will not send the request: the URL is private, or is not http or https."""


class Blocked(FetchError):
    """The site denies access, by robots.txt, a bot challenge or its status code."""


class NoSuchHost(FetchError):
    """The host name does not resolve."""


class TooManyRedirects(FetchError):
    """The chain of redirects is too long, or loops."""


class TooLarge(FetchError):
    """The response exceeds its size limit."""


class Transient(FetchError):
    """A failure that a retry may fix."""


class TimedOut(Transient):
    """The whole response did not arrive before the deadline."""


class BadCompression(Transient):
    """The response cannot be decompressed."""


class ServerError(Transient):
    def __init__(self, status: int, has_retry_after: bool = False) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.has_retry_after = has_retry_after


class Postponed(FetchError):
    """The host has asked for a longer wait than a job can give it."""


class Redirect(NamedTuple):
    status: int
    url: str  # where it leads


class CrossHostRedirect(Exception):
    """A redirect leads to a host that another task may be talking to."""

    def __init__(self, redirects: list[Redirect]) -> None:
        super().__init__("redirected to another host")
        self.redirects = redirects
        self.url = redirects[-1].url


def is_told_to_stop(failure: FetchError) -> bool:
    """Whether the failure means that no more requests should go to the host for now."""
    return failure.is_busy or isinstance(failure, Blocked | Postponed | Refused)


def is_own_outage(rows: Sequence[Mapping[str, Any]]) -> bool:
    """Whether several endpoints or sites were asked and none answered: likely our own fault."""
    return len(rows) > 1 and all(row["status"] == UNREACHABLE for row in rows)


@contextmanager
def as_fetch_errors() -> Iterator[None]:
    """Turns unexpected errors into FetchError, so that a bad response fails only its work item."""
    try:
        yield
    except (FetchError, CrossHostRedirect, OSError, MemoryError):
        raise
    except Exception as error:
        raise FetchError(
            f"citelake could not handle its answer ({type(error).__name__})"
        ) from error
