"""`preservation` on synthetic works and CDX lines, with a heap of 4 GB."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from isal import igzip
from xxhash import xxh3_128_hexdigest

from tests.benchmarks.graph import ingest
from tests.benchmarks.measuring import citelake, generated, input_folder, parse_options, report
from tests.helpers import rows_of

WORKS_PER_FILE = 100_000


def site(number):
    return f"https://j{number % 20_000}.example.org/{number * 2654435761:x}"


def write_works(folder, count):
    """Each work has three URLs and cites two."""
    for start in range(0, count, WORKS_PER_FILE):
        lines = []
        for n in range(start, start + WORKS_PER_FILE):
            links = ",".join(f'{{"URL":"{site(n)}{end}"}}' for end in ("", ".pdf", "/figures"))
            cited = ",".join(f'{{"unstructured":"See {site(n)}/cited{one}."}}' for one in "ab")
            date = f'"issued":{{"date-parts":[[{1990 + n % 35},3,4]]}}'
            lines.append(f'{{"DOI":"10.5555/{n}",{date},"link":[{links}],"reference":[{cited}]}}\n')
        (folder / f"{start}.jsonl.gz").write_bytes(igzip.compress("".join(lines).encode(), 1))


def captures_of(n):
    """25 lines. Of four works, one has its PDF held, one by its DOI, and one only its page."""
    url, doi = site(n), f"https://doi.org/10.5555/{n}"
    own = [
        [(f"{url}.pdf", "application/pdf 200", "-"), (url, "text/html 200", "-")],
        [(doi, "text/html 302", f"{url}/get"), (f"{url}/get", "application/pdf 200", "-")],
        [(url, "text/html 200", "-"), (url, "warc/revisit -", "-")],
        [(url, "text/html 404", "-"), (f"{url}/other?a=1", "text/html 200", "-")],
    ][n % 4]
    own += [(f"{url}/citeda", "text/html 200", "-")] * 3
    own += [(f"{url}/page{one}", "text/html 200", "-") for one in range(20)]
    for at, (address, answer, target) in enumerate(own):
        digest = xxh3_128_hexdigest(address.encode())
        yield f"- {2000 + at}0101000000 {address} {answer} {digest} {target} - 1 1 a.warc.gz\n"


def write_index(folder, count):
    for start in range(0, count, WORKS_PER_FILE):
        lines = (line for n in range(start, start + WORKS_PER_FILE) for line in captures_of(n))
        (folder / f"{start}.cdx.gz").write_bytes(igzip.compress("".join(lines).encode(), 1))


def build_lake(lake, dump):
    ingest(lake, dump)
    citelake("graph", "--exact-only", "--lake", lake)
    citelake("domains", "--lake", lake)


if __name__ == "__main__":
    options = parse_options(__doc__)
    count = 2_000_000 if options.full else WORKS_PER_FILE
    os.environ["CITELAKE_MEMORY"] = "4g"
    with input_folder(options) as folder, tempfile.TemporaryDirectory() as temporary:
        dump = generated(folder / f"linked-{count}", partial(write_works, count=count))
        index = generated(folder / f"index-{count}", partial(write_index, count=count))
        built = generated(folder / f"linked-lake-{count}", partial(build_lake, dump=dump))
        lake = shutil.copytree(built, Path(temporary) / "lake", copy_function=os.link)
        name = f"{5 * count:,} URLs, {25 * count:,} lines"
        print(report(name, citelake("preservation", "--holdings", index, "--lake", lake)).output)
        assert rows_of(
            lake, "work_preservation", "count(*) FILTER (WHERE status = 'full_text')"
        ) == [(count // 2,)]
