"""Counts the works under each key in one pass over sorted postings. Imports no Spark."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from citelake.matching.keys import MAX_BLOCK
from citelake.matching.ragged import starts_group


def count_and_cap(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Adds work_count to rows that are sorted by key. An overfull key becomes a single row.

    A batch's last key may go on in the next, so it is held back; of a hot key, only a few rows.
    """
    keys = numbers = np.zeros(0, np.int64)
    dropped_count = 0  # of the key that is held back
    for batch in filter(len, batches):
        keys = np.concatenate([keys, batch["key"].to_numpy()])
        numbers = np.concatenate([numbers, batch["work_number"].to_numpy()])
        if border := int(np.searchsorted(keys, keys[-1])):
            yield _counted(keys[:border], numbers[:border], dropped_count)
            dropped_count = 0
        held = slice(border, border + MAX_BLOCK + 1)
        dropped_count += len(keys[held.stop :])
        keys, numbers = keys[held], numbers[held]
    if len(keys):
        yield _counted(keys, numbers, dropped_count)


def _counted(keys: np.ndarray, numbers: np.ndarray, dropped_from_first: int) -> pa.RecordBatch:
    """Count each key's works, and reduce an overfull key to one row."""
    is_start = starts_group(keys)
    run = np.cumsum(is_start) - 1
    sizes = np.bincount(run)
    sizes[0] += dropped_from_first
    counts = sizes[run]
    is_overfull = counts > MAX_BLOCK
    rows = {"key": keys, "work_number": pa.array(numbers, mask=is_overfull), "work_count": counts}
    return pa.record_batch(rows).filter(is_start | ~is_overfull)
