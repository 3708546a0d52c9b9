"""All checks of one repository, in order."""

from dataclasses import dataclass

from citelake.oai.audit.conformance import Conformance
from citelake.oai.audit.crawling import check_robots
from citelake.oai.audit.findings import Finding, finding
from citelake.oai.audit.full_text import FullText
from citelake.oai.audit.identity import check_envelopes, check_identity, platform_of
from citelake.oai.repository import Repository
from citelake.web.client import Client
from citelake.web.failures import FetchError


@dataclass(frozen=True)
class Depth:
    sample_size: int
    most_pages: int


def audit_repository(url: str, client: Client, depth: Depth) -> list[Finding]:
    repository = Repository(url, client)
    try:
        identify = repository.ask({"verb": "Identify"})
    except FetchError as failure:
        return [finding("identify", False, str(failure))]
    if not identify.page.find_all("Identify"):
        return [
            finding("identify", False, f"got {', '.join(identify.page.errors) or 'no Identify'}")
        ]

    name = identify.page.text("Identify/repositoryName") or "a repository with no name"
    conformance = Conformance(repository, identify, depth.most_pages)
    findings = [finding("identify", True, name), *check_identity(url, identify)]
    findings += conformance.check()
    findings += check_envelopes(conformance.answers)

    full_text = FullText(url, client, platform_of(identify))
    records = conformance.records
    findings += full_text.check(
        records[:: max(len(records) // depth.sample_size, 1)][: depth.sample_size]
    )
    count = conformance.item_count
    return [
        *findings,
        *check_robots(url, client, full_text.links, count, conformance.is_count_whole),
    ]
