"""What can be wrong with a file or a record, and the limits that decide it."""

from citelake.sources.model import Reject

MAX_RECORD_BYTES = 64 << 20
# So much without a record border is a bomb or a wrecked file, and reading on would take hours.
MAX_GAP_BYTES = 1 << 30
EXCERPT_BYTES = 200

BAD_JSON = "not valid JSON"
BAD_XML = "not well-formed XML"
BAD_ROW = "not a valid row"
ALIEN = "not a record of this source"
NO_IDENTIFIER = "no valid identifier"
NO_METADATA = "no metadata"
TOO_LARGE = "record too large"
TOO_DEEP = "nested too deeply"
OWN_ENTITY = "uses an entity that the document declares"
UNREADABLE = "unreadable record"


class WrongSource(Exception):
    """The file holds something other than this source's records."""


class NotRecords(Exception):
    """The file belongs in a dump, but is not one of those that hold records."""


class BadRecord(Exception):
    """One record cannot be read. The message is one of the reasons above."""


def reject(location: str, reason: str, data: bytes) -> Reject:
    return Reject(location, reason, data[:EXCERPT_BYTES].decode(errors="replace").strip())


def reason_for(error: Exception) -> str:
    """No single record may end a job of days, whatever it does to a reader."""
    if isinstance(error, BadRecord):
        return str(error)
    return TOO_DEEP if isinstance(error, RecursionError) else UNREADABLE
