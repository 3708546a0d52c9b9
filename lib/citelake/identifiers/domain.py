"""Finds a host's registrable domain, and recognises git hosting sites."""

from functools import cache

from publicsuffixlist import PublicSuffixList

from citelake.identifiers.url import ascii_host

# They only redirect, and so say nothing of who hosts a file. Valid in Java and Rust too.
RESOLVER_HOST = (
    r"(?:^|\.)(?:doi\.org|handle\.net|purl\.org|n2t\.net|nbn-resolving\.(?:de|org)|urn\.fi"
    r"|urn\.kb\.se|identifiers\.org)$"
)
_GIT_DOMAINS = (
    "bitbucket.io",
    "bitbucket.org",
    "codeberg.org",
    "codeberg.page",
    "git.sr.ht",
    "gitee.com",
    "github.com",
    "github.io",
    "githubusercontent.com",
    "gitlab.com",
    "gitlab.io",
    "sourceforge.io",
    "sourceforge.net",
)
_GIT_SUFFIXES = tuple(f".{domain}" for domain in _GIT_DOMAINS)


def registrable_domain(host: str | None) -> str | None:
    """Returns the name registered under an ICANN suffix; None for an IP or unknown suffix."""
    name = ascii_host(host) if host else None
    if not name or "." not in name or not _suffixes().publicsuffix(name):
        return None
    # Some suffixes are sites too, such as gov.uk.
    return _suffixes().privatesuffix(name) or name


def is_git_hosting(host: str | None) -> bool:
    """Tells whether the host belongs to a public code forge, or is someone's own GitLab."""
    name = (host or "").lower().rstrip(".").removeprefix("www.")
    return f".{name}".endswith(_GIT_SUFFIXES) or name.startswith("gitlab.")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(only_icann=True, accept_unknown=False)
