"""Synthetic DOI lists whose overlap is the published one, divided by a whole number."""

import csv
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

FIGURES = Path(__file__).parent / "overlap-2025"
BATCH = 1_000_000
ROWS_PER_FILE = 20_000_000
STYLES = pa.array(
    [
        "10.1016/j.jmb.",
        "10.1007/s10887-",
        "10.1371/journal.pone.",
        "10.5281/zenodo.",
        "10.1109/icassp.",
        "10.1002/(sici)1096-9888;2-",
        "10.1038/s41598-",
        "10.1093/nar/gk",
        "10.2307/",
        "10.17863/cam.",
        "10.1103/physrevb.",
    ]
)
YEARS = pa.array([f"{year}." for year in range(1970, 2025)])
# Multiplying by an odd number permutes the 32-bit numbers, so DOIs stay distinct.
SCRAMBLE = np.uint32(2654435761)


def read_figures(name):
    with (FIGURES / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def region_sizes(divisor):
    rows = read_figures("regions")
    sizes = {tuple(sorted(row["sources"].split("+"))): int(row["dois"]) // divisor for row in rows}
    return {sources: size for sources, size in sizes.items() if size}


def duplicate_counts(divisor):
    rows = read_figures("sources")
    return {row["source"]: (int(row["rows"]) - int(row["dois"])) // divisor for row in rows}


def expected_overlap(divisor):
    """By source: rows, DOIs, unique DOIs. By pair: shared, only in a, only in b. The union."""
    regions, duplicates = region_sizes(divisor), duplicate_counts(divisor)
    dois, shared = Counter(), Counter()
    for sources, size in regions.items():
        dois.update(dict.fromkeys(sources, size))
        shared.update(dict.fromkeys(combinations(sources, 2), size))
    by_source = {
        name: (count + duplicates[name], count, regions.get((name,), 0))
        for name, count in dois.items()
    }
    by_pair = {
        (a, b): (shared[a, b], dois[a] - shared[a, b], dois[b] - shared[a, b])
        for a, b in combinations(sorted(dois), 2)
    }
    return by_source, by_pair, sum(regions.values())


def write_lists(folder, divisor):
    """Gzipped lists in a folder for each source. Returns the folders by name."""
    ranges, start = {}, 0
    for sources, size in region_sizes(divisor).items():
        for source in sources:
            ranges.setdefault(source, []).append((start, start + size))
        start += size

    for seed, (source, duplicate_count) in enumerate(duplicate_counts(divisor).items()):
        random = np.random.default_rng(seed)
        numbers = np.concatenate([np.arange(*pair, dtype=np.uint32) for pair in ranges[source]])
        numbers = np.concatenate([numbers, random.choice(numbers, duplicate_count)])
        random.shuffle(numbers)
        (folder / source).mkdir(parents=True)
        for part, first in enumerate(range(0, len(numbers), ROWS_PER_FILE)):
            rows = numbers[first : first + ROWS_PER_FILE]
            with igzip.open(folder / source / f"{part}.txt.gz", "wb", compresslevel=1) as file:
                for at in range(0, len(rows), BATCH):
                    file.write(as_lines(rows[at : at + BATCH], random))
    return {source: folder / source for source in sorted(ranges)}


def as_lines(numbers, random):
    """A tenth are in upper case, and a twentieth are URLs."""
    suffixes = pa.array(numbers * SCRAMBLE).cast(pa.string())
    styles, years = STYLES.take(numbers % len(STYLES)), YEARS.take(numbers // 7 % len(YEARS))
    lot = random.random(len(numbers))
    resolvers = pc.if_else(lot > 0.95, "https://doi.org/", "")
    lines = pc.binary_join_element_wise(resolvers, styles, years, suffixes, "\n", "")
    lines = pc.if_else(lot < 0.1, pc.ascii_upper(lines), lines)
    _, offsets, text = lines.buffers()
    return text[: np.frombuffer(offsets, np.int32)[len(lines)]].to_pybytes()
