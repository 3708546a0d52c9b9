"""Fetches a selection from an API, in parts: its own works, and those cited by them or citing them.

Each part keeps its pages in the lake, and its progress until they have been ingested.
"""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain

import msgspec

from citelake.clock import now
from citelake.console import counted, note
from citelake.errors import UsageError
from citelake.fetch.api import BudgetSpent
from citelake.fetch.apis import APIS
from citelake.fetch.coverage import (
    CITED,
    CITING,
    WORKS,
    Coverage,
    CoverageRow,
    Fetched,
    asked_outside_file,
)
from citelake.fetch.identifier_sets import (
    IdentifierSet,
    held_identifiers,
    known_to,
    listed_identifiers,
    most_cited_outside,
    save_identifiers,
    saved_identifiers,
)
from citelake.fetch.selection import MAX_WORKS, Selection
from citelake.fetch.walk import Progress, Query, Walk, in_batches, works_in
from citelake.pipeline.runner import Runner
from citelake.schema.record import Record
from citelake.sources.reading import cut, parse
from citelake.storage.listed_files import files_below
from citelake.storage.location import Location
from citelake.web.client import Client
from citelake.web.failures import FetchError

_DESCRIPTIONS = {WORKS: "", CITED: "cited ", CITING: "citing "}


class Slice:
    def __init__(self, runner: Runner, client: Client, selection: Selection) -> None:
        self._runner, self._selection = runner, selection
        self._api = APIS[selection.source](client)
        self._service = self._api.server.name
        self._listed = None
        if selection.ids:
            with selection.ids.as_local_file() as path:
                self._listed = listed_identifiers(path, self._api.kinds)
        self._name = selection.folder_name(self._listed or ())
        self._folder = runner.folder.fetched_folder / selection.source / self._name
        self._coverage = Coverage(runner.folder, selection, self._name)
        self._asked_outside = asked_outside_file(runner.folder, selection.source)
        self._progress: dict[str, Progress] = {}

    def fetch(self) -> Fetched:
        """Gets what it can. If it has to stop, the result says why."""
        selection, problem = self._selection, None
        wanted = {WORKS: True, CITED: selection.cited, CITING: selection.citing}
        parts = [part for part, is_wanted in wanted.items() if is_wanted]
        if selection.citing:
            self._api.require_paging()
        # What another command has left may be old, and only that command goes on from it.
        if (left := self._saved_progress(WORKS)) and left.is_done and left.wanted_parts != parts:
            self._forget_progress()
        try:
            for part in parts:
                self._fetch_part(part, parts)
        except BudgetSpent as error:
            problem = str(error)
        except FetchError as error:
            problem = f"{self._service} failed ({error}): the same command goes on from here"

        if not any(files_below(self._folder)):
            if problem:
                return Fetched([], [], [problem])
            self._finish()
            raise self._no_works()
        rows = [self._row(part, problem) for part in parts]
        if problem:
            return Fetched([self._folder], rows, [problem])
        problems = [row.problem for row in rows if row.problem]
        return Fetched([self._folder], rows, problems, finish=self._finish)

    def _fetch_part(self, part: str, wanted_parts: list[str]) -> None:
        file, progress = self._state_file(part, "json"), self._saved_progress(part)
        if progress and not progress.is_done:
            note(f"Going on after {progress.received_count:,} {_DESCRIPTIONS[part]}works.")
        progress = self._progress[part] = progress or self._begin(part)
        progress.wanted_parts = wanted_parts

        def save() -> None:
            file.replace_bytes(msgspec.json.encode(progress), syncs=False)

        if not progress.is_done:
            Walk(self._api, self._folder / part, progress, save).run(self._queries(part))

    def _begin(self, part: str) -> Progress:
        """Finds out what the part asks for, and says how much that is."""
        api, selection = self._api, self._selection
        progress = Progress(now(), _folder_name(datetime.now(UTC)))
        last = self._coverage.last(part)
        is_repeated = part == WORKS and not selection.outside and last and last.is_complete
        if is_repeated and not api.gives_changes:
            note(f"{self._service} charges for a list of changes, so all is fetched again.")
        elif last and is_repeated and self._pages(WORKS):
            progress.since = last.complete_at

        if (identifiers := self._identifiers(part)) is not None:
            save_identifiers(self._state_file(part, "txt.gz"), identifiers)
        work_count = request_count = 0
        for query in self._queries(part):
            count = len(query.identifiers) or self._count(query.filter or "", progress)
            work_count += count
            request_count += max(math.ceil(count / api.page_size), 1)
        if work_count > MAX_WORKS:
            raise UsageError(
                f"those are {work_count:,} works, and over {MAX_WORKS:,} are a job for the dump: "
                f"narrow the selection, or run `citelake fetch {selection.source}` with none"
            )
        progress.expected_count = work_count
        is_bound = part == CITING or (progress.since and selection.ids)
        kind = "new or changed " if progress.since else _DESCRIPTIONS[part]
        if not work_count:
            note(f"There are no {kind}works to fetch.")
            return progress
        note(
            f"Fetching {'up to ' if is_bound else ''}{counted(work_count, f'{kind}work')} from "
            f"{self._service} in {counted(request_count, 'request')}{api.cost(request_count)}."
        )
        return progress

    def _count(self, query: str, progress: Progress) -> int:
        api = self._api
        count = api.count(api.changed_since(query, progress.since))
        is_first_part = not self._progress
        if is_first_part and not (count or progress.since):
            raise self._no_works()
        if count > api.page_size:
            api.require_paging()
        return count

    def _queries(self, part: str) -> Iterable[Query]:
        if part == WORKS and self._selection.has_filter:
            return [Query(self._api.filter_of(self._selection))]
        identifiers = saved_identifiers(self._state_file(part, "txt.gz"))
        return in_batches(self._api, identifiers, "cites" if part == CITING else "")

    def _identifiers(self, part: str) -> IdentifierSet | None:
        selection = self._selection
        if part == CITING:
            return self._own_works()
        if part == CITED:
            return self._cited_works()
        if selection.outside:
            asked = set(saved_identifiers(self._asked_outside))
            return most_cited_outside(self._runner, selection.outside, self._api.kinds, asked)
        return self._listed

    def _own_works(self) -> IdentifierSet:
        """Where only changes are fetched, the selection is in the pages of all fetches."""
        is_cumulative = self._api.gives_changes and not self._selection.outside
        pages = self._pages(WORKS, "" if is_cumulative else self._progress[WORKS].folder)
        return IdentifierSet(map(self._api.identifier_of, works_in(pages)))

    def _cited_works(self) -> IdentifierSet:
        """Lists those that the lake lacks. Pages that an earlier fetch has seen are left out."""
        source, last = self._selection.source, self._coverage.last(CITED)
        unseen = ""
        if last and last.complete_at:
            later = datetime.fromisoformat(last.complete_at) + timedelta(seconds=1)
            unseen = min(_folder_name(later), self._progress[WORKS].folder)
        pages = self._pages(WORKS, unseen)
        references = (one for record in _records(source, pages) for one in record.refs)
        stated = (one.target or f"doi:{one.doi}" for one in references if one.target or one.doi)
        cited = IdentifierSet(known_to(self._api.kinds, stated))
        if len(cited):
            cited.remove(self._own_works())
            cited.remove(held_identifiers(self._runner.folder, source))
        return cited

    def _pages(self, part: str, first_folder: str = "") -> list[Location]:
        pages = sorted(file.location for file in files_below(self._folder / part))
        return [page for page in pages if page.parent.name >= first_folder]

    def _row(self, part: str, problem: str | None) -> CoverageRow:
        progress = self._progress.get(part)
        if progress is None:
            return self._coverage.row(part, now(), problem)
        if progress.is_done:
            problem = None
        if progress.is_done and progress.short_count:
            name, more = self._service, counted(progress.short_count, "more work")
            problem = f"{name} counts {more} than it gave whole: run the same command again"
        row = self._coverage.row(part, progress.started_at, problem)
        if part == WORKS:
            row.work_count = len(self._own_works())
            row.expected_count = None if progress.since else progress.expected_count
        else:
            pages = self._pages(part, progress.folder if part == CITING else "")
            row.work_count = len(IdentifierSet(map(self._api.identifier_of, works_in(pages))))
        is_by_name = part == CITED or (part == WORKS and not self._selection.has_filter)
        if is_by_name and not progress.since:
            row.missing_count = progress.missing_count
        return row

    def _finish(self) -> None:
        if self._selection.outside:
            asked = [self._asked_outside, self._state_file(WORKS, "txt.gz")]
            save_identifiers(self._asked_outside, chain(*map(saved_identifiers, asked)))
        self._forget_progress()

    def _forget_progress(self) -> None:
        for part in _DESCRIPTIONS:
            self._state_file(part, "json").remove_file()
            self._state_file(part, "txt.gz").remove_file()

    def _saved_progress(self, part: str) -> Progress | None:
        file = self._state_file(part, "json")
        return msgspec.json.decode(file.read_bytes(), type=Progress) if file.exists() else None

    def _state_file(self, part: str, suffix: str) -> Location:
        return self._runner.folder.fetch_progress_folder / f"{self._name}-{part}.{suffix}"

    def _no_works(self) -> UsageError:
        flags = self._selection.flags
        return UsageError(f"{self._service} has no works for {flags}: check the selection")


def _folder_name(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d_%H%M%S_%f}"


def _records(source: str, pages: list[Location]) -> Iterator[Record]:
    for page in pages:
        with page.open() as file:
            for chunk in cut(source, page.name, file):
                yield from (entry for entry in parse(source, chunk) if isinstance(entry, Record))
