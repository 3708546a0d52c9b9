"""The HTTP client that all fetching goes through. It is thread-safe."""

import math
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar
from urllib.parse import quote, urlsplit

import requests
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar
from requests.utils import get_environ_proxies, select_proxy

from citelake.web import failures, robots
from citelake.web.addresses import host_of, origin_of, public_addresses, resolve
from citelake.web.content_types import read_checked
from citelake.web.failures import FetchError, ServerError, Transient
from citelake.web.messages import Policy, RateLimit, Request, Response, Service
from citelake.web.robots import Robots
from citelake.web.transport import NETWORK_ERRORS, Adapter, Deadline

Result = TypeVar("Result")

MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_BACKOFF_SECONDS = 60
_MAX_WAIT_SECONDS = 300
_BUSY_FACTOR = 4
_ROBOTS_SECONDS = 24 * 3600
_ROBOTS_FAILURE_SECONDS = 600
_ASCII = "".join(map(chr, range(33, 127)))


class HostThrottle:
    """Lets one request at a time go to a host, and no sooner than the host allows."""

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
        if wait > _MAX_WAIT_SECONDS:
            raise failures.Postponed(
                f"the server asks for a wait of {wait:,.0f} s: try again later"
            )
        _sleep(wait)


class Client:
    def __init__(self, policy: Policy, own_hosts: Collection[str] | None = None) -> None:
        """With `own_hosts`, a redirect to any other host raises CrossHostRedirect."""
        self.policy = policy
        self.answered_at: dict[str, float] = {}  # by origin
        self._own_hosts = own_hosts
        self._adapters = {allow: Adapter(allow_private=allow) for allow in (True, False)}
        # Threads add to these with `setdefault`, which is atomic.
        self._throttles: dict[str, HostThrottle] = {}
        self._robots_locks: dict[str, threading.Lock] = {}
        self._robots: dict[str, tuple[Robots | FetchError, float]] = {}  # and when it expires

    def owns(self, url: str) -> bool:
        return self._own_hosts is None or host_of(url) in self._own_hosts

    def fetch(self, request: Request) -> Response:
        """Returns the whole response. Raises Blocked for a challenge, or a lasting ServerError."""
        return self.attempt(request, read_checked)

    def attempt(self, request: Request, handle: Callable[[Response], Result]) -> Result:
        """Returns `handle(response)`, with retries. `handle` may raise Transient too."""
        number, is_compressed, start = 0, True, time.monotonic()
        while True:
            try:
                with self._open(request, is_compressed) as response:
                    return handle(response)
            except Transient as failure:
                is_overdue = not request.service and time.monotonic() - start > _MAX_WAIT_SECONDS
                if number >= self._retries(request, failure) or is_overdue:
                    raise
                is_compressed &= not isinstance(failure, failures.BadCompression)
                time.sleep(self._backoff(number, failure))
                number += 1

    def robots(self, url: str, service: Service | None = None) -> Robots:
        """Returns the site's cached robots.txt. Raises if unreadable: nothing is allowed then."""
        origin = origin_of(url) or ""
        with self._robots_locks.setdefault(origin, threading.Lock()):
            outcome, expires_at = self._robots.get(origin, (None, 0))
            if outcome is None or time.monotonic() > expires_at:
                outcome = self._read_robots(origin, service)
                is_read = isinstance(outcome, Robots)
                seconds = _ROBOTS_SECONDS if is_read else _ROBOTS_FAILURE_SECONDS
                self._robots[origin] = outcome, time.monotonic() + seconds
        if isinstance(outcome, FetchError):
            raise outcome.with_traceback(None)
        return outcome

    def _read_robots(self, origin: str, service: Service | None) -> Robots | FetchError:
        def handle(response: Response) -> Robots:
            if response.status >= 500 or response.status == 429:
                raise ServerError(response.status, response.retry_after is not None)
            content = response.read(robots.MAX_BYTES)
            return Robots(origin, content if response.status < 300 else b"")

        request = Request(
            f"{origin}/robots.txt",
            service=service and service._replace(name=origin, rate_limit=None),
            obeys_robots=False,
            retries=min(self.policy.retries, 1),
            defers_redirects=False,
        )
        try:
            return self.attempt(request, handle)
        except ServerError as error:
            return failures.Blocked(f"robots.txt answers {error}, which forbids everything")
        except failures.TooManyRedirects:
            return Robots(origin)
        except FetchError as failure:
            if failure.origin not in (None, origin):
                return failures.Blocked(f"robots.txt leads to another host that fails ({failure})")
            if not isinstance(failure, Transient):
                return failure
            # Asking again for each of the site's links would not help.
            lasting = FetchError(str(failure))
            lasting.origin, lasting.is_unresolved = failure.origin, failure.is_unresolved
            return lasting

    def _retries(self, request: Request, failure: Transient) -> int:
        retries = self.policy.retries if request.retries is None else request.retries
        if isinstance(failure, failures.TimedOut):
            return min(retries, 1)
        if failure.is_busy:
            return max(request.busy_retries, 2 * retries if failure.has_retry_after else retries)
        return retries

    def _backoff(self, number: int, failure: Transient) -> float:
        if failure.has_retry_after:
            return 0  # the throttle enforces that wait, for all of the host's requests
        factor = _BUSY_FACTOR if failure.is_busy else 1
        return min(self.policy.backoff * factor * 2**number, _MAX_BACKOFF_SECONDS)

    @contextmanager
    def _open(self, request: Request, is_compressed: bool) -> Iterator[Response]:
        redirects, cookies = list(request.redirects), RequestsCookieJar()
        while True:
            with self._exchange(request, cookies, is_compressed) as response:
                response.redirects = redirects
                location = response.headers.get("Location")
                if response.status not in _REDIRECTS or not location:
                    yield response
                    return
            # Headers arrive as Latin-1, whatever their bytes mean.
            target = resolve(request.url, quote(location.strip(), _ASCII, encoding="latin-1"))
            if target is None:
                raise failures.Refused("redirected to what is no web address")
            redirects.append(failures.Redirect(response.status, target))
            if len(redirects) > MAX_REDIRECTS:
                raise failures.TooManyRedirects(f"more than {MAX_REDIRECTS} redirects")
            # Hosts that hand a visitor back and forth need cookies, which a new round loses.
            is_return = host_of(target) in {host_of(one.url) for one in redirects[:-1]}
            if request.defers_redirects and not self.owns(target) and not is_return:
                raise failures.CrossHostRedirect(redirects)
            request = replace(request, url=target)
            if response.status not in (307, 308):
                request = replace(request, form=None, files=None)

    @contextmanager
    def _exchange(
        self, request: Request, cookies: RequestsCookieJar, is_compressed: bool
    ) -> Iterator[Response]:
        origin = origin_of(request.url)
        if origin is None:
            raise failures.Refused("not an http or https address")
        service = request.service if request.service and request.service.origin == origin else None
        rate_limit = self._rate_limit_for(request, service)
        throttled = service.name if service else host_of(request.url)
        throttle = self._throttles.setdefault(throttled, HostThrottle())
        allow_private = self.policy.allow_private or bool(service and service.may_be_private)
        timeout = request.timeout or self.policy.timeout

        with throttle.request_slot(rate_limit), Deadline(timeout) as deadline:
            try:
                prepared = self._prepare(request, cookies, is_compressed)
                answer = self._send(prepared, origin, allow_private, timeout)
            except NETWORK_ERRORS as error:
                failure = deadline.explain(error)
                failure.origin = origin
                raise failure from None
            self.answered_at[origin] = time.monotonic()
            with answer:
                extract_cookies_to_jar(cookies, prepared, answer.raw)
                response = Response(request.url, answer, request.max_bytes, deadline)
                throttle.pause(response.retry_after or 0)
                yield response

    def _rate_limit_for(self, request: Request, service: Service | None) -> RateLimit | None:
        rate_limit = service.rate_limit if service else RateLimit(self.policy.delay)
        if not request.obeys_robots:
            return rate_limit
        rules = self.robots(request.url, service)
        if not rules.allows(request.url):
            raise failures.Blocked("robots.txt disallows it")
        if rules.delay() > _MAX_WAIT_SECONDS:
            raise failures.Blocked(f"robots.txt asks for {rules.delay():,g} s between requests")
        return rate_limit and rate_limit._replace(gap=max(rate_limit.gap, rules.delay()))

    def _prepare(
        self, request: Request, cookies: RequestsCookieJar, is_compressed: bool
    ) -> requests.PreparedRequest:
        headers = {
            "User-Agent": self.policy.user_agent,
            "Accept": "*/*",
            "Accept-Encoding": "gzip, identity" if is_compressed else "identity",
            **({"From": self.policy.email} if self.policy.email else {}),
            **request.headers_for(request.url),
        }
        method = "GET" if request.form is None else "POST"
        return requests.Request(
            method, request.url, headers, request.files, request.form, cookies=cookies
        ).prepare()

    def _send(
        self, prepared: requests.PreparedRequest, origin: str, allow_private: bool, timeout: float
    ) -> requests.Response:
        """Bypasses requests' Session, which reads a redirect's whole body and sends .netrc."""
        proxies = _proxies(origin)
        if not allow_private and select_proxy(origin, proxies):
            # Behind a proxy, names may resolve only there.
            with suppress(socket.gaierror):
                public_addresses(urlsplit(origin).hostname or "")
        verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
        return self._adapters[allow_private].send(
            prepared, stream=True, timeout=timeout, verify=verify, proxies=proxies
        )


def _sleep(seconds: float) -> None:
    if seconds > 0:
        time.sleep(seconds)


_proxies = lru_cache(maxsize=1024)(get_environ_proxies)
