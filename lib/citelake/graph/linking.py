"""Link references to works: by identifier where that works, else by fuzzy matching."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType

from citelake.engine.backend import Batches
from citelake.graph import rules
from citelake.graph.fuzzy import Materialize, match_fuzzily
from citelake.matching.schema import REFERENCES
from citelake.progress import step

_FUZZY_VERDICT = "struct<work_id: string, status: string, reason: string, score: double>"


@dataclass(frozen=True)
class SparkCatalog:
    works: DataFrame
    identifiers: DataFrame
    keys: DataFrame | None  # None turns fuzzy matching off


def link_references(
    references: DataFrame, catalog: SparkCatalog, materialize: Materialize
) -> DataFrame:
    """Add `cited_id`, `identifier`, `status`, `reason` and `score` to each reference."""
    step("Linking references by identifier")
    # The numbers differ from run to run, but only ever join this stored frame to itself.
    numbered = references.withColumn("reference_id", F.monotonically_increasing_id())
    references = materialize(with_identifiers(numbered))
    by_identifier = _resolve(references, catalog.identifiers)
    resolved = materialize(references.join(by_identifier, on="reference_id", how="left"))

    if catalog.keys is None:
        return _with_verdict(resolved.withColumn("fuzzy", F.lit(None).cast(_FUZZY_VERDICT)))

    step("Matching the other references by their text")
    has_only_isbn = F.get("identifiers", 0).startswith(rules.ISBN)
    pending = resolved.where((F.col("exact.work_id").isNull() | has_only_isbn) & has_text())
    pending = pending.select("reference_id", "identifiers", *REFERENCES.names)
    verdicts = materialize(match_fuzzily(pending, catalog.works, catalog.keys, materialize))
    fuzzy = _accepted(verdicts, catalog.works)
    return _with_verdict(resolved.join(fuzzy, on="reference_id", how="left"))


def doi_of(identifier: Column) -> Column:
    """Extract the DOI from a work_id or identifier, or null if it is no DOI."""
    return F.when(identifier.startswith("doi:"), F.substr(identifier, F.lit(len("doi:") + 1)))


def has_text() -> Column:
    return reduce(or_, [F.col(name).isNotNull() for name in rules.TEXT_FIELDS])


def with_identifiers(references: DataFrame) -> DataFrame:
    """Add `identifiers`, most trusted first. The first `field_count` come from fields."""

    @F.pandas_udf(ArrayType(StringType()))  # type: ignore[call-overload]
    def find_in(texts: pd.Series) -> pd.Series:
        return texts.map(rules.identifiers_in, na_action="ignore").astype(object)

    fields = [F.concat(F.lit(prefix), name) for name, prefix in rules.IDENTIFIER_FIELDS.items()]
    in_fields = F.array_distinct(F.filter(F.array(*fields), F.isnotnull))
    text = F.concat_ws(" ", "unstructured", "url")
    # Python gets null for the many texts that cannot hold an identifier.
    in_text = F.coalesce(find_in(F.when(text.rlike(rules.MAY_HOLD_IDENTIFIER), text)), F.array())
    references = references.withColumn("identifiers", F.array_union(in_fields, in_text))

    others = F.filter("identifiers", lambda identifier: ~identifier.startswith(rules.ISBN))
    has_others = F.size(others) > 0
    is_isbn_dropped = has_others & F.col("isbn").isNotNull()
    return references.withColumns(
        {
            "identifiers": F.when(has_others, others).otherwise(F.col("identifiers")),
            "field_count": F.size(in_fields) - is_isbn_dropped.cast("int"),
        }
    )


def _resolve(references: DataFrame, work_identifiers: DataFrame) -> DataFrame:
    """Return one row per reference with a known identifier. work_id is null if works share it."""
    # With no aggregation right before the join, Spark can split a much cited identifier's rows.
    shared = work_identifiers.where(~F.col("resolves")).select("identifier").distinct()
    resolving = work_identifiers.where("resolves").select("identifier", "work_id")
    targets = resolving.unionByName(shared, allowMissingColumns=True)
    tried = references.select("reference_id", F.posexplode("identifiers").alias("at", "identifier"))
    found = tried.join(targets, on="identifier", how="inner")
    best = F.min(F.struct(F.isnull("work_id").alias("is_shared"), "at", "work_id"))
    return found.groupBy("reference_id").agg(best.alias("exact"))


def _accepted(verdicts: DataFrame, works: DataFrame) -> DataFrame:
    """Filter the fuzzy verdicts: a reference with an identifier needs a `rules.fallback_reason`."""
    has_identifiers = F.size("identifiers") > 0
    fuzzy_links = verdicts.where(has_identifiers & (F.col("status") == rules.STRONG))
    own = works.select("work_id", F.struct(*rules.WORK_IDENTIFIER_FIELDS).alias("work"))
    schema = "reference_id long, work_id string, status string, score double, reason string"
    fallbacks = fuzzy_links.join(own, on="work_id", how="inner").mapInArrow(
        _add_fallback_reason, schema
    )
    accepted = verdicts.where(~has_identifiers).drop("identifiers").unionByName(fallbacks.dropna())
    verdict = F.struct("work_id", "status", "reason", "score")
    return accepted.select("reference_id", verdict.alias("fuzzy"))


def _add_fallback_reason(batches: Batches) -> Batches:
    for batch in batches:
        arguments = batch.select(["identifiers", "work", "reason", "score"]).to_pylist()
        reasons = pa.array([rules.fallback_reason(**row) for row in arguments], pa.string())
        kept = batch.select(["reference_id", "work_id", "status", "score"])
        yield kept.append_column("reason", reasons)


def _with_verdict(references: DataFrame) -> DataFrame:
    """Combine the exact and the fuzzy result into each reference's final columns."""
    cited_id = F.coalesce("fuzzy.work_id", "exact.work_id")
    is_exact = F.coalesce(F.col("exact.work_id") == cited_id, F.lit(False))
    is_fuzzy = F.col("fuzzy").isNotNull() & ~is_exact
    is_shared = F.col("exact").isNotNull()
    has_identifiers = F.size("identifiers") > 0

    at = F.coalesce("exact.at", F.lit(0))
    is_in_text = at >= F.col("field_count")
    kind = F.substring_index(F.get("identifiers", at), ":", 1)
    identifier_reason = F.concat(kind, F.when(is_in_text, rules.IN_TEXT).otherwise(""))
    dois = F.filter("identifiers", lambda identifier: identifier.startswith("doi:"))
    # Of a DOI's two forms, the repaired one is likelier to be another reference's too.
    doi = F.coalesce(F.concat(F.lit("doi:"), "doi"), F.get(dois, 0))
    identifier = F.coalesce(F.when(~is_exact, doi), F.get("identifiers", at))

    status = (
        F.when(is_exact, rules.EXACT)
        .when(is_fuzzy, F.col("fuzzy.status"))
        .when(is_shared, rules.AMBIGUOUS)
        .when(has_identifiers, rules.EXTERNAL)
        .otherwise(rules.UNMATCHED)
    )
    reason = (
        F.when(is_fuzzy, F.col("fuzzy.reason"))
        .when(is_shared & ~is_exact, F.concat(F.lit(rules.SHARED), kind))
        .when(has_identifiers, identifier_reason)
        .when(has_text(), "no_identifier")
        .otherwise(rules.NO_TEXT)
    )
    asserted_by = (
        F.when(is_fuzzy & cited_id.isNotNull(), "citelake")
        .when(has_identifiers & is_in_text, "text")
        .when(has_identifiers, F.col("asserted_by"))
    )
    verdict = {
        "cited_id": cited_id,
        "identifier": identifier,
        "status": status,
        "reason": reason,
        "score": F.when(is_exact, 1.0).otherwise(F.col("fuzzy.score")),
        "asserted_by": asserted_by,
    }
    return references.withColumns(verdict).drop("exact", "fuzzy", "field_count", "reference_id")
