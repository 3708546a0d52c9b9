import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from citelake.graph.sorted_join import SortedSide, join_sorted
from citelake.lake.sorted_files import SortedFile
from citelake.storage.location import Location

STORED = pa.schema({"key": pa.int64(), "value": pa.int64()})
SOUGHT = pa.schema({"key": pa.int64(), "row": pa.int64()})
JOINED = pa.schema({"row": pa.int64(), "value": pa.int64()})


def write_files(folder, keys, rows_per_file):
    files = []
    for start in range(0, len(keys), rows_per_file):
        own, path = keys[start : start + rows_per_file], folder / f"{start}.parquet"
        pq.write_table(pa.table([own, range(start, start + len(own))], schema=STORED), path)
        files.append(SortedFile(own[0], own[-1], len(own), Location.of(path)))
    return files[::-1]


@pytest.mark.parametrize(
    ("stored_count", "max_direct_files"),
    [(200, 10_000), (0, 10_000), pytest.param(200, 0, marks=pytest.mark.both_engines)],
    ids=["direct", "empty table", "through the engine"],
)
def test_each_part_gets_its_matches(scratch, tmp_path, monkeypatch, stored_count, max_direct_files):
    monkeypatch.setattr("citelake.engine.blocks._MAX_DIRECT_FILES", max_direct_files)
    random = np.random.default_rng(0)
    # Keys repeat, also across files, and reach both ends of their type.
    choices = [-(2**63), 2**63 - 1, *random.integers(-(2**63), 2**63 - 1, 60).tolist()]
    keys = sorted(random.choice(choices[:50], stored_count).tolist())
    parts = [choices, [], choices[::-3] * 2]
    table = SortedSide(write_files(tmp_path, keys, 30), STORED, 40, lambda rows: rows)

    def rows_of(number):
        return pa.table([parts[number], range(len(parts[number]))], schema=SOUGHT)

    joined = join_sorted(scratch, len(parts), rows_of, SOUGHT, table, JOINED)

    for number, sought in enumerate(parts):
        found = sorted((one["row"], one["value"]) for one in joined.read(number).to_pylist())
        assert found == [
            (row, value)
            for row, key in enumerate(sought)
            for value, stored in enumerate(keys)
            if key == stored
        ]
