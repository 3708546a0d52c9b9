"""The members of tar and zip archives, as streams."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from citelake.sources.cutting.stream import BLOCK_BYTES, Stream
from citelake.sources.problems import Truncated

_BLOCK = tarfile.BLOCKSIZE
_PAX_FIELD = re.compile(rb"^[0-9]+ (path|size)=(.*)$", re.MULTILINE)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def is_tar(stream: Stream) -> bool:
    return stream.peek(_BLOCK)[257:262] == b"ustar"


def tar_members(stream: Stream) -> Iterator[tuple[str, Stream]]:
    """Each regular file. Walked here, since `tarfile` takes a cut archive for a whole one."""
    is_closed = False
    overrides: dict[bytes, bytes] = {}
    while block := stream.take(_BLOCK):
        if not block.strip(b"\0"):
            is_closed |= len(block) == _BLOCK
            continue
        is_closed = False
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
            size = max(0, int(overrides.get(b"size", header.size)))
        except (tarfile.HeaderError, ValueError) as error:
            raise Truncated(stream.damage or "a tar header is cut or corrupt") from error
        name = overrides.get(b"path", b"").decode(errors="replace") or header.name
        content = Stream(_member_blocks(stream, size))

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
    stream.check()
    if not is_closed:
        raise Truncated("the tar archive has no end marker")


def zip_members(file: IO[bytes]) -> Iterator[tuple[str, Stream]]:
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS as error:
        raise Truncated("the zip archive is cut or corrupt") from error
    with archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename, Stream(_zip_blocks(archive, member))


def _member_blocks(stream: Stream, size: int) -> Iterator[bytes]:
    while size:
        block = stream.read(min(size, BLOCK_BYTES))
        if not block:
            raise Truncated(stream.damage or "the tar archive ends inside a member")
        size -= len(block)
        yield block


def _zip_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(member) as content:
            while block := content.read(BLOCK_BYTES):
                yield block
    except _ZIP_ERRORS as error:
        raise Truncated("the zip member is corrupt or encrypted") from error
