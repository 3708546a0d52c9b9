"""Leads a `text:` id that is no longer in use to the work that its references now have.

An outside work's other ids are identifiers, which resolve by themselves.
"""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows
from citelake.engine.scratch import Materialize
from citelake.graph import rules
from citelake.graph.citations import REFERENCE_KEY
from citelake.graph.redirects import MAX_IDENTIFIERS

_RECORD = ["source", "record_id"]


def with_references(ids: DataFrame, citations: DataFrame, records: DataFrame) -> DataFrame:
    """Returns one row per `old_id`, with some of its references as its `identifiers`."""
    own = citations.join(ids.toDF("outside_id"), on="outside_id", how="left_semi")
    some = first_rows(own, "outside_id", *REFERENCE_KEY, count=MAX_IDENTIFIERS)
    named = some.join(records.select(*_RECORD, "checksum"), on=_RECORD, how="left")
    by_id = named.groupBy(F.col("outside_id").alias("old_id"))
    return by_id.agg(F.sort_array(F.collect_list(_reference_name())).alias("identifiers"))


def list_owners(
    redirects: DataFrame,
    matches: DataFrame,
    citations: DataFrame,
    records: DataFrame,
    materialize: Materialize,
) -> DataFrame:
    """Returns the `work_id`, in the lake or outside, of each reference that a redirect may name."""
    names = redirects.select(F.explode("identifiers").alias("name"))
    checksums = names.select(F.substring_index("name", " ", -1).alias("checksum"))
    chosen = records.select(*_RECORD, F.col("checksum").cast("string").alias("checksum"))
    chosen = materialize(chosen.join(checksums, on="checksum", how="left_semi"))

    linked = matches.where(F.col("status").isin(*rules.EDGE_STATUSES))
    cited = linked.select(*REFERENCE_KEY, "cited_id").union(
        citations.select(*REFERENCE_KEY, "outside_id")
    )
    found = cited.join(chosen, on=_RECORD, how="inner")
    return found.select(_reference_name().alias("identifier"), F.col("cited_id").alias("work_id"))


def _reference_name() -> Column:
    """Ends with the record's checksum, since an index means another reference in a changed list."""
    return F.concat_ws(" ", *(F.col(one).cast("string") for one in (*REFERENCE_KEY, "checksum")))
