"""Lists the files of each dump's current release, and says how to get the other dumps."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from citelake.clock import now
from citelake.fetch.servers import Server
from citelake.web.client import Client
from citelake.web.content_types import read_checked
from citelake.web.failures import FetchError
from citelake.web.messages import Response

_IN_LISTING = re.compile(
    r'href="(?:[^"]*/)?(pubmed[0-9]{2}n[0-9]{4}\.xml\.gz)"[^>]*>[^<]*</a>'
    r"(?:(?:\s|<[^>]*>)*([0-9][-\w]+ [0-9:]+)(?:\s|<[^>]*>)+([0-9.]+)([KMG]?))?"
)
_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}
_OPENALEX_WORKS = "data/jsonl/works"
_OPENALEX_PART = re.compile(r"updated_date=[0-9-]{10}/part_[0-9]+\.(?:jsonl\.)?gz$")
_DBLP_RELEASES = "dois?query=id:10.4230/dblp.xml.*&fields[dois]=doi&page[size]=1000"

STEPS = {
    "crossref": [
        "Crossref's yearly public data file, of over 200 GB, comes as a torrent.",
        "For a journal, an institution or a list, add --issn, --ror or --ids instead.",
        "1. Find the newest file on https://www.crossref.org/learning/public-data-file/",
        "2. Download it with a BitTorrent client into dumps/crossref.",
    ],
    "datacite": [
        "DataCite sends a link to its yearly public data file by e-mail.",
        "1. Fill in the form on https://datafiles.datacite.org",
        "2. Download the tar file into dumps/datacite.",
    ],
    "doaj": [
        "DOAJ grants its article dump on request.",
        "1. Ask for access as https://doaj.org/docs/public-data-dump/ describes.",
        "2. Download the articles' tar.gz file into dumps/doaj.",
    ],
    "fatcat": [
        "1. Find a release export in https://archive.org/details/fatcat_snapshots_and_exports",
        "2. Download release_export_expanded.json.gz into dumps/fatcat.",
    ],
    "jats": [
        "1. Read the README.txt of PubMed Central's public bucket, s3://pmc-oa-opendata",
        "2. Copy the articles' XML files into dumps/jats.",
    ],
    "oai": [
        "`citelake harvest URL` gets a repository's records. For another harvester's files:",
        "1. Put them into dumps/oai.",
    ],
    "openlibrary": [
        "1. Find the dump of all types on https://openlibrary.org/developers/dumps",
        "2. Download it into dumps/openlibrary.",
    ],
    "tei": [
        "`citelake papers` downloads papers, and converts them to TEI. For files that you have:",
        "1. Put them into dumps/tei.",
    ],
    "wikipedia": [
        "1. Choose a language and month on https://dumps.wikimedia.org/other/mediawiki_content_current/",
        "2. Download its files in xml/bzip2 into dumps/wikipedia.",
    ],
}


class DumpFile(msgspec.Struct, frozen=True):
    path: str  # on the server
    name: str  # within the dump's folder
    version: str  # changes with the content
    size: int | None
    is_size_exact: bool = True
    has_md5: bool = False  # whether the server has its checksum beside it
    line_count: int | None = None


class Release(NamedTuple):
    name: str  # a later release's is greater
    files: list[DumpFile]


class Dump(NamedTuple):
    variable: str  # that names its server
    current: Callable[[Client, Server], Release]
    max_connections: int
    # Whether a release takes the place of an earlier one, since nothing else names what it deleted.
    replaces: Callable[[str, str], bool] = lambda earlier, new: earlier != new
    # Whether a lake that has an earlier release can keep its own version of a file.
    is_settled: Callable[[str, str], bool] = lambda earlier, name: False


class _Meta(msgspec.Struct):
    content_length: int
    record_count: int


class _Entry(msgspec.Struct):
    url: str
    meta: _Meta


class _Manifest(msgspec.Struct):
    date: str
    files: list[_Entry]


def _pubmed(client: Client, server: Server) -> Release:
    """In December the folders can hold two years, and only the newest baseline's counts."""
    files = []
    for folder in ("baseline", "updatefiles"):
        listing = read_text(client, server, f"{folder}/")
        for name, date, number, unit in _IN_LISTING.findall(listing):
            path, size = f"{folder}/{name}", number and int(float(number) * _UNITS[unit])
            version = f"{date} {number}"
            files.append(DumpFile(path, path, version, size or None, False, has_md5=True))
    years = [_edition(file.name) for file in files if file.name.startswith("baseline/")]
    if not years:
        raise FetchError("its folder baseline lists no files")
    files = sorted({one for one in files if _edition(one.name) == max(years)}, key=lambda f: f.name)
    return Release(files[-1].name.rpartition("/")[2].removesuffix(".xml.gz"), files)


