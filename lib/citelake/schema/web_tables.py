"""Declares the tables of the jobs that fetch. They hold responses, so no build can redo them."""

import pyarrow as pa

from citelake.schema.columns import BOOLEAN, INT, LONG, STRING, STRINGS, Column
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
        Column("new_count", LONG, "The others: the seeds"),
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

WEB_TABLES = (ENDPOINTS, SITEMAP_URLS, SITEMAP_SITES, LINK_CHECKS, SEED_LISTS, AUDITS)
