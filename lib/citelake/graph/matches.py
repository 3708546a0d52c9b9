"""Writes `matches`, and the edges and state that go with it, one range of citing works at a time.

In an update, each range's references that were linked again take their places among the others.
"""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.blocks import shuffle
from citelake.engine.parts import Parts, for_each_part, part_count, split
from citelake.errors import require_equal_counts
from citelake.graph import rules
from citelake.graph.conflicts import without_copied_conflicts
from citelake.graph.history import LastBuild
from citelake.graph.links import Links
from citelake.graph.losses import LossCheck
from citelake.graph.overrides import TEXT_COLUMNS, ResolvedOverrides, apply_overrides
from citelake.graph.tables import (
    CITATION_CHANGES,
    CITATIONS,
    CITED_BY,
    GAINED,
    LOST,
    MATCHES,
    REFERENCE_LINKS,
)
from citelake.graph.update import Update
from citelake.graph.verdicts import LINKABLE
from citelake.lake.data_files import DataFile, DataFileWriter, PendingWrite, pending_write
from citelake.lake.snapshot import Snapshot
from citelake.lake.sorted_files import SortedFile, read_range, sorted_files
from citelake.matching import ragged
from citelake.pipeline.stage import StageRun
from citelake.schema.arrow import columns_of
from citelake.schema.tables import RECORDS, Table

_TABLES = (MATCHES, CITATIONS, REFERENCE_LINKS)
_STATE = [field for field in REFERENCE_LINKS.arrow_schema if field.name not in MATCHES.column_names]
_LINKED = pa.schema([*MATCHES.arrow_schema, *_STATE, ("override_line", pa.int32())])
_PASSED = ["citing_id", "citing_year", "source", "record_id", "record_digest", "ref_index"]
_EDGE = ["citing_id", "cited_id"]
# A task holds a range.
_REFERENCES_PER_RANGE = 500_000
_SAMPLES_PER_RANGE = 20


class Written(NamedTuple):
    files: list[DataFile]
    verdicts: Counter[tuple[str, str]]  # the references, by status and reason
    changes: Counter[str]  # the edges that were gained, and those lost
    overrides: list[tuple[int, str, int]]  # line, status, and how many references of one list


@dataclass(frozen=True)
class Ranges:
    borders: list[str]  # the `citing_id` at which each range but the first begins
    earlier_files: dict[Table, list[SortedFile]]  # the edges, and in an update the other tables

    def assign(self, rows: pa.Table) -> np.ndarray:
        ids = rows["citing_id"].combine_chunks().dictionary_encode()
        numbers = [bisect_right(self.borders, one) for one in ids.dictionary.to_pylist()]
        return np.array(numbers, np.int32)[ids.indices]

    def read_earlier(self, number: int, table: Table, columns: list[str]) -> pa.Table:
        """Reads these columns of a range of the earlier build's table, in the table's order."""
        start, end = ["", *self.borders, None][number : number + 2]
        files, schema = self.earlier_files[table], pa.schema(map(table.arrow_schema.field, columns))
        return read_range(files, "citing_id", start, end, schema, partial(_first_key, table))


def write_matches(
    run: StageRun,
    links: Links,
    overrides: ResolvedOverrides,
    update: Update | None,
    last: LastBuild,
    build_number: int,
) -> Written:
    """Writes and commits the tables, if every reference has a row and few edges are lost."""
    store, scratch, references = run.workspace.store, run.workspace.scratch, links.references
    reference_count = run.read(RECORDS).agg(F.sum("reference_count")).collect()[0][0] or 0
    files = _earlier_files(run, update, last)
    old_files = files.get(MATCHES if update else CITATIONS, [])
    ranges = Ranges(_choose_borders(store.spark, references, old_files), files)
    count, keeps_state = len(ranges.borders) + 1, run.settings.keep_state

    def read_linked(number: int) -> list[pa.Table]:
        texts = TEXT_COLUMNS if overrides.by_citing_id else []
        rows = links.read(number, [*_PASSED, *LINKABLE.names, *texts])
        return [as_matches(apply_overrides(rows, overrides))]

    def with_ranges(batches: Batches) -> Batches:
        for batch in batches:
            parts = ranges.assign(pa.table(batch))
            yield pa.record_batch({"record_digest": batch["record_digest"], "part": parts})

    linked = shuffle(scratch, references.count, read_linked, _LINKED, count, ranges.assign)
    outdated = None
    if update:
        placed = update.outdated.mapInArrow(with_ranges, "record_digest long, part int")
        outdated = split(scratch, placed, count)

    def write_range(number: int) -> Written:
        rows, old_edges = linked.read(number), None
        if outdated:
            kept = _kept_rows(ranges, number, outdated.read(number)["record_digest"])
            rows = pa.concat_tables([kept, rows])
        if CITATIONS in ranges.earlier_files:
            old_edges = ranges.read_earlier(number, CITATIONS, _EDGE)
        rows = without_copied_conflicts(in_order(rows))
        return _write(rows, old_edges, write, keeps_state, build_number)

    with pending_write(store.root, *_TABLES, CITATION_CHANGES) as write:
        written = _total(for_each_part(store.spark, count, write_range))
        require_equal_counts("rows of matches", reference_count, written.verdicts.total())
        LossCheck(run, last).check_edges(written.files, written.changes[LOST])
    for table in _TABLES:
        store.commit(table, written.files, replace=True)
    last.append(CITATION_CHANGES, written.files)
    edges = store.read(CITATIONS).select(CITED_BY.column_names)
    store.replace(CITED_BY, edges, row_count=run.folder.latest(CITATIONS).row_count())
    return written


