"""Defines the export formats: which tables each reads, and which rows it writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.export.biblioref import as_biblioref
from citelake.export.changes import changes_since
from citelake.export.files import Content, csv_content
from citelake.export.opencitations import as_opencitations
from citelake.graph.citations import REFERENCE_KEY, doi_of
from citelake.graph.tables import CITATIONS, MATCHES, WORK_IDENTIFIERS, WORKS
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.queries.citations import dois_lacking, external_edges
from citelake.queries.conflicts import list_conflicts
from citelake.schema.tables import RECORDS, Table

GRAPH_FORMATS = ("doi-pairs", "biblioref", "opencitations")
TABLE_FORMATS = ("csv", "parquet")
SUFFIXES = {
    "doi-pairs": ".tsv",
    "biblioref": ".jsonl",
    "opencitations": ".csv",
    "conflicts": ".csv",
    "dois": ".txt",
    "csv": ".csv",
    "parquet": ".parquet",
}
_PAIR = ["citing_doi", "cited_doi"]

Read = Callable[[Table], DataFrame]


@dataclass(frozen=True)
class Export:
    """Holds a format and its options."""

    format: str
    table: Table  # the one to write, or the main one that the format reads
    include_external: bool = False
    sources: Sequence[str] = ()
    lacking: Sequence[str] = ()
    since: int | None = None  # for `citation_changes`: the build that a copy has
    until: int = 0  # and the one that it is to have

    def content(self, read: Read) -> Content:
        if self.format == "doi-pairs":
            line = F.concat_ws("\t", *_PAIR)
            return Content(self._pairs(read).withColumn("line", line), _PAIR)
        if self.format == "opencitations":
            rows = as_opencitations(self._pairs(read), read(WORKS))
            # A negative timespan starts with a minus, but is no formula and must not be escaped.
            return csv_content(rows, ["citing", "cited"], trusted=("timespan",))
        if self.format == "biblioref":
            matches, records, identifiers = map(read, (MATCHES, RECORDS, WORK_IDENTIFIERS))
            rows = as_biblioref(matches, records, identifiers, self.include_external)
            return Content(rows, ["citing_id", *REFERENCE_KEY])
        if self.format == "conflicts":
            rows = list_conflicts(*map(read, (MATCHES, RECORDS, WORKS, WORK_IDENTIFIERS)))
            return csv_content(rows, ["citing_id", *REFERENCE_KEY])
        if self.format == "dois" and self.table is OUTSIDE_WORKS:
            rows = read(self.table).withColumn("line", doi_of(F.col("outside_id")))
            rows = rows.select("line", (-F.col("cited_by_count")).alias("rarity")).dropna()
            return Content(rows, ["rarity", "line"])
        if self.format == "dois":
            dois = dois_lacking(read(RECORDS), self.sources, self.lacking)
            return Content(dois.toDF("line"), ["line"])
        since = self.since
        rows = read(self.table) if since is None else changes_since(read, since, self.until)
        rows = rows.select(self.table.column_names)
        if self.format == "csv":
            return csv_content(rows)
        return Content(rows, schema=self.table.arrow_schema)

    def _pairs(self, read: Read) -> DataFrame:
        pairs = read(CITATIONS).select(_PAIR)
        if self.include_external:
            pairs = pairs.unionByName(external_edges(read(MATCHES)).select(_PAIR))
        return pairs.dropna()
