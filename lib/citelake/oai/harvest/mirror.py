"""Downloads one repository's files, or lists its changed identifiers, without a lake or Spark."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import msgspec

from citelake.errors import CitelakeError
from citelake.oai import protocol
from citelake.oai.harvest.harvester import list_arguments
from citelake.oai.harvest.listing import IDENTIFIERS, RECORDS, Listing
from citelake.oai.harvest.position import Position
from citelake.oai.harvest.progress import Scope
from citelake.oai.harvest.seen import Seen
from citelake.oai.pages import Item, Page
from citelake.oai.protocol import FILES_PATH, HTTP_HEADER
from citelake.oai.repository import Repository
from citelake.sources.cleaning.elements import Element
from citelake.storage.location import Location
from citelake.web.addresses import origin_of
from citelake.web.bot_challenges import raise_for_challenge
from citelake.web.failures import FetchError
from citelake.web.messages import MIB, Request, Response

DIDL_PREFIX = "oai_didl"
_STATE_NAME = ".citelake-harvest.json"
_MAX_FILE_BYTES = 64 * 1024 * MIB
_SECONDS_FOR_A_FILE = 6 * 3600


@dataclass
class MirrorResult:
    saved_count: int = 0
    unchanged_count: int = 0
    problems: list[str] = field(default_factory=list)


class DownloadFailed(Exception):
    """A file cannot be downloaded, or cannot be saved at the path that its URL gives."""


def mirror_files(repository: Repository, scope: Scope, folder: Path) -> MirrorResult:
    """Downloads new and changed files into the folder. Nothing is ever deleted from it."""
    folder.mkdir(parents=True, exist_ok=True)
    folder, result = folder.resolve(), MirrorResult()
    with _changed_pages(repository, RECORDS, scope, folder / _STATE_NAME, result) as pages:
        for page in pages:
            for item in page.items:
                if item.is_record and not item.is_deleted:
                    _save_record(item, page, repository, folder, result)
    return result


def list_identifiers(repository: Repository, scope: Scope, file: Path) -> MirrorResult:
    """Writes the identifiers that are new or changed since the last run to the file, one a line."""
    result, state = MirrorResult(), file.with_name(f".{file.name}{_STATE_NAME}")
    changed = _changed_pages(repository, IDENTIFIERS, scope, state, result)
    with changed as pages, Location.of(file).replacing() as out:
        for item in (item for page in pages for item in page.items if not item.is_deleted):
            out.write(f"{item.identifier}\n".encode())
            result.saved_count += 1
    return result


@contextmanager
def _changed_pages(
    repository: Repository, verb: str, scope: Scope, state: Path, result: MirrorResult
) -> Iterator[Iterator[Page]]:
    """Yields the pages since the checkpoint in `state`, and advances it if all went well."""
    checkpoints = msgspec.json.decode(state.read_bytes()) if state.exists() else {}
    key = f"{protocol.repository_of(repository.url)} {scope.set_spec or ''}".strip()
    try:
        in_seconds = repository.identify().text("Identify/granularity") == protocol.SECONDS
        arguments = list_arguments(scope, checkpoints.get(key), in_seconds=in_seconds)
        position = Position(verb, arguments)
        yield Listing(repository, position, Seen()).pages()
    except FetchError as failure:
        raise CitelakeError(f"{repository.url}: {failure}") from None
    if gap := position.describe_gap():
        result.problems.append(f"{repository.url}: {gap}")
    if not (result.problems or scope.since or scope.until):
        with Location.of(state).replacing() as out:
            out.write(msgspec.json.encode(checkpoints | {key: position.started_at}))


def _save_record(
    item: Item, page: Page, repository: Repository, folder: Path, result: MirrorResult
) -> None:
    size = item.element.findtext(f".//{{{HTTP_HEADER}}}header[@name='Content-Length']")
    for url, resources in _files_of(item):
        try:
            target = _place(folder, _relative_path(url, item, page))
            content = _by_value(resources)
            if _is_unchanged(target, item, content, size):
                result.unchanged_count += 1
                continue
            if content is None:
                request = Request(url, max_bytes=_MAX_FILE_BYTES, timeout=_SECONDS_FOR_A_FILE)
                repository.client.attempt(request, partial(_save, target=target, size=size))
            else:
                Location.of(target).replace_bytes(content, syncs=False)
            if moment := protocol.parse_datestamp(item.datestamp):
                os.utime(target, (moment.timestamp(), moment.timestamp()))
            result.saved_count += 1
        except (DownloadFailed, FetchError, OSError) as failure:
            result.problems.append(f"{url}: {getattr(failure, 'strerror', None) or failure}")


def _files_of(item: Item) -> Iterator[tuple[str, list[Element]]]:
    """Yields each file's URL and its equivalent DIDL resources, but no metadata or start pages."""
    for component in item.element.iter("{*}Component"):
        descriptors = component.getparent().iterfind("{*}Descriptor")
        role = "".join(text for part in descriptors for text in part.itertext())
        resources = [one for one in component.iterfind("{*}Resource") if not len(one)]
        if resources and "info:eu-repo/semantics/humanStartPage" not in role:
            named = next(filter(None, (one.get("ref") for one in resources)), item.identifier)
            yield named, resources


def _relative_path(url: str, item: Item, page: Page) -> str:
    if not origin_of(url):
        raise DownloadFailed("it has no web address to name a file by")
    path = urlsplit(url).path
    own_files = urlsplit(page.text("request") or "").path.rpartition("/")[0] + f"/{FILES_PATH}"
    is_ours = item.element.find(f".//{{{HTTP_HEADER}}}headers") is not None
    query = f"%3F{urlsplit(url).query.replace('/', '%252F')}" if urlsplit(url).query else ""
    return path.removeprefix(own_files if is_ours else "").removeprefix("/") + query


def _place(folder: Path, path: str) -> Path:
    names = [os.fsdecode(unquote_to_bytes(name)) for name in path.split("/")]
    # Hidden names could also plant an .htaccess or a .git.
    if any(not name or name.startswith(".") or {"/", "\0", os.sep} & set(name) for name in names):
        raise DownloadFailed("its path is hidden, or would leave the folder")
    target = folder.joinpath(*names)
    if target.resolve() != target:
        raise DownloadFailed("its path leads through a link")
    return target


def _is_unchanged(target: Path, item: Item, content: bytes | None, size: str | None) -> bool:
    if not target.is_file():
        return False
    moment, status = protocol.parse_datestamp(item.datestamp), target.stat()
    if content is not None:
        return status.st_size == len(content) and target.read_bytes() == content
    is_as_old = moment is not None and status.st_mtime == moment.timestamp()
    is_precise = protocol.granularity_of(item.datestamp) == protocol.SECONDS
    return is_as_old and is_precise and size in (None, str(status.st_size))


def _by_value(resources: list[Element]) -> bytes | None:
    for resource in resources:
        if resource.get("encoding") == "base64":
            with suppress(ValueError):
                return base64.b64decode("".join((resource.text or "").split()), validate=True)
    return None


def _save(response: Response, target: Path, size: str | None) -> None:
    chunks = response.chunks()
    first = next(chunks, b"")
    if response.status != 200 or size is None:
        raise_for_challenge(response)
    response.raise_for_server_error()
    if response.status != 200:
        raise DownloadFailed(f"HTTP {response.status}")
    with Location.of(target).replacing() as out:
        out.writelines(chain([first], chunks))
        if size not in (None, str(out.tell())):
            raise DownloadFailed(f"it gave {out.tell()} bytes, and its record says {size}")
