"""Asks a service for pages of works, within its limits. Each service has a subclass."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from citelake.errors import CitelakeError, UsageError
from citelake.fetch.selection import Selection
from citelake.fetch.servers import Server
from citelake.web.client import Client
from citelake.web.content_types import raise_for_challenge_or_error
from citelake.web.failures import FetchError, Transient
from citelake.web.messages import MIB, RateLimit, Response

FIRST_CURSOR = "*"
_MAX_PAGE_BYTES = 256 * MIB
_PAGE_SECONDS = 300
_RETRIES, _BUSY_RETRIES = 5, 10
# Requests that leave evenly spaced can arrive closer together.
_SPACING = 1.1
_MESSAGE = re.compile(r'"message":\s*"((?:[^"\\]|\\.)*)')
_MAX_MESSAGE_LENGTH = 200
# An address may have 4 KB, and a letter takes up to nine bytes of it.
_SEARCH_SIZE, _MAX_SEARCH_LENGTH = 10, 400


class Refusal(UsageError):
    """The service will not answer this query."""

    def __init__(self, service: str, reason: str, remedy: str = "check the selection") -> None:
        super().__init__(f"{service} refuses the query ({reason}): {remedy}")
        self.reason = reason


class _NoSuchWork(Exception):
    pass


class BudgetSpent(CitelakeError):
    pass


class Page(NamedTuple):
    works: list[bytes]  # each as the service wrote it
    total: int  # of the works on all pages
    cursor: str | None


class Api(ABC):
    server: Server
    page_size: int
    batch_size: int  # of the identifiers in one filter
    kinds: tuple[str, ...]  # of the identifiers that it knows
    fields: tuple[str, ...]  # that the source's reader takes
    search_parameter: str
    hides_aliases = False  # whether an alias leads to its work only if it is asked for alone
    gives_changes = False  # for free

    def __init__(self, client: Client) -> None:
        self._client = client
        self._selects = True
        # By whether it is a list that is asked for. Until a single work says more, it goes as one.
        self._seconds_apart = {True: 1.0}

    def page(self, query: str, cursor: str, size: int | None = None) -> Page:
        parameters = self._list_parameters(query, size or self.page_size) | {"cursor": cursor}
        if self._selects:
            try:
                return self._get_page(parameters | {"select": ",".join(self.fields)})
            except Refusal as refusal:
                if "select" not in refusal.reason.lower():
                    raise
            # A record without a field that we read would replace a whole one from a dump.
            self._selects = False
        return self._get_page(parameters)

    def count(self, query: str) -> int:
        return self._get_page(self._list_parameters(query, 1) | {"select": self.fields[0]}).total

    def work(self, identifier: str) -> bytes | None:
        """Asks for one work, which the service gives whole, or under its new identifier."""
        with suppress(Refusal):
            return self.look_up(identifier)
        return None

    def look_up(self, identifier: str) -> bytes | None:
        """Like `work`, but gives None only if the service says that it has no such work."""
        # Clients take `..` in a path for the folder above.
        name = quote(self._name_of(identifier), safe=":" if "/." in identifier else ":/")
        with suppress(_NoSuchWork):
            return self._unwrapped(self._get(f"works/{name}", {}))
        return None

    def search(self, text: str) -> list[bytes]:
        """Asks for the few works that are likest a reference or a title."""
        # Without punctuation and capitals, nothing in it is an operator.
        words = " ".join(re.findall(r"\w+", text.lower()))[:_MAX_SEARCH_LENGTH]
        parameters = self._list_parameters("", _SEARCH_SIZE) | {self.search_parameter: words}
        del parameters["filter"]
        return self._get_page(parameters).works

    def whole(self, work: bytes) -> bytes | None:
        """Returns a work of a list with all that lists leave out, or None if that failed."""
        return work

    def cost(self, request_count: int) -> str:
        return ""

    def changed_since(self, query: str, moment: str | None) -> str:
        """Narrows a query to the works that have changed, if the service `gives_changes`."""
        return query

    def require_paging(self) -> None:
        """Raises unless the service will give more than one page."""
        return

    @abstractmethod
    def filter_of(self, selection: Selection) -> str: ...

    @abstractmethod
    def filter_by(self, kind: str, values: list[str]) -> str: ...

    @abstractmethod
    def identifier_of(self, work: bytes) -> str | None: ...

    @abstractmethod
    def _list_parameters(self, query: str, size: int) -> dict[str, Any]: ...

    @abstractmethod
    def _page_of(self, body: bytes) -> Page: ...

    def _name_of(self, identifier: str) -> str:
        return identifier

    def _unwrapped(self, body: bytes) -> bytes:
        return body

    def _headers_for(self, url: str) -> dict[str, str]:
        return {}

    def _note_limits(self, response: Response, is_list: bool) -> None:
        return

    def _get_page(self, parameters: dict[str, Any]) -> Page:
        try:
            return self._page_of(self._get("works", parameters))
        except msgspec.DecodeError:
            raise FetchError("its answer is no list of works") from None

    def _get(self, path: str, parameters: dict[str, Any]) -> bytes:
        is_list = path == "works"
        seconds_apart = self._seconds_apart.get(is_list, self._seconds_apart[True])

        def handle(response: Response) -> bytes:
            body = response.read()
            self._note_limits(response, is_list)
            raise_for_challenge_or_error(response)
            if response.status in (404, 410) and not is_list:
                raise _NoSuchWork
            if _is_refusal(response, is_list):
                raise Refusal(self.server.name, self._message(response))
            if response.status != 200:
                raise FetchError(f"HTTP {response.status}")
            try:
                msgspec.json.decode(body, type=msgspec.Raw)
            except msgspec.DecodeError:
                raise Transient("its answer is cut short, or is no JSON") from None
            return body

        request = self.server.request(
            f"{path}?{urlencode(parameters)}".rstrip("?"),
            RateLimit(quota=1, window=seconds_apart * _SPACING),
            headers_for=self._headers_for,
            max_bytes=_MAX_PAGE_BYTES,
            timeout=_PAGE_SECONDS,
            retries=_RETRIES,
            busy_retries=_BUSY_RETRIES,
        )
        return self._client.attempt(request, handle)

    def _message(self, response: Response) -> str:
        """Returns the start of an error's message, which goes on to list all that is allowed."""
        found = _MESSAGE.search(response.body.decode(errors="replace"))
        text = re.split(r"\.? Valid ", found[1])[0] if found else f"HTTP {response.status}"
        return self._without_key(text)[:_MAX_MESSAGE_LENGTH]

    def _without_key(self, text: str) -> str:
        return text


def _is_refusal(response: Response, is_list: bool) -> bool:
    """Tells an answer about the query from one that any query would get, such as a block."""
    if is_list and response.status in (403, 404):
        return bool(re.search(rb"(?i)invalid query|cursor", response.body))
    return response.status in (400, 404, 410, 414, 422)


def fields_of(shape: type[msgspec.Struct], without: list[str]) -> tuple[str, ...]:
    return tuple(name for name in shape.__struct_encode_fields__ if name not in without)
