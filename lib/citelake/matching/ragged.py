"""Provides vectorised operations on groups of unequal size, like Spark's window functions.

Items lie in one flat array, and `group` gives each item's group, in ascending order. A group is
one reference, work or pair, and must not depend on the others: mask what `lag` and `lead` bring
from another group, and never measure a distance from the index -1, which means "none".
"""

import numpy as np
from numpy import ndarray

_MIN_HASHED = 64


def explode(starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray]:
    """Expand each range [start, end) into its integers. Returns their ranges and the integers."""
    sizes = ends - starts
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) + (ends - np.cumsum(sizes))[group]


def offsets(group: ndarray, size: int) -> ndarray:
    """Return where each group starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(group, minlength=size))])


def total(group: ndarray, values: ndarray, size: int) -> ndarray:
    """Return each group's sum of whole numbers, or its count of true values."""
    if values.dtype == bool:
        return np.bincount(group[values], minlength=size)
    return np.bincount(group, values, minlength=size).astype(np.int64)


def starts_group(group: ndarray) -> ndarray:
    return np.concatenate([np.ones(len(group[:1]), bool), group[1:] != group[:-1]])


def rank(group: ndarray) -> ndarray:
    """Return each item's position in its group, from 0."""
    index = np.arange(len(group))
    return index - np.maximum.accumulate(np.where(starts_group(group), index, 0))


def nth(group: ndarray, chosen: ndarray, size: int, place: int = 0) -> ndarray:
    """Return the index of each group's chosen item at `place` (-1 is the last), or -1 if none."""
    items = np.flatnonzero(chosen)
    edges = offsets(group[items], size)
    position = (edges[:-1] if place >= 0 else edges[1:]) + place
    exists = (position >= edges[:-1]) & (position < edges[1:])
    return take(items, np.where(exists, position, -1), -1)


def argmax(group: ndarray, values: ndarray, size: int) -> ndarray:
    """Return the index of each group's first greatest value, or -1 if none is positive."""
    best = np.zeros(size, values.dtype)
    np.maximum.at(best, group, values)
    return nth(group, (values == best[group]) & (values > 0), size)


def take(values: ndarray, index: ndarray, default: int = 0) -> ndarray:
    """Return the values at `index`, with `default` where the index is -1."""
    if not len(values):
        return np.full(len(index), default, values.dtype)
    return np.where(index >= 0, values[index], values.dtype.type(default))


def lag(values: ndarray, default: int = 0) -> ndarray:
    """Return each item's predecessor, even if that is in another group."""
    return np.concatenate([np.array([default], values.dtype), values])[:-1]


def lead(values: ndarray, default: int = 0) -> ndarray:
    """Return each item's successor, even if that is in another group."""
    return np.concatenate([values, np.array([default], values.dtype)])[1:]


def ranges_of(ordered: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
    """Return where each value starts and ends in a sorted array."""
    starts = np.searchsorted(ordered, values)
    # Most of a reference's keys are no work's, and need no second search.
    found = np.flatnonzero(take(ordered, np.minimum(starts, len(ordered) - 1)) == values)
    ends = starts.copy()
    ends[found] = np.searchsorted(ordered, values[found], "right")
    return starts, ends


def isin(values: ndarray, others: ndarray) -> ndarray:
    """Do `np.isin` for 64-bit integers by a hash table, which is several times faster."""
    if len(others) < _MIN_HASHED:
        return np.isin(values, others)
    bits = len(others).bit_length() + 1
    # An empty slot holds a member too, so it cannot give a false answer.
    table = np.full(1 << bits, others[0])
    slots, sought = _slots(others, bits), _slots(values, bits)
    table[slots] = others
    found = table[sought] == values

    is_displaced = table[slots] != others
    is_contested = np.zeros(len(table), bool)
    is_contested[slots[is_displaced]] = True
    unsure = np.flatnonzero(is_contested[sought] & ~found)
    found[unsure] = isin(values[unsure], others[is_displaced])
    return found


def _slots(values: ndarray, bits: int) -> ndarray:
    # Another factor for each size of table, so that what collided once is separated the next time.
    factor = np.uint64(pow(0x9E3779B97F4A7C15, bits, 1 << 64))
    return (values.view(np.uint64) * factor >> np.uint64(64 - bits)).view(np.int64)
