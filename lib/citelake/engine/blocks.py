"""Shuffles Arrow tables between parts, packed into blocks that are one row each to Spark."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.engine.parts import Parts, as_parts, for_each_part, split, task_groups, write_parts
from citelake.engine.scratch import Scratch
from citelake.engine.scratch_files import ScratchFile, gathered, write_file
from citelake.lake.snapshot import Snapshot

_BLOCKS = pa.schema({"part": pa.int32(), "size": pa.int64(), "block": pa.binary()})
_CODEC = "lz4"
# Rows are gathered up to this size, so that a block has many even if there are many parts.
_GATHERED_BYTES = 128 * 2**20
# The JVM holds thousands of rows at a time, however large they are.
_MAX_BLOCK_BYTES = 64 * 2**10
# It reads up to a whole row group at once, and a small heap must hold that for each task.
_BLOCKS_PER_ROW_GROUP = 256
# Up to so many pairs of a source and a part, each gets a file, and Spark need not move the blocks.
_MAX_DIRECT_FILES = 10_000


@dataclass(frozen=True)
class Shuffled:
    blocks: Parts
    schema: pa.Schema

    @property
    def count(self) -> int:
        return self.blocks.count

    def read(self, number: int) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *self.stream(number)]).combine_chunks()

    def size(self, number: int) -> int:
        """The bytes of a part's rows in memory."""
        return int(self.blocks.read(number, ["size"])[0].to_numpy().sum())

    def stream(self, number: int) -> Iterator[pa.Table]:
        """Yields a part's rows, a few blocks at a time."""
        for path in self.blocks.paths[number]:
            file = Snapshot.open(self.blocks.folder / path)
            for blocks in file.iter_batches(_BLOCKS_PER_ROW_GROUP, use_threads=False):
                sizes = blocks["size"].to_pylist()
                yield pa.Table.from_batches(map(self._unpack, blocks["block"], sizes), self.schema)

    def _unpack(self, block: pa.BinaryScalar, size: int) -> pa.RecordBatch:
        return pa.ipc.read_record_batch(pa.decompress(block.as_buffer(), size, _CODEC), self.schema)


def shuffle(
    scratch: Scratch,
    source_count: int,
    produce: Callable[[int], Iterable[pa.Table]],
    schema: pa.Schema,
    count: int,
    assign: Callable[[pa.Table], np.ndarray],
) -> Shuffled:
    """Sends the rows that `produce` gives for each source to the parts that `assign` names."""
    groups = task_groups(scratch.spark, source_count)

    def blocks_of(group: int, max_bytes: int) -> Iterator[pa.Table]:
        tables = chain.from_iterable(map(produce, groups[group]))
        conformed = (table.select(schema.names).cast(schema) for table in tables)
        for rows in gathered(conformed, _GATHERED_BYTES):
            yield _compressed(*pack(rows, assign(rows), max_bytes))

    def pack_group(group: int) -> Iterator[pa.Table]:
        for blocks in blocks_of(group, _MAX_BLOCK_BYTES):
            yield from map(pa.table, blocks.to_batches(_BLOCKS_PER_ROW_GROUP))

    def send_group(group: int) -> list[ScratchFile]:
        return [
            write_file(folder, part, _BLOCKS, [blocks.filter(pc.field("part") == part)])
            for blocks in blocks_of(group, _GATHERED_BYTES)
            for part in blocks["part"].unique().to_pylist()
        ]

    if source_count * count <= _MAX_DIRECT_FILES:
        folder = scratch.new_folder()
        files = for_each_part(scratch.spark, len(groups), send_group)
        return Shuffled(as_parts(scratch, folder, _BLOCKS, count, list(chain(*files))), schema)
    packed = write_parts(scratch, len(groups), _BLOCKS, pack_group)
    blocks = split(scratch, packed.frame(scratch.spark), count)
    scratch.remove(packed.folder)
    return Shuffled(blocks, schema)


def pack(
    rows: pa.Table, parts: np.ndarray, max_bytes: int = _MAX_BLOCK_BYTES
) -> tuple[np.ndarray, list[pa.Buffer]]:
    """Takes each row's part. Returns the parts of the blocks, and the blocks as Arrow batches."""
    # Small integers get a radix sort.
    order = np.argsort(parts.astype(np.min_scalar_type(parts.max())), kind="stable")
    (batch,), parts = rows.take(order).combine_chunks().to_batches(), parts[order]
    step = max(max_bytes * len(batch) // batch.nbytes, 1)
    edges = [0, *(np.flatnonzero(np.diff(parts)) + 1), len(parts)]
    starts = list(chain.from_iterable(range(first, end, step) for first, end in pairwise(edges)))
    blocks = [batch[start:end].serialize() for start, end in pairwise([*starts, len(batch)])]
    return parts[starts], blocks


def _compressed(parts: np.ndarray, blocks: list[pa.Buffer]) -> pa.Table:
    compressed = [pa.compress(block, _CODEC, asbytes=True) for block in blocks]
    return pa.table([parts, list(map(len, blocks)), compressed], schema=_BLOCKS)
