"""Opens a packed file after a first pass over its checksums.

A checksum comes after the bytes that it covers, and those can be too many to hold back. So the
file is unpacked twice, which costs little beside parsing it.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from citelake.storage.archives import MAX_ARCHIVE_DEPTH, ZIP_MAGIC, is_tar, tar_members, zip_members
from citelake.storage.checksums import Checksums, Truncated
from citelake.storage.stream import Stream, TooManyLayers, decompressed, is_compressed

# Dumps unpack to 5 to 50 times their size. A bomb is not worth verifying to its end.
_MAX_RATIO = 300
_ALWAYS_VERIFIED_BYTES = 2**30


@contextmanager
def verified(file: IO[bytes]) -> Iterator[Stream]:
    """Gives the file as a stream whose unpacking stops before any part that fails its checksum."""
    start = file.tell() if file.seekable() else None
    raw = Stream.of_file(file)
    if not (is_compressed(raw) or is_tar(raw) or raw.peek(4) == ZIP_MAGIC):
        yield raw
    elif start is not None:
        position = file.tell()
        file.seek(start)
        _find_failures(file, raw.checksums)
        file.seek(position)
        yield raw
    else:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(raw.blocks())
            copy.seek(0)
            with verified(copy) as stream:
                yield stream


@contextmanager
def unpacked(file: IO[bytes]) -> Iterator[Stream]:
    """Gives the verified content of a file that is plain or compressed."""
    with verified(file) as raw:
        yield decompressed(raw)


def _find_failures(file: IO[bytes], checksums: Checksums) -> None:
    raw, size = Stream.of_file(file, checksums), 0
    is_zip = raw.peek(4) == ZIP_MAGIC
    for block in _member_blocks(zip_members(file, checksums), 0) if is_zip else _blocks(raw, 0):
        size += len(block)
        if size > _ALWAYS_VERIFIED_BYTES and size > _MAX_RATIO * file.tell():
            return


def _blocks(packed: Stream, depth: int) -> Iterator[bytes]:
    """Yields all that a stream unpacks to."""
    with suppress(TooManyLayers):
        stream = decompressed(packed)
        if is_tar(stream) and depth <= MAX_ARCHIVE_DEPTH:
            yield from _member_blocks(tar_members(stream), depth + 1)
        # Garbled bytes can break an inner layer long before an outer one reaches its checksum.
        yield from stream.blocks()
    yield from packed.blocks()


def _member_blocks(members: Iterator[tuple[str, Stream]], depth: int) -> Iterator[bytes]:
    with suppress(Truncated):
        for _, content in members:
            yield from _blocks(content, depth)
