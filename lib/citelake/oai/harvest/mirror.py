"""Takes one repository's files, or the identifiers of what has changed. Needs no lake or Spark."""

import base64
import binascii
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import msgspec

from citelake.errors import CitelakeError
from citelake.oai.harvest.harvester import list_arguments
from citelake.oai.harvest.listing import IDENTIFIERS, RECORDS, Listing
from citelake.oai.harvest.position import Position
from citelake.oai.harvest.progress import Scope
from citelake.oai.harvest.seen import Seen
from citelake.oai.pages import Item, Page
from citelake.oai.protocol import (
    FILES_PATH,
    HTTP_HEADER,
    SECONDS,
    granularity_of,
    read_moment,
    repository_of,
)
from citelake.oai.repository import Repository
from citelake.sources.cleaning.elements import Element
from citelake.storage.location import Location
from citelake.web.addresses import origin_of
from citelake.web.bot_challenges import refuse_challenge
from citelake.web.failures import FetchError
from citelake.web.messages import MIB, Request, Response

DIDL_PREFIX = "oai_didl"
_STATE_NAME = ".citelake-harvest.json"
_MAX_FILE_BYTES = 64 * 1024 * MIB
_SECONDS_FOR_A_FILE = 6 * 3600


@dataclass
class Tally:
    taken_count: int = 0
    unchanged_count: int = 0
    problems: list[str] = field(default_factory=list)


class NotTaken(Exception):
    """One file cannot be had, or cannot be put where its URL says."""


def mirror_files(repository: Repository, scope: Scope, folder: Path) -> Tally:
    """Nothing is ever deleted from the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    folder, tally = folder.resolve(), Tally()

    def take(pages: Iterable[Page]) -> None:
        for page in pages:
            for item in page.items:
                if item.is_record and not item.is_deleted:
                    _take_record(item, page, repository, folder, tally)

    _list_changes(repository, RECORDS, scope, folder / _STATE_NAME, take, tally)
    return tally


def list_identifiers(repository: Repository, scope: Scope, file: Path) -> Tally:
    """The file gets those that are new or changed since it was last written, one a line."""
    tally = Tally()

    def write(pages: Iterable[Page]) -> None:
        with Location.of(file).replacing() as out:
            for item in (item for page in pages for item in page.items if not item.is_deleted):
                out.write(f"{item.identifier}\n".encode())
                tally.taken_count += 1

    state = file.with_name(f".{file.name}{_STATE_NAME}")
    _list_changes(repository, IDENTIFIERS, scope, state, write, tally)
    return tally


def _list_changes(
    repository: Repository,
    verb: str,
    scope: Scope,
    state: Path,
    take: Callable[[Iterable[Page]], None],
    tally: Tally,
) -> None:
    checkpoints = msgspec.json.decode(state.read_bytes()) if state.exists() else {}
    key = f"{repository_of(repository.url)} {scope.set_spec or ''}".strip()
    try:
        in_seconds = repository.identify().text("Identify/granularity") == SECONDS
        position = Position(
            verb, list_arguments(scope, checkpoints.get(key), in_seconds=in_seconds)
        )
        take(Listing(repository, position, Seen()).pages())
    except FetchError as failure:
        raise CitelakeError(f"{repository.url}: {failure}") from None
    if gap := position.describe_gap():
        tally.problems.append(f"{repository.url}: {gap}")
    if not (tally.problems or scope.since or scope.until):
        with Location.of(state).replacing() as out:
            out.write(msgspec.json.encode(checkpoints | {key: position.started_at}))


def _take_record(
    item: Item, page: Page, repository: Repository, folder: Path, tally: Tally
) -> None:
    for url, resources in _files_of(item):
        try:
            target = _place(folder, _relative_path(url, item, page))
            if _is_unchanged(target, item, resources):
                tally.unchanged_count += 1
                continue
            _save(target, url, resources, _stated_size(item), repository)
            if moment := read_moment(item.datestamp):
                os.utime(target, (moment.timestamp(), moment.timestamp()))
            tally.taken_count += 1
        except (NotTaken, FetchError, OSError) as failure:
            tally.problems.append(f"{url}: {getattr(failure, 'strerror', None) or failure}")


def _files_of(item: Item) -> Iterator[tuple[str, list[Element]]]:
    """The resources of one component are the same bytes. Metadata and start pages are no files."""
    for component in item.element.iter("{*}Component"):
        role = "".join(
            text
            for part in component.getparent().iterfind("{*}Descriptor")
            for text in part.itertext()
        )
        resources = [one for one in component.iterfind("{*}Resource") if not len(one)]
        if resources and "info:eu-repo/semantics/humanStartPage" not in role:
            named = next(filter(None, (one.get("ref") for one in resources)), item.identifier)
            yield named, resources


def _relative_path(url: str, item: Item, page: Page) -> str:
    if not origin_of(url):
        raise NotTaken("it has no web address to name a file by")
    path = urlsplit(url).path
    own_files = urlsplit(page.text("request") or "").path.rpartition("/")[0] + f"/{FILES_PATH}"
    is_ours = item.element.find(f".//{{{HTTP_HEADER}}}headers") is not None
    query = f"%3F{urlsplit(url).query.replace('/', '%252F')}" if urlsplit(url).query else ""
    return path.removeprefix(own_files if is_ours else "").removeprefix("/") + query


def _place(folder: Path, path: str) -> Path:
    names = [os.fsdecode(unquote_to_bytes(name)) for name in path.split("/")]
    # Hidden names could also plant an .htaccess or a .git.
    if any(not name or name.startswith(".") or {"/", "\0", os.sep} & set(name) for name in names):
        raise NotTaken("its path is hidden, or would leave the folder")
    target = folder.joinpath(*names)
    if target.resolve() != target:
        raise NotTaken("its path leads through a link")
    return target


def _is_unchanged(target: Path, item: Item, resources: list[Element]) -> bool:
    if not target.is_file():
        return False
    if (content := _by_value(resources)) is not None:
        return target.stat().st_size == len(content) and target.read_bytes() == content
    moment, status = read_moment(item.datestamp), target.stat()
    size = _stated_size(item)
    is_as_old = moment is not None and status.st_mtime == moment.timestamp()
    return (
        is_as_old
        and granularity_of(item.datestamp) == SECONDS
        and size in (None, str(status.st_size))
    )


def _stated_size(item: Item) -> str | None:
    size = item.element.findtext(f".//{{{HTTP_HEADER}}}header[@name='Content-Length']")
    return None if size is None else str(size)


def _by_value(resources: list[Element]) -> bytes | None:
    for resource in resources:
        if resource.get("encoding") == "base64":
            with suppress(binascii.Error, ValueError):
                return base64.b64decode("".join((resource.text or "").split()), validate=True)
    return None


def _save(
    target: Path, url: str, resources: list[Element], size: str | None, repository: Repository
) -> None:
    def download(response: Response) -> None:
        chunks = response.chunks()
        response.body = next(chunks, b"")
        if response.status != 200 or size is None:
            refuse_challenge(response)
        response.raise_for_server_error()
        if response.status != 200:
            raise NotTaken(f"HTTP {response.status}")
        with Location.of(target).replacing() as out:
            out.writelines(chain([response.body], chunks))
            if size not in (None, str(out.tell())):
                raise NotTaken(f"it gave {out.tell()} bytes, and its record says {size}")

    if (content := _by_value(resources)) is not None:
        with Location.of(target).replacing() as out:
            out.write(content)
    else:
        request = Request(url, max_bytes=_MAX_FILE_BYTES, timeout=_SECONDS_FOR_A_FILE)
        repository.client.attempt(request, download)
