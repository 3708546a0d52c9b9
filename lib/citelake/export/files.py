"""Writes rows as files of lines or of Parquet, in tasks. The driver joins parts as a stream."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

from citelake.engine.backend import Batches, map_repeatably, map_sorted, task_number
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.lake.snapshot import Snapshot
from citelake.lists import cells
from citelake.storage.location import Location

_BLOCK_BYTES = 2**20
_ROW_GROUP_BYTES = 64 * 2**20
# This makes \s Unicode in Java. In Rust it already is, and the flag does no harm.
_UNICODE = "(?U)"
_MARK = "\ufdd0"  # a noncharacter


@dataclass(frozen=True)
class Content:
    """Holds the rows to export, and how to write them: as lines of text or as Parquet."""

    rows: DataFrame  # with a column `line`, unless there is a schema
    order: Sequence[str] = ()
    header: str = ""
    line_end: str = "\n"
    schema: pa.Schema | None = None  # for Parquet


class Part(msgspec.Struct):
    name: str
    row_count: int
    size_bytes: int
    sha256: str


def write_parts(content: Content, folder: Location, suffix: str, *, header: str) -> list[Part]:
    """Write one file per partition, in the rows' order. No rows give one empty part."""
    folder.make_folder()
    schema, line_end = content.schema, content.line_end  # a task cannot capture the DataFrame

    def write(number: int, batches: Iterable[pa.RecordBatch]) -> Part:
        # The name is unique, since Spark may run a task twice and reports only one of the runs.
        file = folder / f"{number:05}-{uuid.uuid4().hex}{suffix}"
        with file.create() as stream:
            if schema is not None:
                row_count = _write_parquet(stream, schema, batches)
            else:
                stream.write(header.encode())
                row_count = sum(_write_lines(stream, batch["line"], line_end) for batch in batches)
        digest = hashlib.sha256()
        for block in _blocks(file):
            digest.update(block)
        return Part(file.name, row_count, file.info().size, digest.hexdigest())

    def write_partition(batches: Batches) -> Batches:
        if first := next(filter(len, batches), None):
            yield as_result(write(task_number(), chain([first], batches)))

    if content.order:
        results = map_sorted(content.rows, content.order, write_partition, RESULTS)
    else:
        results = map_repeatably(content.rows, write_partition, RESULTS)
    parts = collect_results(results)
    return sorted(parts, key=lambda part: part.name) or [write(0, [])]


def join_parts(content: Content, folder: Location, parts: list[Part], out: Location) -> None:
    with out.replacing(syncs=True) as stream:
        if content.schema is not None:
            files = (Snapshot.open(folder / part.name) for part in parts)
            batches = (batch for file in files for batch in file.iter_batches())
            _write_parquet(stream, content.schema, batches)
            return
        is_gzip = out.name.lower().endswith(".gz")
        with pa.CompressedOutputStream(stream, "gzip") if is_gzip else stream as text:
            text.write(content.header.encode())
            for part in parts:
                for block in _blocks(folder / part.name):
                    text.write(block)


def _write_lines(stream: pa.NativeFile, lines: pa.Array, line_end: str) -> int:
    if len(lines):
        all_lines = pa.ListArray.from_arrays([0, len(lines)], lines)
        stream.write(pc.binary_join(all_lines, pa.scalar(line_end, lines.type))[0].as_buffer())
        stream.write(line_end.encode())
    return len(lines)


def _write_parquet(
    stream: pa.NativeFile, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> int:
    row_count, held = 0, []
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in batches:
            held.append(batch.cast(schema))
            row_count += len(batch)
            if sum(one.nbytes for one in held) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held = []
        writer.write_table(pa.Table.from_batches(held, schema))
    return row_count


def _blocks(file: Location) -> Iterator[bytes]:
    with file.open() as stream:
        yield from iter(partial(stream.read, _BLOCK_BYTES), b"")


def csv_content(
    rows: DataFrame, order: Sequence[str] = (), *, trusted: tuple[str, ...] = ()
) -> Content:
    """Format rows as CSV by RFC 4180. Lists and structs become JSON, and null an empty cell."""
    texts = [_cell(field, is_trusted=field.name in trusted) for field in rows.schema]
    lines = rows.select(*order, F.concat_ws(",", *texts).alias("line"))
    return Content(lines, order, header=",".join(rows.columns) + "\r\n", line_end="\r\n")


def _cell(field: StructField, *, is_trusted: bool) -> Column:
    value = F.col(field.name)
    if isinstance(field.dataType, ArrayType | StructType):
        # JSON has its own way to write a semicolon, and no other separator but the comma.
        marked = _replaced(F.to_json(value), f";({cells.INNER_FORMULA_START})", f"{_MARK}$1")
        text = F.replace(marked, F.lit(_MARK), F.lit(r"\u003b"))
    elif isinstance(field.dataType, StringType) and not is_trusted:
        text = _without_formulas(value)
    else:
        text = value.cast("string")
    quoted = F.concat(F.lit('"'), F.replace(text, F.lit('"'), F.lit('""')), F.lit('"'))
    return F.coalesce(F.when(text.rlike(cells.NEEDS_QUOTES), quoted).otherwise(text), F.lit(""))


def _without_formulas(text: Column) -> Column:
    """Does what `cells.escape_formulas` does. Rust cannot look ahead, hence the marks."""
    inner_formula = f"([{cells.OTHER_SEPARATORS}])({cells.INNER_FORMULA_START})"
    marked = _replaced(text, inner_formula, f"$1{_MARK}$2")
    inner = _replaced(_replaced(marked, f"{_MARK}({cells.INNER_HARMLESS})", "$1"), _MARK, "'")
    is_formula = text.rlike(f"{_UNICODE}^{cells.FORMULA_START}")
    is_formula &= ~text.rlike(rf"{_UNICODE}^{cells.HARMLESS}\z")
    return F.concat(F.when(is_formula, "'").otherwise(""), inner)


def _replaced(text: Column, pattern: str, replacement: str) -> Column:
    return F.regexp_replace(text, _UNICODE + pattern, replacement)
