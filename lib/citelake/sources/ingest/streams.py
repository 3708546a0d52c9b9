"""A file as a stream of chunks, and chunks staged in parts for other tasks to read."""

from collections.abc import Generator, Iterable, Iterator

import msgspec
import pyarrow as pa

from citelake.lake.listing import ListedFile
from citelake.lake.location import Location
from citelake.sources.ingest.ledger import FileReading, Outcome
from citelake.sources.reading import Chunk, NotRecords, Truncated, WrongSource, cut

_STAGED = pa.schema([("chunk", pa.large_binary())])
_STAGING_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class FileStream:
    """Once the chunks have run out, `reading` says how the file ended."""

    def __init__(self, source: str, file: ListedFile) -> None:
        self.source = source
        self.file = file
        self.reading = FileReading(file.size, file.modified_ns)

    def chunks(self) -> Generator[Chunk, None, None]:
        location = self.file.location
        try:
            with location.filesystem.open_input_file(location.arrow_path) as stream:
                yield from cut(self.source, self.file.path, stream)
        except NotRecords:
            self.reading.outcome = Outcome.PASSED_OVER
        except Truncated as error:
            self._ended(Outcome.TRUNCATED, error)
        except WrongSource as error:
            self._ended(Outcome.WRONG_SOURCE, error)
        except OSError as error:
            self._ended(Outcome.UNREADABLE, error)

    def _ended(self, outcome: Outcome, error: Exception) -> None:
        self.reading.outcome = outcome
        self.reading.problem = str(error)


def stage_chunks(chunks: Iterable[Chunk], part: Location, part_bytes: int) -> int:
    """Takes chunks until the part is full, and returns their size: 0 if there were none."""
    staged_bytes = 0
    with (
        part.filesystem.open_output_stream(part.arrow_path, compression=None) as file,
        pa.ipc.new_stream(file, _STAGED, options=_STAGING_OPTIONS) as writer,
    ):
        for chunk in chunks:
            encoded = msgspec.msgpack.encode(chunk)
            writer.write_batch(pa.record_batch([[encoded]], schema=_STAGED))
            staged_bytes += len(encoded)
            if staged_bytes >= part_bytes:
                break
    return staged_bytes


def staged_chunks(part: Location) -> Iterator[Chunk]:
    with part.filesystem.open_input_stream(part.arrow_path, compression=None) as file:
        for batch in pa.ipc.open_stream(file):
            yield msgspec.msgpack.decode(batch["chunk"][0].as_buffer(), type=Chunk)
