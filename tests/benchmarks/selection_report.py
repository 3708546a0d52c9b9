"""A journal's report on the economics sample, alone and among copies with other journals.

The bytes are those that tasks read from each table's files, with the embedded engine.
"""

import os
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from unittest.mock import patch

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from citelake import Lake
from citelake.lake.snapshot import Snapshot
from citelake.storage.location import Location
from tests.benchmarks.economics import copy_of, real_records
from tests.benchmarks.measuring import citelake, generated, input_folder, parse_options, report

ISSN = "0893-9454"  # the journal with the most references


def build_lake(folder, count):
    records = list(real_records())
    for number in range(count):
        copied = copy_of(records, number)
        works = ({**work, "ISSN": [], "issn-type": []} for work in copied) if number else copied
        (folder / f"{number}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(works))
    lake = ["--lake", folder / "lake"]
    citelake("ingest", "crossref", *folder.glob("*.jsonl"), *lake)
    citelake("graph", *lake)
    citelake("outside", *lake)


def bytes_read(lake, out):
    """Counts by table, for Parquet files and for their copies in pages."""
    counts = Counter()

    class Counting:
        def __init__(self, location):
            self._file = Path(location.path).open("rb")  # noqa: SIM115
            self._table = Path(location.path).relative_to(lake).parts[0]

        def __getattr__(self, name):
            return getattr(self._file, name)

        def read(self, size=-1):
            content = self._file.read(size)
            counts[self._table] += len(content)
            return content

    def opened(location):
        return pa.PythonFile(Counting(location), "r")

    def parquet(location, footer=None):
        return pq.ParquetFile(opened(location), metadata=footer)

    with (
        Lake(lake, engine="embedded") as whole,
        patch.object(Snapshot, "open", staticmethod(parquet)),
        patch.object(Location, "open", opened),
    ):
        whole.select(issn=ISSN).report(out)
    return counts


if __name__ == "__main__":
    options = parse_options(__doc__)
    os.environ.setdefault("CITELAKE_ENGINE", "embedded")
    with input_folder(options) as folder, tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary) / "page.html"
        for count in (1, 20 if options.full else 4):
            built = generated(folder / f"journals-{count}", partial(build_lake, count=count))
            lake = built.resolve() / "lake"
            cost = citelake("report", "--issn", ISSN, "--lake", lake, "--out", out)
            report(f"{count} times the sample", cost)
            for table, size in sorted(bytes_read(lake, out).items()):
                stored = Snapshot(Location.of(lake / table)).size_bytes()
                print(f"  {table:<20}{size / 1e6:6.1f} MB read of {stored / 1e6:6.1f} MB")
