"""Checks robots.txt against CORE's recommendations."""

from collections.abc import Iterator, Sequence

from citelake.oai.audit.findings import SKIP, Finding, finding
from citelake.web.addresses import origin_of
from citelake.web.client import Client
from citelake.web.failures import FetchError
from citelake.web.robots import Robots

_ANY_ROBOT, _CORE = "an-unnamed-robot", "CORE"
_DAY = 86_400
_MAX_AGENTS = 500
# Some of the site copiers that DSpace's own robots.txt shuts out.
_DSPACE_COPIERS = {"webzip", "webcopier", "teleport", "sitesnagger", "httrack"}


def check_robots(
    endpoint: str, client: Client, links: Sequence[str], item_count: int | None, is_whole: bool
) -> Iterator[Finding]:
    """Checks the robots.txt of the hosts with the full text, or else that of the endpoint."""
    try:
        by_link = {link: client.robots(link) for link in links or [f"{origin_of(endpoint)}/"]}
    except FetchError as failure:
        yield finding("robots-readable", False, str(failure))
        return
    robots = next(iter(by_link.values()))
    state = "was read" if robots.text.strip() else "is absent or empty"
    yield finding("robots-readable", True, f"{robots.origin}/robots.txt {state}")

    forbidden = [
        link
        for link, rules in by_link.items()
        if not (rules.allows(link, _ANY_ROBOT) and rules.allows(link, _CORE))
    ]
    evidence = f"it disallows {forbidden[0]}" if forbidden else f"it allows {next(iter(by_link))}"
    yield finding("robots-allows", not forbidden, evidence)
    yield _check_alike(robots, [link for link, rules in by_link.items() if rules is robots])
    yield _check_delay(max(robots.delay(_ANY_ROBOT), robots.delay(_CORE)), item_count, is_whole)


def _check_alike(robots: Robots, links: list[str]) -> Finding:
    def terms(agent: str) -> tuple[float, list[bool]]:
        return robots.delay(agent), [robots.allows(link, agent) for link in links]

    usual = terms(_ANY_ROBOT)
    singled_out = [agent for agent in robots.agents[:_MAX_AGENTS] if terms(agent) != usual]
    if not singled_out:
        return finding("robots-alike", True, "all robots have the same access and delay")
    names = {agent.lower() for agent in singled_out}
    is_stock = names >= _DSPACE_COPIERS and "DSpace" in robots.text
    evidence = f"another access or delay than the rest for {', '.join(singled_out)}"
    return finding("robots-alike", False, evidence, platform="DSpace" if is_stock else None)


def _check_delay(delay: float, item_count: int | None, is_whole: bool) -> Finding:
    if not delay:
        return finding("robots-delay", True, "there is no crawl-delay")
    seconds = (item_count or 0) * delay
    if seconds < _DAY and not is_whole:
        return finding("robots-delay", SKIP, f"{delay:g} s, for a collection of unknown size")
    evidence = f"{item_count:,} items at {delay:g} s each take {seconds / 3600:,.1f} hours"
    return finding("robots-delay", seconds < _DAY, evidence)
