"""The commands that harvest, check and serve."""

from pathlib import Path
from typing import Any

from citelake.cli.arguments.parsing import Commands, add_contact, add_count, add_fetching


def add_commands(commands: Commands) -> None:
    _add_harvest(commands)
    _add_links(commands)
    _add_repository(commands)


def _add_addresses(parser: Any, count: str, meaning: str) -> None:
    parser.add_argument("addresses", metavar="URL_OR_FILE", nargs=count, help=meaning)


def _add_harvest(commands: Commands) -> None:
    harvest = commands.add("harvest", "harvest:harvest", "harvest OAI-PMH endpoints into the lake")
    _add_addresses(harvest, "+", "a base URL, or a list of them")
    harvest.add_argument(
        "--prefix", "--metadata-prefix", help="the format; only the default, oai_dc, gives records"
    )
    harvest.add_argument("--set", dest="set_spec", metavar="SPEC", help="only this set")
    harvest.add_argument(
        "--from", dest="since", metavar="DATE", help="changed on or after this day"
    )
    harvest.add_argument("--until", metavar="DATE", help="changed on or before this day")
    harvest.add_argument(
        "--full", action="store_true", help="list everything again, and remove what has gone"
    )
    add_count(harvest, "--max-pages", 100_000, "pages from one endpoint in one call")
    instead = harvest.add_argument_group("from one repository, without a lake")
    one_of = instead.add_mutually_exclusive_group()
    one_of.add_argument("--files", metavar="DIR", type=Path, help="mirror its files, by oai_didl")
    one_of.add_argument(
        "--identifiers", metavar="FILE", type=Path, help="write those that changed since last time"
    )
    one_of.add_argument("--describe", action="store_true", help="show its name, formats and sets")
    add_fetching(harvest, delay=0)


def _add_links(commands: Commands) -> None:
    sitemaps = commands.add(
        "sitemaps", "links:sitemaps", "find sites' sitemaps and list their URLs"
    )
    _add_addresses(sitemaps, "*", "a site, a sitemap, or a list; default: the lake's endpoints")
    add_count(sitemaps, "--max-sitemaps", 5000, "sitemaps of one site")
    add_count(sitemaps, "--max-urls", 10_000_000, "URLs of one site")
    add_fetching(sitemaps, delay=0.5)

    check = commands.add("check-links", "links:check_links", "find what has changed or rotted")
    _add_addresses(check, "*", "a link, or a list of them; default: the table")
    check.add_argument("--table", metavar="NAME", help="urls, the default, or sitemap_urls")
    add_fetching(check, delay=0.5)

    seeds = commands.add(
        "seeds", "links:seeds", "write a Heritrix job for what is not yet archived"
    )
    seeds.add_argument("--out", metavar="DIR", type=Path, required=True, help="the job's folder")
    seeds.add_argument(
        "--holdings",
        metavar="CDX",
        nargs="+",
        action="extend",
        default=[],
        help="CDX or CDXJ files, folders or globs, or the URL of a CDX server",
    )
    add_count(seeds, "--part-size", 1_000_000, "seeds in one file")
    add_count(seeds, "--max-redirects", 5, "redirects that the crawl follows from a seed")
    add_fetching(seeds, delay=0.5)


def _add_repository(commands: Commands) -> None:
    audit = commands.add("audit", "audit:audit", "check whether harvesters can use a repository")
    _add_addresses(audit, "+", "a base URL; several, or a list, go into the lake's audits")
    audit.add_argument("--json", action="store_true", help="print JSON")
    add_count(audit, "--sample", 10, "records whose links are tried")
    add_count(audit, "--max-pages", 100, "pages to follow in search of a list's end")
    add_fetching(audit, delay=0)

    serve = commands.add("serve", "serve:serve", "serve a folder by OAI-PMH", lake=False)
    serve.add_argument("folder", metavar="DIR", type=Path)
    serve.add_argument("--port", metavar="N", type=int, default=8000, help="default: 8000")
    serve.add_argument("--host", default="127.0.0.1", help="where to listen; default: 127.0.0.1")
    serve.add_argument("--base-url", metavar="URL", help="the public address, behind a proxy")
    serve.add_argument("--name", help="the repository's name; default: the folder's")
    serve.add_argument(
        "--exclude",
        metavar="PATTERN",
        action="append",
        default=[],
        help="a name or path to hide, such as '*.bak'; repeat it",
    )
    add_count(serve, "--inline-bytes", 2**20, "the largest file that oai_didl holds by value")
    add_contact(serve)
