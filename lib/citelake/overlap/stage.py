"""The stage that counts the DOIs which sources share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Annotated

import msgspec

from citelake.console import counted, say, show_table
from citelake.errors import UsageError
from citelake.ingest.stage import STAGE as RECORDS_STAGE
from citelake.overlap.tally import MAX_SOURCES, Tally
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import columns as c
from citelake.schema.columns import LONG, STRING, STRINGS, Column
from citelake.schema.tables import RECORDS, Table
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.lake.folder import LakeFolder

OVERLAP_SOURCES = Table(
    "overlap_sources",
    "a source",
    (
        c.SOURCE,
        Column("record_count", LONG, "Records with a DOI"),
        Column("doi_count", LONG, "Distinct DOIs"),
        Column("unique_count", LONG, "DOIs in no other of the compared sources"),
    ),
)

OVERLAP_PAIRS = Table(
    "overlap_pairs",
    "two sources, in name order",
    (
        Column("source_a", STRING, "The first source by name"),
        Column("source_b", STRING, "The second source by name"),
        Column("shared_count", LONG, "DOIs in both"),
        Column("only_a_count", LONG, "DOIs in the first and not in the second"),
        Column("only_b_count", LONG, "DOIs in the second and not in the first"),
    ),
)

OVERLAP_REGIONS = Table(
    "overlap_regions",
    "an exact set of sources; the counts add up to the union",
    (
        Column("sources", STRINGS, "The sources, in name order"),
        Column("doi_count", LONG, "DOIs in all of these sources and in no other"),
    ),
)


class OverlapSettings(Settings, frozen=True):
    sources: Annotated[
        list[str] | None,
        "the sources to compare; by default, all but those that derive from others or from papers",
    ] = None


class SourceCounts(msgspec.Struct):
    source: str
    record_count: int
    doi_count: int
    unique_count: int


class PairCounts(msgspec.Struct):
    source_a: str
    source_b: str
    shared_count: int
    only_a_count: int
    only_b_count: int


class Region(msgspec.Struct):
    sources: list[str]
    doi_count: int


class Overlap(Summary, frozen=True):
    """The rows of the three tables."""

    sources: list[SourceCounts]
    pairs: list[PairCounts]
    regions: list[Region]

    def show(self) -> None:
        header = ["source", "records with DOI", "distinct DOIs", "in no other source"]
        show_table("DOIs by source", header, map(msgspec.structs.astuple, self.sources))
        say(f"Union: {counted(sum(region.doi_count for region in self.regions), 'DOI')}")
        if self.pairs:
            header = ["A", "B", "in both", "only in A", "only in B"]
            show_table("Pairwise overlap", header, map(msgspec.structs.astuple, self.pairs))


def tabulate(names: Sequence[str], tally: Tally) -> Overlap:
    """`names` lists the sources by their numbers, which follow name order."""
    totals = [tally.count_dois(source) for source in range(len(names))]
    sources = [
        SourceCounts(name, tally.records_by_source[n], totals[n], tally.dois_by_mask[1 << n])
        for n, name in enumerate(names)
    ]
    pairs = []
    for a, b in combinations(range(len(names)), 2):
        shared = tally.count_dois(a, b)
        pairs.append(PairCounts(names[a], names[b], shared, totals[a] - shared, totals[b] - shared))
    regions = [
        Region([name for bit, name in enumerate(names) if mask >> bit & 1], count)
        for mask, count in sorted(tally.dois_by_mask.items(), key=lambda item: (-item[1], item[0]))
    ]
    return Overlap(sources, pairs, regions)


def write_overlap(root: Location, overlap: Overlap, provenance: str = "{}") -> None:
    from citelake.lake.data_files import write_rows

    step("Writing the overlap")
    for table, rows in zip(STAGE.outputs, msgspec.structs.astuple(overlap), strict=True):
        write_rows(root, table, msgspec.to_builtins(rows), replace=True, provenance=provenance)


def build(run: StageRun[OverlapSettings]) -> Overlap:
    from citelake.errors import require_equal_counts
    from citelake.overlap.counts import tally_records

    names = sorted(run.ingest_numbers)
    record_count = sum(run.snapshot(RECORDS).row_count(source=name) for name in names)
    overlap = tabulate(names, tally_records(run.read(RECORDS), names, record_count))
    ingested = RECORDS_STAGE.summary_of(run.folder.require_build("records")).by_source
    for row in overlap.sources:
        expected = ingested[row.source].with_doi_count
        require_equal_counts(f"DOIs of {row.source}", expected, row.record_count)
    write_overlap(run.folder.root, overlap, run.workspace.store.provenance)
    return overlap


def _check_sources(folder: LakeFolder, settings: OverlapSettings) -> OverlapSettings:
    from citelake.lake.ingest_log import IngestLog
    from citelake.pipeline.config import source_names

    log = IngestLog(folder)
    sources = sorted(set(source_names(settings.sources or [], log.sources())))
    log.require_sources(sources)
    if len(sources) > MAX_SOURCES:
        raise UsageError(f"{len(sources)} sources are too many: compare up to {MAX_SOURCES}")
    return OverlapSettings(sources or None)


def _compared(settings: OverlapSettings) -> list[str]:
    from citelake.sources.registry import SOURCES

    return settings.sources or [name for name, source in SOURCES.items() if source.is_compared]


STAGE: Stage[OverlapSettings, Overlap] = Stage(
    name="overlap",
    help="count the DOIs that sources share",
    revision=1,
    inputs=(RECORDS,),
    outputs=(OVERLAP_SOURCES, OVERLAP_PAIRS, OVERLAP_REGIONS),
    settings=OverlapSettings,
    summary=Overlap,
    job=build,
    prepare=_check_sources,
    sources=_compared,
)
