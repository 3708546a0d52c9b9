"""The edges that a copy of the graph must add and remove to catch up with a later build."""

from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.errors import UsageError
from citelake.graph.stage import STAGE as GRAPH
from citelake.graph.tables import CITATION_CHANGES, CITATIONS, GAINED, LOST
from citelake.queries.view import LakeView
from citelake.schema.tables import Table

_EDGE = ["citing_id", "cited_id"]


def starting_build(view: LakeView, since: str) -> int:
    """Returns the number of the build that a user names, if the changes since then are known."""
    summary = view.summary_of(GRAPH)
    assert summary is not None
    number = int(since) if since.strip().isdecimal() else LakeView(view.folder, since).build_number
    if number and number > summary.build_number:
        raise UsageError(
            f"build {number} is later than build {summary.build_number}, which is to be exported: "
            "`citelake status` shows the builds' numbers"
        )
    if number and number < summary.changes_since:
        raise UsageError(
            f"the lake lost a table or its state, and lists changes only since build "
            f"{summary.changes_since}: start a new copy with --since 0"
        )
    return number or 0


def changes_since(read: Callable[[Table], DataFrame], since: int, until: int) -> DataFrame:
    """Returns one row per edge that only one of the two builds has. Build 0 has none."""
    if since == 0:
        labels = F.lit(GAINED).alias("change"), F.lit(until).alias("build")
        return read(CITATIONS).select(*_EDGE, *labels)
    later = read(CITATION_CHANGES).where(F.col("build") > since)
    balance = F.sum(F.when(F.col("change") == GAINED, 1).otherwise(-1))
    edges = later.groupBy(_EDGE).agg(balance.alias("balance"), F.max("build").alias("build"))
    change = F.when(F.col("balance") > 0, GAINED).otherwise(LOST)
    return edges.where(F.col("balance") != 0).select(*_EDGE, change.alias("change"), "build")
