"""Walks a folder in name order, however many files it has, without holding their names."""

import heapq
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import IO

_NAMES_IN_MEMORY = 50_000
_NAMES_PER_BLOCK = 500
_FOLDER = "/"


def stems_in(
    folder: str, suffixes: tuple[str, str], above: str = ""
) -> Iterator[tuple[str, bool, bool]]:
    """Yields each stem's path within the folder, and whether it has a file of either suffix.

    The suffixes are of one length, and in order. Hidden files and linked folders are left out.
    """
    first, second = suffixes
    held = None
    for key in _sorted(_keys(folder, suffixes)):
        stem, _, suffix = key.partition("\0")
        if held is not None and held != stem:
            yield above + held, True, False
            held = None
        if suffix == first:
            held = stem
        elif suffix == second:
            yield above + stem, held is not None, True
            held = None
        else:
            yield from stems_in(f"{folder}/{stem}", suffixes, f"{above}{stem}/")
    if held is not None:
        yield above + held, True, False


def _keys(folder: str, suffixes: tuple[str, str]) -> Iterator[str]:
    """Yields sort keys. With a NUL after the stem, the files of one stem sort together."""
    cut = -len(suffixes[0])
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield f"{name}\0{_FOLDER}"
            elif name.endswith(suffixes):
                yield f"{name[:cut]}\0{name[cut:]}"


def _sorted(keys: Iterator[str]) -> Iterator[str]:
    with ExitStack() as stack:
        spilled = []
        while len(run := sorted(islice(keys, _NAMES_IN_MEMORY))) == _NAMES_IN_MEMORY:
            file = stack.enter_context(tempfile.TemporaryFile())
            for start in range(0, len(run), _NAMES_PER_BLOCK):
                pickle.dump(run[start : start + _NAMES_PER_BLOCK], file)
            spilled.append(chain.from_iterable(_blocks_in(file)))
        yield from heapq.merge(run, *spilled) if spilled else run


def _blocks_in(file: IO[bytes]) -> Iterator[list[str]]:
    file.seek(0)
    for _ in range(0, _NAMES_IN_MEMORY, _NAMES_PER_BLOCK):
        yield pickle.load(file)
