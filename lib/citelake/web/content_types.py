"""Tells by its bytes what a response is: a PDF, a web page, a bot challenge or a login wall.

Servers' media types mislead, and a challenge can come with any status.
"""

import re

from citelake.web.failures import Blocked
from citelake.web.messages import Response

DENIED_STATUSES = (401, 403, 451)
HEAD_BYTES = 64 * 1024

_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|title|script)[\s>]", re.IGNORECASE)
_CHALLENGE_TITLE = re.compile(
    rb"<title[^<>]*>\s*(?:just a moment|client challenge|preparing to download|attention required"
    rb"|making sure you(?:'|&#39;)re not a bot|checking your browser|ddos-guard)"
    rb"(?:[\s.!]|\xe2\x80\xa6|\| Cloudflare|- reCAPTCHA|before accessing [\w.-]++)*+</title>",
    re.IGNORECASE,
)
# Ordinary pages of protected sites load these scripts too.
_CHALLENGE_SCRIPT = re.compile(
    rb"/cdn-cgi/challenge-platform|px-captcha|_Incapsula_|Just a moment\.\.\."
)
_MAX_BARE_CHALLENGE_LENGTH = 8 * 1024
_LOGIN_WALL = re.compile(
    r"/cookieAbsent|cookieSet=1|error=cookies_not_supported|SAMLRequest=|/login\?", re.IGNORECASE
)


def is_pdf(body: bytes) -> bool:
    return b"%PDF-" in body[:1024] and not is_html(body[: body.index(b"%PDF-")])


def is_html(body: bytes) -> bool:
    return body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and bool(_HTML.search(body[:2048]))


def read_checked(response: Response, limit: int | None = None) -> Response:
    """Reads the body, or its first `limit` bytes. Raises for a challenge or a server error."""
    response.read(limit)
    raise_for_challenge_or_error(response)
    return response


def raise_for_challenge_or_error(response: Response) -> None:
    raise_for_challenge(response)
    response.raise_for_server_error()


def raise_for_refusal(response: Response) -> None:
    """Raises for a challenge, a server error, or a status that denies access."""
    raise_for_challenge_or_error(response)
    if response.status in DENIED_STATUSES:
        raise Blocked(f"HTTP {response.status}")


def is_login_wall(response: Response) -> bool:
    return bool(response.redirects and _LOGIN_WALL.search(response.url))


def raise_for_challenge(response: Response) -> None:
    """Raises Blocked for a challenge. The body, or its start, must have been read."""
    headers, head = response.headers, response.body[:HEAD_BYTES]
    is_declared = headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers
    is_short = response.status == 200 and len(head) < _MAX_BARE_CHALLENGE_LENGTH
    is_bare = is_short or response.status in (202, 403, 429, 503)
    is_shown = is_html(head) and (
        _CHALLENGE_TITLE.search(head) or (is_bare and _CHALLENGE_SCRIPT.search(head))
    )
    if is_declared or is_shown:
        raise Blocked("a bot challenge")
