"""Loops over groups of unequal size, as array operations.

Items lie in one flat array, and `group` gives each item's group, in ascending order.
"""

import numpy as np
from numpy import ndarray


def spread(starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray]:
    """All the integers in each range [start, end): which range, and the integer."""
    sizes = ends - starts
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) + (ends - np.cumsum(sizes))[group]


def borders(group: ndarray, size: int) -> ndarray:
    """Where each group starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(group, minlength=size))])


def total(group: ndarray, values: ndarray, size: int) -> ndarray:
    """Each group's sum of whole numbers, or its count of true values."""
    if values.dtype == bool:
        return np.bincount(group[values], minlength=size)
    return np.bincount(group, values, minlength=size).astype(np.int64)


def starts_group(group: ndarray) -> ndarray:
    return group != before(group, -1)


def rank(group: ndarray) -> ndarray:
    """Each item's place in its group, from 0."""
    index = np.arange(len(group))
    return index - np.maximum.accumulate(np.where(starts_group(group), index, 0))


def nth(group: ndarray, chosen: ndarray, size: int, place: int = 0) -> ndarray:
    """The index of each group's chosen item at `place` (-1 is the last), or -1."""
    items = np.flatnonzero(chosen)
    edges = borders(group[items], size)
    position = (edges[:-1] if place >= 0 else edges[1:]) + place
    exists = (position >= edges[:-1]) & (position < edges[1:])
    return pick(items, np.where(exists, position, -1), -1)


def greatest(group: ndarray, values: ndarray, size: int) -> ndarray:
    """The index of each group's first greatest value, or -1 if none is positive."""
    best = np.zeros(size, values.dtype)
    np.maximum.at(best, group, values)
    return nth(group, (values == best[group]) & (values > 0), size)


def pick(values: ndarray, index: ndarray, default: int = 0) -> ndarray:
    """The values at `index`, with `default` where that is -1."""
    if not len(values):
        return np.full(len(index), default, values.dtype)
    return np.where(index >= 0, values[index], values.dtype.type(default))


def before(values: ndarray, default: int = 0) -> ndarray:
    """Each item's predecessor, whatever its group."""
    return np.concatenate([np.array([default], values.dtype), values])[:-1]


def after(values: ndarray, default: int = 0) -> ndarray:
    """Each item's successor, whatever its group."""
    return np.concatenate([values, np.array([default], values.dtype)])[1:]


def is_among(values: ndarray, others: ndarray) -> ndarray:
    """`np.isin`, faster for values that are roughly in order."""
    if not len(others):
        return np.zeros(len(values), bool)
    others = np.sort(others)
    return others.take(np.searchsorted(others, values), mode="clip") == values
