"""Asks Crossref's and OpenAlex's APIs for pages of works, within their limits."""

import os
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from citelake.errors import CitelakeError, UsageError
from citelake.fetch.selection import Selection
from citelake.fetch.servers import Server
from citelake.identifiers.credentials import PLACEHOLDER
from citelake.identifiers.doi import normalize_doi
from citelake.sources.formats import crossref, openalex
from citelake.sources.json_files import load_leniently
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
_MAX_MESSAGE_LENGTH = 200
_HOW_TO_GET_A_KEY = "get a free one at https://openalex.org/settings/api-key, and set"
_MAX_LISTED = 100  # authors or locations of a work in one of OpenAlex's lists


class Refusal(UsageError):
    """The service will not answer this query."""

    def __init__(self, service: str, reason: str, remedy: str = "check the selection") -> None:
        super().__init__(f"{service} refuses the query ({reason}): {remedy}")
        self.reason = reason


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
        # Clients take `..` in a path for the folder above.
        name = quote(self._name_of(identifier), safe=":" if "/." in identifier else ":/")
        with suppress(Refusal):
            return self._unwrapped(self._get(f"works/{name}", {}))
        return None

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
        found = re.search(
            r'"message":\s*"((?:[^"\\]|\\.)*)', response.body.decode(errors="replace")
        )
        text = re.split(r"\.? Valid ", found[1])[0] if found else f"HTTP {response.status}"
        return self._without_key(text)[:_MAX_MESSAGE_LENGTH]

    def _without_key(self, text: str) -> str:
        return text


def _is_refusal(response: Response, is_list: bool) -> bool:
    """Tells an answer about the query from one that any query would get, such as a block."""
    if is_list and response.status in (403, 404):
        return bool(re.search(rb"(?i)invalid query|cursor", response.body))
    return response.status in (400, 404, 410, 414, 422)


class _CrossrefList(msgspec.Struct, rename="kebab"):
    total_results: int
    items: list[msgspec.Raw] = []
    next_cursor: str | None = None


class _CrossrefReply(msgspec.Struct):
    message: msgspec.Raw


class _Listed(msgspec.Struct):
    """What is read of a work before it is stored."""

    id: Any = None
    DOI: Any = None
    authorships: list[msgspec.Raw] | None = None
    locations: list[msgspec.Raw] | None = None
    is_authors_truncated: Any = None

    @classmethod
    def of(cls, work: bytes) -> "_Listed":
        with suppress(ValueError):
            return msgspec.json.decode(work, type=cls)
        return cls()


def _fields_of(shape: type[msgspec.Struct], without: list[str]) -> tuple[str, ...]:
    return tuple(name for name in shape.__struct_encode_fields__ if name not in without)


class Crossref(Api):
    page_size, batch_size, kinds = 1000, 50, ("doi",)
    hides_aliases = gives_changes = True
    # `reference-count` is an older name of `references-count`.
    fields = _fields_of(crossref.Work, without=["reference-count"])

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.server = Server.of("CITELAKE_CROSSREF_URL")

    def filter_of(self, selection: Selection) -> str:
        terms = [f"issn:{issn}" for issn in selection.issn or ()]
        terms += [f"ror-id:https://ror.org/{ror}" for ror in selection.ror or ()]
        if years := selection.year_range:
            terms += [f"from-pub-date:{years[0]}", f"until-pub-date:{years[1]}"]
        return ",".join(filter(None, [*terms, selection.filter]))

    def filter_by(self, kind: str, values: list[str]) -> str:
        return ",".join(f"{kind}:{value}" for value in values)

    def changed_since(self, query: str, moment: str | None) -> str:
        if moment is None:
            return query
        # A work can be found some time after the date of its indexing.
        day = datetime.fromisoformat(moment) - timedelta(days=1)
        return f"{query},from-index-date:{day:%Y-%m-%d}"

    def identifier_of(self, work: bytes) -> str | None:
        doi = normalize_doi(str(_Listed.of(work).DOI))
        return doi and f"doi:{doi}"

    def _list_parameters(self, query: str, size: int) -> dict[str, Any]:
        email = self._client.policy.email
        return {"filter": query, "rows": size} | ({"mailto": email} if email else {})

    def _page_of(self, body: bytes) -> Page:
        found = msgspec.json.decode(self._unwrapped(body), type=_CrossrefList)
        return Page(list(map(bytes, found.items)), found.total_results, found.next_cursor)

    def _name_of(self, identifier: str) -> str:
        return identifier.removeprefix("doi:")

    def _unwrapped(self, body: bytes) -> bytes:
        try:
            return bytes(msgspec.json.decode(body, type=_CrossrefReply).message)
        except msgspec.DecodeError:
            raise FetchError("its answer has no works") from None

    def _note_limits(self, response: Response, is_list: bool) -> None:
        with suppress(KeyError, ValueError, ZeroDivisionError):
            interval = float(response.headers["x-rate-limit-interval"].removesuffix("s"))
            self._seconds_apart[is_list] = interval / int(response.headers["x-rate-limit-limit"])


