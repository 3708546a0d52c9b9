"""The flags by which `seeds` and `check-links` choose among URLs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from citelake.cli.arguments import Options, option, section, whole_number
from citelake.errors import UsageError, known_name
from citelake.web import ojs
from citelake.web.addresses import host_of

if TYPE_CHECKING:
    from citelake.preservation.urls import UrlFilter

# One task draws a sample.
_MAX_SAMPLE_SIZE = 5_000_000
URL_FILTER = section(
    "only some URLs",
    option(
        "--host",
        "A,B",
        "keep these hosts and their subdomains (default: all)",
        action="append",
        default=[],
    ),
    option(
        "--kind",
        "A,B",
        "keep these kinds of URL: file, landing, other or noise (default: all)",
        action="append",
        default=[],
    ),
    option(
        "--sample",
        "N",
        f"keep N of the rest, up to {_MAX_SAMPLE_SIZE:,}, drawn by their hash (default: all)",
        type=whole_number,
    ),
)


def url_filter_of(options: Options) -> UrlFilter:
    from citelake.preservation.urls import UrlFilter

    if (options.sample or 0) > _MAX_SAMPLE_SIZE:
        raise UsageError(f"a sample has up to {_MAX_SAMPLE_SIZE:,} URLs: lower --sample")
    known = (ojs.FILE, ojs.LANDING, ojs.OTHER, ojs.NOISE)
    kinds = {known_name(kind, known, "kind") for kind in _listed(options.kind)}
    hosts = set(map(_host, _listed(options.host)))
    return UrlFilter(tuple(sorted(hosts)), tuple(sorted(kinds)), options.sample)


def _listed(values: list[str]) -> list[str]:
    return " ".join(values).replace(",", " ").split()


def _host(text: str) -> str:
    if host := host_of(text if "://" in text else f"http://{text.removeprefix('*.')}"):
        return host
    raise UsageError(f"{text!r} is no host: give --host a name such as example.org")
