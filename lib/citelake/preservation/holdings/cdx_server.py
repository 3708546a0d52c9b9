"""Asks a CDX server for the captures of our URLs, in Wayback's or pywb's dialect."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import urlencode

from rapidfuzz.distance import Prefix

from citelake.errors import CitelakeError
from citelake.identifiers.domain import RESOLVER_HOST
from citelake.web.addresses import host_of, origin_of
from citelake.web.client import Client
from citelake.web.content_types import is_html
from citelake.web.failures import FetchError
from citelake.web.messages import MIB, Request, Service
from citelake.web.pacing import RateLimit

# pywb does not page. It cuts an answer at this length, and gives no sign of that.
CUT_LINE_COUNT = 100_000
# So few URLs are asked for one by one, since their site's index can be of any size.
MAX_SINGLE_QUERIES = 25
_MAX_ANSWER_BYTES = 512 * MIB
_MAX_PAGES = 1000
_MAX_FAILURES_IN_A_ROW = 5
_URLS_HELD = 200_000


class Wanted(NamedTuple):
    key: str
    url: str


class _CutAnswer(Exception):
    pass


class CdxServer:
    def __init__(self, client: Client, address: str) -> None:
        self.problems: list[str] = []
        self._client, self._address = client, address
        self._service = Service(origin_of(address) or "", "cdx", RateLimit(client.policy.delay))
        self._has_answered = False
        self._failures: list[FetchError] = []  # in a row
        self._is_cut: dict[str, bool] = {}  # by the prefixes of one site that were asked for

    def captures_of(self, wanted: Iterable[Wanted]) -> Iterator[bytes]:
        """Yields blocks of whole CDX or CDXJ lines for URLs that come in order of key."""
        for _, of_site in groupby(wanted, lambda one: one.key.partition(")")[0]):
            self._is_cut = {}
            while urls := list(islice(of_site, _URLS_HELD)):
                yield from self._ask_about(urls)
        if self._failures and not self._has_answered:
            raise self._given_up()

    def _ask_about(self, urls: list[Wanted]) -> Iterator[bytes]:
        if len(urls) <= MAX_SINGLE_QUERIES or re.search(RESOLVER_HOST, host_of(urls[0].url)):
            for one in urls:
                yield from self._ask(one.url, "exact")
            return
        shared = urls[0].key[: Prefix.similarity(urls[0].key, urls[-1].key)]
        prefix = _as_prefix(shared)
        if any(prefix.startswith(one) and not is_cut for one, is_cut in self._is_cut.items()):
            return
        if prefix not in self._is_cut:
            try:
                yield from self._ask(prefix, "prefix")
                self._is_cut[prefix] = False
                return
            except _CutAnswer:
                self._is_cut[prefix] = True
        for _, narrower in groupby(urls, lambda one: one.key[: len(shared) + 1]):
            yield from self._ask_about(list(narrower))

    def _ask(self, url: str, match_type: str) -> Iterator[bytes]:
        try:
            yield from self._pages(url, match_type)
            self._has_answered, self._failures = True, []
        except FetchError as failure:
            self._failures.append(failure)
            what = f"all of {url}" if match_type == "prefix" else url
            self.problems.append(f"{what} counts as new: the CDX server gave {failure}")
        if len(self._failures) >= _MAX_FAILURES_IN_A_ROW:
            raise self._given_up()

    def _pages(self, url: str, match_type: str) -> Iterator[bytes]:
        # No `limit`, `fl` or `filter`: the dialects disagree on each, and none says so.
        query = urlencode({"url": url, "matchType": match_type, "showResumeKey": "true"})
        first = page = f"{self._address}{'&' if '?' in self._address else '?'}{query}"
        for _ in range(_MAX_PAGES):
            request = Request(
                page, service=self._service, obeys_robots=False, max_bytes=_MAX_ANSWER_BYTES
            )
            response = self._client.fetch(request)
            if response.status != 200 or is_html(response.body):
                raise FetchError(f"HTTP {response.status}, and no CDX lines")
            lines, _, key = response.body.rstrip().partition(b"\n\n")
            if match_type == "prefix" and not key and lines.count(b"\n") + 1 == CUT_LINE_COUNT:
                raise _CutAnswer
            if lines:
                yield lines + b"\n"
            if not key:
                return
            page = f"{first}&resumeKey={key.strip().decode(errors='replace')}"
        raise FetchError(f"more than {_MAX_PAGES:,} pages of captures")

    def _given_up(self) -> CitelakeError:
        return CitelakeError(
            f"nothing was written, as the CDX server at {origin_of(self._address)} fails "
            f"({self._failures[-1]}): check its address, which ends in /cdx, or try later"
        )


def _as_prefix(start_of_key: str) -> str:
    """Makes a URL of the start of a key, less an end that the server would normalise."""
    site, _, path = start_of_key.partition(")")
    name, colon, port = site.partition(":")
    path = re.split("[?%]", path)[0].rstrip("/.")
    return f"http://{'.'.join(reversed(name.split(',')))}{colon}{port}{path or '/'}"
