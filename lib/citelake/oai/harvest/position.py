"""The position in an OAI-PMH list. It is saved after each page, so another process can resume."""

import msgspec

_MAX_NAMED = 100


class Position(msgspec.Struct):
    verb: str
    arguments: dict[str, str]
    token: str | None = None
    is_token_old: bool = False  # from an earlier command, so perhaps expired
    started_at: str | None = None  # by the server's clock
    page_count: int = 0  # since the list last began
    received_count: int = 0
    expected_count: int | None = None
    restart_count: int = 0
    barren_count: int = 0  # pages in a row that brought nothing new
    is_one_by_one: bool = False  # then the token is of the list of identifiers
    lost: list[str] = msgspec.field(default_factory=list)
    lost_count: int = 0
    is_finished: bool = False
    has_ended_in_error: bool = False

    @property
    def missing_count(self) -> int:
        return max(self.lost_count, (self.expected_count or 0) - self.received_count)

    @property
    def is_surely_all(self) -> bool:
        """Whether this lists every record: an empty list, or one ended by an error, may not."""
        is_proven = bool(self.expected_count) or not self.has_ended_in_error
        return self.arguments.keys() == {"metadataPrefix"} and self.received_count > 0 and is_proven

    def mark_lost(self, identifier: str | None) -> None:
        if identifier in self.lost:
            return
        self.lost_count += 1
        if identifier and len(self.lost) < _MAX_NAMED:
            self.lost.append(identifier)

    def describe_gap(self) -> str | None:
        if self.lost_count:
            named = ", ".join(self.lost[:3]) + (", ..." if self.lost_count > 3 else "")
            return f"{self.missing_count:,} of its records could not be had ({named or 'unnamed'})"
        if self.missing_count:
            return f"it announced {self.expected_count:,} records and sent {self.received_count:,}"
        return None
