"""Checks of what Identify says, and of what every response must have."""

import re
from collections.abc import Callable, Iterator, Sequence

from citelake.oai.audit.findings import Finding, finding
from citelake.oai.protocol import DAYS, OAI, SECONDS, XSI, granularity_of
from citelake.oai.repository import Answer
from citelake.sources.cleaning.elements import content

_EMAIL = re.compile(r"[^@\s]+@(?!localhost\b)[^@\s]+\.[^@\s]+", re.IGNORECASE)
_DOMAIN_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9-]*(?:\.[a-zA-Z0-9][a-zA-Z0-9-]*)+")


def check_identity(url: str, answer: Answer) -> Iterator[Finding]:
    page, response = answer

    def values(name: str) -> list[str]:
        return [content(element) or "" for element in page.find_all(f"Identify/{name}")]

    def says(name: str) -> str:
        return f"{name.rpartition('/')[2]} is {', '.join(values(name)) or 'missing'}"

    moved = [one.url for one in response.redirects if one.status in (301, 308)]
    yield finding("no-permanent-redirect", not moved, f"moved to {moved[0]}" if moved else "none")
    emails = values("adminEmail")
    yield finding("admin-email", any(map(_EMAIL.fullmatch, emails)), says("adminEmail"))
    yield finding("protocol-version", values("protocolVersion") == ["2.0"], says("protocolVersion"))
    yield finding("base-url", values("baseURL") == [url], f"{says('baseURL')}; asked at {url}")
    granularity = values("granularity")
    yield finding("granularity", granularity in ([DAYS], [SECONDS]), says("granularity"))
    is_legal = [granularity_of(date) for date in values("earliestDatestamp")] == granularity
    yield finding("earliest-datestamp", is_legal, says("earliestDatestamp"))

    name = "description/oai-identifier/repositoryIdentifier"
    if count := len(values("description/oai-identifier")):
        is_sound = count == 1 and any(map(_DOMAIN_NAME.fullmatch, values(name)))
        yield finding("oai-identifier", is_sound, says(name))
    else:
        yield finding("oai-identifier", True, "no such description, and none is needed")


def check_envelopes(answers: Sequence[Answer]) -> Iterator[Finding]:
    checks: dict[str, Callable[[Answer], str | None]] = {
        "response-date": _response_date,
        "schema-location": _schema_location,
        "well-formed": _repairs,
        "http-status": _status,
    }
    for check, fault_of in checks.items():
        faults = (f"{one.response.url} {fault}" for one in answers if (fault := fault_of(one)))
        first = next(faults, None)
        yield finding(check, not first, first or f"in all {len(answers)} responses")


def platform_of(identify: Answer) -> str | None:
    raw = identify.page.raw
    if b"lib/pkp/xml/oai2.xsl" in raw or b"Open Journal Systems" in raw:
        return "OJS"
    is_dspace = b"DSpace" in raw or b"XOAI" in raw or "/oai/request" in identify.response.url
    return "DSpace" if is_dspace else None


def _response_date(answer: Answer) -> str | None:
    date = answer.page.text("responseDate")
    return None if granularity_of(date) == SECONDS else f"has the responseDate {date!r}"


def _schema_location(answer: Answer) -> str | None:
    root = answer.page.root
    pairs = [] if root is None else root.get(f"{{{XSI}}}schemaLocation", "").split()
    is_paired = dict(zip(pairs[::2], pairs[1::2], strict=False)).get(OAI) == f"{OAI}OAI-PMH.xsd"
    is_right = root is not None and root.tag == f"{{{OAI}}}OAI-PMH" and is_paired
    return None if is_right else "lacks the protocol's namespace or its schema"


def _repairs(answer: Answer) -> str | None:
    faults = sorted(answer.page.repairs) + [record.reason for record in answer.page.unreadable]
    return f"needs repair ({', '.join(faults[:5])})" if faults else None


def _status(answer: Answer) -> str | None:
    return None if answer.response.status == 200 else f"has status {answer.response.status}"
