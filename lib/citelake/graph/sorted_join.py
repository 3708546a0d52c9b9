"""Joins the rows of parts with a table that is sorted by an evenly spread integer.

The table is not shuffled: each row goes to the task that holds its range, and its matches go back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from citelake.engine.blocks import Shuffled, shuffle
from citelake.engine.parts import part_count
from citelake.engine.scratch import Scratch
from citelake.engine.scratch_files import gathered
from citelake.lake.sorted_files import SortedFile, read_range
from citelake.matching import ragged
from citelake.schema.arrow import columns_of

PART = pa.field("part", pa.int32())
# A key can be sought any number of times, so a range's rows are joined a few at a time.
_SOUGHT_BYTES = 32 * 2**20
_SOUGHT_PER_BATCH = 50_000


@dataclass(frozen=True)
class SortedSide:
    files: list[SortedFile]
    schema: pa.Schema  # of the columns to read, of which the first is the key
    rows_per_range: int
    prepare: Callable[[pa.Table], pa.Table]  # of a range's rows, which it keeps in order


def join_sorted(
    scratch: Scratch,
    count: int,
    rows_of: Callable[[int], pa.Table],
    schema: pa.Schema,
    table: SortedSide,
    joined: pa.Schema,
) -> Shuffled:
    """Returns each part's inner join, with the columns of `joined`.

    `rows_of` gives a part's rows, with the columns of `schema`. The table's key is among them.
    """
    key, starts = table.schema.names[0], _range_starts(scratch, table, count)

    def marked_rows(number: int) -> list[pa.Table]:
        rows = rows_of(number)
        return [rows.append_column(PART, pa.repeat(pa.scalar(number, PART.type), len(rows)))]

    def by_range(rows: pa.Table) -> np.ndarray:
        return np.searchsorted(starts[1:], rows[key].to_numpy(), "right")

    sought = shuffle(scratch, count, marked_rows, schema.append(PART), len(starts), by_range)

    def join_range(number: int) -> Iterator[pa.Table]:
        start, end = [*starts, None][number : number + 2]
        stored = table.prepare(read_range(table.files, key, start, end, table.schema))
        stored = stored.combine_chunks()
        for rows in gathered(sought.stream(number), _SOUGHT_BYTES):
            yield from _joined(rows.combine_chunks(), stored, key)

    found = shuffle(scratch, len(starts), join_range, joined.append(PART), count, by_part)
    scratch.remove(sought.blocks.folder)
    return found


def by_part(rows: pa.Table) -> np.ndarray:
    return rows[PART.name].to_numpy()


def _range_starts(scratch: Scratch, table: SortedSide, part_total: int) -> list[int]:
    """There are as many ranges as parts at least, so that a small table has many readers too."""
    row_count = sum(file.row_count for file in table.files)
    count = max(part_count(scratch.spark, row_count, table.rows_per_range), part_total)
    least = min((file.least for file in table.files), default=0)
    greatest = max((file.greatest for file in table.files), default=0)
    return sorted({least + (greatest - least) * number // count for number in range(count)})


def _joined(rows: pa.Table, stored: pa.Table, key: str) -> Iterator[pa.Table]:
    # In order, the searches stay in the processor's cache.
    keys, stored_keys = rows[key].to_numpy(), stored[key].to_numpy()
    order = np.argsort(keys)
    for start in range(0, len(order), _SOUGHT_PER_BATCH):
        own = order[start : start + _SOUGHT_PER_BATCH]
        which, found = ragged.explode(*ragged.ranges_of(stored_keys, keys[own]))
        sought = rows.drop_columns(key).take(own[which])
        yield pa.table(columns_of(sought) | columns_of(stored.take(found)))
