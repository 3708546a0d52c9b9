"""Why a fetch gave no answer. No message holds the URL, which can carry a key."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class FetchError(Exception):
    """Asking again now would not help."""

    origin: str | None = None  # whose connection failed, if one did


class Refused(FetchError):
    """We will not ask: the address is private, or is no web address."""


class Blocked(FetchError):
    """The site does not want us: by robots.txt, a bot challenge or its status."""


class NoSuchHost(FetchError):
    pass


class TooManyRedirects(FetchError):
    pass


class TooLarge(FetchError):
    pass


class Transient(FetchError):
    """Asking again may help."""


class TimedOut(Transient):
    pass


class BadCompression(Transient):
    pass


class ServerError(Transient):
    def __init__(self, status: int, names_a_wait: bool = False) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.names_a_wait = names_a_wait

    @property
    def is_busy(self) -> bool:
        return self.status in (429, 503)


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
    is_busy = isinstance(failure, ServerError) and failure.is_busy
    return is_busy or isinstance(failure, Blocked | Postponed | Refused)


@contextmanager
def as_fetch_errors() -> Iterator[None]:
    """Whatever one server's answer does to our code, it ends only that server's errand."""
    try:
        yield
    except (FetchError, CrossHostRedirect, OSError, MemoryError):
        raise
    except Exception as error:
        raise FetchError(
            f"citelake could not handle its answer ({type(error).__name__})"
        ) from error
