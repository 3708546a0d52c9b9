"""`indicators` on synthetic works, all of which cite one famous work."""

from functools import partial

import msgspec

from tests.benchmarks.graph import ingest
from tests.benchmarks.measuring import citelake, generated, input_folder, parse_options, report
from tests.helpers import crossref_work

WORKS_PER_FILE = 50_000


def work(number, count):
    cited = [0, *(max(number - step**6 - number % 7, 0) for step in range(1, 6))]
    return crossref_work(
        number,
        issued={"date-parts": [[1990 + 35 * number // count]]},
        author=[{"given": "A", "family": f"N{(number + step) // 3}"} for step in (0, count)],
        reference=[{"DOI": f"10.5555/{one}"} for one in cited],
    )


def write_dump(folder, count):
    for start in range(0, count, WORKS_PER_FILE):
        works = [work(number, count) for number in range(start, start + WORKS_PER_FILE)]
        (folder / f"{start}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(works))


def build_lake(lake, dump):
    ingest(lake, dump)
    citelake("graph", "--exact-only", "--lake", lake)


if __name__ == "__main__":
    options = parse_options(__doc__)
    count = 1_000_000 if options.full else WORKS_PER_FILE
    with input_folder(options) as folder:
        dump = generated(folder / f"citing-{count}", partial(write_dump, count=count))
        lake = generated(folder / f"citing-lake-{count}", partial(build_lake, dump=dump))
        print(
            report(f"{count:,} works", citelake("indicators", "--rebuild", "--lake", lake)).output
        )
