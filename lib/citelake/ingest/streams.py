"""Reads a file as a stream of chunks, and takes its checksum."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import IO, Self, cast

from citelake.lake.ingest_log import FileResult, FileRow, Outcome
from citelake.sources.reading import Chunk, NotRecords, Truncated, WrongSource, cut, cut_if_sound
from citelake.sources.registry import SOURCES
from citelake.storage.listed_files import ListedFile
from citelake.storage.read_ahead import ReadAhead
from citelake.storage.stream import BLOCK_BYTES

_COST_OF_OPENING = 8 * 1024
_QUICK_TO_VERIFY = 256 * 2**20
_CHECKSUM_LENGTH = 32

FileChecksums = dict[tuple[str, ListedFile], str | None]  # by source and file


class FileStream:
    """Cuts a file into chunks. Once they have run out, `result` says how the file ended.

    `path` is the file's name in the log, if it has moved since it was first read.
    """

    def __init__(
        self, source: str, file: ListedFile, path: str | None = None, *, hashes: bool = False
    ) -> None:
        self._source, self._file, self._path = source, file, path or file.path
        self._hash = _new_hash(source, file) if hashes else None
        self.result = FileResult(file.size, file.modified_ns)

    @classmethod
    def of_row(cls, source: str, row: FileRow) -> Self:
        return cls(source, row.listed, row.path, hashes=row.checksum is None)

    def checksum(self) -> str | None:
        """Call it once the chunks have run out."""
        if self._hash and self.result.outcome == Outcome.COMPLETE:
            return self._hash.hexdigest()[:_CHECKSUM_LENGTH]
        return checksum_of(self._source, self._file)

    def chunks(self, cutter: Callable[..., Iterator[Chunk]] = cut) -> Generator[Chunk, None, None]:
        try:
            if self._hash:
                with ReadAhead(self._file.location, self._hash.update) as hashed:
                    yield from cutter(self._source, self._path, hashed)
                    hashed.finish_hash()
            else:
                with _opened(self._file) as stream:
                    yield from cutter(self._source, self._path, stream)
        except NotRecords:
            self._ended(Outcome.PASSED_OVER, None)
        except Truncated as error:
            self._ended(Outcome.TRUNCATED, str(error))
        except WrongSource as error:
            self._ended(Outcome.WRONG_SOURCE, str(error))
        except OSError as error:
            self._ended(Outcome.UNREADABLE, str(error))
        except Exception as error:
            # No file may end a job of days, whatever it does to a library.
            self._ended(Outcome.TRUNCATED, f"{type(error).__name__}: {error}")

    def starts_with_records(self) -> bool:
        with closing(self.chunks(cut_if_sound)) as chunks:
            if next(chunks, None) is not None:
                return True
        # What looks like something else may only be garbled.
        if self.result.outcome == Outcome.WRONG_SOURCE and self._file.size <= _QUICK_TO_VERIFY:
            with closing(self.chunks()) as chunks:
                return next(chunks, None) is not None
        return False

    def _ended(self, outcome: Outcome, problem: str | None) -> None:
        self.result.outcome, self.result.problem = outcome, problem


def weight_of(file: ListedFile) -> int:
    """Estimates the work of reading the file, in bytes."""
    return file.size + _COST_OF_OPENING


def checksum_of(source: str, file: ListedFile) -> str | None:
    """Hashes the file's bytes and what its path means to the reader. None if unreadable."""
    digest = _new_hash(source, file)
    try:
        with _opened(file) as stream:
            for block in iter(partial(stream.read, BLOCK_BYTES), b""):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()[:_CHECKSUM_LENGTH]


def checksums_of(files: Iterable[tuple[str, ListedFile]]) -> FileChecksums:
    return {(source, file): checksum_of(source, file) for source, file in files}


def _new_hash(source: str, file: ListedFile) -> "hashlib._Hash":
    meaning = SOURCES[source].meaning_of_path(file.path) if source in SOURCES else None
    return hashlib.sha256(f"{meaning or ''}\0".encode())


def _opened(file: ListedFile) -> IO[bytes]:
    # The system reads ahead in a disk's files.
    location = file.location
    return location.open() if location.is_local else cast(IO[bytes], ReadAhead(location))
