"""Classifies URLs by their shape, above all those of Open Journal Systems (OJS)."""

import re

LANDING, FILE, NOISE, OTHER = "landing", "file", "noise", "other"

# These patterns are valid in Java and Rust too, so that the engines class URLs as Python does.
_ID = r"[^/?&]+"
_PATH = r"path(?:\[\]|%5B%5D)="
_IN_QUERY = r"[?&]page=article&op="
GALLEY = (
    rf"^(.*/article/)(?:view|view(?:PDF|Download)Interstitial)"
    rf"(/{_ID}(?:/version/[0-9]+)?/{_ID})(?:/[0-9]+)?/?$"
)
# A version's own page, and galley 0, have a galley's shape but no file.
NO_GALLEY = rf"/version(?:/[0-9]+)?/?$|/view\w*/{_ID}(?:/version/[0-9]+)?/0/?$"
GALLEY_IN_QUERY = rf"^(.*{_IN_QUERY})view(&{_PATH}{_ID}&{_PATH}{_ID})$"
_SIDE_PAGES = (
    "about|announcement|gateway|help|information|issue|login|notification|oai|rt|search|sitemap"
    "|user"
)
# The first that matches decides.
KINDS = [
    (FILE, r"/(?:article/(?:download|viewFile|downloadSuppFile)|issue/(?:download|viewFile))/"),
    (FILE, rf"{_IN_QUERY}(?:download|viewFile)&"),
    (NOISE, r"/article/view(?:RST|PDFInterstitial|DownloadInterstitial)/"),
    (LANDING, rf"/article/view(?:Article)?/[^/?]|{_IN_QUERY}view&"),
    (FILE, r"(?i)^[^?]*\.(?:pdf|epub|docx?|odt|rtf|ps|djvu)(?:\?|$)"),
    (NOISE, rf"/index\.php/[^/?]+(?:/[a-z]{{2}}(?:_[A-Z]{{2}})?)?/(?:{_SIDE_PAGES})(?:[/?]|$)"),
    (NOISE, rf"[?&]journal=[^&]+&page=(?:{_SIDE_PAGES})(?:&|$)"),
    (NOISE, r"/(?:issue/(?:archive|current|view/[0-9]+)|about/(?:submissions|editorialTeam))/?$"),
]

_KINDS = [(kind, re.compile(pattern)) for kind, pattern in KINDS]
_GALLEYS = [re.compile(GALLEY), re.compile(GALLEY_IN_QUERY)]
_JOURNAL_PAGE = re.compile(
    r"/(?:article/view|issue/(?:archive|view))\b|[?&]page=(?:article|issue)&"
)
_OWN_SITEMAP = re.compile(r"/sitemap/?$|[?&]page=sitemap\b")
_ENDPOINT = re.compile(r"(?P<root>[^?]*)/oai/?")
_INSTALLATION = re.compile(r"(.*/index\.php)/[^/]+(?:/[a-z]{2}(?:_[A-Z]{2})?)?")


def kind_of(url: str, *, is_on_ojs: bool = False) -> str:
    """Classifies a URL. On an OJS site, all that is neither an article nor its file is noise."""
    kinds = (kind for kind, pattern in _KINDS if pattern.search(url))
    return next(kinds, NOISE if is_on_ojs else OTHER)


def file_of_galley(url: str) -> str | None:
    """Returns a galley's download URL: sitemaps and metadata name only its viewer."""
    found = next(filter(None, (pattern.match(url) for pattern in _GALLEYS)), None)
    return f"{found[1]}download{found[2]}" if found and not re.search(NO_GALLEY, url) else None


def is_ojs_sitemap(sitemap: str, urls: list[str]) -> bool:
    return bool(_OWN_SITEMAP.search(sitemap)) and any(map(_JOURNAL_PAGE.search, urls))


def sitemaps_near(url: str) -> list[str]:
    """Guesses the installation's and the journal's sitemap from an OAI or a journal's URL."""
    if re.search(r"[?&]page=oai\b", url):
        own = re.sub(r"(?<=[?&])page=oai\b", "page=sitemap", url)
        return list(dict.fromkeys([re.sub(r"(?<=[?&])journal=[^&]*", "journal=index", own), own]))
    endpoint = _ENDPOINT.fullmatch(url)
    root = endpoint["root"] if endpoint else url.rstrip("/")
    if installation := _INSTALLATION.fullmatch(root):
        return list(dict.fromkeys([f"{installation[1]}/index/sitemap", f"{root}/sitemap"]))
    return [f"{root}/sitemap"] if endpoint else []
