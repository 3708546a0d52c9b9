"""Force or forbid single links. An override names a reference by words, as its index can change."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.graph import rules
from citelake.lists.overrides import Override

_RULES = "line int, action string, citing_id string, reference string, work_id string"
_REASON = "override"


@dataclass(frozen=True)
class ResolvedOverrides:
    """Holds the overrides whose works the lake has, and a warning for each of the others."""

    rules: DataFrame
    lines: list[int]
    warnings: list[str]


def resolve_overrides(overrides: Sequence[Override], identifiers: DataFrame) -> ResolvedOverrides:
    """Look up the work_ids of the citing and cited work of each override."""
    spark = identifiers.sparkSession
    named = sorted({name for override in overrides for name in (override.citing, override.cited)})
    wanted = F.broadcast(spark.createDataFrame([(name,) for name in named], "identifier string"))
    found = identifiers.where("resolves").join(wanted, on="identifier", how="left_semi")
    work_ids = {row.identifier: row.work_id for row in found.collect()}

    rows, warnings = [], []
    for one in overrides:
        if unknown := [name for name in (one.citing, one.cited) if name not in work_ids]:
            warnings.append(f"line {one.line} is not applied: {unknown[0]} names no single work")
        else:
            citing_id, cited_id = work_ids[one.citing], work_ids[one.cited]
            rows.append((one.line, one.action, citing_id, one.reference, cited_id))
    lines = [row[0] for row in rows]
    return ResolvedOverrides(spark.createDataFrame(rows, _RULES), lines, warnings)


def apply_overrides(linked: DataFrame, resolved: ResolvedOverrides) -> DataFrame:
    """Apply the rules and add `override_line`. Of several, the first that forces a link wins."""
    rule = F.struct("line", "action", "work_id", _words(F.col("reference")).alias("words"))
    in_line_order = F.array_sort(F.collect_list(rule)).alias("rules")
    by_work = resolved.rules.groupBy("citing_id").agg(in_line_order)
    ruled = linked.join(F.broadcast(by_work), on="citing_id", how="left")
    ruled = ruled.withColumn("words", F.when(F.col("rules").isNotNull(), _words(_all_text())))

    fitting = F.filter("rules", lambda rule: F.size(F.array_except(rule.words, "words")) == 0)
    forcing = F.get(F.filter(fitting, lambda rule: rule.action == "force"), 0)
    forbidding = F.get(F.filter(fitting, lambda rule: rule.work_id == F.col("cited_id")), 0)
    ruled = ruled.withColumn("rule", F.coalesce(forcing, forbidding))

    applies, is_forced = F.col("rule").isNotNull(), F.col("rule.action") == "force"
    status = F.when(is_forced, rules.FORCED).when(applies, rules.FORBIDDEN)
    return ruled.withColumns(
        {
            "override_line": F.col("rule.line"),
            "cited_id": F.coalesce("rule.work_id", "cited_id"),
            "status": F.coalesce(status, "status"),
            "reason": F.when(applies, _REASON).otherwise(F.col("reason")),
            "score": F.when(is_forced, 1.0).otherwise(F.col("score")),
            "asserted_by": F.when(is_forced, _REASON).otherwise(F.col("asserted_by")),
        }
    )


def override_warnings(matches: DataFrame, resolved: ResolvedOverrides) -> list[str]:
    """Warn of each rule that changed nothing, or that forced more than it likely meant."""
    applied = matches.where(F.col("override_line").isNotNull())
    by_record = applied.groupBy("override_line", "status", "source", "record_id").count()
    most = by_record.groupBy("override_line", "status").agg(F.max("count"))
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for line, status, count in most.collect():
        counts[line][status] = count

    warnings = list(resolved.warnings)
    for line in resolved.lines:
        if line not in counts:
            warnings.append(f"line {line} fits no reference or link: check its words")
        elif (count := counts[line].get(rules.FORCED, 0)) > 1:
            warnings.append(f"line {line} forces {count} references of one list: give more words")
    return warnings


def _all_text() -> Column:
    names = F.transform("authors", lambda author: F.concat_ws(" ", author.given, author.family))
    fields = [F.col(name).cast("string") for name in rules.TEXT_FIELDS]
    return F.concat_ws(" ", names, *fields, "identifiers", "key")


def _words(text: Column) -> Column:
    return F.array_remove(F.split(F.lower(F.coalesce(text, F.lit(""))), r"[^\p{L}\p{N}]+"), "")
