"""Opens packed files: verifies their checksums, and reads the members of tar and zip archives."""

import copy
import errno
import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import IO

from citelake.storage.stream import (
    BLOCK_BYTES,
    Checksums,
    Corrupt,
    Stream,
    TooManyLayers,
    Truncated,
    decompressed,
    is_compressed,
    is_padding,
)

ZIP_MAGIC = b"PK\3\4"
MAX_ARCHIVE_DEPTH = 16

_ZIP_ENTRY = b"PK\1\2"  # a wrong length hides the later entries in a comment
_BLOCK = tarfile.BLOCKSIZE
_END_MARKER_BYTES = 2 * _BLOCK
_PAX_FIELD = re.compile(rb"^[0-9]+ (path|size)=(.*)$", re.MULTILINE)
# zipfile passes on whatever its decompressors and its own arithmetic raise.
_ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, MemoryError, OSError, OverflowError, RuntimeError, ValueError),
)
# zipfile does not cap what LZMA unpacks to, so it is read in small pieces.
_LZMA_READ_BYTES = 4096

# Dumps unpack to 5 to 50 times their size. A bomb is not worth verifying to its end.
_MAX_RATIO = 300
_ALWAYS_VERIFIED_BYTES = 2**30


def verified(file: IO[bytes]) -> Stream:
    """Returns a file as a stream whose unpacking stops before any part that fails its checksum.

    A checksum comes after the bytes that it covers, and those can be too many to hold back. So the
    file is unpacked twice, which costs little beside parsing it.
    """
    raw = Stream.of_file(file)
    if is_compressed(raw) or is_tar(raw) or raw.peek(4) == ZIP_MAGIC:
        position = file.tell()
        file.seek(0)
        _find_failures(file, raw.checksums)
        file.seek(position)
    return raw


def is_tar(stream: Stream) -> bool:
    return stream.peek(_BLOCK)[257:262] == b"ustar"


def tar_members(stream: Stream) -> Iterator[tuple[str, Stream]]:
    """Yields each regular file. `tarfile` is not used: it takes a cut archive for a whole one."""
    start, has_hole, numbers = 0, False, count()
    overrides: dict[bytes, bytes] = {}
    while block := stream.take(_BLOCK):
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
            size = max(0, int(overrides.get(b"size", header.size)))
        except (tarfile.HeaderError, ValueError) as error:
            raise Truncated(stream.damage or "a tar header is cut or corrupt") from error
        name = overrides.get(b"path", b"").decode(errors="replace") or header.name
        content = Stream(_member_blocks(stream, size), stream.checksums.within(next(numbers)))

        if header.type == tarfile.GNUTYPE_LONGNAME:
            overrides[b"path"] = content.take(BLOCK_BYTES).rstrip(b"\0")
        elif header.type == tarfile.XHDTYPE:
            overrides.update(_PAX_FIELD.findall(content.take(BLOCK_BYTES)))
        else:
            overrides = {}
            if header.isreg():
                yield name.removeprefix("./"), content
        while content.read():
            pass
        content.check()
        stream.take(-size % _BLOCK)
        if (zero_count := stream.skip_zeros()) >= _BLOCK:
            has_hole |= not _is_end(zero_count, stream.tell() - start)
            start = stream.tell()  # of the next archive, if several were concatenated
    stream.check()
    if has_hole:
        raise Truncated("the tar archive has zeros in place of a member")
    if start != stream.tell():
        raise Truncated("the tar archive has no end marker")


def zip_members(file: IO[bytes], checksums: Checksums) -> Iterator[tuple[str, Stream]]:
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS as error:
        raise Truncated("the zip archive is cut or corrupt") from error
    with archive:
        if not archive.infolist():
            raise Truncated("the zip archive's directory is empty")
        for number, member in enumerate(archive.infolist()):
            if not member.filename.endswith("/"):
                blocks = _zip_blocks(archive, member, checksums, number)
                yield member.filename, Stream(blocks, checksums.within(number))
            if _ZIP_ENTRY in member.comment:
                raise Truncated("the zip archive's directory is corrupt")


def _is_end(zero_count: int, archive_size: int) -> bool:
    """Whether the zeros are an end marker and its padding, and no more."""
    padding = zero_count - _END_MARKER_BYTES
    return padding <= 0 or is_padding(padding, archive_size)


def _member_blocks(stream: Stream, size: int) -> Iterator[bytes]:
    while size:
        block = stream.read(min(size, BLOCK_BYTES))
        if not block:
            raise Truncated(stream.damage or "the tar archive ends inside a member")
        size -= len(block)
        yield block


def _zip_blocks(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, checksums: Checksums, number: int
) -> Iterator[bytes]:
    size = _LZMA_READ_BYTES if member.compress_type == zipfile.ZIP_LZMA else BLOCK_BYTES
    if member.compress_type == zipfile.ZIP_BZIP2:
        member = _as_stored(member)
    with checksums.part(number):
        try:
            with archive.open(member) as content:
                while block := content.read(size):
                    yield block
        except _ZIP_ERRORS as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise  # the storage failed, not the file
            raise Corrupt("the zip member is corrupt or encrypted") from error


def _as_stored(member: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """Marks a bzip2 member as uncompressed, since zipfile would unpack a bomb at one go."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # of the unpacked bytes; bzip2 has checksums of its own
    return stored


def _find_failures(file: IO[bytes], checksums: Checksums) -> None:
    raw, size = Stream.of_file(file, checksums), 0
    is_zip = raw.peek(4) == ZIP_MAGIC
    for block in (
        _unpacked_members(zip_members(file, checksums), 0) if is_zip else _unpacked_blocks(raw, 0)
    ):
        size += len(block)
        if size > _ALWAYS_VERIFIED_BYTES and size > _MAX_RATIO * file.tell():
            return


def _unpacked_blocks(packed: Stream, depth: int) -> Iterator[bytes]:
    """Yields all that a stream unpacks to."""
    with suppress(TooManyLayers):
        stream = decompressed(packed)
        if is_tar(stream) and depth <= MAX_ARCHIVE_DEPTH:
            yield from _unpacked_members(tar_members(stream), depth + 1)
        # Garbled bytes can break an inner layer long before an outer one reaches its checksum.
        yield from stream.blocks()
    yield from packed.blocks()


def _unpacked_members(members: Iterator[tuple[str, Stream]], depth: int) -> Iterator[bytes]:
    with suppress(Truncated):
        for _, content in members:
            yield from _unpacked_blocks(content, depth)
