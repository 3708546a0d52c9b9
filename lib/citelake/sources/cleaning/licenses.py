"""Builds licences, and gives those of Creative Commons one name each."""

import re
from collections.abc import Iterable
from functools import lru_cache

from citelake.identifiers.url import clean_url
from citelake.sources.cleaning.fields import plain
from citelake.sources.model import License

# These say who can read a work, and grant nothing.
_ACCESS_RIGHT = re.compile(
    r"info:eu-repo/|/access_?rights?/|^(?:open|closed|restricted|embargoed)[ _-]?(?:access)?$"
)
_CC0 = re.compile(r"creativecommons\.org/publicdomain/zero|\bcc[ -]?(?:0|zero)\b")
_PUBLIC_DOMAIN = re.compile(r"creativecommons\.org/(?:licenses/)?publicdomain")
_CC_BY = re.compile(
    r"creativecommons\.org/licen[sc]es/by|\bcc[ _-]?by|creative commons attribution"
)
_CONDITIONS = {
    "nc": re.compile(r"\bnc\b|non[ -]?commercial"),
    "nd": re.compile(r"\bnd\b|no[ -]?deriv"),
    "sa": re.compile(r"\bsa\b|share[ -]?alike"),
}


@lru_cache(maxsize=1 << 12)
def license_of(
    url: str | None, name: str | None = None, applies_to: str | None = None
) -> License | None:
    """Builds a licence, or returns None for a blank one or a mere access right."""
    if _ACCESS_RIGHT.search((url or name or "").strip().lower()):
        return None
    url = clean_url(url)
    name = creative_commons(url) or creative_commons(name) or plain(name)
    return License(url, name, applies_to) if url or name else None


def distinct(licenses: Iterable[License | None]) -> list[License]:
    return list({(one.url, one.name, one.applies_to): one for one in licenses if one}.values())


def creative_commons(value: str | None) -> str | None:
    """Returns `cc-by-nc` or the like for the URL or the name of such a licence."""
    value = (value or "").lower()
    if _CC_BY.search(value):
        conditions = [code for code, words in _CONDITIONS.items() if words.search(value)]
        return "-".join(["cc-by", *conditions])
    if _CC0.search(value):
        return "cc0"
    return "public-domain" if _PUBLIC_DOMAIN.search(value) else None