def as_matches(linked: pa.Table) -> pa.Table:
    """Adds `cited_doi`, and marks a link from a work to itself, which is no edge."""
    cites_itself = pc.equal(linked["cited_id"], linked["citing_id"]).fill_null(False)
    status = pc.if_else(cites_itself, rules.SELF, linked["status"])
    stated = pc.if_else(pc.equal(status, rules.CONFLICT), None, linked["identifier"])
    cited_doi = _doi_of(pc.coalesce(linked["cited_id"], stated))
    return pa.table(columns_of(linked) | {"status": status, "cited_doi": cited_doi})


def in_order(matches: pa.Table) -> pa.Table:
    """Sorts references as their table is sorted. Of two rows of one reference, the last stays."""
    keys = [_ranks(matches[name]) for name in ("citing_id", "source", "record_id")]
    keys.append(matches["ref_index"].to_numpy())
    order = np.lexsort(keys[::-1])
    return matches.take(order[ragged.lead(_starts_run(keys, order), True)])


def distinct_edges(matches: pa.Table) -> pa.Table:
    """Returns one row per citing and cited work, with its most trusted reference's verdict.

    The references are in order, which breaks ties, and so are the edges.
    """
    statuses = pa.array(rules.EDGE_STATUSES)
    links = matches.filter(pc.is_in(matches["status"], statuses))
    pair = [_ranks(links["citing_id"]), _ranks(links["cited_id"])]
    trust = pc.index_in(links["status"], statuses)
    # A DOI from Crossref's own matcher is a guess too.
    is_guess = pc.equal(links["asserted_by"], "crossref").fill_null(False)
    order = np.lexsort([is_guess, pc.negate(links["score"]), trust, *pair[::-1]])
    edges = links.take(order[_starts_run(pair, order)])

    by_source = [*pair, _ranks(links["source"])]
    order = np.lexsort(by_source[::-1])
    order = order[_starts_run(by_source, order)]
    offsets = np.append(np.flatnonzero(_starts_run(pair, order)), len(order))
    sources = pa.ListArray.from_arrays(offsets, links["source"].take(order).combine_chunks())
    return pa.table(
        columns_of(edges) | {"citing_doi": _doi_of(edges["citing_id"]), "sources": sources}
    )


def changed_edges(old: pa.Table, new: pa.Table, build_number: int) -> pa.Table:
    """Returns the rows of `citation_changes` for two sets of edges."""
    changes = [CITATION_CHANGES.arrow_schema.empty_table()]
    if old.equals(new):
        return changes[0]
    for change, having, lacking in ((GAINED, new, old), (LOST, old, new)):
        edges = having.join(lacking, _EDGE, join_type="left anti", use_threads=False)
        labels = [pa.repeat(value, len(edges)) for value in (change, build_number)]
        changes.append(pa.table([*edges.columns, *labels], schema=changes[0].schema))
    return pa.concat_tables(changes).sort_by([(name, "ascending") for name in _EDGE])


def _earlier_files(
    run: StageRun, update: Update | None, last: LastBuild
) -> dict[Table, list[SortedFile]]:
    if update:
        built = {one: run.folder.built(one, update.previous) for one in _TABLES}
        return {one: sorted_files(built[one], "citing_id") for one in _TABLES}
    if last.build and CITATIONS in last.snapshots:
        return {CITATIONS: sorted_files(last.snapshots[CITATIONS], "citing_id")}
    return {}


