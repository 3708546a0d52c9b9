"""Converts every paper whose TEI is missing. The files alone say what is done, so reruns resume."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import msgspec

from citelake.papers.converters import GROBID, PUB2TEI, ConversionFailed, Converters, UnusableXml
from citelake.papers.corpus import Paper
from citelake.papers.documents import has_content
from citelake.sources.cleaning.paper_paths import FROM_PDF, FROM_XML, JATS_COPY
from citelake.storage.location import Location

CONVERTED, FAILED, UP_TO_DATE, GIVEN_UP = "converted", "failed", "up to date", "unconvertible"
NO_PDF = "without a PDF"
TEI_SUFFIXES = {GROBID: FROM_PDF, PUB2TEI: FROM_XML}
_SOURCE_SUFFIXES = {GROBID: ".pdf", PUB2TEI: ".xml"}
# An empty skeleton has about 2 KB, so a larger file need not be opened.
_MAX_STUB_BYTES = 8192


class Task(NamedTuple):
    paper: Paper
    route: str

    @property
    def source(self) -> Path:
        return Path(self.paper.source + _SOURCE_SUFFIXES[self.route])


Outcome = tuple[Task, str | None]  # with the reason if it failed


class _Failure(msgspec.Struct):
    """A permanent conversion failure, which holds until the source file changes."""

    uid: str
    reason: str
    size: int
    mtime_ns: int


def route_for(paper: Paper, *, from_pdf: bool) -> str:
    return PUB2TEI if paper.has_xml and not from_pdf else GROBID


def is_done(tei: Path) -> bool:
    try:
        return tei.stat().st_size > _MAX_STUB_BYTES or has_content(tei.read_bytes())
    except OSError:
        return False


@dataclass
class Batch:
    tree: Path
    upgrade: bool = False
    force: bool = False
    from_pdf: bool = False
    counts: Counter[str] = field(default_factory=Counter)

    def plan(self, papers: Iterable[Paper]) -> Iterator[Task]:
        for paper in papers:
            task = Task(paper, route_for(paper, from_pdf=self.from_pdf))
            reason = self._reason_to_skip(task)
            if reason == GIVEN_UP and task.route == PUB2TEI and paper.has_pdf:
                task = Task(paper, GROBID)
                reason = self._reason_to_skip(task)
            if reason:
                self.counts[reason] += 1
            else:
                yield task

    def run(
        self,
        tasks: Iterable[Task],
        converters: Converters,
        jobs: int,
        on_done: Callable[[Task, str | None], None],
    ) -> None:
        """Converts in threads, and calls `on_done` with each task and the reason if it failed."""
        ended: SimpleQueue[Outcome | BaseException] = SimpleQueue()

        def collect() -> None:
            outcome = ended.get()
            if isinstance(outcome, BaseException):
                raise outcome
            self.counts[FAILED if outcome[1] else CONVERTED] += 1
            on_done(*outcome)

        # Unlike an executor's, this pool's threads do not keep an interrupted batch waiting.
        with ThreadPool(jobs) as pool:
            running_count = 0
            for task in tasks:
                if running_count == jobs:
                    collect()
                running_count = min(running_count + 1, jobs)
                pool.apply_async(self._convert, (task, converters), {}, ended.put, ended.put)
            for _ in range(running_count):
                collect()

    def _reason_to_skip(self, task: Task) -> str | None:
        if task.route == GROBID and not task.paper.has_pdf:
            return NO_PDF
        if self.force:
            return None
        is_particular = self.from_pdf or (self.upgrade and task.route == PUB2TEI)
        suffixes = [TEI_SUFFIXES[task.route]] if is_particular else TEI_SUFFIXES.values()
        if any(is_done(self._path("tei", task.paper, suffix)) for suffix in suffixes):
            return UP_TO_DATE
        with suppress(OSError, msgspec.DecodeError):
            failure = msgspec.json.decode(self._failure_file(task).read_bytes(), type=_Failure)
            if (failure.size, failure.mtime_ns) == _signature(task.source):
                return GIVEN_UP
        return None

    def _convert(self, task: Task, converters: Converters) -> Outcome:
        try:
            self._convert_and_save(task, converters)
        except (ConversionFailed, OSError) as failure:
            can_use_pdf = isinstance(failure, UnusableXml) and task.paper.has_pdf
            if can_use_pdf and (self.force or not is_done(self._path("tei", task.paper, FROM_PDF))):
                return self._convert(task._replace(route=GROBID), converters)
            return task, str(failure)
        return task, None

    def _convert_and_save(self, task: Task, converters: Converters) -> None:
        signature = _signature(task.source)
        try:
            tei, jats = converters.convert(task.source, task.route)
        except ConversionFailed as failure:
            if failure.is_permanent:
                line = msgspec.json.encode(_Failure(task.paper.uid, str(failure), *signature))
                Location.of(self._failure_file(task)).replace_bytes(line + b"\n")
            raise
        # The TEI marks the paper as done, so it comes last.
        if jats:
            Location.of(self._path("tei", task.paper, JATS_COPY)).replace_bytes(jats)
        elif task.route == PUB2TEI:
            self._path("tei", task.paper, JATS_COPY).unlink(missing_ok=True)
        Location.of(self._path("tei", task.paper, TEI_SUFFIXES[task.route])).replace_bytes(tei)
        self._failure_file(task).unlink(missing_ok=True)

    def _failure_file(self, task: Task) -> Path:
        return self._path("failures", task.paper, f"{_SOURCE_SUFFIXES[task.route]}.json")

    def _path(self, part: str, paper: Paper, suffix: str) -> Path:
        return self.tree / part / paper.namespace / (paper.stem_path + suffix)


def _signature(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
