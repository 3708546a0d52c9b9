"""Each job on an input that takes about a minute, and on ten times as much."""

import tempfile
from functools import partial

from tests.benchmarks import dumps
from tests.benchmarks.ingest import dump, ingest
from tests.benchmarks.measuring import (
    GB,
    citelake,
    input_folder,
    parse_options,
    report,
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


def time_stage(stage, write, unit, folder, scale):
    with tempfile.TemporaryDirectory() as lake:
        citelake("ingest", "crossref", dump(folder, write, unit * scale), "--lake", lake)
        cost = report(f"{stage} of {unit * scale / GB:g} GB", citelake(stage, "--lake", lake))
        status = citelake("status", "--lake", lake).output.splitlines()
    print(*(line for line in status if line.endswith("current")), sep="\n")
    return cost


JOBS = {
    "ingest": time_ingest,
    "overlap": time_overlap,
    "domains": partial(time_stage, "domains", dumps.write_linked_records, 0.4 * GB),
    "graph": partial(time_stage, "graph", dumps.write_crossref_files, 0.2 * GB),
}

if __name__ == "__main__":
    options = parse_options(__doc__, jobs=list(JOBS))
    with input_folder(options) as folder:
        for job in options.jobs:
            scale = 1 if options.full else 0.1
            small, large = JOBS[job](folder, scale), JOBS[job](folder, 10 * scale)
            print(f"driver memory: {large.driver_memory / small.driver_memory:.2f} times as much")
            report_ratio(f"{job}, large / small", large.seconds / small.seconds, "at most 12")
