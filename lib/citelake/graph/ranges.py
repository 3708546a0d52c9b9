"""Cuts the graph's tables into ranges of citing works, and reads a range of an earlier build."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citelake.lake.snapshot import Snapshot
from citelake.schema.arrow import conform
from citelake.schema.tables import Table
from citelake.storage.location import Location


class SortedFile(NamedTuple):
    least: str
    greatest: str
    row_count: int
    location: Location


def sorted_files(table: Snapshot) -> list[SortedFile]:
    return [
        SortedFile(
            one["min.citing_id"],
            one["max.citing_id"],
            one["num_records"],
            table.data_file(one["path"]),
        )
        for one in table.files.to_pylist()
    ]


@dataclass(frozen=True)
class Ranges:
    borders: list[str]  # where each range but the first begins

    @classmethod
    def of_equal_weight(cls, samples: list[tuple[str, int]], count: int) -> "Ranges":
        """Chooses up to `count` ranges. A sample is an id, and the rows that it stands for."""
        samples = sorted(samples)
        before = np.cumsum([0, *(weight for _, weight in samples)])
        shares = np.arange(1, count) * before[-1] / count
        nearest = np.searchsorted((before[:-1] + before[1:]) / 2, shares)
        return cls(sorted({samples[at][0] for at in nearest if 0 < at < len(samples)}))

    @property
    def count(self) -> int:
        return len(self.borders) + 1

    def assign(self, rows: pa.Table) -> np.ndarray:
        ids = rows["citing_id"].combine_chunks().dictionary_encode()
        numbers = [bisect_right(self.borders, one) for one in ids.dictionary.to_pylist()]
        return np.array(numbers, np.int32)[ids.indices]

    def read(
        self, number: int, table: Table, files: list[SortedFile], columns: list[str]
    ) -> pa.Table:
        """Reads these columns of a range of a table, in the table's order."""
        start, end = ["", *self.borders, None][number : number + 2]
        is_inside = pc.field("citing_id") >= start
        if end is not None:
            is_inside &= pc.field("citing_id") < end
        locations = [
            one.location
            for one in files
            if (one.greatest >= (start or "")) and (end is None or one.least < end)
        ]
        pieces = [
            pq.read_table(
                one.arrow_path,
                columns=columns,
                filters=is_inside,
                filesystem=one.filesystem,
                use_threads=False,
            )
            for one in sorted(locations, key=lambda one: _first_key(one, table))
        ]
        schema = pa.schema(map(table.arrow_schema.field, columns))
        return pa.concat_tables([schema.empty_table(), *(conform(one, schema) for one in pieces)])


def _first_key(file: Location, table: Table) -> list[object]:
    first = Snapshot.open(file).read_row_group(0, table.sort_by, use_threads=False)
    return [column[0].as_py() for column in first.columns]
