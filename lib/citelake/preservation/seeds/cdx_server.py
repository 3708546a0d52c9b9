"""Fetches the captures under a URL prefix from a CDX server, in Wayback's or pywb's dialect."""

from collections.abc import Iterator
from urllib.parse import urlencode

from citelake.web.addresses import origin_of
from citelake.web.client import Client
from citelake.web.content_types import is_html
from citelake.web.failures import FetchError
from citelake.web.messages import MIB, Request, Service
from citelake.web.pacing import RateLimit

# pywb does not page, so one answer can hold a whole site.
_MAX_ANSWER_BYTES = 512 * MIB
_MAX_PAGES = 1000


def captures_under(client: Client, server: str, prefix: str) -> Iterator[bytes]:
    """Yields blocks of whole CDX or CDXJ lines, in the server's default columns.

    No `limit`, `fl` or `filter`: the dialects disagree on each, and none says so.
    """
    query = urlencode({"url": prefix, "matchType": "prefix", "showResumeKey": "true"})
    address = f"{server}{'&' if '?' in server else '?'}{query}"
    service = Service(origin_of(address) or "", "cdx", RateLimit(client.policy.delay))
    url = address
    for _ in range(_MAX_PAGES):
        request = Request(url, service=service, obeys_robots=False, max_bytes=_MAX_ANSWER_BYTES)
        response = client.fetch(request)
        if response.status != 200 or is_html(response.body):
            raise FetchError(f"HTTP {response.status}, and no CDX lines")
        lines, _, key = response.body.rstrip().partition(b"\n\n")
        if lines:
            yield lines + b"\n"
        if not key:
            return
        url = f"{address}&resumeKey={key.strip().decode(errors='replace')}"
    raise FetchError(f"more than {_MAX_PAGES:,} pages of captures")
