"""An OAI-PMH client. Protocol errors are returned in a page's `errors`, and not raised."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product, starmap
from typing import NamedTuple
from urllib.parse import quote, urlencode

from citelake.identifiers.credentials import Secrets, without_secrets
from citelake.oai.pages import MAX_PAGE_BYTES, NotOai, Page, parse_page
from citelake.oai.protocol import ERROR_CODES
from citelake.sources.xml_elements import text_at
from citelake.web.client import Client
from citelake.web.content_types import raise_for_refusal
from citelake.web.failures import FetchError, Redirect, Transient
from citelake.web.messages import Request, Response

_MAX_PAGES_OF_SETS = 10_000


class Rejected(FetchError):
    """The server answered with a 4xx status, or with something other than OAI-PMH."""


class BrokenPage(Transient):
    """A page is truncated or beyond repair. `page` holds the records that were whole."""

    def __init__(self, page: Page) -> None:
        super().__init__("a page is cut short, or is not XML beyond repair")
        self.page = page


class Answer(NamedTuple):
    page: Page
    response: Response


class TokenStyle(NamedTuple):
    is_verbatim: bool = False
    has_prefix: bool = False


@dataclass
class Repository:
    url: str = field(repr=False)  # with its key, if it has one
    client: Client
    has_answered: bool = False  # in OAI-PMH, at least once
    token_style: TokenStyle = field(default_factory=TokenStyle)
    redirects: list[Redirect] = field(default_factory=list)  # that led to its last answer

    def __str__(self) -> str:
        return without_secrets(self.url)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets([self.url])

    def identify(self) -> Page:
        return self.ask({"verb": "Identify"}).page

    def list_metadata_formats(self) -> list[str]:
        formats = self.ask({"verb": "ListMetadataFormats"}).page
        found = formats.find_all("ListMetadataFormats/metadataFormat")
        return [prefix for one in found if (prefix := text_at(one, "{*}metadataPrefix"))]

    def list_sets(self) -> Iterator[tuple[str, str | None]]:
        """Yields each set's spec and name."""
        page = self.ask({"verb": "ListSets"}).page
        tokens: set[str] = set()
        while True:
            for one in page.find_all("ListSets/set"):
                yield text_at(one, "{*}setSpec") or "", text_at(one, "{*}setName")
            if not page.token or page.token in tokens or len(tokens) >= _MAX_PAGES_OF_SETS:
                return
            tokens.add(page.token)
            page = self.resume("ListSets", page.token, None)

    def get_record(self, identifier: str, prefix: str) -> Page:
        arguments = {"verb": "GetRecord", "identifier": identifier, "metadataPrefix": prefix}
        return self.ask(arguments).page

    def resume(self, verb: str, token: str, prefix: str | None) -> Page:
        """Fetches a token's page. A refused token is retried in the forms faulty servers want."""
        encoded = quote(token, safe="")
        verbatim = [False, True] if encoded != token else [False]
        styles = starmap(TokenStyle, product(verbatim, [False, True] if prefix else [False]))
        refusals: list[Page | Rejected] = []
        for style in dict.fromkeys([self.token_style, *styles]):
            extra = {"metadataPrefix": prefix or ""} if style.has_prefix else {}
            url = self._url_with({"verb": verb, **extra})
            written = token if style.is_verbatim else encoded
            try:
                page = self._send(f"{url}&resumptionToken={written}").page
            except Rejected as failure:
                refusals.append(failure)
                continue
            if not {"badArgument", "badResumptionToken"}.intersection(page.errors):
                self.token_style = style
                return page
            refusals.append(page)
        if isinstance(refusals[0], Rejected):
            raise refusals[0]
        return refusals[0]

    def ask(self, arguments: Mapping[str, str], *, by_post: bool = False) -> Answer:
        return self._send(self.url, arguments) if by_post else self._send(self._url_with(arguments))

    def _url_with(self, arguments: Mapping[str, str]) -> str:
        return f"{self.url}{'&' if '?' in self.url else '?'}{urlencode(arguments, quote_via=quote)}"

    def _send(self, url: str, form: Mapping[str, str] | None = None) -> Answer:
        request = Request(url, form, obeys_robots=False, max_bytes=MAX_PAGE_BYTES)
        return self.client.attempt(request, self._parse_response)

    def _parse_response(self, response: Response) -> Answer:
        """Trusts the body before the status: some servers send their OAI errors as 422."""
        try:
            page = _read(response)
        except NotOai as failure:
            raise_for_refusal(response)
            if response.status >= 400:
                raise Rejected(f"HTTP {response.status}") from None
            # From a working endpoint a stray page is worth a retry. From any other it is final.
            raise failure if self.has_answered else Rejected(str(failure)) from None
        self.has_answered, self.redirects = True, response.redirects
        if not page.is_whole:
            raise BrokenPage(page)
        if unknown := [code for code in page.errors if code not in ERROR_CODES]:
            raise Transient(f"the server reports {unknown[0][:50] or 'an error'}")
        if not page.errors or response.retry_after is not None:
            response.raise_for_server_error()
        return Answer(page, response)


def _read(response: Response) -> Page:
    try:
        return parse_page(response.read())
    except Transient as failure:
        # Other kinds of failure have remedies of their own.
        if type(failure) is not Transient or b"OAI-PMH" not in response.body:
            raise
        return parse_page(response.body)
