"""Recognises pages that answer with status 200 for something that is gone."""

import html
import re
from urllib.parse import urlsplit

HOME_PAGE, SOFT_404 = "redirect to the home page", "soft 404"

_HEAD_BYTES = 64 * 1024
# A site's home, perhaps in a language, or an OJS journal's.
_HOME = re.compile(
    r"(?:/index\.php/[^/]+)?(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:index|home|default)(?:\.\w+)?)?/?",
    re.IGNORECASE,
)
_ERROR_PATH = re.compile(
    r"/(?:errors?[-_/]?404|(?:page[-_]?)?not[-_]?found)(?:\.\w+)?/?$|^/404(?:\.\w+)?/?$", re.I
)
_HEADING = re.compile(r"<(title|h1)\b[^<>]*>(.{0,300}?)</\1", re.IGNORECASE | re.DOTALL)
# Between a page's own name and its site's.
_SEPARATOR = re.compile(r"\s[-–—|·»]+\s|[|:!]")
# A whole part of a title must be this, since articles are written about 404s too.
_NOT_FOUND = re.compile(
    r"(?:(?:error|erro|erreur|fehler|ошибка) )?404(?: error)?"
    r"|(?:(?:error )?404 )?(?:(?:sorry|oops) )?(?:(?:the|this|that) )?(?:requested )?"
    r"(?:(?:page|file|article|item|document|resource|content|doi|handle) )?"
    r"(?:(?:was )?not found|(?:cannot|can t|could not) be found|does not exist|no longer exists)"
    r"(?: 404)?"
    r"|seite nicht gefunden|page (?:non trouvée|introuvable)|página no encontrada"
    r"|página não encontrada|pagina non trovata|страница не найдена|halaman tidak ditemukan"
)


def suspicion(url: str, final_url: str, page: bytes) -> str | None:
    """Says why the page that a link has led to is probably not what it named."""
    if _is_home(final_url) and not _is_home(url):
        return HOME_PAGE
    is_sent_to_error = final_url != url and _ERROR_PATH.search(urlsplit(final_url).path)
    headings = _HEADING.findall(page[:_HEAD_BYTES].decode(errors="replace"))
    parts = (part for _, heading in headings for part in _SEPARATOR.split(_plain(heading)))
    phrases = (" ".join(re.findall(r"\w+", part.lower())) for part in parts)
    return SOFT_404 if is_sent_to_error or any(map(_NOT_FOUND.fullmatch, phrases)) else None


def _is_home(url: str) -> bool:
    parts = urlsplit(url)
    # A query can name any page of the site.
    return bool(_HOME.fullmatch(parts.path)) and not re.search("[0-9]", parts.query)


def _plain(markup: str) -> str:
    return html.unescape(re.sub("<[^<>]*>", " ", markup))
