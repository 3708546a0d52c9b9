"""Judges a link, and compares the result with that of its last check. Imports no Spark.

A host that does not answer is told from an outage of our own resolver or network.
"""

import hashlib
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import urlsplit

from citelake.clock import now
from citelake.identifiers.credentials import Secrets
from citelake.identifiers.surt import surt_key
from citelake.preservation import dead_ends
from citelake.web import failures
from citelake.web.addresses import host_of, resolve
from citelake.web.client import Client
from citelake.web.content_types import is_html, is_login_wall, is_pdf, raise_for_refusal
from citelake.web.failures import Blocked, FetchError, NoSuchHost, Redirect, as_fetch_errors
from citelake.web.messages import MIB, Request, Response
from citelake.web.rounds import THREADS

PDF, HTML, OTHER, GONE, BLOCKED, ERROR = "pdf", "html", "other", "gone", "blocked", "error"
ALIVE = (PDF, HTML, OTHER)
# BLOCKED and ERROR say nothing about the link itself.
CONCLUSIVE = (*ALIVE, GONE)
UNCHANGED, CHANGED, ROTTED, RESTORED = "unchanged", "changed", "rotted", "restored"
# What a later check needs of an earlier one.
REMEMBERED = (
    *("verdict", "final_url", "content_type", "size"),
    *("etag", "last_modified", "digest", "suspect"),
)
# All that a result can have. What it leaves out is unknown.
RESULT_COLUMNS = ("url", "checked_at", "change", "reason", "status", "redirects", *REMEMBERED)

_DIGESTED_BYTES = 2 * MIB
_MAX_HEADER_LENGTH = 500

Row = dict[str, Any]

SITES_ASKED = 5
# A site that only a resolver can find: no IP address, and not localhost.
NAMED_SITE = r"[.][a-z][^.:]*[.]?(?::[0-9]+)?$"
_MAX_SECONDS = 20


@dataclass
class Link:
    url: str
    earlier: Row | None = None  # the last conclusive check
    redirects: list[Redirect] = field(default_factory=list)  # followed in earlier rounds
    secret_url: str | None = None  # the link as it was given, if `url` leaves out a key of it
    result: Row | None = None
    failure: FetchError | None = None  # if a host did not answer, for which we may be to blame

    @property
    def is_done(self) -> bool:
        return self.result is not None

    @property
    def address(self) -> str:
        return self.redirects[-1].url if self.redirects else self.secret_url or self.url

    @property
    def host(self) -> str:
        return host_of(self.address)


def check_link(link: Link, client: Client) -> None:
    """Sets the link's result, or else its redirects if they lead to another task's host."""
    hide = Secrets([link.secret_url or ""]).hide
    request = Request(
        link.address,
        headers_for=lambda url: _validators(link.earlier, hide(url)),
        retries=min(client.policy.retries, 1),
        redirects=tuple(link.redirects),
    )

    def shown(redirects: list[Redirect]) -> list[Row]:
        return [{"status": status, "url": hide(url)} for status, url in redirects]

    def handle(response: Response) -> None:
        found["status"], found["final_url"] = response.status, hide(response.url)
        found["redirects"] = shown(response.redirects)
        found["content_type"] = response.media_type and response.media_type[:_MAX_HEADER_LENGTH]
        found.update(_classify(response, link))

    found: Row = {"redirects": shown(link.redirects)}
    try:
        with as_fetch_errors():
            client.attempt(request, handle)
    except failures.CrossHostRedirect as moved:
        link.redirects = moved.redirects
        return
    except FetchError as failure:
        found.update(verdict=_verdict_on(failure), reason=str(failure))
        link.failure = failure if failure.origin else None
    change = _change(link.earlier, found)
    link.result = {"url": link.url, "checked_at": now(), "change": change, **found}


def _validators(earlier: Row | None, url: str) -> dict[str, str]:
    """Returns conditional request headers, but only for the URL that they came from."""
    if not earlier or _was_gone(earlier) or earlier["final_url"] != url:
        return {}
    headers = {"If-None-Match": earlier["etag"], "If-Modified-Since": earlier["last_modified"]}
    return {name: value for name, value in headers.items() if value}


def _classify(response: Response, link: Link) -> Row:
    if response.status == 304 and link.earlier:
        return {name: link.earlier[name] for name in REMEMBERED}
    body = response.read(_DIGESTED_BYTES)
    raise_for_refusal(response)
    if response.status in (404, 410):
        return {"verdict": GONE, "reason": f"HTTP {response.status}"}
    if response.status not in (200, 203, 206):
        raise FetchError(f"HTTP {response.status}")
    if is_login_wall(response) and not is_pdf(body):
        raise Blocked("a cookie or login wall")
    if reason := _why_gone(link.url, response):
        return {"verdict": GONE, "reason": reason, "suspect": reason}
    is_page = is_html(body) or response.media_type in ("text/html", "application/xhtml+xml")
    return {
        "verdict": PDF if is_pdf(body) else HTML if is_page else OTHER,
        "size": len(body) if len(body) < _DIGESTED_BYTES else _stated_size(response),
        "etag": _header(response, "ETag"),
        "last_modified": _header(response, "Last-Modified"),
        "digest": hashlib.sha256(body).hexdigest(),
        "suspect": None,
    }