def _edition(name: str) -> str:
    return name.rpartition("/")[2][: len("pubmed26")]


def _dblp(client: Client, server: Server) -> Release:
    """A release's day varies, and DataCite has a DOI for each."""
    registered = read_text(client, Server.of("CITELAKE_DATACITE_URL"), _DBLP_RELEASES)
    days = re.findall(r"dblp\.xml\.([0-9]{4}-[0-9]{2}-[0-9]{2})", registered, re.IGNORECASE)
    if not days:
        raise FetchError("DataCite lists none of its releases")
    day = max(days)
    file = _single_file(client, server, f"{day[:4]}/dblp-{day}.xml.gz")
    return Release(day, [msgspec.structs.replace(file, version=day, has_md5=True)])


def _retraction_watch(client: Client, server: Server) -> Release:
    file = _single_file(client, server, "retraction_watch.csv")
    return Release(now()[:10], [file])


def _openalex(client: Client, server: Server) -> Release:
    try:
        text = read_text(client, server, f"{_OPENALEX_WORKS}/manifest.json")
        manifest = msgspec.json.decode(text, type=_Manifest)
    except msgspec.DecodeError:
        raise FetchError("its manifest cannot be read") from None
    files = []
    for entry in manifest.files:
        if not (found := _OPENALEX_PART.search(entry.url)):
            raise FetchError("its manifest names a file that is no part of the works")
        size, count = entry.meta.content_length, entry.meta.record_count
        path, version = f"{_OPENALEX_WORKS}/{found[0]}", f"{size} {count}"
        files.append(DumpFile(path, found[0], version, size, line_count=count))
    if not files:
        raise FetchError("its manifest lists no files")
    for name in ("deleted_ids.csv.gz", "merged_ids.csv.gz"):
        if listed := _described(client, server, f"{_OPENALEX_WORKS}/{name}"):
            files.append(listed)
    return Release(manifest.date[:10], files)


def _is_in_older_partition(release: str, name: str) -> bool:
    """Such a partition only loses the works that have moved to newer ones."""
    return name.startswith("updated_date=") and name.removeprefix("updated_date=")[:10] < release


def read_text(client: Client, server: Server, path: str) -> str:
    response = client.fetch(server.request(path))
    if response.status != 200:
        raise FetchError(f"HTTP {response.status} for {server.name}'s {path.partition('?')[0]}")
    return response.body.decode(errors="replace")


def _single_file(client: Client, server: Server, path: str) -> DumpFile:
    if file := _described(client, server, path):
        return file
    raise FetchError(f"it has no {path}")


def _described(client: Client, server: Server, path: str) -> DumpFile | None:
    """Asks for a file's first byte, to learn its size and version."""

    def handle(response: Response) -> DumpFile | None:
        read_checked(response, limit=1)
        if response.status == 404:
            return None
        if response.status not in (200, 206):
            raise FetchError(f"HTTP {response.status} for {path}")
        headers = response.headers
        whole = headers.get("Content-Range" if response.status == 206 else "Content-Length", "")
        size = int(digits) if (digits := whole.rpartition("/")[2]).isdecimal() else None
        stamp = headers.get("ETag") or headers.get("Last-Modified") or now()[:10]
        return DumpFile(path, path.rpartition("/")[2], f"{stamp} {size}".replace('"', ""), size)

    headers = {"Range": "bytes=0-0", "Accept-Encoding": "identity"}
    return client.attempt(server.request(path, headers_for=lambda _: headers), handle)


DUMPS = {
    "pubmed": Dump(
        "CITELAKE_PUBMED_URL", _pubmed, 4, lambda earlier, new: _edition(earlier) != _edition(new)
    ),
    "dblp": Dump("CITELAKE_DBLP_URL", _dblp, 1),
    "retractionwatch": Dump("CITELAKE_RETRACTIONWATCH_URL", _retraction_watch, 1, lambda *_: True),
    "openalex": Dump(
        "CITELAKE_OPENALEX_DUMP_URL", _openalex, 512, lambda *_: False, _is_in_older_partition
    ),
}
