"""Crossref's REST API."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import msgspec

from citelake.fetch.api import Api, Page, fields_of
from citelake.fetch.selection import Selection
from citelake.fetch.servers import Server
from citelake.identifiers.doi import normalize_doi
from citelake.sources.formats import crossref
from citelake.web.client import Client
from citelake.web.failures import FetchError
from citelake.web.messages import Response


class _List(msgspec.Struct, rename="kebab"):
    total_results: int
    items: list[msgspec.Raw] = []
    next_cursor: str | None = None


class _Reply(msgspec.Struct):
    message: msgspec.Raw


class _Named(msgspec.Struct):
    DOI: str = ""


class Crossref(Api):
    page_size, batch_size, kinds = 1000, 50, ("doi",)
    search_parameter = "query.bibliographic"
    hides_aliases = gives_changes = True
    # `reference-count` is an older name of `references-count`.
    fields = fields_of(crossref.Work, without=["reference-count"])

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
        with suppress(ValueError):
            doi = normalize_doi(msgspec.json.decode(work, type=_Named).DOI)
            return doi and f"doi:{doi}"
        return None

    def _list_parameters(self, query: str, size: int) -> dict[str, Any]:
        email = self._client.policy.email
        return {"filter": query, "rows": size} | ({"mailto": email} if email else {})

    def _page_of(self, body: bytes) -> Page:
        found = msgspec.json.decode(self._unwrapped(body), type=_List)
        return Page(list(map(bytes, found.items)), found.total_results, found.next_cursor)

    def _name_of(self, identifier: str) -> str:
        return identifier.removeprefix("doi:")

    def _unwrapped(self, body: bytes) -> bytes:
        try:
            return bytes(msgspec.json.decode(body, type=_Reply).message)
        except msgspec.DecodeError:
            raise FetchError("its answer has no works") from None

    def _note_limits(self, response: Response, is_list: bool) -> None:
        with suppress(KeyError, ValueError, ZeroDivisionError):
            interval = float(response.headers["x-rate-limit-interval"].removesuffix("s"))
            self._seconds_apart[is_list] = interval / int(response.headers["x-rate-limit-limit"])