def _why_gone(url: str, response: Response) -> str | None:
    """Says why a page that has come with status 200 is not what the link named."""
    content_type = response.headers.get("Content-Type", "").lower()
    if not dead_ends.may_be_notice(response.body, content_type):
        return None
    page = dead_ends.as_text(response.body, content_type)
    target = resolve(response.url, dead_ends.refresh_target(page) or "")
    if reason := dead_ends.dead_end(surt_key(url) or "", surt_key(target) or ""):
        return reason
    return dead_ends.SOFT_404 if dead_ends.says_not_found(page) else None


def _was_gone(check: Row) -> bool:
    """In old passes, a soft 404 has the verdict `html`."""
    return check["verdict"] == GONE or bool(check["suspect"])


def _header(response: Response, name: str) -> str | None:
    value = response.headers.get(name, "").strip()
    return value if value.isprintable() and 0 < len(value) <= _MAX_HEADER_LENGTH else None


def _stated_size(response: Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    is_usable = length.isdecimal() and len(length) < 16
    return int(length) if is_usable and "Content-Encoding" not in response.headers else None


def _verdict_on(failure: FetchError) -> str:
    if failure.status == 429 or isinstance(failure, Blocked | failures.Refused):
        return BLOCKED
    return GONE if isinstance(failure, NoSuchHost) else ERROR


def _change(earlier: Row | None, found: Row) -> str | None:
    if not earlier or found["verdict"] not in CONCLUSIVE:
        return None
    before, after = earlier["verdict"], found["verdict"]
    if _was_gone(earlier):
        return UNCHANGED if after == GONE else RESTORED
    # A paper that has become a page is most often a "not found" page with status 200.
    if after == GONE or (before, after) == (PDF, HTML):
        return ROTTED
    is_same = all(earlier[name] == found[name] for name in ("digest", "size"))
    return UNCHANGED if is_same else CHANGED


def withdraw_doubtful(links: Sequence[Link], client: Client, known_sites: Sequence[str]) -> None:
    """Takes back the result of each link that may have failed through our own fault.

    A failure stands only if a site that has answered, now or before, still does.
    """
    failed = [(link, link.failure) for link in links if link.failure]
    if not failed:
        return
    unresolved = list({_host(failure.origin) for _, failure in failed if failure.is_unresolved})
    sites = _sites_to_ask(client, known_sites, unresolved)
    is_online = any(_answers(site, client) for site in sites)
    repeated = {}
    if is_online and unresolved:
        # An outage may have ended since. So the names are looked up again, between two answers.
        with ThreadPool(min(THREADS, len(unresolved))) as pool:
            repeated = dict(zip(unresolved, pool.map(_look_up, unresolved), strict=True))
        is_online = any(_answers(site, client) for site in sites)

    for link, failure in failed:
        error = repeated.get(_host(failure.origin))
        is_repeated = error == socket.EAI_NONAME if isinstance(failure, NoSuchHost) else error
        if not is_online or (failure.is_unresolved and not is_repeated):
            link.result = None


def _sites_to_ask(client: Client, known_sites: Sequence[str], unresolved: list[str]) -> list[str]:
    answered = sorted(client.answered_at, key=client.answered_at.__getitem__, reverse=True)
    others = [site for site in known_sites if _host(site) not in unresolved]
    named = [site for site in answered if re.search(NAMED_SITE, site)][:SITES_ASKED]
    named += [site for site in others if re.search(NAMED_SITE, site)]
    # An IP address says nothing of the resolver, but a single name is far more often gone.
    if len(unresolved) > 1 or (unresolved and named):
        return list(dict.fromkeys(named))
    return list(dict.fromkeys([*answered[:SITES_ASKED], *others]))


def _answers(site: str, client: Client) -> bool:
    """Asks with a new client, since an open connection needs no resolver."""
    fresh, seconds = Client(client.policy, own_hosts=()), min(client.policy.timeout, _MAX_SECONDS)
    request = Request(f"{site}/robots.txt", obeys_robots=False, timeout=seconds, retries=0)
    with suppress(FetchError, failures.CrossHostRedirect):
        fresh.attempt(request, lambda response: None)
    return bool(fresh.answered_at)


def _look_up(host: str) -> int | None:
    """Returns the resolver's error, if it gives one."""
    try:
        socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        return error.errno
    return None


def _host(origin: str | None) -> str:
    return urlsplit(origin or "").hostname or ""
