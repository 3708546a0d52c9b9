"""`figures` on the economics sample: its cost, and whether the most cited works are Crossref's."""

import tempfile
from pathlib import Path

from citelake import Lake
from citelake.indicators.known_counts import MAX_COUNT
from tests.benchmarks.dumps import SAMPLES
from tests.benchmarks.economics import real_records
from tests.benchmarks.measuring import citelake, parse_options, report
from tests.helpers import read_table

COUNT = "is-referenced-by-count"


def compare_rankings(path):
    sound = [record for record in real_records() if record[COUNT] <= MAX_COUNT]
    sound.sort(key=lambda record: -record[COUNT])
    expected = {record["DOI"].lower() for record in sound[:10]}
    with Lake(path) as lake:
        found = {row.doi for row in lake.most_cited(10).collect()}
    print(f"Of Crossref's ten most cited works, in the lake's ten: {len(found & expected)}")


if __name__ == "__main__":
    parse_options(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lake"
        citelake("ingest", "crossref", SAMPLES / "crossref" / "economics", "--lake", path)
        report("graph and figures", citelake("graph", "--lake", path))
        for stage in max(read_table(path, "runs"), key=lambda run: run["number"])["stages"]:
            print(f"{stage['name']}: {stage['seconds']:.1f} s")
        compare_rankings(path)
