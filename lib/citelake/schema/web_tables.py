"""Declares the tables of what was fetched or brought in. No build can redo them."""

import pyarrow as pa

from citelake.schema.columns import BOOLEAN, INT, LONG, STRING, STRINGS, URL_KEY, Column
from citelake.schema.tables import Table

REDIRECTS = pa.list_(pa.struct({"status": INT, "url": STRING}))
_SITE = Column("site", STRING, "The scheme, host and port whose sitemaps were walked")
_PROBLEM = Column("problem", STRING, "What went wrong, if anything")

ENDPOINTS = Table(
    "endpoints",
    "an OAI-PMH endpoint, in one metadata format and set",
    (
        Column("url", STRING, "The base URL"),
        Column("status", STRING, "complete, incomplete, blocked, not-oai or unreachable"),
        Column(
            "record_count", LONG, "Its live records in the lake; for other formats, as received"
        ),
        Column("received_count", LONG, "Distinct records and deletions in the last list"),
        Column("expected_count", LONG, "The size that the server gave for that list"),
        Column("missing_count", LONG, "The gap: records announced or listed, and not received"),
        Column("missing", STRINGS, "The identifiers of up to 100 of them, where known"),
        _PROBLEM,
        Column("repairs", STRINGS, "The kinds of repair that the last list's pages needed"),
        Column("name", STRING, "The repository's name"),
        Column("metadata_prefix", STRING, "The format; oai_dc goes into records"),
        Column("set_spec", STRING, "The set, or null for the whole repository"),
        Column("repository", STRING, "The endpoint as the records table names it"),
        Column("checkpoint", STRING, "When the last complete list began, by the server's clock"),
        Column("harvested_at", STRING, "When it was last asked"),
        Column("folder", STRING, "Where its raw pages lie, within the lake"),
        Column("page_count", LONG, "The pages there, of all harvests"),
        Column("vanished_at", STRING, "When it stopped answering, if it has not answered since"),
        Column("moved_to", STRING, "The base URL to which it redirects for good"),
        Column("emptied_at", STRING, "When it was first found to have no records any more"),
    ),
)

ENDPOINT_CHANGES = Table(
    "endpoint_changes",
    "a change that a harvest noticed at an endpoint",
    (
        Column("url", STRING, "The base URL"),
        Column("change", STRING, "vanished, returned, moved, emptied or refilled"),
        Column("detail", STRING, "What it answered instead, or where it has moved"),
        Column("metadata_prefix", STRING, "The format that was harvested"),
        Column("set_spec", STRING, "The set, or null for the whole repository"),
        Column("noticed_at", STRING, "When"),
    ),
)

SITEMAP_URLS = Table(
    "sitemap_urls",
    "a URL found in a sitemap",
    (
        Column("url", STRING, "The cleaned URL"),
        Column("sitemap", STRING, "The sitemap that listed it last; of several, the first by name"),
        Column("kind", STRING, "landing, file, noise, or other where the URL does not tell"),
        Column(
            "is_derived", BOOLEAN, "True for a file's URL that was derived from an OJS galley's"
        ),
        Column("modified", STRING, "The sitemap's lastmod, as written"),
        _SITE,
        Column("seen_at", STRING, "When the last walk that found it began"),
    ),
)

SITEMAP_SITES = Table(
    "sitemap_sites",
    "a site, with the outcome of its last walk",
    (
        _SITE,
        Column("status", STRING, "complete, partial, none, blocked or unreachable"),
        Column("sitemap_count", LONG, "Sitemaps read, indexes too"),
        Column("url_count", LONG, "Entries read"),
        _PROBLEM,
        Column("problem_count", LONG, "How many problems there were; the first is named"),
        Column("seen_at", STRING, "When the walk began"),
        Column("vanished_at", STRING, "When it stopped answering, or lost its sitemaps"),
    ),
)

LINK_CHECKS = Table(
    "link_checks",
    "a link in one pass",
    (
        Column("url", STRING, "The link"),
        Column("pass_number", INT, "The pass; later ones have greater numbers"),
        Column("verdict", STRING, "pdf, html, other, gone, blocked or error"),
        Column(
            "change", STRING, "unchanged, changed, rotted or restored; null if it cannot be said"
        ),
        Column("reason", STRING, "Why it is gone, blocked or an error"),
        Column("status", INT, "The last answer's HTTP status"),
        Column("redirects", REDIRECTS, "Each redirect's status and target, in order"),
        Column("final_url", STRING, "Where the last answer came from"),
        Column("content_type", STRING, "The media type that the server gave"),
        Column("size", LONG, "The body's bytes, where known"),
        Column("etag", STRING, "The ETag header"),
        Column("last_modified", STRING, "The Last-Modified header"),
        Column("digest", STRING, "SHA-256 of the body's first 2 MiB"),
        Column("checked_at", STRING, "When"),
        Column("suspect", STRING, "Why a page that came with status 200 counts as gone"),
    ),
)

SEED_LISTS = Table(
    "seed_lists",
    "a seed list that was written, with its funnel",
    (
        Column("written_at", STRING, "When"),
        Column("folder", STRING, "Where"),
        Column("raw_count", LONG, "Rows of urls and sitemap_urls"),
        Column("likely_count", LONG, "Distinct SURT keys that are no noise, derived files too"),
        Column("held_count", LONG, "Those that the holdings have"),
        Column("new_count", LONG, "The seeds"),
        Column("left_out_count", LONG, "Likely URLs that were left out on request"),
    ),
)

