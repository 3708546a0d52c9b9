"""Tells a PDF from a web page by its bytes, since servers' media types mislead."""

import re

_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|title|script)[\s>]", re.IGNORECASE)


def is_pdf(body: bytes) -> bool:
    return b"%PDF-" in body[:1024] and not is_html(body[: body.index(b"%PDF-")])


def is_html(body: bytes) -> bool:
    return body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and bool(_HTML.search(body[:2048]))
