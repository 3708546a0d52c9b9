"""Names the kinds of notice, and the record's own side of one."""

import re
from collections.abc import Iterable

from msgspec.structs import astuple

from citelake.schema.record import NOTICE_KINDS
from citelake.sources.model import Notice, Record

_KINDS = {kind.replace("_", ""): kind for kind in NOTICE_KINDS} | {
    "corrigendum": "correction",
    "corrigenda": "correction",
    "corrected": "correction",
    "erratum": "correction",
    "errata": "correction",
    "retracted": "retraction",
    "withdrawn": "withdrawal",
    "removed": "removal",
    "reinstated": "reinstatement",
    "concern": "expression_of_concern",
}
_NOT_LETTERS = re.compile("[^a-z]")


def kind_of(label: str | None) -> str | None:
    """Returns one of NOTICE_KINDS, however the label is spaced or capitalised, or None."""
    return _KINDS.get(_NOT_LETTERS.sub("", (label or "").lower()))


def distinct(notices: Iterable[Notice]) -> list[Notice]:
    return list({astuple(notice): notice for notice in notices}.values())


def own_id(record: Record, source: str) -> str:
    if record.doi:
        return f"doi:{record.doi}"
    return f"pmid:{record.pmid}" if record.pmid else f"{source}:{record.record_id}"