class _OpenAlexMeta(msgspec.Struct):
    count: int
    next_cursor: str | None = None


class _OpenAlexList(msgspec.Struct):
    meta: _OpenAlexMeta
    results: list[msgspec.Raw]


class OpenAlex(Api):
    page_size, batch_size, kinds = 100, 100, ("doi", "openalex", "pmid", "pmcid")
    # Those left out are only in older dumps.
    fields = _fields_of(openalex.Work, without=["type_crossref", "grants", "references"])

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.server = Server.of("CITELAKE_OPENALEX_URL")
        self._key = os.environ.get("OPENALEX_API_KEY", "").strip(" \t\r\n\"'")
        if not re.fullmatch(r"[!-~]*", self._key):
            raise UsageError("OPENALEX_API_KEY has a space or an odd character: copy it again")
        self._seconds_apart[True] = 1 / (30 if self._key else 10)

    def filter_of(self, selection: Selection) -> str:
        rors = [f"https://ror.org/{ror}" for ror in selection.ror or ()]
        terms = [
            selection.issn and self.filter_by("primary_location.source.issn", selection.issn),
            rors and self.filter_by("institutions.ror", rors),
            selection.year_range and "publication_year:{}-{}".format(*selection.year_range),
            selection.filter,
        ]
        return ",".join(str(term) for term in terms if term)

    def filter_by(self, kind: str, values: list[str]) -> str:
        return f"{kind}:{'|'.join(values)}"

    def identifier_of(self, work: bytes) -> str | None:
        short_id = openalex.short_id(str(_Listed.of(work).id))
        return short_id and f"openalex:{short_id}"

    def whole(self, work: bytes) -> bytes | None:
        listed = _Listed.of(work)
        longest = max(len(listed.authorships or ()), len(listed.locations or ()))
        if longest != _MAX_LISTED and not listed.is_authors_truncated:
            return work
        with suppress(FetchError):
            return self.work(self.identifier_of(work) or "")
        return None

    def cost(self, request_count: int) -> str:
        budget = "$1 that a free key" if self._key else "$0.10 that a caller without a key"
        return f", which cost ${request_count / 10_000:.4f} of the {budget} has each day"

    def require_paging(self) -> None:
        if not self._key:
            raise UsageError(f"OpenAlex needs a key for this: {_HOW_TO_GET_A_KEY} OPENALEX_API_KEY")

    def _list_parameters(self, query: str, size: int) -> dict[str, Any]:
        # A work that is asked for by its identifier is wanted even if it is not in the core.
        corpus = {"corpus": "all"} if query.partition(":")[0] in self.kinds else {}
        return {"filter": query, "per_page": size, "include_pulled": "true"} | corpus

    def _page_of(self, body: bytes) -> Page:
        found = msgspec.json.decode(body, type=_OpenAlexList)
        return Page(list(map(bytes, found.results)), found.meta.count, found.meta.next_cursor)

    def _name_of(self, identifier: str) -> str:
        return identifier.removeprefix("openalex:")

    def _headers_for(self, url: str) -> dict[str, str]:
        is_sent = self._key and self.server.is_at(url)
        return {"Authorization": f"Bearer {self._key}"} if is_sent else {}

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, PLACEHOLDER) if self._key else text

    def _note_limits(self, response: Response, is_list: bool) -> None:
        if response.status == 429 and b"daily_budget" in response.body:
            raise BudgetSpent(self._budget_message(response))
        if response.status == 429 and b"Plan upgrade" in response.body:
            raise Refusal("OpenAlex", "it gives that filter only to a paid plan", "leave it out")
        if response.status == 401 or (response.status == 403 and b"key" in response.body[:200]):
            raise UsageError(
                f"OpenAlex refuses the key ({self._message(response)}): {_HOW_TO_GET_A_KEY} "
                "OPENALEX_API_KEY"
            )

    def _budget_message(self, response: Response) -> str:
        now, seconds = datetime.now(UTC), response.headers.get("X-RateLimit-Reset", "")
        reset = now.replace(hour=0, minute=0) + timedelta(days=1)
        if re.fullmatch("[0-9]{1,6}", seconds):
            reset = now + timedelta(seconds=int(seconds) + 30)
        other = (
            "" if self._key else f"; for ten times as much, {_HOW_TO_GET_A_KEY} OPENALEX_API_KEY"
        )
        return (
            "today's budget at OpenAlex is spent: the same command goes on after "
            f"{reset:%Y-%m-%d %H:%M} UTC{other}"
        )


def as_cut(work: bytes) -> bytes:
    """Marks one of OpenAlex's works, so that it never replaces a whole one."""
    return msgspec.json.encode(load_leniently(work) | {"is_authors_truncated": True})


APIS = {"crossref": Crossref, "openalex": OpenAlex}
