"""OpenAlex's API, with its key and its daily budget."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from citelake.errors import UsageError
from citelake.fetch.api import Api, BudgetSpent, Page, Refusal, fields_of
from citelake.fetch.selection import Selection
from citelake.fetch.servers import Server
from citelake.identifiers.credentials import PLACEHOLDER
from citelake.sources.formats import openalex
from citelake.web.client import Client
from citelake.web.failures import FetchError
from citelake.web.messages import Response

_HOW_TO_GET_A_KEY = (
    "get a free one at https://openalex.org/settings/api-key, and set OPENALEX_API_KEY"
)
_MAX_LISTED = 100  # authors or locations of a work in one of OpenAlex's lists


class _Listed(msgspec.Struct):
    """What is read of a work before it is stored."""

    id: Any = None
    authorships: list[msgspec.Raw] | None = None
    locations: list[msgspec.Raw] | None = None
    is_authors_truncated: Any = None

    @classmethod
    def of(cls, work: bytes) -> "_Listed":
        with suppress(ValueError):
            return msgspec.json.decode(work, type=cls)
        return cls()


class _Meta(msgspec.Struct):
    count: int
    next_cursor: str | None = None


class _List(msgspec.Struct):
    meta: _Meta
    results: list[msgspec.Raw]


class OpenAlex(Api):
    page_size, batch_size, kinds = 100, 100, ("doi", "openalex", "pmid", "pmcid")
    search_parameter = "search"
    # Those left out are only in older dumps.
    fields = fields_of(openalex.Work, without=["type_crossref", "grants", "references"])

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
            raise UsageError(f"OpenAlex needs a key for this: {_HOW_TO_GET_A_KEY}")

    def _list_parameters(self, query: str, size: int) -> dict[str, Any]:
        # A work that is asked for by its identifier is wanted even if it is not in the core.
        corpus = {"corpus": "all"} if query.partition(":")[0] in self.kinds else {}
        return {"filter": query, "per_page": size, "include_pulled": "true"} | corpus

    def _page_of(self, body: bytes) -> Page:
        found = msgspec.json.decode(body, type=_List)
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
                f"OpenAlex refuses the key ({self._message(response)}): {_HOW_TO_GET_A_KEY}"
            )

    def _budget_message(self, response: Response) -> str:
        now, seconds = datetime.now(UTC), response.headers.get("X-RateLimit-Reset", "")
        reset = now.replace(hour=0, minute=0) + timedelta(days=1)
        if re.fullmatch("[0-9]{1,6}", seconds):
            reset = now + timedelta(seconds=int(seconds) + 30)
        other = "" if self._key else f"; for ten times as much, {_HOW_TO_GET_A_KEY}"
        return (
            "today's budget at OpenAlex is spent: the same command goes on after "
            f"{reset:%Y-%m-%d %H:%M} UTC{other}"
        )
