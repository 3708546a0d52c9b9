"""Tells what an answer really is, by its bytes: a PDF, a page, or a wall in front of either."""

import re

from citelake.web.failures import Blocked
from citelake.web.messages import Response

REFUSALS = (401, 403, 451)
HEAD_BYTES = 64 * 1024

_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|title|script)[\s>]", re.IGNORECASE)
_CHALLENGE_TITLE = re.compile(
    rb"<title[^<>]*>\s*(?:just a moment|client challenge|preparing to download|attention required"
    rb"|making sure you(?:'|&#39;)re not a bot|checking your browser|ddos-guard)"
    rb"(?:[\s.!]|\xe2\x80\xa6|\| Cloudflare|- reCAPTCHA|before accessing [\w.-]+)*</title>",
    re.IGNORECASE,
)
# Ordinary pages of protected sites load these scripts too.
_CHALLENGE_SCRIPT = re.compile(
    rb"/cdn-cgi/challenge-platform|px-captcha|_Incapsula_|Just a moment\.\.\."
)
_LONGEST_BARE_CHALLENGE = 8 * 1024
_LOGIN_WALL = re.compile(
    r"/cookieAbsent|cookieSet=1|error=cookies_not_supported|SAMLRequest=|/login\?", re.IGNORECASE
)


def is_pdf(body: bytes) -> bool:
    return b"%PDF-" in body[:1024] and not is_html(body[: body.index(b"%PDF-")])


def is_html(body: bytes) -> bool:
    return body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and bool(_HTML.search(body[:2048]))


def is_login_wall(response: Response) -> bool:
    return bool(response.redirects and _LOGIN_WALL.search(response.url))


def refuse_challenge(response: Response) -> None:
    """For a response whose body, or the start of it, has been read."""
    headers, head = response.headers, response.body[:HEAD_BYTES]
    is_declared = headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers
    is_short = response.status == 200 and len(head) < _LONGEST_BARE_CHALLENGE
    is_bare = is_short or response.status in (202, 403, 429, 503)
    is_shown = is_html(head) and (
        _CHALLENGE_TITLE.search(head) or (is_bare and _CHALLENGE_SCRIPT.search(head))
    )
    if is_declared or is_shown:
        raise Blocked("a bot challenge")
