"""The publishers' servers, and the variables that name other addresses for them."""

import os
from dataclasses import dataclass
from typing import Any

from citelake.errors import UsageError
from citelake.web.addresses import origin_of
from citelake.web.messages import RateLimit, Request, Service

DEFAULTS = {
    "CITELAKE_CROSSREF_URL": ("Crossref", "https://api.crossref.org"),
    "CITELAKE_OPENALEX_URL": ("OpenAlex", "https://api.openalex.org"),
    "CITELAKE_DATACITE_URL": ("DataCite", "https://api.datacite.org"),
    "CITELAKE_OPENALEX_DUMP_URL": ("OpenAlex", "https://openalex.s3.amazonaws.com"),
    "CITELAKE_PUBMED_URL": ("PubMed", "https://ftp.ncbi.nlm.nih.gov/pubmed"),
    "CITELAKE_DBLP_URL": ("dblp", "https://drops.dagstuhl.de/storage/artifacts/dblp/xml"),
    "CITELAKE_RETRACTIONWATCH_URL": (
        "Retraction Watch",
        "https://gitlab.com/crossref/retraction-watch-data/-/raw/main",
    ),
}


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    is_users: bool

    @classmethod
    def of(cls, variable: str) -> "Server":
        name, default = DEFAULTS[variable]
        own = os.environ.get(variable, "").strip().rstrip("/")
        if own and (not origin_of(own) or "?" in own):
            raise UsageError(f"{variable} is no base address: write it like {default}")
        return cls(name, own or default, is_users=bool(own))

    def is_at(self, url: str) -> bool:
        return origin_of(url) == origin_of(self.url)

    def request(self, path: str, rate_limit: RateLimit | None = None, **details: Any) -> Request:
        service = Service(origin_of(self.url) or "", self.name, rate_limit, self.is_users)
        return Request(f"{self.url}/{path}", service=service, obeys_robots=False, **details)
