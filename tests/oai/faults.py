"""The ways in which real endpoints misbehave. Each is a fault for an `Archive` of ten records."""

import gzip
import re
from email.utils import formatdate
from urllib.parse import urlsplit

import zstandard

from citelake.oai.protocol import DC
from tests.servers import Reply, hanging

SECOND_PAGE = {"verb": "ListRecords", "resumptionToken": "4_"}
ODD_TOKEN = "a+b c%2F="


def rewriting(*pairs):
    def fault(archive, arguments):
        page = archive.honest(arguments)
        for old, new in pairs:
            page = page.replace(old, new)
        return page

    return fault


def wrapping(change):
    return lambda archive, arguments: change(archive.honest(arguments))


def second_page(change, times=1):
    """Only the first few times that it is asked for."""

    def fault(archive, arguments):
        if arguments == SECOND_PAGE and archive.times(arguments) <= times:
            return change(archive, archive.honest(arguments))
        return None

    return fault


def broken_compression(archive, arguments):
    if "gzip" in archive.visit.headers["Accept-Encoding"]:
        return Reply(b"not gzip", headers={"Content-Encoding": "gzip"})
    return None


def one_token_for_all(archive, arguments):
    if "resumptionToken" in arguments:
        arguments = arguments | {"resumptionToken": f"{4 * archive.times(arguments)}_"}
    return re.sub(rb">[0-9]+_<", b">next<", archive.honest(arguments))


def empty_page_between(archive, arguments):
    if arguments == SECOND_PAGE:
        return archive.page("<ListRecords><resumptionToken>04_</resumptionToken></ListRecords>")
    return None


def last_token_leads_nowhere(archive, arguments):
    if arguments.get("resumptionToken") == "end":
        return Reply(archive.error("noRecordsMatch"), 422)
    return archive.honest(arguments).replace(b'"></resumptionToken>', b'">end</resumptionToken>')


def odd_tokens(archive, arguments):
    if token := arguments.get("resumptionToken"):
        if not token.startswith(f"{ODD_TOKEN}&"):
            return archive.error("badResumptionToken")
        arguments = arguments | {"resumptionToken": token.rpartition("&")[2]}
    padded = rb">\n  %s&amp;\1\n<" % ODD_TOKEN.encode()
    return re.sub(rb">([0-9]+_)<", padded, archive.honest(arguments))


def refuses_encoded_tokens(archive, arguments):
    if "resumptionToken" in arguments:
        written = urlsplit(archive.visit.target).query.rpartition("resumptionToken=")[2]
        if not written.startswith("a:b/"):
            return archive.error("badResumptionToken")
        arguments = arguments | {"resumptionToken": written.removeprefix("a:b/")}
    return re.sub(rb">([0-9]+_)<", rb">a:b/\1<", archive.honest(arguments))


def wants_prefix(archive, arguments):
    is_bare = "resumptionToken" in arguments and "metadataPrefix" not in arguments
    return archive.error("badArgument") if is_bare else None


def namespaces_on_root(archive, arguments):
    declaration = f' xmlns:dc="{DC}"'.encode()
    page = archive.honest(arguments).replace(declaration, b"")
    page = page.replace(b"<OAI-PMH", b"<OAI-PMH" + declaration)
    return page.replace(b"<header>", b'<header status="">\x0b').replace(b"<dc:t", b"<x>y</x><dc:t")


def poisoned(archive, arguments):
    is_hit = arguments == SECOND_PAGE or arguments.get("identifier") == "oai:x:5"
    return Reply(b"", 500) if is_hit else None


ALWAYS = 1000
# With each of these, every record still arrives as it was written.
SURVIVABLE = {
    "none": None,
    "control characters": rewriting((b"Caf", b"C\x0ba&#x1A;\xef\xbf\xbff")),
    "html entity and bare ampersand": rewriting(("é".encode(), b"&eacute;"), (b"&amp;", b"&")),
    "bare less-than and br": rewriting(
        (b"<dc:title>", b"<dc:source>a < b<br></dc:source><dc:title>")
    ),
    "tags that are text": rewriting(
        (b"<dc:title>", b"<dc:source>List<T> <!-- <li></dc:source><dc:title>")
    ),
    "a warning before a header": rewriting(
        (b"<header><identifier>oai:x:5", b"Notice: &nbsp;<header><identifier>oai:x:5")
    ),
    "partly latin-1": rewriting(("é 3".encode(), b"\xe9 3")),
    "warnings and footer": wrapping(lambda page: b"\n<b>Warning</b>: old" + page + b"<p>Bye</p>"),
    "inner declarations": rewriting((b"<metadata>", b'<metadata><?xml version="1.0"?>')),
    "undeclared gzip": wrapping(gzip.compress),
    "undeclared zstd": wrapping(zstandard.compress),
    "broken compression": broken_compression,
    "a home page once": second_page(lambda archive, page: b"<html><body>Hello</body></html>"),
    "an empty body once": second_page(lambda archive, page: b""),
    "cut quietly": second_page(lambda archive, page: page[:-300]),
    "cut with an error": second_page(
        lambda archive, page: Reply(page[:-300], headers={"Content-Length": str(len(page))})
    ),
    "always cut": second_page(lambda archive, page: page[:-300], ALWAYS),
    "hanging once": second_page(lambda archive, page: Reply(hanging())),
    "unknown error code": second_page(lambda archive, page: archive.error("InternalException"), 2),
    "passing 502": second_page(lambda archive, page: Reply(b"", 502), 2),
    "503 with a date": second_page(
        lambda archive, page: Reply(b"", 503, {"Retry-After": formatdate(usegmt=True)}), 5
    ),
    "retry-after on 200": wrapping(lambda page: Reply(page, headers={"Retry-After": "3600"})),
    "one page always fails": second_page(lambda archive, page: Reply(b"", 500), ALWAYS),
    "one token for all pages": one_token_for_all,
    "last token repeats": rewriting((b'"></resumptionToken>', b'">8_</resumptionToken>')),
    "tokens cycle": rewriting((b'"></resumptionToken>', b'">4_</resumptionToken>')),
    "empty page with a token": empty_page_between,
    "last token leads nowhere": last_token_leads_nowhere,
    "token expires once": second_page(lambda archive, page: archive.error("badResumptionToken"), 2),
    "token always refused": second_page(
        lambda archive, page: archive.error("badResumptionToken"), ALWAYS
    ),
    "odd tokens": odd_tokens,
    "refuses encoded tokens": refuses_encoded_tokens,
    "wants the prefix": wants_prefix,
    "odd dates": rewriting((b":00Z<", b":00+02:00<")),
    "namespaces on the root": namespaces_on_root,
    "identify fails": lambda archive, arguments: Reply(b"", 500) if len(arguments) == 1 else None,
}
