"""Ingest and overlap on an input that takes about a minute, and on ten times as much."""

from tests.benchmarks import dumps
from tests.benchmarks.ingest import dump, ingest
from tests.benchmarks.measuring import (
    GB,
    input_folder,
    parse_options,
    report_ratio,
)
from tests.benchmarks.overlap import checked_overlap, make_lists


def time_ingest(folder, scale):
    size = 0.8 * GB * scale
    files = dump(folder, dumps.write_crossref_files, size)
    return ingest(f"ingest of {size / GB:g} GB", "crossref", files)[0]


def time_overlap(folder, scale):
    divisor = round(10 / scale)
    return checked_overlap(make_lists(folder, divisor), divisor)


JOBS = {
    "ingest": time_ingest,
    "overlap": time_overlap,
}

if __name__ == "__main__":
    options = parse_options(__doc__, jobs=list(JOBS))
    with input_folder(options) as folder:
        for job in options.jobs:
            scale = 1 if options.full else 0.1
            small, large = JOBS[job](folder, scale), JOBS[job](folder, 10 * scale)
            print(f"driver memory: {large.driver_memory / small.driver_memory:.2f} times as much")
            report_ratio(f"{job}, large / small", large.seconds / small.seconds, "at most 12")
