"""The address at which the servers that citelake asks can reach its user."""

import os
import re

from citelake.errors import UsageError

_CONTACT = re.compile(r"[!-~]+@[!-~]+\.[!-~]+|https?://[!-~]+")


def chosen_contact(given: str | None = None, configured: str | None = None) -> str | None:
    contact = (given or os.environ.get("CITELAKE_CONTACT") or configured or "").strip()
    if contact and not _CONTACT.fullmatch(contact):
        raise UsageError(f"the contact {contact!r} is no e-mail address or URL: give one, in ASCII")
    return contact.removeprefix("mailto:") or None