def _first_key(table: Table, file: SortedFile) -> list[object]:
    first = Snapshot.open(file.location).read_row_group(0, table.sort_by, use_threads=False)
    return [column[0].as_py() for column in first.columns]


def _choose_borders(spark: SparkSession, references: Parts, old: list[SortedFile]) -> list[str]:
    """Cuts the references, and the rows of the old files, into ranges of equal size."""
    total = references.row_count + sum(file.row_count for file in old)
    count = part_count(spark, total, _REFERENCES_PER_RANGE)
    if count == 1:
        return []
    # A sample is an id, and the number of rows that it stands for.
    weight = total // count // _SAMPLES_PER_RANGE + 1
    is_drawn = F.pmod(F.xxhash64("part", "position"), weight) == 0
    drawn = references.frame(spark).where(is_drawn).select("citing_id").collect()
    samples = [(row.citing_id, weight) for row in drawn]
    samples = sorted(samples + [(file.least, file.row_count) for file in old])

    before = np.cumsum([0, *(weight for _, weight in samples)])
    shares = np.arange(1, count) * before[-1] / count
    nearest = np.searchsorted((before[:-1] + before[1:]) / 2, shares)
    return sorted({samples[at][0] for at in nearest if 0 < at < len(samples)})


def _kept_rows(ranges: Ranges, number: int, outdated: pa.ChunkedArray) -> pa.Table:
    """Reads the range's references whose records are as they were."""
    matches = ranges.read_earlier(number, MATCHES, MATCHES.column_names)
    # The two tables have the same rows in the same order.
    state = ranges.read_earlier(number, REFERENCE_LINKS, [field.name for field in _STATE])
    no_override = pa.nulls(len(matches), pa.int32())
    rows = pa.table([*matches.columns, *state.columns, no_override], schema=_LINKED)
    return rows.filter(pc.invert(pc.is_in(rows["record_digest"], outdated)))


def _write(
    matches: pa.Table,
    old_edges: pa.Table | None,
    write: PendingWrite,
    keeps_state: bool,
    build_number: int,
) -> Written:
    writer, edges = DataFileWriter(write), distinct_edges(matches)
    writer.write(MATCHES, matches.select(MATCHES.column_names))
    writer.write(CITATIONS, edges.select(CITATIONS.column_names))
    if keeps_state:
        writer.write(REFERENCE_LINKS, matches.select(REFERENCE_LINKS.column_names))

    new_edges = edges.select(_EDGE)
    changes = changed_edges(new_edges if old_edges is None else old_edges, new_edges, build_number)
    writer.write(CITATION_CHANGES, changes)
    overridden = matches.filter(matches["override_line"].is_valid())
    by_list = _counts(overridden, "override_line", "status", "source", "record_id")
    return Written(
        writer.finish(),
        _counts(matches, "status", "reason"),
        Counter({change: count for (change,), count in _counts(changes, "change").items()}),
        sorted({(line, status, count) for (line, status, *_), count in by_list.items()}),
    )


def _counts(rows: pa.Table, *names: str) -> Counter[tuple]:
    counted = rows.group_by(names, use_threads=False).aggregate([([], "count_all")]).to_pylist()
    return Counter({tuple(map(row.get, names)): row["count_all"] for row in counted})


def _total(ranges: list[Written]) -> Written:
    return Written(
        [file for one in ranges for file in one.files],
        sum((one.verdicts for one in ranges), Counter()),
        sum((one.changes for one in ranges), Counter()),
        [row for one in ranges for row in one.overrides],
    )


def _ranks(texts: pa.ChunkedArray) -> np.ndarray:
    """Replaces texts by numbers in the same order. Only the distinct ones are compared."""
    encoded = texts.combine_chunks().dictionary_encode()
    return pc.rank(encoded.dictionary).to_numpy().astype(np.int32)[encoded.indices]


def _starts_run(keys: list[np.ndarray], order: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce([ragged.starts_group(key[order]) for key in keys])


def _doi_of(identifiers: pa.ChunkedArray) -> pa.ChunkedArray:
    dois = pc.if_else(pc.starts_with(identifiers, "doi:"), identifiers, None)
    return pc.binary_replace_slice(dois, 0, len("doi:"), "")
