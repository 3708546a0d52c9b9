"""The cost of `outside` on copies of the economics sample."""

from functools import partial

from tests.benchmarks.economics import REFERENCES_PER_COPY, copies
from tests.benchmarks.measuring import citelake, generated, input_folder, parse_options, report


def build_lake(lake, dump):
    citelake("ingest", "crossref", dump, "--lake", lake, "--engine", "embedded")
    citelake("graph", "--lake", lake, "--engine", "embedded")


if __name__ == "__main__":
    options = parse_options(__doc__, engine=["embedded", "spark"])
    count = 3 if options.full else 1
    with input_folder(options) as folder:
        build = partial(build_lake, dump=copies(folder, count))
        lake = generated(folder / f"outside-lake-{count}", build)
        for engine in options.engine:
            cost = citelake("outside", "--rebuild", "--engine", engine, "--lake", lake)
            print(report(f"{count * REFERENCES_PER_COPY:,} references, {engine}", cost).output)
