"""What the commands that fetch have in common."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from citelake.cli.arguments import Options
from citelake.console import counted, show_table, warn
from citelake.errors import UsageError
from citelake.oai.protocol import granularity_of
from citelake.web.addresses import host_of, is_public
from citelake.web.contact import chosen_contact

if TYPE_CHECKING:
    from citelake.lists.addresses import AddressList
    from citelake.web.messages import Policy


def policy_of(options: Options, contact: str | None = None, *, warns: bool = True) -> Policy:
    from citelake.web.messages import Policy

    contact = chosen_contact(options.contact, contact)
    if warns and not contact:
        warn("sites cannot tell who is asking: give --contact, or set CITELAKE_CONTACT")
    if not options.timeout:
        raise UsageError("--timeout 0 leaves no time for a request: give more seconds")
    return Policy(contact, options.allow_private, options.delay, options.timeout)


def date_of(flag: str, text: str | None) -> str | None:
    if text is None:
        return None
    # With the year first, other separators are not ambiguous.
    day = re.fullmatch(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})", text.strip())
    date = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}" if day else text.strip()
    if not granularity_of(date):
        raise UsageError(f"{flag} {text} is no date: write 2024-12-31 or 2024-12-31T18:00:00Z")
    return date


def read_addresses(options: Options) -> list[str]:
    from citelake.lists.addresses import AddressList

    addresses = AddressList(options.addresses)
    urls = list(dict.fromkeys(addresses))
    name_skipped(addresses)
    refuse_all_private(urls, options)
    return urls


def name_skipped(addresses: AddressList) -> None:
    for warning in addresses.warnings:
        warn(warning)
    if more := addresses.skipped_count - len(addresses.warnings):
        warn(f"and {counted(more, 'more line')} with no web address")


def refuse_all_private(urls: Iterable[str], options: Options) -> None:
    """Refuses a call whose addresses are all private. One among others only fails by itself."""
    hosts = map(host_of, urls)
    first = next(hosts, "")
    if not options.allow_private and _is_private(first) and all(map(_is_private, hosts)):
        raise UsageError(f"{first} is a private address: add --allow-private if you trust it")


def show_statuses(title: str, noun: str, statuses: Iterable[str]) -> None:
    counts = sorted(Counter(statuses).items(), key=lambda item: (-item[1], item[0]))
    show_table(title, ["status", noun], counts)


def _is_private(host: str) -> bool:
    with suppress(ValueError):
        return not is_public(host)
    return host == "localhost"
