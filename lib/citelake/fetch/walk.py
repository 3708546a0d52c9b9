"""Asks an API for all pages of some queries, stores them, and notes after each where to go on."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import msgspec
from isal import igzip

from citelake.fetch.api import FIRST_CURSOR, Api, Refusal
from citelake.fetch.identifier_sets import IdentifierSet
from citelake.progress import step
from citelake.sources.json_files import load_leniently
from citelake.storage.location import Location

# Results can shift between pages, so a query that comes up short is asked once more.
_PASSES = 2
_MAX_EMPTY_PAGES = 3
_FIRST_TRIES = 10
# Servers refuse an address of 4 KB, and escaping lengthens a filter.
_MAX_FILTER_LENGTH = 2200
# These characters mean something in a filter.
_OPERATOR = re.compile(r'[,|+!"\s]')
_SECONDS_BETWEEN_STEPS = 5


class Query(NamedTuple):
    filter: str | None
    identifiers: tuple[str, ...] = ()  # of the works that it asks for, if it names them


class Progress(msgspec.Struct):
    started_at: str
    folder: str  # of the pages, within that of the selection's part
    since: str | None = None  # only changes since then are asked for
    expected_count: int = 0
    is_done: bool = False
    wanted_parts: list[str] = []  # of the fetch that finished it
    page_count: int = 0
    received_count: int = 0
    missing_count: int = 0  # of the named works, those that the service does not know
    short_count: int = 0  # the works that it counted and did not give
    # The query that is under way.
    query_number: int = 0
    first_page: int = 0
    pass_number: int = 0
    cursor: str = FIRST_CURSOR


class Walk:
    def __init__(
        self, api: Api, folder: Location, progress: Progress, save: Callable[[], None]
    ) -> None:
        self._api, self._folder, self._progress, self._save = api, folder, progress, save
        self._shown_at = time.monotonic()
        self._vain_count = progress.query_number // 2

    def run(self, queries: Iterable[Query]) -> None:
        progress = self._progress
        for query in islice(queries, progress.query_number, None):
            if query.identifiers:
                self._ask_by_name(query)
            elif query.filter:
                self._ask(query.filter)
            progress.query_number += 1
            progress.first_page, progress.pass_number = progress.page_count, 0
            self._note_progress()
        progress.is_done = True
        self._save()

    def _ask_by_name(self, query: Query) -> None:
        progress = self._progress
        try:
            received = self._ask(query.filter) if query.filter else None
        except Refusal:
            received = None  # one malformed identifier spoils a whole filter
        if received is None:
            singles = [work for work in map(self._api.work, query.identifiers) if work]
        elif self._api.hides_aliases and not progress.since:
            singles = list(self._aliased(sorted(set(query.identifiers).difference(received))))
        else:
            singles = []
        self._store(singles)
        found_count = len(received or ()) + len(singles)
        progress.missing_count += max(len(query.identifiers) - found_count, 0)

    def _aliased(self, identifiers: list[str]) -> Iterator[bytes]:
        """Yields the works of those that are aliases. Most are not, so few may be tried in vain."""
        for identifier in identifiers:
            if self._vain_count >= _FIRST_TRIES + self._progress.query_number // 2:
                return
            if work := self._api.work(identifier):
                yield work
            else:
                self._vain_count += 1

    def _ask(self, query: str) -> IdentifierSet:
        progress, api = self._progress, self._api
        query = api.changed_since(query, progress.since)
        stored = map(self._page, range(progress.first_page, progress.page_count))
        received = IdentifierSet(map(api.identifier_of, works_in(stored)))
        while True:
            short_count = self._one_pass(query, received)
            progress.cursor, progress.pass_number = FIRST_CURSOR, progress.pass_number + 1
            if not short_count or progress.pass_number >= _PASSES:
                progress.short_count += short_count
                return received

    def _one_pass(self, query: str, received: IdentifierSet) -> int:
        """Follows the cursor to its end. Returns how many of the counted works are lacking."""
        progress, api = self._progress, self._api
        count = listed_count = empty_count = unnamed_count = 0
        while True:
            is_first = progress.cursor == FIRST_CURSOR
            try:
                page = api.page(query, progress.cursor)
            except Refusal:
                if is_first:
                    raise
                return max(count - len(received), 1)  # the cursor has expired
            whole = list(map(api.whole, page.works))
            self._store([new or _as_cut(old) for new, old in zip(whole, page.works, strict=True)])
            names = [api.identifier_of(work) for work in whole if work]
            received.add(names)
            unnamed_count += names.count(None)  # these will be rejects

            count, listed_count = max(count, page.total), listed_count + len(page.works)
            empty_count = 0 if page.works else empty_count + 1
            short_count = max(count - len(received) - unnamed_count, 0)
            has_all = not short_count and (is_first or len(page.works) < api.page_size)
            is_endless = empty_count >= _MAX_EMPTY_PAGES or listed_count > 2 * count + api.page_size
            if has_all or is_endless or not page.cursor:
                return short_count
            progress.cursor = page.cursor
            self._note_progress()

    def _store(self, works: list[bytes]) -> None:
        progress = self._progress
        if not works:
            return
        # In JSON, a line break can stand only between values.
        lines = b"".join(work.replace(b"\n", b" ") + b"\n" for work in works)
        self._page(progress.page_count).replace_bytes(igzip.compress(lines, mtime=0))
        progress.page_count += 1
        progress.received_count += len(works)

    def _note_progress(self) -> None:
        self._save()
        if time.monotonic() - self._shown_at >= _SECONDS_BETWEEN_STEPS:
            self._shown_at, progress = time.monotonic(), self._progress
            done_count = progress.received_count + progress.missing_count
            step(f"Asked for {done_count:,} of {progress.expected_count:,} works")

    def _page(self, number: int) -> Location:
        return self._folder / self._progress.folder / f"{number:06}.jsonl.gz"


def _as_cut(work: bytes) -> bytes:
    """Marks a work that could not be had whole, so that it never replaces a whole one."""
    return msgspec.json.encode(load_leniently(work) | {"is_authors_truncated": True})


def works_in(pages: Iterable[Location]) -> Iterator[bytes]:
    for page in pages:
        yield from filter(None, igzip.decompress(page.read_bytes()).split(b"\n"))


def in_batches(api: Api, identifiers: Iterable[str], filter_name: str = "") -> Iterator[Query]:
    """Makes the queries for sorted identifiers: for those works, or by another filter on them."""

    def query(kind: str, batch: list[str]) -> Query:
        values = [one.partition(":")[2] for one in batch]
        named = () if filter_name else tuple(batch)
        return Query(api.filter_by(filter_name or kind, values), named)

    for kind, of_kind in groupby(identifiers, lambda one: one.partition(":")[0]):
        batch: list[str] = []
        for identifier in of_kind:
            if _OPERATOR.search(identifier):
                yield Query(None, (identifier,))
                continue
            batch.append(identifier)
            if len(batch) == api.batch_size or sum(map(len, batch)) > _MAX_FILTER_LENGTH:
                yield query(kind, batch)
                batch = []
        if batch:
            yield query(kind, batch)
