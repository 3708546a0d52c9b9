"""Structs into Arrow by way of JSON, which Arrow parses faster than it converts objects."""

import io
from collections.abc import Iterable, Sequence

import msgspec
import pyarrow as pa
import pyarrow.json


def table_of(structs: Iterable[object], schema: pa.Schema) -> pa.Table:
    return table_of_lines(list(map(msgspec.json.Encoder().encode, structs)), schema)


def table_of_lines(lines: Sequence[bytes], schema: pa.Schema) -> pa.Table:
    """Fields that the schema lacks are left out."""
    if not lines:
        return schema.empty_table()
    text = b"\n".join(lines)
    return pyarrow.json.read_json(
        io.BytesIO(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
