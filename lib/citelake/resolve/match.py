"""Match a user's list against the lake or a file of works. A short list needs no Spark."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from citelake.engine.choice import Engine
from citelake.engine.machine import is_submitted
from citelake.graph.rules import AMBIGUOUS, CONFLICT, EXTERNAL, NO_TEXT, UNMATCHED
from citelake.graph.tables import WORKS
from citelake.lake.folder import LakeFolder
from citelake.lists.item import Item
from citelake.lists.references import ReferenceList
from citelake.lists.results import Result
from citelake.lists.works import read_works
from citelake.matching import ibid
from citelake.progress import step
from citelake.resolve import local
from citelake.schema.arrow import conform, table_of
from citelake.schema.columns import BIBLIOGRAPHIC, LONG, REFERENCE, STRING, STRINGS
from citelake.schema.record import Record, Reference
from citelake.sources.problems import Reject

REJECTED = "rejected"
GRAPH_BEHIND = "graph_is_behind"
_REASONS_IN_THE_TEXT = (NO_TEXT, "too_little_text")
# Beyond these sizes Spark is worth starting, and memory would no longer be bounded.
MAX_LOCAL_REFERENCES = 100_000
MAX_LOCAL_WORKS = 250_000
# Each key costs a page of the lake, so a long list would read all of them.
_MAX_LOOKED_UP_REFERENCES = 5000
_BATCH_SIZE = 25_000
_MAX_REJECTS_KEPT = 5
_FIELDS = [*((column.name, column.type) for column in BIBLIOGRAPHIC), ("isbns", STRINGS)]
_RECORD_FIELDS = pa.schema([("record_id", STRING), *_FIELDS])
_OF_THE_GRAPH = map(WORKS.arrow_schema.field, ("sources", "is_retracted", "version_dois"))
LISTED_WORKS = pa.schema([("work_id", STRING), *_FIELDS, ("line", LONG), *_OF_THE_GRAPH])


class WorksFile:
    """Reads a catalog, and counts its rejects as it goes. A work with no id gets its number."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reject_count = 0
        self.first_rejects: list[Reject] = []

    def tables(self) -> Iterator[pa.Table]:
        """Yield batches of works, each work with its position in the file as `line`."""
        for works in _numbered_tables(self._records(), _RECORD_FIELDS, "line"):
            yield conform(works.rename_columns({"record_id": "work_id"}), LISTED_WORKS)

    def _records(self) -> Iterator[Record]:
        for number, entry in enumerate(read_works(self.path), 1):
            if isinstance(entry, Record):
                entry.record_id = entry.record_id or str(number)
                yield entry
            else:
                self.reject_count += 1
                self.first_rejects = [*self.first_rejects, entry][:_MAX_REJECTS_KEPT]


def awaits_new_records(status: str | None, reason: str) -> bool:
    """Whether a reference is not linked, and could be once the graph has seen more records."""
    is_unlinked = status in (AMBIGUOUS, CONFLICT, EXTERNAL, UNMATCHED)
    return is_unlinked and reason not in _REASONS_IN_THE_TEXT


def without_outdated_facts(result: Result) -> Result:
    """Take from a result what the records that the graph has not seen could change."""
    if awaits_new_records(result.status, result.reason):
        unknown = Result(None, None, None, None, GRAPH_BEHIND, None)
        return unknown._replace(refused_identifier=result.refused_identifier)
    return result._replace(retracted=None)


def match_list(
    references: ReferenceList, works: LakeFolder | WorksFile, engine: Engine
) -> Iterator[Result]:
    """Return one result for each item of the list, in order."""
    limit = _MAX_LOOKED_UP_REFERENCES if isinstance(works, LakeFolder) else MAX_LOCAL_REFERENCES
    items = references.items()
    head = list(islice(items, limit + 1))
    is_short = len(head) <= limit and not is_submitted()

    searched: LakeFolder | Iterator[pa.Table]
    if isinstance(works, LakeFolder):
        if is_short:
            return match_locally(head, local.LakeIndex(works))
        local.searchable_build(works)
        searched = works
    else:
        step("Reading the works")
        tables = works.tables()
        first_tables = list(islice(tables, MAX_LOCAL_WORKS // _BATCH_SIZE + 1))
        if is_short and sum(map(len, first_tables)) <= MAX_LOCAL_WORKS:
            return match_locally(head, local.FileIndex(first_of_each_id(first_tables)))
        searched = chain(first_tables, tables)

    from citelake.resolve.in_spark import match_in_spark

    problems: dict[int, str] = {}
    rows = listed_references(chain(head, items), problems)
    batches = _numbered_tables(rows, pa.schema(list(REFERENCE)), "row")
    return _with_problems(match_in_spark(batches, searched, engine), problems)


def _numbered_tables(rows: Iterator[object], schema: pa.Schema, column: str) -> Iterator[pa.Table]:
    """Batch the structs into tables, and number all rows from 0 in `column`."""
    start = 0
    while batch := list(islice(rows, _BATCH_SIZE)):
        numbers = pa.array(range(start, start + len(batch)), pa.int64())
        yield table_of(batch, schema).append_column(column, numbers)
        start += len(batch)


def match_locally(items: list[Item], index: local.LocalIndex) -> Iterator[Result]:
    step("Matching the references")
    problems: dict[int, str] = {}
    references = list(listed_references(items, problems))
    links = local.link_locally(references, index)
    works = index.describe({link.work_id for link in links if link.work_id})
    results = []
    for work_id, status, reason, score, refused in links:
        work = works[work_id] if work_id else {}
        doi, title, retracted = map(work.get, ["doi", "title", "is_retracted"])
        results.append(Result(work_id, doi, title, status, reason, score, retracted, refused))
    return _with_problems(results, problems)


def listed_references(items: Iterable[Item], problems: dict[int, str]) -> Iterator[Reference]:
    """Yield each item's reference. A bad item gives an empty one, and is noted in `problems`."""

    def as_written() -> Iterator[Reference]:
        for row, item in enumerate(items):
            if item.problem:
                problems[row] = item.problem
            yield Reference() if item.problem or item.reference is None else item.reference

    return ibid.completed(as_written())


def _with_problems(results: Iterable[Result], problems: dict[int, str]) -> Iterator[Result]:
    for row, result in enumerate(results):
        yield Result(None, None, None, REJECTED, problems[row], None) if row in problems else result


def first_of_each_id(tables: list[pa.Table]) -> pa.Table:
    works = pa.concat_tables(tables)
    return works.take(pc.index_in(works["work_id"].unique(), works["work_id"]))