SEEDED_URLS = Table(
    "seeded_urls",
    "a URL of a seed list",
    (URL_KEY, Column("url", STRING, "The seed"), Column("seeded_at", STRING, "When it was listed")),
)

SEED_OUTCOMES = Table(
    "seed_outcomes",
    "a seed that a crawl has tried",
    (
        URL_KEY,
        Column("url", STRING, "The seed"),
        Column(
            "outcome", STRING, "The best that it led to: pdf, other, html, gone, blocked, error"
        ),
        Column("status", INT, "Its own last status; Heritrix's failures are negative"),
        Column("crawled_at", STRING, "When it was last tried, as 14 digits"),
    ),
)

HOLDING_FILES = Table(
    "holding_files",
    "a file of holdings that was read",
    (
        Column("path", STRING, "The file"),
        Column("size", LONG, "Its bytes"),
        Column("modified_ns", LONG, "Its modification time"),
        Column("unreadable_count", LONG, "Its lines that could not be read"),
        _PROBLEM,
        Column("reader_revision", INT, "The revision of the code that read it"),
    ),
)

CAPTURES = Table(
    "captures",
    "a capture of a URL by a web archive, or a crawl's attempt at one",
    (
        URL_KEY,
        Column("url", STRING, "The URL"),
        Column("captured_at", STRING, "When, as up to 14 digits"),
        Column(
            "outcome", STRING, "pdf, other, html, revisit, redirect, link, gone, blocked or error"
        ),
        Column("status", INT, "The HTTP status; Heritrix's failures are negative"),
        Column("mime", STRING, "The media type"),
        Column("digest", STRING, "The payload's digest"),
        Column("target_key", STRING, "Where a redirect, or a link on a seed's page, leads"),
        Column("is_seed", BOOLEAN, "Whether the crawl began at it"),
        Column("format", STRING, "cdx, crawl-log or warc"),
        Column("holding", STRING, "The file or CDX server that it came from"),
        Column("is_file_replaced", BOOLEAN, "True if another file has since taken that one's path"),
    ),
)

KEEPER_COVERAGE = Table(
    "keeper_coverage",
    "a range of a journal's years, or a book, that a keeper holds",
    (
        Column("keeper", STRING, "The keeper, as its file's name gives it"),
        Column("issn", STRING, "One of the journal's ISSNs"),
        Column("first_year", INT, "The first year held"),
        Column("last_year", INT, "The last year held"),
        Column("first_date", STRING, "Where a moving wall cuts the year: the first day or month"),
        Column("last_date", STRING, "Where a moving wall cuts the year: the last day or month"),
        Column("isbn", STRING, "One of the book's ISBNs"),
        Column("list_name", STRING, "Which of the keeper's lists has it; empty for a plain name"),
        Column("edition", STRING, "The date in the name of that list's file"),
    ),
)

AUDITS = Table(
    "audits",
    "a finding of one audit of a repository",
    (
        Column("url", STRING, "The base URL"),
        Column("audit_number", INT, "The audit; later ones have greater numbers"),
        Column("check_name", STRING, "The check"),
        Column("verdict", STRING, "pass, warn, fail or skip"),
        Column("evidence", STRING, "What was seen"),
        Column("remedy", STRING, "What to change, unless it passed"),
        Column("platform_default", STRING, "The platform that behaves so as shipped, if one does"),
        Column("audited_at", STRING, "When"),
    ),
)

SELECTIONS = Table(
    "selections",
    "a part of what `fetch` was asked for",
    (
        Column("source", STRING, "The source"),
        Column("selection", STRING, "The flags that select the works; null for a whole dump"),
        Column("part", STRING, "works for those selected, cited, citing, or dump"),
        Column("is_complete", BOOLEAN, "Whether the last fetch got all that the publisher counted"),
        Column("fetched_at", STRING, "When the last fetch began"),
        Column("complete_at", STRING, "When the last complete one began"),
        _PROBLEM,
        Column("work_count", LONG, "The distinct works that were received; null for a dump"),
        Column(
            "expected_count", LONG, "The works that were counted or listed, if all were asked for"
        ),
        Column("missing_count", LONG, "The identifiers that the last fetch asked for in vain"),
        Column("issns", STRINGS, "The selected journals"),
        Column("rors", STRINGS, "The selected institutions"),
        Column("first_year", INT, "The first of the selected years"),
        Column("last_year", INT, "The last of them"),
        Column("filter", STRING, "The filter in the service's syntax, if one was given"),
        Column("release", STRING, "The dump's last release that was fetched whole"),
        Column("folder", STRING, "Where the files lie, within the lake's fetched/SOURCE"),
    ),
)

WEB_TABLES = (
    *(ENDPOINTS, ENDPOINT_CHANGES, SITEMAP_URLS, SITEMAP_SITES, LINK_CHECKS),
    *(SEED_LISTS, SEEDED_URLS, SEED_OUTCOMES, HOLDING_FILES, CAPTURES, KEEPER_COVERAGE, AUDITS),
    SELECTIONS,
)
