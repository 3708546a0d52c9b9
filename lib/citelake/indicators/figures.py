"""The stage that gathers what each source has worked out about each work."""

from citelake.schema import columns as c
from citelake.schema.columns import DOUBLE, LONG, STRING, Column
from citelake.schema.tables import KIB, Table

SOURCE_FIGURES = Table(
    "source_figures",
    "a work and a source, with that source's own figures for it",
    (
        c.WORK_ID,
        c.SOURCE,
        Column("cited_by_count", LONG, "The citations that the source counts; null if absurd"),
        Column("open_access", STRING, "diamond, gold, green, hybrid, bronze or closed"),
        Column("topic", STRING, "The work's primary topic"),
        Column("fwci", DOUBLE, "The field-weighted citation impact; 1 is the average"),
        Column("date", STRING, "The ISO day on which the figures held, if the source says"),
    ),
    sort_by=("work_id", "source"),
    row_group_bytes=256 * KIB,
)
