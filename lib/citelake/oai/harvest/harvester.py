"""Harvests one endpoint for one round: continues its list, and sets its status at the end."""

import uuid
from dataclasses import dataclass, field
from itertools import takewhile

from citelake.identifiers.credentials import Secrets, without_secrets
from citelake.oai.harvest import progress as statuses
from citelake.oai.harvest.list_requests import Listing, UnrecoverableList
from citelake.oai.harvest.progress import EndpointFolder, Position, Progress, Scope
from citelake.oai.protocol import DATES, IDENTIFIERS, RECORDS, base_url, repository_of
from citelake.oai.repository import BrokenPage, Rejected, Repository
from citelake.web import failures
from citelake.web.addresses import host_of
from citelake.web.failures import FetchError, Redirect, as_fetch_errors
from citelake.web.rounds import FetchRound

_MAX_HOST_REDIRECTS = 5
_PERMANENT = (301, 308)


@dataclass(frozen=True)
class HarvestOptions:
    """The options of one run of the harvest command. `command` identifies that run."""

    scope: Scope = field(default_factory=Scope)
    max_pages: int = 100_000
    command: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Endpoint:
    url: str = field(repr=False)  # with its key, if it has one
    folder: str = ""  # within the lake
    redirects: list[Redirect] = field(default_factory=list)  # up to the last other host
    host_change_count: int = 0
    logged_page_count: int = 0
    first_checkpoint: str | None = None  # of a dump, for an endpoint that has none of its own
    moved_to: str | None = None
    progress: Progress | None = None  # as its last round left it
    token: str | None = field(default=None, repr=False)  # the stored one has its key hidden

    @property
    def is_done(self) -> bool:
        return bool(self.progress and self.progress.status)

    @property
    def secrets(self) -> Secrets:
        return Secrets([self.url, self.address])

    @property
    def address(self) -> str:
        return base_url(self.redirects[-1].url) if self.redirects else self.url

    @property
    def host(self) -> str:
        return host_of(self.address)


def harvest(
    endpoint: Endpoint,
    folder: EndpointFolder,
    options: HarvestOptions,
    fetch_round: FetchRound,
    ingest_number: int = 0,
) -> None:
    """Fetches pages until the round ends. Safe to rerun: the folder says what is left to do."""
    progress = folder.progress
    if progress.command != options.command:
        progress.checkpoint = progress.checkpoint or endpoint.first_checkpoint
        _start_or_resume(progress, options, ingest_number)
    if progress.status:
        return
    hide = endpoint.secrets.hide
    if endpoint.token and hide(endpoint.token) == hide(progress.position.token or ""):
        progress.position.token = endpoint.token
    has_answered = bool(progress.position.started_at)
    repository = Repository(endpoint.address, fetch_round.client, has_answered)
    seen = folder.load_seen()
    try:
        with as_fetch_errors():
            if not has_answered:
                progress.name = _name_of(repository) or progress.name
            _follow(Listing(repository, progress.position, seen), folder, fetch_round)
            endpoint.moved_to = _new_address(endpoint, repository)
            if progress.status == statuses.COMPLETE:
                progress.is_empty = _is_empty(repository, progress.position)
    except failures.CrossHostRedirect as moved:
        endpoint.redirects += moved.redirects
        endpoint.host_change_count += 1
        if endpoint.host_change_count > _MAX_HOST_REDIRECTS:
            _give_up(progress, FetchError("it redirects from host to host"), repository)
    except FetchError as failure:
        _give_up(progress, failure, repository)
    endpoint.token = progress.position.token
    folder.save()
    folder.save_seen(seen)


def _start_or_resume(progress: Progress, options: HarvestOptions, ingest_number: int) -> None:
    position = progress.position
    if position.started_at and not position.is_finished and progress.scope == options.scope:
        position.restart_count, position.is_token_old = 0, True
    else:
        arguments = options.scope.arguments(progress.checkpoint, in_seconds=False)
        progress.scope, progress.position = options.scope, Position(RECORDS, arguments)
        progress.first_page, progress.first_ingest_number = progress.page_count, ingest_number
        progress.repairs = set()
    progress.command, progress.status, progress.problem = options.command, None, None
    progress.is_empty = None
    progress.last_allowed_page = progress.page_count + options.max_pages


def _name_of(repository: Repository) -> str | None:
    """Returns the name from Identify, if any: some endpoints list well and fail on Identify."""
    try:
        return repository.identify().text("Identify/repositoryName")
    except FetchError as failure:
        is_unusable = isinstance(failure, Rejected | BrokenPage | failures.TooLarge)
        if failure.status == 500 or is_unusable or repository.has_answered:
            return None
        raise


def _follow(listing: Listing, folder: EndpointFolder, fetch_round: FetchRound) -> None:
    progress, position = folder.progress, listing.position
    for page in listing.pages():
        if position.is_finished:
            progress.problem = position.describe_gap()
            progress.status = statuses.INCOMPLETE if progress.problem else statuses.COMPLETE
            if not (progress.problem or progress.scope.since or progress.scope.until):
                progress.checkpoint = position.started_at
        elif progress.page_count + 1 >= progress.last_allowed_page:
            progress.status = statuses.INCOMPLETE
            progress.problem = "stopped at --max-pages: the same command goes on from there"
        # Else each harvest that finds nothing new would leave a file for each endpoint.
        if page.items or page.unreadable or not position.is_finished:
            folder.add_page(page)
        if progress.status or fetch_round.is_over:
            return


def _new_address(endpoint: Endpoint, repository: Repository) -> str | None:
    """Returns where the endpoint has moved for good. Another spelling of its URL is no move."""
    redirects = [*endpoint.redirects, *repository.redirects]
    permanent = list(takewhile(lambda one: one.status in _PERMANENT, redirects))
    address = base_url(permanent[-1].url) if permanent else endpoint.url
    if repository_of(address) == repository_of(endpoint.url):
        return None
    return endpoint.secrets.hide(without_secrets(address))


def _is_empty(repository: Repository, position: Position) -> bool | None:
    """An empty list of changes looks like an empty repository, so that takes one more request."""
    arguments = {name: one for name, one in position.arguments.items() if name not in DATES}
    if position.received_count or arguments == position.arguments:
        return not position.received_count
    try:
        page = repository.ask({"verb": IDENTIFIERS, **arguments}).page
    except FetchError:
        return None
    if page.errors:
        return "noRecordsMatch" in page.errors or None
    if any(not item.is_deleted for item in page.items):
        return False
    return None if page.token else True


def _give_up(progress: Progress, failure: FetchError, repository: Repository) -> None:
    progress.problem = str(failure)
    if isinstance(failure, failures.Blocked):
        progress.status = statuses.BLOCKED
    elif repository.has_answered:
        progress.status = statuses.INCOMPLETE
    else:
        is_there = isinstance(failure, Rejected | failures.TooLarge)
        progress.status = statuses.NOT_OAI if is_there else failures.UNREACHABLE
    if isinstance(failure, UnrecoverableList):
        progress.position.is_finished = True
