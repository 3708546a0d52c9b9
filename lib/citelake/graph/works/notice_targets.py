"""Sends each notice to the work that it describes, where its identifier names another."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.engine.groups import only_value
from citelake.engine.scratch import Materialize
from citelake.graph.works.identity import letters_of, prefixed, record_identifier
from citelake.graph.works.shared_identifiers import description
from citelake.matching.comparison import CONTRADICTS, compare
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE

_QUOTING = (
    r"(?i)^(?:retraction|retracted|withdrawal|correction|erratum|corrigendum|expression of concern)"
    r"(?: notice| note| statement)?(?: to| for| of)? ?[:“\"‘] ?(.+)"
)
_LINK = ["work", "notice"]


def with_refusing_records(claims: DataFrame, refusals: DataFrame) -> DataFrame:
    """Moves each claim from an identifier that its record had to give up to that record.

    Crossref's claim of the same notice for that identifier is the same mistake, and is left out.
    """
    refused = refusals.select(record_identifier(), "identifier").toDF("record", "work")
    moved = claims.join(refused, on=refused.columns, how="left_semi")
    repeated = moved.select(*_LINK, F.lit("crossref").alias("source"))
    others = claims.join(refused, on=refused.columns, how="left_anti")
    others = others.join(repeated, on=repeated.columns, how="left_anti")
    return others.unionByName(moved.withColumn("work", F.col("record")))


def with_quoted_works(claims: DataFrame, records: DataFrame, materialize: Materialize) -> DataFrame:
    """Moves the claims of each notice whose title quotes another work than its DOI names.

    A notice's title may also be its own, so a claim goes only to the one work that has the quoted
    title. Without one it stays, unless it is on a whole supplement.
    """
    is_by_notice = F.col("notice") == F.col("stated_by")
    quoted = F.regexp_extract("title", _QUOTING, 1).alias("quoted")
    quoting = claims.where(is_by_notice).select(*_LINK, quoted).distinct()
    quoting = quoting.where(F.length(letters_of("quoted")) >= MIN_DISTINCTIVE_TITLE)
    if quoting.isEmpty():
        return claims

    # A notice of several works quotes only the first.
    target_count = F.count("*").over(Window.partitionBy("notice"))
    quoting = quoting.withColumn("n", target_count).where(F.col("n") == 1).drop("n")
    registered = records.where(F.col("source") == "crossref")
    targets = registered.select(prefixed("doi").alias("work"), description().alias("target"))
    pairs = quoting.join(targets, on="work", how="inner")
    schema = "work string, notice string, quoted string, is_contradicted boolean"
    doubtful = materialize(pairs.mapInArrow(_differing, schema))
    if doubtful.isEmpty():
        return claims

    titled = records.select("work_id", letters_of("title").alias("letters"))
    named = doubtful.withColumn("letters", letters_of("quoted")).join(titled, "letters", "left")
    others = F.when(F.col("work_id") != F.col("notice"), F.col("work_id"))
    found = named.groupBy(*_LINK, "is_contradicted").agg(only_value(others).alias("quoted_id"))
    marked = claims.join(found, on=_LINK, how="left")
    stays = F.col("quoted_id").isNotNull() | ~F.col("is_contradicted").eqNullSafe(True)
    moved = marked.where(stays).withColumn("work", F.coalesce("quoted_id", "work"))
    return materialize(moved.select(claims.columns))


def _differing(batches: Batches) -> Batches:
    """Keeps the notices that quote another title than their target's."""
    for pairs in filter(len, batches):
        targets = pa.Table.from_struct_array(pairs["target"])
        found = compare(pa.table({"title": pairs["quoted"]}), targets)
        # By its title alone, a work contradicts only a collection or a book.
        is_whole = pc.and_not(found.verdict == CONTRADICTS, found.is_part)
        marked = pairs.drop_columns("target").append_column("is_contradicted", is_whole)
        yield marked.filter(found.fields["title"] == CONTRADICTS)
