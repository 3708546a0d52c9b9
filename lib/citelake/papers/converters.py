"""Converts publisher XML to TEI through Pub2TEI, and PDF to TEI through GROBID."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from citelake.papers.documents import UnexpectedContent, has_content, without_envelope
from citelake.papers.providers import service_for
from citelake.papers.settings import Settings, server_variable
from citelake.web.client import Client
from citelake.web.failures import FetchError, NoSuchHost
from citelake.web.messages import MIB, Request, Response

GROBID, PUB2TEI = "grobid", "pub2tei"
_PUB2TEI_OPTIONS = ["segmentSentences", "grobidRefine", "generateIDs"]
# Consolidation sends references to Crossref. It is slow, and the graph does its own matching.
_CALLS = {
    GROBID: (
        "/api/processFulltextDocument",
        {"includeRawCitations": "1", "consolidateHeader": "0", "consolidateCitations": "0"},
    ),
    PUB2TEI: (
        "/service/processXML",
        dict.fromkeys(_PUB2TEI_OPTIONS, "1") | {"consolidateReferences": "0"},
    ),
}
_CODE = re.compile(r"\[([A-Z_]{4,40})\]")
_PERMANENT = ("NO_BLOCKS", "TOO_MANY_TOKENS", "TOO_MANY_BLOCKS")
_MAX_FILE_BYTES = 256 * MIB
_BUSY_RETRIES = 10
_SECONDS_DOWN = 30


class ConversionFailed(Exception):
    def __init__(self, reason: str, *, is_permanent: bool = False) -> None:
        super().__init__(reason)
        self.is_permanent = is_permanent


class UnusableXml(ConversionFailed):
    """The XML is malformed, or has no article that Pub2TEI can convert."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, is_permanent=True)


class _EmptyResult(ConversionFailed):
    """The service has answered, but with no TEI that has any text."""


class _RetryableFailure(ConversionFailed):
    """GROBID reported an error that a second try may fix."""


class Converted(NamedTuple):
    tei: bytes
    jats: bytes | None = None  # the source, if it is JATS with references


class Converters:
    """A thread-safe client for GROBID and Pub2TEI."""

    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._services = {name: service_for(settings, name, rate_limit=None) for name in _CALLS}
        self._down: dict[str, tuple[float, str]] = {}

    def convert(self, source: Path, route: str) -> Converted:
        if source.stat().st_size > _MAX_FILE_BYTES:
            raise ConversionFailed(
                f"it is larger than {_MAX_FILE_BYTES // MIB} MiB", is_permanent=True
            )
        content = source.read_bytes()
        if route == GROBID:
            return Converted(self._post(route, content))
        try:
            article, is_jats = without_envelope(content)
            # Pub2TEI makes nothing of a kind of article that it does not know.
            return Converted(self._post(route, article), article if is_jats else None)
        except (UnexpectedContent, _EmptyResult) as failure:
            raise UnusableXml(str(failure)) from None

    def _post(self, route: str, content: bytes) -> bytes:
        until, reason = self._down.get(route, (0, ""))
        if time.monotonic() < until:
            raise ConversionFailed(reason)
        path, options = _CALLS[route]
        name, media_type = ("input.pdf", "pdf") if route == GROBID else ("input.xml", "xml")
        request = Request(
            self._settings.server(route) + path,
            form=options,
            files={"input": (name, content, f"application/{media_type}")},
            headers_for=lambda url: {"Accept": "application/xml"},
            service=self._services[route],
            obeys_robots=False,
            max_bytes=_MAX_FILE_BYTES,
            busy_retries=_BUSY_RETRIES,
        )
        try:
            try:
                return self._client.attempt(request, _read_tei)
            except _RetryableFailure:
                return self._client.attempt(request, _read_tei)
        except FetchError as failure:
            raise ConversionFailed(self._explain(route, failure)) from None

    def _explain(self, route: str, failure: FetchError) -> str:
        if not isinstance(failure, NoSuchHost) and "refused" not in str(failure):
            return str(failure)
        reason = (
            f"nothing answers at {self._services[route].origin} ({failure}): start the service, "
            f"or name it with --{route} or {server_variable(route)}"
        )
        # The papers that follow need not each wait for it.
        self._down[route] = time.monotonic() + _SECONDS_DOWN, reason
        return reason


def _read_tei(response: Response) -> bytes:
    body = response.read()
    if response.status == 200 and has_content(body):
        return body
    if response.status in (200, 204):
        raise _EmptyResult("the result is empty, or is no TEI")
    message = " ".join(body[:300].decode(errors="replace").split())
    # GROBID's own code says more than the status that it comes with.
    if code := _CODE.search(message):
        if code[1] in _PERMANENT:
            raise ConversionFailed(message, is_permanent=True)
        raise _RetryableFailure(message)
    if response.status != 500:
        response.raise_for_server_error()
    raise ConversionFailed(
        f"HTTP {response.status} {'' if message.startswith('<') else message}".strip()
    )
