"""Groups the works that their sources declare to be versions of each other."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.scratch import Materialize

MAX_RELATIONS = 50  # to or from one work or identifier; more make it a hub
MAX_STEPS = 6  # from a work to the published version
MAX_GROUP = 100

_FORMS = ("preprint", "manuscript", "version", "translation")
_FORMS_IN_FRBR = ("expression", "manifestation", "format")
SAME_WORK_RELATIONS = (
    *(f"is-{form}-of" for form in _FORMS + _FORMS_IN_FRBR),
    *(f"has-{form}" for form in _FORMS + _FORMS_IN_FRBR),
    *("is-new-version-of", "is-previous-version-of", "is-variant-form-of", "is-original-form-of"),
    *("replaces", "is-replaced-by", "is-same-as", "is-identical-to"),
)
# A URL or an ISSN may be that of a whole site or journal.
_NAMES_ONE_WORK = "^(doi|pmid|pmcid|arxiv):"


def group_declared(
    records: DataFrame, identifiers: DataFrame, works: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per related `work`, with its group's first work as `head`.

    Both are values of `precedence`. The head is null where a cap left the work out.
    """
    edges = materialize(_edges(_relations(records, identifiers, works)))
    kept = edges.where(~F.col("is_capped"))
    # Each work is its own neighbour, so that a pass reads the one before it only once.
    own = edges.select("work", F.col("work").alias("neighbour")).distinct()
    neighbours = materialize(kept.select("work", "neighbour").unionByName(own))

    heads = neighbours.groupBy("work").agg(F.min("neighbour").alias("head"))
    for _ in range(MAX_STEPS - 1):
        offered = neighbours.join(
            heads.withColumnRenamed("work", "neighbour"), "neighbour", "inner"
        )
        heads = offered.groupBy("work").agg(F.min("head").alias("head"))

    group = Window.partitionBy("head")
    # At the far end of a long chain, a work's head has itself found a better one.
    has_its_head = F.min("work").over(group) == F.col("head")
    size = F.count("*").over(group)
    head = F.when(has_its_head & size.between(2, MAX_GROUP), F.col("head"))
    return materialize(heads.select("work", head.alias("head")))


def _relations(records: DataFrame, identifiers: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per `work` and `target`, and the `target_work` if the lake has it."""
    record = F.concat_ws(":", "source", "record_id").alias("identifier")
    stated = records.select(record, F.inline("relations"))
    stated = stated.where(F.col("type").isin(*SAME_WORK_RELATIONS))

    numbers = works.select("work_id", F.col("precedence").alias("work"))
    known = identifiers.where("resolves").join(numbers, on="work_id", how="inner")
    targets = known.select(F.col("identifier").alias("target"), F.col("work").alias("target_work"))
    of_works = stated.join(known, on="identifier", how="inner").select("work", "target").distinct()
    resolved = of_works.join(targets, on="target", how="left")
    return resolved.where(F.col("target_work").isNotNull() | F.col("target").rlike(_NAMES_ONE_WORK))


def _edges(relations: DataFrame) -> DataFrame:
    """Returns each pair of related works in both directions, and whether either is a hub."""
    # The first work that names a target outside the lake stands in for it.
    other = F.coalesce("target_work", F.min("work").over(Window.partitionBy("target")))
    pairs = relations.select("work", other.alias("other")).where(F.col("work") != F.col("other"))
    directions = [
        F.struct(F.col(a).alias("work"), F.col(b).alias("neighbour"))
        for a, b in (("work", "other"), ("other", "work"))
    ]
    edges = pairs.select(F.inline(F.array(*directions))).distinct()
    degrees = [F.count("*").over(Window.partitionBy(end)) for end in ("work", "neighbour")]
    return edges.withColumn("is_capped", F.greatest(*degrees) > MAX_RELATIONS)
