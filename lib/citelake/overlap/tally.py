"""Holds the raw counts of an overlap, and derives its three tables from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import msgspec

Rows = list[dict[str, Any]]


class Tally(msgspec.Struct):
    """Counts DOIs by their set of sources. Sources are numbered from 0; a set is a bit mask."""

    dois_by_mask: dict[int, int] = msgspec.field(default_factory=dict)
    records_by_source: dict[int, int] = msgspec.field(default_factory=dict)
    skipped_by_source: dict[int, int] = msgspec.field(default_factory=dict)  # lines, not DOIs
    skipped_examples: dict[int, str] = msgspec.field(default_factory=dict)
    problems: list[str] = msgspec.field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.dois_by_mask = _sum(self.dois_by_mask, other.dois_by_mask)
        self.records_by_source = _sum(self.records_by_source, other.records_by_source)
        self.skipped_by_source = _sum(self.skipped_by_source, other.skipped_by_source)
        for source, line in other.skipped_examples.items():
            self.skipped_examples[source] = min(line, self.skipped_examples.get(source, line))
        self.problems += other.problems

    def count_dois(self, within: Sequence[int], outside: Sequence[int] = ()) -> int:
        """Count the DOIs that are in all sources of `within` and in none of `outside`."""
        required = sum(1 << source for source in within)
        excluded = sum(1 << source for source in outside)
        return sum(
            count
            for mask, count in self.dois_by_mask.items()
            if mask & required == required and not mask & excluded
        )


@dataclass(frozen=True)
class Overlap:
    """Holds the rows of the three overlap tables."""

    sources: Rows
    pairs: Rows
    regions: Rows

    @property
    def union_count(self) -> int:
        return sum(region["doi_count"] for region in self.regions)


def tabulate(names: Sequence[str], tally: Tally) -> Overlap:
    """Derive the tables. `names` lists the sources by their numbers, which follow name order."""
    sources = [
        {
            "source": name,
            "record_count": tally.records_by_source.get(source, 0),
            "doi_count": tally.count_dois([source]),
            "unique_count": tally.dois_by_mask.get(1 << source, 0),
        }
        for source, name in enumerate(names)
    ]
    pairs = [
        {
            "source_a": names[a],
            "source_b": names[b],
            "shared_count": tally.count_dois([a, b]),
            "only_a_count": tally.count_dois([a], outside=[b]),
            "only_b_count": tally.count_dois([b], outside=[a]),
        }
        for a, b in combinations(range(len(names)), 2)
    ]
    regions = [
        {"sources": [name for bit, name in enumerate(names) if mask >> bit & 1], "doi_count": count}
        for mask, count in sorted(tally.dois_by_mask.items(), key=lambda item: (-item[1], item[0]))
    ]
    return Overlap(sources, pairs, regions)


def _sum(first: dict[int, int], second: dict[int, int]) -> dict[int, int]:
    return dict(Counter(first) + Counter(second))
