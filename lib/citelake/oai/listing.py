"""Gets a whole list out of a repository, whatever that does to stand in the way."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import msgspec

from citelake.lake.clock import now, stamp
from citelake.oai.pages import Page
from citelake.oai.protocol import read_moment
from citelake.oai.repository import BrokenPage, Rejected, Repository
from citelake.web.failures import Blocked, FetchError, Postponed, Refused, ServerTrouble

RECORDS, IDENTIFIERS = "ListRecords", "ListIdentifiers"
MOST_NAMED = 100
_MOST_RESTARTS = 3
_MOST_BARREN_PAGES = 50
_MOST_LOST_IN_A_ROW = 10
_DATES = ("from", "until")


class Position(msgspec.Struct):
    """How far a list has come. Saved after each page, it lets another process go on."""

    verb: str
    arguments: dict[str, str]
    token: str | None = None
    started_at: str | None = None  # by the server's clock
    received_count: int = 0
    expected_count: int | None = None
    restart_count: int = 0
    barren_count: int = 0  # pages in a row that brought nothing new
    is_one_by_one: bool = False  # then the token is of the list of identifiers
    lost: list[str] = msgspec.field(default_factory=list)
    lost_count: int = 0
    is_finished: bool = False

    @property
    def missing_count(self) -> int:
        return max(self.lost_count, (self.expected_count or 0) - self.received_count)

    @property
    def covers_everything(self) -> bool:
        return self.arguments.keys() == {"metadataPrefix"}

    def lose(self, identifier: str | None) -> None:
        if identifier in self.lost:
            return
        self.lost_count += 1
        if identifier and len(self.lost) < MOST_NAMED:
            self.lost.append(identifier)


class DeadEnd(FetchError):
    """The list cannot be followed further, and going on from here later would not help."""


class Listing:
    def __init__(
        self,
        repository: Repository,
        position: Position,
        earlier_pages: Callable[[], Iterable[Page]] = list,
    ) -> None:
        """`earlier_pages` gives those of this list that the caller has been given before."""
        self.position = position
        self._repository = repository
        self._earlier_pages = earlier_pages
        # Hashes of identifiers. Only a list that is taken one by one needs those of earlier turns.
        self._seen: set[int] = set()
        self._tokens: deque[str | None] = deque(maxlen=_MOST_BARREN_PAGES)

    def pages(self) -> Iterator[Page]:
        """Each page comes with the position already past it. Raises FetchError on giving up."""
        position = self.position
        if position.is_one_by_one:
            yield from self._one_by_one()
            return
        try:
            while not position.is_finished:
                page = self._next_page(position.verb)
                self._move_past(page, is_barren=not self._count(page))
                yield page
        except FetchError as failure:
            if position.verb != RECORDS or not _may_be_one_record(failure, self._repository):
                raise
            if isinstance(failure, BrokenPage):
                self._count(failure.page)
                yield failure.page
            yield from self._fall_back(failure)

    def _fall_back(self, failure: FetchError) -> Iterator[Page]:
        """One record can break its page every time, and a list of identifiers rarely has it."""
        position = self.position
        try:
            if self._repository.start_list(IDENTIFIERS, position.arguments).errors:
                raise failure
        except FetchError:
            raise failure from None
        position.is_one_by_one, position.token = True, None
        position.restart_count = position.barren_count = position.lost_count = 0
        position.lost = []
        self._tokens.clear()
        yield from self._one_by_one()

    def _one_by_one(self) -> Iterator[Page]:
        position = self.position
        self._seen = {
            hash(item.identifier) for page in self._earlier_pages() for item in page.items
        }
        position.received_count = len(self._seen)
        listed: set[int] = set()
        while not position.is_finished:
            restart_count = position.restart_count
            page = self._next_page(IDENTIFIERS)
            if position.restart_count > restart_count:
                listed.clear()
            yield from self._get_each(page)
            hashes = {hash(item.identifier) for item in page.items}
            self._move_past(page, is_barren=hashes <= listed)
            listed |= hashes
            # Its deletions are all that it adds.
            page.items = [item for item in page.items if item.is_deleted]
            self._count(page)
            yield page

    def _get_each(self, identifiers: Page) -> Iterator[Page]:
        lost_in_a_row = 0
        for item in identifiers.items:
            is_settled = (
                hash(item.identifier) in self._seen or item.identifier in self.position.lost
            )
            if item.is_deleted or is_settled:
                continue
            page = self._get_record(item.identifier)
            if page and (page.items or page.unreadable):
                lost_in_a_row = 0
                self._count(page)
                yield page
                continue
            self.position.lose(item.identifier)
            lost_in_a_row += 1
            if lost_in_a_row >= _MOST_LOST_IN_A_ROW:
                raise DeadEnd("its list of records fails, and so does GetRecord")

    def _get_record(self, identifier: str) -> Page | None:
        try:
            return self._repository.get_record(
                identifier, self.position.arguments["metadataPrefix"]
            )
        except FetchError as failure:
            if not _may_be_one_record(failure, self._repository):
                raise
            return None

    def _next_page(self, verb: str) -> Page:
        position = self.position
        if position.token:
            prefix = position.arguments["metadataPrefix"]
            try:
                page = self._repository.resume(verb, position.token, prefix)
                if not _is_refusal(page):
                    return _answering(verb, page)
            except Rejected:
                pass
            self._restart()
        page = self._first_page(verb)
        moment = read_moment(page.text("responseDate"))
        position.started_at = position.started_at or (stamp(moment) if moment else now())
        return _answering(verb, page)

    def _restart(self) -> None:
        """From the top: lists have no order, so the last datestamp says nothing."""
        position = self.position
        if position.restart_count >= _MOST_RESTARTS:
            raise DeadEnd(f"it refused its own token {_MOST_RESTARTS + 1} times")
        position.restart_count += 1
        position.token, position.barren_count = None, 0
        self._tokens.clear()
        if not position.is_one_by_one:
            self._seen.clear()
            position.received_count = 0

    def _first_page(self, verb: str) -> Page:
        arguments = self.position.arguments
        while True:
            has_dates = any(name in arguments for name in _DATES)
            try:
                page = self._repository.start_list(verb, arguments)
                if not _is_refusal(page):
                    return page
                if not has_dates or "badArgument" not in page.errors:
                    raise DeadEnd(self._explain(page.errors[0]))
            except (Rejected, ServerTrouble) as failure:
                if not has_dates or _is_busy(failure):
                    raise
            _coarsen_dates(arguments)

    def _explain(self, code: str) -> str:
        if code == "cannotDisseminateFormat" and (
            known := self._repository.list_metadata_formats()
        ):
            return f"it lacks that format: give --prefix one of {', '.join(known[:20])}"
        return f"it answers {code}"

    def _count(self, page: Page) -> int:
        """Returns how many of its items are new."""
        position, before = self.position, len(self._seen)
        self._seen.update(hash(item.identifier) for item in page.items)
        position.received_count += len(self._seen) - before
        for record in page.unreadable:
            position.lose(record.identifier)
        return len(self._seen) - before

    def _move_past(self, page: Page, *, is_barren: bool) -> None:
        position = self.position
        # Some servers give the size of what is left, or 0 on the last page.
        position.expected_count = position.expected_count or page.list_size
        position.barren_count = position.barren_count + 1 if is_barren else 0
        # A repeated token alone may still advance.
        repeats = is_barren and page.items and page.token in {position.token, *self._tokens}
        self._tokens.append(page.token)
        if page.token and (repeats or position.barren_count > _MOST_BARREN_PAGES):
            if not position.expected_count or position.missing_count:
                raise DeadEnd("its pages go on without new records")
            position.is_finished = True
        position.token = page.token
        position.is_finished = position.is_finished or not page.token


def _is_refusal(page: Page) -> bool:
    return bool(page.errors) and "noRecordsMatch" not in page.errors


def _answering(verb: str, page: Page) -> Page:
    """An answer to another question must not pass for the end of the list."""
    if not page.errors and not page.find_all(verb):
        raise FetchError(f"its answer to {verb} is no list")
    return page


def _coarsen_dates(arguments: dict[str, str]) -> None:
    """Seconds become days, and days go: a full list is slow, but right."""
    for name in _DATES:
        date = arguments.pop(name, "")
        if "T" in date:
            arguments[name] = date.partition("T")[0]


def _is_busy(failure: FetchError) -> bool:
    return isinstance(failure, ServerTrouble) and failure.is_busy


def _may_be_one_record(failure: FetchError, repository: Repository) -> bool:
    is_told_to_stop = _is_busy(failure) or isinstance(failure, Blocked | Postponed | Refused)
    return repository.has_answered and not is_told_to_stop
