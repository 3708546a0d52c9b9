"""Sums up one source's ingest: the files read, their problems, and files no longer listed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa

from citelake.errors import CitelakeError
from citelake.ingest.file_index import FileIndex, KnownFile
from citelake.ingest.selection import Selection, no_records_message
from citelake.lake.folder import FETCHED_FOLDER
from citelake.lake.ingest_log import IngestLog, Kind, Outcome
from citelake.lake.snapshot import Snapshot
from citelake.storage.location import Location

_MAX_PROBLEMS_NAMED = 100
_MAX_UNLISTED_NAMED = 5
_MAX_REJECT_SHARE = 0.1
# Fewer say nothing of a small file.
_MIN_REJECT_COUNT = 5
_GROUP = ["path", "reading", "reason"]


@dataclass(frozen=True)
class IngestReport:
    source: str
    listed_count: int
    read_count: int
    problems: list[str]  # the first few; each leaves the job done only in part
    problem_count: int
    unlisted: list[str]  # the first few files of earlier ingests that these paths do not name
    unlisted_count: int
    renamed: tuple[str, ...] = ()  # the first id that was qualified, in each file of a catalog


def report_on(selection: Selection) -> IngestReport:
    """Reports on all listed files, so that a truncated one is named on every run."""
    source, index = selection.source, selection.index
    rejects = IngestLog(selection.folder).parts(source, Kind.REJECT)
    rejected = (
        f"{problem}: see the table rejects, and mend the file or leave it out"
        for problem in _reject_problems(source, index, rejects)
    )
    problems, problem_count = _first_and_count(
        chain(problems_of(selection), rejected), _MAX_PROBLEMS_NAMED
    )
    if not problems and not index.has_listed_records():
        problems, problem_count = [no_records_message(source, selection.paths)], 1
    return IngestReport(
        source,
        index.listed_count(),
        selection.read_count,
        problems,
        problem_count,
        *_first_and_count(_unlisted(selection), _MAX_UNLISTED_NAMED),
    )


def _unlisted(selection: Selection) -> Iterator[str]:
    """Leaves out what `fetch` has stored, which no call needs to list."""
    own = tuple(f"{root}/{FETCHED_FOLDER}/" for root in selection.folder.state.roots)
    return (path for path in selection.index.unlisted() if not path.startswith(own))


def problems_of(selection: Selection) -> Iterator[str]:
    for file in selection.index.listed_with_problems():
        yield Outcome(file.outcome).describe(file.found_at, file.problem)


def _first_and_count(texts: Iterator[str], limit: int) -> tuple[list[str], int]:
    first = list(islice(texts, limit))
    return first, len(first) + sum(1 for _ in texts)


def are_too_many(reject_count: int, record_count: int) -> bool:
    """Whether there are so many rejects that something must be wrong with their files."""
    share = reject_count / max(reject_count + record_count, 1)
    return reject_count >= _MIN_REJECT_COUNT and share > _MAX_REJECT_SHARE


def _reject_problems(source: str, index: FileIndex, parts: Iterable[Location]) -> Iterator[str]:
    """Describes each such listed file, or else all together: a file may hold just one record.

    `parts` are the log's files of rejects, which are read only if there is something to say.
    """
    if any(_files_with_too_many(index)):
        index.add_reasons(_reason_counts(parts))
        for file in _files_with_too_many(index):
            reason = index.commonest_reason(file.path)
            yield _describe(file.found_at, file.reject_count, file.record_count, reason)
    elif any(index.listed_with_rejects()) and are_too_many(*(totals := index.listed_totals())):
        index.add_reasons(_reason_counts(parts))
        yield _describe(f"the files of {source}", *totals, index.commonest_reason())


def refuse_rejects(source: str, index: FileIndex, parts: Iterable[Location]) -> None:
    """Refuses a replacement with too many, since the lake would lose its copies of them."""
    if problem := next(_reject_problems(source, index, parts), None):
        raise CitelakeError(f"nothing was replaced, as {problem}: mend them, or add --force")


def _files_with_too_many(index: FileIndex) -> Iterator[KnownFile]:
    files = index.listed_with_rejects()
    return (file for file in files if are_too_many(file.reject_count, file.record_count))


def _describe(where: str, reject_count: int, record_count: int, reason: str) -> str:
    return (
        f"{reject_count:,} of the {reject_count + record_count:,} records in {where} are rejected, "
        f'most often as "{reason}"'
    )


def _reason_counts(parts: Iterable[Location]) -> Iterator[tuple[str, int, str, int]]:
    for part in parts:
        for batch in Snapshot.open(part).iter_batches(columns=_GROUP):
            counts = pa.table(batch).group_by(_GROUP).aggregate([([], "count_all")])
            yield from zip(*counts.select([*_GROUP, "count_all"]).to_pydict().values(), strict=True)
