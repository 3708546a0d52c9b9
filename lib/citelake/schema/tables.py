"""What declares a table, and the tables that ingest fills. Each stage declares its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from citelake.schema import columns as c
from citelake.schema.arrow import require_columns
from citelake.schema.columns import BOOLEAN, INT, LONG, STRING, Column

KIB = 1024
# The state file, not age, decides which versions are still needed.
_FOREVER = "interval 36500 days"
TABLE_PROPERTIES = {
    "dataSkippingNumIndexedCols": "5",
    "deletedFileRetentionDuration": _FOREVER,
    "logRetentionDuration": _FOREVER,
}


@dataclass(frozen=True)
class Table:
    name: str
    row: str  # what one row is
    columns: tuple[Column, ...]
    partition_by: tuple[str, ...] = ()
    sort_by: tuple[str, ...] = ()
    also_sorted_by: tuple[str, ...] = ()  # columns that rise with the first of sort_by
    # A look-up in a sorted table reads whole row groups, so there they are small.
    row_group_bytes: int = 64 * KIB * KIB
    # Unless 0, each file gets a copy in pages of this size before compression: see `lake.pages`.
    page_bytes: int = 0

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def sorted_columns(self) -> tuple[str, ...]:
        return self.sort_by[:1] + self.also_sorted_by

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def of_rows(self, rows: Sequence[Mapping[str, object]]) -> pa.Table:
        """Makes an Arrow table of rows that each name all of its columns, and no others."""
        for names in {tuple(row) for row in rows}:
            require_columns(self.name, self.column_names, names)
        return pa.Table.from_pylist(rows, self.arrow_schema)

    @property
    def layout(self) -> list[object]:
        """All that decides how its rows are stored. A change makes its stage stale."""
        columns = [(column.name, str(column.type)) for column in self.columns]
        return [self.name, columns, self.partition_by, self.sort_by]


INGEST_LOG = Table(
    "ingest_log",
    "a version, a deletion or a reject that ingest read, or a file that it opened (internal)",
    (
        c.SOURCE,
        Column(
            "kind", STRING, "version, deletion, reject, file, or alias for a known file found again"
        ),
        Column("reading", LONG, "The ingest that wrote the row; later ones have greater numbers"),
        Column("position", LONG, "The row's number within that ingest; the last tie-break"),
        c.PATH,
        Column("record_id", STRING, "The source's own identifier of the record"),
        c.REPOSITORY,
        c.VERSION,
        Column("digest", LONG, "A checksum of the whole entry, below the rank of its reader"),
        *c.RECORD_CONTENT,
        *c.REJECT_DETAILS,
        Column("file", c.FILE_RESULT, "How the reading of a file ended"),
        Column("found_at", STRING, "For a file or an alias: where it lay, if not at path"),
        Column("checksum", STRING, "For a file or an alias: of its bytes, by which it is known"),
        *c.LATER_RECORD_CONTENT,
        Column("is_unverified", BOOLEAN, "From compressed data that ends before its checksum"),
        c.MERGED_INTO,
        Column("content_checksum", LONG, "For a version: of all but its version and figures"),
        c.FIGURES,
    ),
    partition_by=("source", "kind"),
)

RECORDS = Table(
    "records",
    "a source's current, live record",
    (
        *(c.SOURCE, c.RECORD_ID, *c.RECORD_CONTENT, c.REPOSITORY),
        Column("version", STRING, "A version that had this content; a later one may have it too"),
        *c.LATER_RECORD_CONTENT,
        Column("checksum", LONG, "It tells whether the record's content has changed"),
        Column("reference_count", INT, "The length of refs"),
    ),
    partition_by=("source",),
)

MERGED_RECORDS = Table(
    "merged_records",
    "a record that its source has merged into another, and deleted",
    (c.SOURCE, c.RECORD_ID, c.MERGED_INTO),
    partition_by=("source",),
)

REJECTS = Table(
    "rejects",
    "input that could not be read",
    (c.SOURCE, c.PATH, *c.REJECT_DETAILS),
    partition_by=("source",),
)
