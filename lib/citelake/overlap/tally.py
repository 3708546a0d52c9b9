"""The raw counts of an overlap."""

from collections import Counter
from dataclasses import dataclass, field

MAX_SOURCES = 16


@dataclass
class Tally:
    """Counts DOIs by their set of sources. Sources are numbered from 0; a set is a bit mask."""

    dois_by_mask: Counter[int] = field(default_factory=Counter)
    records_by_source: Counter[int] = field(default_factory=Counter)
    skipped_by_source: Counter[int] = field(default_factory=Counter)  # lines, not DOIs
    skipped_examples: dict[int, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.dois_by_mask += other.dois_by_mask
        self.records_by_source += other.records_by_source
        self.skipped_by_source += other.skipped_by_source
        for source, line in other.skipped_examples.items():
            self.skipped_examples[source] = min(line, self.skipped_examples.get(source, line))
        self.problems += other.problems

    def count_dois(self, *sources: int) -> int:
        """Counts the DOIs that are in all of these sources."""
        required = sum(1 << source for source in sources)
        return sum(n for mask, n in self.dois_by_mask.items() if mask & required == required)
