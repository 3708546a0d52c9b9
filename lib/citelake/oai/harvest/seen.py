"""A compact set of the identifiers seen in one list, as hashes of eight bytes each."""

import hashlib
from collections.abc import Iterable

import numpy as np


class Seen:
    def __init__(self, stored: bytes = b"") -> None:
        self._earlier = np.frombuffer(stored, "<i8")  # sorted
        self._recent: set[int] = set()

    def __len__(self) -> int:
        return len(self._earlier) + len(self._recent)

    def __contains__(self, identifier: str) -> bool:
        return self._has(_hash(identifier))

    def add(self, identifiers: Iterable[str]) -> int:
        """Adds the identifiers, and returns how many were new."""
        new = {number for number in map(_hash, identifiers) if not self._has(number)}
        self._recent |= new
        return len(new)

    def to_bytes(self) -> bytes:
        return np.union1d(self._earlier, np.fromiter(self._recent, "<i8")).tobytes()

    def _has(self, number: int) -> bool:
        if number in self._recent or not len(self._earlier):
            return number in self._recent
        place = self._earlier.searchsorted(number)
        return bool(place < len(self._earlier) and self._earlier[place] == number)


def _hash(identifier: str) -> int:
    return int.from_bytes(hashlib.blake2b(identifier.encode(), digest_size=8).digest(), signed=True)
