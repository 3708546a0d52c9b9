"""`citelake sitemaps`, `check-links` and `seeds`."""

import hashlib
from collections import Counter

from citelake.cli.arguments import Options
from citelake.cli.console import Cell, complain, counted, name_problems, say, share, show_table
from citelake.cli.fetching import (
    name_skipped,
    policy_of,
    read_addresses,
    refuse_all_private,
    show_statuses,
)
from citelake.cli.lakes import existing_lake, lake_location, running
from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.lake.small_tables import read_rows
from citelake.lists.addresses import AddressList
from citelake.oai.harvest.progress import BLOCKED, UNREACHABLE
from citelake.pipeline.config import known_name
from citelake.preservation.link_checks import job
from citelake.preservation.seeds.heritrix import CONFIGURATION, PARTS, SEEDS
from citelake.preservation.seeds.holdings import layout_of
from citelake.preservation.seeds.job import SeedOrder, write_seeds
from citelake.preservation.sitemaps.job import walk_sitemaps
from citelake.preservation.sitemaps.walk import COMPLETE, NONE, Budget
from citelake.schema.tables import URLS, Table
from citelake.schema.web_tables import ENDPOINTS, SITEMAP_URLS
from citelake.sources.recognition import passed_over
from citelake.storage.listing import list_files
from citelake.storage.location import Location
from citelake.web.addresses import origin_of

_LINK_TABLES = {table.name: table for table in (URLS, SITEMAP_URLS)}


def sitemaps(options: Options) -> int:
    if options.addresses:
        urls, folder = read_addresses(options), LakeFolder(lake_location(options))
    else:
        folder = existing_lake(options)
        endpoints = read_rows(folder, ENDPOINTS)
        urls = [row["url"] for row in endpoints if row["status"] not in (BLOCKED, UNREACHABLE)]
        if not urls:
            raise UsageError(f"{folder.root} has no endpoints that answer: name sites or sitemaps")
        refuse_all_private(urls, options)
    budget, policy = Budget(options.max_sitemaps, options.max_urls), policy_of(options)
    with running(folder) as runner:
        sites, kinds = walk_sitemaps(runner, urls, budget, policy)

    show_statuses("Sites", "sites", (site["status"] for site in sites))
    show_table("URLs found", ["kind", "URLs"], sorted(kinds.items()))
    # A site need not have a sitemap.
    failed = [site for site in sites if site["problem"] and site["status"] != COMPLETE]
    problems = [f"{site['site']} is {site['status']}: {site['problem']}" for site in failed]
    if bare := [site["site"] for site in sites if site["status"] == NONE and not site["problem"]]:
        say(f"No sitemap was found for {counted(len(bare), 'site')}, such as {bare[0]}")
    return name_problems(problems, ": see the sitemap_sites table")


def check_links(options: Options) -> int:
    if options.addresses and options.table:
        raise UsageError("give links or --table, and not both")
    links: Table | AddressList
    if options.addresses:
        links, folder = AddressList(options.addresses), LakeFolder(lake_location(options))
        digest = hashlib.sha256()
        for url in links:
            digest.update(f"{url}\n".encode(errors="replace"))
        description = digest.hexdigest()
        name_skipped(links)
        refuse_all_private(links, options)
    else:
        description = known_name(options.table or URLS.name, _LINK_TABLES, "table of links")
        links, folder = _LINK_TABLES[description], existing_lake(options)
        if folder.snapshot(links) is None:
            command = "domains" if links is URLS else "sitemaps"
            raise UsageError(f"{folder.root} has no {description}: run `citelake {command}` first")
    policy = policy_of(options)
    with running(folder) as runner:
        result = job.check_links(runner, links, description, policy)
    _show_pass(result)
    return 0


def seeds(options: Options) -> int:
    folder = existing_lake(options)
    if options.out.is_file():
        raise UsageError(f"{options.out} is a file: --out takes a folder, for the Heritrix job")
    servers = [one for one in options.holdings if origin_of(one)]
    files = [
        (file.location, layout_of(file.location))
        for pattern in options.holdings
        if pattern not in servers
        for file in list_files(Location.parse(pattern))
        if not passed_over("", file.path) or file.path == str(Location.parse(pattern))
    ]
    policy = policy_of(options, warns=bool(servers))
    order = SeedOrder(options.out, files, servers, policy, options.part_size, options.max_redirects)
    with running(folder) as runner:
        funnel = write_seeds(runner, order)

    steps = {
        "raw": funnel.raw_count,
        "likely": funnel.likely_count,
        "already held": funnel.held_count,
        "new": funnel.new_count,
    }
    show_table("From URLs to seeds", ["step", "URLs"], steps.items())
    say(f"The job is in {options.out}: {SEEDS} and {CONFIGURATION}")
    if funnel.part_count > 1:
        say(f"Move the files in {options.out / PARTS} into the running job's action folder.")
    if not options.holdings:
        complain("nothing was subtracted: give --holdings for what is already archived")
    if funnel.unreadable_count:
        complain(f"left out {counted(funnel.unreadable_count, 'unreadable line')} of the holdings")
    if policy.email or not policy.contact:
        complain(f"before you crawl, set operatorContactUrl in {CONFIGURATION} to your web page")
    return name_problems(funnel.problems)


def _show_pass(result: job.PassResult) -> None:
    verdicts: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    for verdict, change, count in sorted(result.counts, key=str):
        verdicts[verdict] += count
        changes.update({change: count} if change else {})
    rows: list[list[Cell]] = [
        [verdict, count, share(count, verdicts.total())]
        for verdict, count in verdicts.most_common()
    ]
    title = f"Links in pass {result.number}{', resumed' if result.was_resumed else ''}"
    show_table(title, ["verdict", "links", "share"], rows)
    if changes:
        show_table("Since their last check", ["change", "links"], changes.most_common())
    if result.examples:
        show_table("The first that rotted or changed", ["change", "now", "link"], result.examples)
    say("Every check is in the link_checks table.")
