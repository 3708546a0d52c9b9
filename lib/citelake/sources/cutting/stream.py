"""A forward-only stream of bytes, and the compressions that can wrap one."""

import bz2
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import zstandard
from isal import igzip_lib

from citelake.sources.problems import Truncated, WrongSource

BLOCK_BYTES = 1 << 20
# zstandard cannot cap its output, and four bytes can unpack to 128 KiB: so it is fed in sips.
_ZSTD_SIP = 2048
_ZSTD_WINDOW = 1 << 31
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_MOST_LAYERS = 3
_CORRUPT: tuple[Any, ...] = (igzip_lib.IsalError, lzma.LZMAError, OSError)


class Stream:
    """Damage ends the stream and is noted, so that what came before it can still be used."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.damage: str | None = None
        self._blocks = iter(blocks)
        self._block = b""
        self._position = 0

    def read(self, most: int = BLOCK_BYTES) -> bytes:
        """Some bytes, or none at the end."""
        if self._position == len(self._block):
            self._block, self._position = self._next_block(), 0
        data = self._block[self._position : self._position + most]
        self._position += len(data)
        return data

    def peek(self, size: int) -> bytes:
        """That many bytes, unless the stream ends first. They remain to be read."""
        missing = size - (len(self._block) - self._position)
        if missing > 0:
            parts = [self._block[self._position :]]
            while missing > 0 and (block := self._next_block()):
                parts.append(block)
                missing -= len(block)
            self._block, self._position = b"".join(parts), 0
        return self._block[self._position : self._position + size]

    def take(self, size: int) -> bytes:
        """Like peek, but the bytes are read."""
        data = self.peek(size)
        self._position += len(data)
        return data

    def check(self) -> None:
        if self.damage:
            raise Truncated(self.damage)

    def _next_block(self) -> bytes:
        try:
            return next(filter(None, self._blocks), b"")
        except Truncated as error:
            self.damage = str(error)
            return b""


def decompressed(stream: Stream) -> Stream:
    """The content of a stream, whatever it is compressed with."""
    for _ in range(_MOST_LAYERS + 1):
        magic = stream.peek(6)
        if magic.startswith(b"\x1f\x8b"):
            gzip = partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP)
            stream = Stream(_inflate(stream, "gzip", gzip))
        elif _ZSTD_MAGIC.match(magic):
            stream = Stream(_inflate_zstd(stream))
        elif re.match(rb"BZh[1-9]", magic):
            stream = Stream(_inflate(stream, "bzip2", bz2.BZ2Decompressor))
        elif magic == b"\xfd7zXZ\0":
            stream = Stream(_inflate(stream, "xz", lzma.LZMADecompressor))
        else:
            return stream
    raise WrongSource(f"is compressed more than {_MOST_LAYERS} times over")


def _inflate(stream: Stream, name: str, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    data = stream.read()
    while data:
        member = new_decompressor()
        while not member.eof:
            if member.needs_input and not data:
                data = stream.read()
            try:
                block = member.decompress(data, BLOCK_BYTES)
            except _CORRUPT as error:
                raise Truncated(f"the {name} data is corrupt") from error
            if not (data or block or member.eof):
                raise Truncated(stream.damage or f"the {name} data ends early")
            data = b""
            yield block
        # Some writers pad with zeros after a member.
        data = member.unused_data.lstrip(b"\0")
        while not data and (more := stream.read()):
            data = more.lstrip(b"\0")
    stream.check()


def _inflate_zstd(stream: Stream) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    data = stream.read(_ZSTD_SIP)
    while data:
        frame = decompressor.decompressobj()
        while data and not frame.eof:
            try:
                yield frame.decompress(data)
            except zstandard.ZstdError as error:
                raise Truncated("the zstd data is corrupt") from error
            data = frame.unused_data or stream.read(_ZSTD_SIP)
        if not frame.eof:
            raise Truncated(stream.damage or "the zstd data ends early")
    stream.check()
