"""Remembers which compressed parts of a file are corrupt, so that a second pass skips them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


class Truncated(Exception):
    """The file is cut short or corrupt. The data before the damage has been yielded."""


class Corrupt(Truncated):
    """A gzip member, zstd frame or the like fails its check: none of its bytes can be trusted."""


@dataclass(frozen=True)
class Checksums:
    """The failed checks of one file, seen from one stream within it."""

    failures: dict[tuple[int, ...], str] = field(default_factory=dict)
    place: tuple[int, ...] = ()  # the stream's path through nested archives and compressions

    def within(self, number: int = 0) -> "Checksums":
        """Returns the view from an archive's member, or from inside a compressed stream."""
        return Checksums(self.failures, (*self.place, number))

    @contextmanager
    def part(self, number: int) -> Iterator[None]:
        """Notes a failure in the block, and raises at once if the part has failed before."""
        place = (*self.place, number)
        if place in self.failures:
            raise Corrupt(self.failures[place])
        try:
            yield
        except Corrupt as error:
            self.failures[place] = str(error)
            raise
