"""One endpoint's share of a round: go on with its list, and give it a verdict at the end."""

import uuid
from dataclasses import dataclass, field
from datetime import timedelta

from citelake.clock import stamp
from citelake.oai.harvest import progress as verdicts
from citelake.oai.harvest.listing import RECORDS, DeadEnd, Listing
from citelake.oai.harvest.position import Position
from citelake.oai.harvest.progress import EndpointFolder, Progress, Scope
from citelake.oai.protocol import base_url, read_moment
from citelake.oai.repository import BrokenPage, Rejected, Repository
from citelake.web.addresses import host_of
from citelake.web.failures import (
    Blocked,
    CrossHostRedirect,
    FetchError,
    ServerError,
    TooLarge,
    as_fetch_errors,
)
from citelake.web.rounds import FetchRound

MAX_PAGES = 100_000
_MAX_MOVES = 5


@dataclass(frozen=True)
class HarvestOptions:
    """One call of the command."""

    scope: Scope = field(default_factory=Scope)
    max_pages: int = MAX_PAGES
    command: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Endpoint:
    url: str
    folder: str = ""  # within the lake
    moves: list[str] = field(default_factory=list)  # base URLs on other hosts that it led to
    logged_page_count: int = 0
    progress: Progress | None = None  # as its last round left it

    @property
    def is_done(self) -> bool:
        return bool(self.progress and self.progress.status)

    @property
    def address(self) -> str:
        return self.moves[-1] if self.moves else self.url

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
    """Spark may run this twice: the folder alone says what is left to do."""
    progress = folder.progress
    if progress.command != options.command:
        _start_or_resume(progress, options, ingest_number)
    if progress.status or not progress.position:
        return
    repository = Repository(
        endpoint.address, fetch_round.client, bool(progress.position.started_at)
    )

    seen = folder.load_seen()
    try:
        with as_fetch_errors():
            if not repository.has_answered:
                progress.name = _name_of(repository) or progress.name
            _follow(Listing(repository, progress.position, seen), folder, fetch_round)
    except CrossHostRedirect as moved:
        endpoint.moves.append(base_url(moved.url))
        if len(endpoint.moves) > _MAX_MOVES:
            _give_up(progress, FetchError("it redirects from host to host"), repository)
    except FetchError as failure:
        _give_up(progress, failure, repository)
    folder.save()
    folder.save_seen(seen)


def list_arguments(scope: Scope, checkpoint: str | None, *, in_seconds: bool) -> dict[str, str]:
    since = scope.since
    moment = read_moment(checkpoint)
    if moment and not (scope.since or scope.until or scope.is_full):
        # A record can be stamped a moment before it shows. Many servers fail on seconds.
        overlap = timedelta(seconds=2) if in_seconds else timedelta(days=1)
        since = stamp(moment - overlap)[: None if in_seconds else len("2000-01-01")]
    arguments = {"set": scope.set_spec, "from": since, "until": scope.until}
    return {"metadataPrefix": scope.prefix, **{name: one for name, one in arguments.items() if one}}


def _start_or_resume(progress: Progress, options: HarvestOptions, ingest_number: int) -> None:
    position = progress.position
    is_open = position and position.started_at and not position.is_finished
    if position and is_open and progress.scope == options.scope:
        position.restart_count, position.is_token_old = 0, True
    else:
        arguments = list_arguments(options.scope, progress.checkpoint, in_seconds=False)
        progress.scope, progress.position = options.scope, Position(RECORDS, arguments)
        progress.first_page, progress.first_ingest_number = progress.page_count, ingest_number
        progress.repairs = set()
    progress.command, progress.status, progress.problem = options.command, None, None
    progress.last_allowed_page = progress.page_count + options.max_pages


def _name_of(repository: Repository) -> str | None:
    """Some endpoints list well and fail on Identify."""
    try:
        return repository.identify().text("Identify/repositoryName")
    except (Rejected, BrokenPage, TooLarge):
        return None
    except FetchError as failure:
        is_bug = isinstance(failure, ServerError) and failure.status == 500
        if is_bug or repository.has_answered:
            return None
        raise


def _follow(listing: Listing, folder: EndpointFolder, fetch_round: FetchRound) -> None:
    progress, position = folder.progress, listing.position
    for page in listing.pages():
        if position.is_finished:
            _conclude(progress, position)
        elif progress.page_count + 1 >= progress.last_allowed_page:
            progress.status = verdicts.INCOMPLETE
            progress.problem = "stopped at --max-pages: the same command goes on from there"
        folder.add_page(page)
        if progress.status or fetch_round.is_over:
            return


def _conclude(progress: Progress, position: Position) -> None:
    progress.problem = position.describe_gap()
    progress.status = verdicts.INCOMPLETE if progress.problem else verdicts.COMPLETE
    if not (progress.problem or progress.scope.since or progress.scope.until):
        progress.checkpoint = position.started_at


def _give_up(progress: Progress, failure: FetchError, repository: Repository) -> None:
    progress.problem = str(failure)
    if isinstance(failure, Blocked):
        progress.status = verdicts.BLOCKED
    elif repository.has_answered:
        progress.status = verdicts.INCOMPLETE
    else:
        is_there = isinstance(failure, Rejected | TooLarge)
        progress.status = verdicts.NOT_OAI if is_there else verdicts.UNREACHABLE
    if progress.position and isinstance(failure, DeadEnd):
        progress.position.is_finished = True
