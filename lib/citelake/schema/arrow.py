"""Makes Arrow tables of a given schema, from structs and from tables of an older schema."""

import io
from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec
import pyarrow as pa
import pyarrow.json

# Arrow's parser refuses a value of about a megabyte, whatever its block size.
_MAX_PARSED_LINE_LENGTH = 250_000


def table_of(structs: Iterable[object], schema: pa.Schema) -> pa.Table:
    return table_of_lines(list(map(msgspec.json.Encoder().encode, structs)), schema)


def table_of_lines(lines: Sequence[bytes], schema: pa.Schema) -> pa.Table:
    """Makes a table of JSON lines, which Arrow parses faster than it converts objects."""
    runs = groupby(lines, key=lambda line: len(line) > _MAX_PARSED_LINE_LENGTH)
    tables = [(_convert if is_long else _parse)(list(run), schema) for is_long, run in runs]
    return pa.concat_tables(tables) if tables else schema.empty_table()


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Casts the rows to the schema. A column that an older file lacks is null."""
    columns = [
        rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema.names).cast(schema)


def columns_of(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(rows.column_names, rows.columns, strict=True))


def _convert(lines: list[bytes], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([msgspec.json.decode(line) for line in lines], schema)


def _parse(lines: list[bytes], schema: pa.Schema) -> pa.Table:
    text = b"\n".join(lines)
    return pyarrow.json.read_json(
        io.BytesIO(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
