"""Declares the table of the jobs that have run on a lake."""

import msgspec
import pyarrow as pa

from citelake.schema.columns import DOUBLE, LONG, STRING, Column, arrow_type
from citelake.schema.tables import Table


class Work(msgspec.Struct):
    """A stage that a job built, or other work such as an ingest."""

    name: str
    seconds: float | None = None
    engine: str | None = None
    input_row_count: int | None = None
    input_bytes: int | None = None
    output_row_count: int | None = None
    output_bytes: int | None = None


RUNS = Table(
    "runs",
    "a job that has held the lake's lock",
    (
        Column("number", LONG, "The job's place in order, from 1"),
        Column("job", STRING, "The command, or the method of Pipeline"),
        Column("outcome", STRING, "done, partial, failed, interrupted or killed"),
        Column("problem", STRING, "The first problem; of an unforeseen error, only its type"),
        Column("started_at", STRING, "When it took the lock"),
        Column("finished_at", STRING, "When it ended"),
        Column("seconds", DOUBLE, "How long it took"),
        Column("engine", STRING, "embedded or spark, whichever it used last"),
        Column("release", STRING, "The version of citelake"),
        Column("output_row_count", LONG, "The rows that it committed, to all tables"),
        Column("output_bytes", LONG, "The size of their Parquet files"),
        Column(
            "stages",
            pa.list_(arrow_type(Work)),
            "The stages that it built, and work such as ingest, in order. The input is the whole "
            "of a stage's tables, or the files to check",
        ),
    ),
    sort_by=("number",),
)
