"""The two tables that the matcher takes, and the one that it gives."""

import pyarrow as pa

AUTHORS = pa.list_(
    pa.struct([("given", pa.string()), ("family", pa.string()), ("orcid", pa.string())])
)

WORKS = pa.schema(
    [
        ("work_number", pa.int64()),  # dense, in work_id order: the join key and the last tie-break
        ("work_id", pa.string()),
        ("doi", pa.string()),
        ("type", pa.string()),
        ("title", pa.string()),
        ("subtitle", pa.string()),
        ("authors", AUTHORS),
        ("year", pa.int32()),
        ("container", pa.string()),
        ("container_short", pa.string()),
        ("volume", pa.string()),
        ("issue", pa.string()),
        ("first_page", pa.string()),
        ("last_page", pa.string()),
        ("sources", pa.list_(pa.string())),
    ]
)

REFERENCES = pa.schema(
    [
        ("unstructured", pa.string()),
        ("title", pa.string()),
        ("authors", AUTHORS),
        ("year", pa.int32()),
        ("container", pa.string()),
        ("volume", pa.string()),
        ("issue", pa.string()),
        ("first_page", pa.string()),
    ]
)

VERDICTS = pa.schema(
    [
        ("work_number", pa.int64()),
        ("work_id", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("score", pa.float64()),
    ]
)


def conform(table: pa.Table | pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The schema's columns in one piece and in its exact types. Absent columns are null."""
    columns = []
    for field in schema:
        if field.name not in table.schema.names:
            columns.append(pa.nulls(table.num_rows, field.type))
            continue
        column = table.column(field.name).cast(field.type)
        columns.append(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
    return pa.RecordBatch.from_arrays(columns, schema=schema)
