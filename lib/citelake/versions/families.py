"""Forms families from the relations that sources declare, and then from inferred links.

Works are named by their `precedence` until the families are complete.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows
from citelake.engine.pointers import follow_pointers
from citelake.engine.scratch import Materialize
from citelake.graph.rules import WORK_IDENTIFIER_FIELDS
from citelake.versions.precedence import Kind, kind_of

# Neither this nor MAX_GROUP counts confirmed versions, of which software can have thousands.
MAX_RELATIONS = 50  # to or from one work or identifier; more make it a hub
MAX_STEPS = 6  # from a work to the published version
MAX_GROUP = 100
# From a preprint to a conference paper to an article, by way of a duplicate of each.
MAX_LINKS = 5

_FORMS = ("preprint", "manuscript", "version", "translation")
_FORMS_IN_FRBR = ("expression", "manifestation", "format")
SAME_WORK_RELATIONS = (
    *(f"is-{form}-of" for form in _FORMS + _FORMS_IN_FRBR),
    *(f"has-{form}" for form in _FORMS + _FORMS_IN_FRBR),
    *("is-new-version-of", "is-previous-version-of", "is-variant-form-of", "is-original-form-of"),
    *("replaces", "is-replaced-by", "is-same-as", "is-identical-to"),
)
# A URL or an ISSN may be that of a whole site or journal.
_NAMES_ONE_WORK = f"^({'|'.join(WORK_IDENTIFIER_FIELDS)}):"
# Many servers give each version of a preprint a DOI, which ends as in `/v2` or `.v2`.
_NUMBERED_VERSION = r"^(10\.[^/]+/.+)[-./_]v[0-9]{1,2}$"


def group_declared(
    records: DataFrame, identifiers: DataFrame, works: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per related `work`, with its group's first work as `head`.

    The head is null where a cap left the work out.
    """
    edges = materialize(_edges(_relations(records, identifiers, works)))
    kept = edges.where(~F.col("is_capped"))
    # Each work is its own neighbour, so that a pass reads the one before it only once.
    own = edges.select("work", F.col("work").alias("neighbour")).distinct()
    neighbours = materialize(kept.select("work", "neighbour").unionByName(own))

    heads = neighbours.groupBy("work").agg(F.min("neighbour").alias("head"))
    for _ in range(MAX_STEPS - 1):
        offered = neighbours.join(heads.toDF("neighbour", "head"), on="neighbour", how="inner")
        heads = offered.groupBy("work").agg(F.min("head").alias("head"))

    confirmed = edges.groupBy("work").agg(F.max("is_confirmed").alias("is_confirmed"))
    heads = heads.join(confirmed, on="work", how="inner")
    group = Window.partitionBy("head")
    # At the far end of a long chain, a work's head has itself found a better one.
    has_its_head = F.min("work").over(group) == F.col("head")
    has_fit_size = (F.count("*").over(group) > 1) & (_unconfirmed().over(group) <= MAX_GROUP)
    head = F.when(has_its_head & has_fit_size, F.col("head"))
    return materialize(heads.select("work", head.alias("head")))


def form_families(
    groups: DataFrame, links: DataFrame, reposted: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per `work` that joins a `family`, which is null if a cap left it out.

    The published versions themselves have no rows.
    """
    reposted = materialize(_reposted_heads(groups, reposted))
    parents = materialize(_choose_parents(groups, links, reposted))
    members = groups.join(parents.select(F.col("head").alias("work")), on="work", how="full")
    start = F.coalesce("head", "work")
    members = members.withColumns({"family": start, "score": F.lit(1.0)})
    members = follow_pointers(members, "family", parents, MAX_LINKS)
    further = parents.select(F.col("head").alias("family"), "parent")
    members = members.join(further, on="family", how="left")

    is_alone = F.col("work") == F.col("family")
    is_published = is_alone & F.col("head").isNotNull()
    family = F.when(F.col("parent").isNull() & ~is_alone, F.col("family"))
    basis = F.when(F.col("family") == start, "declared").otherwise("inferred")
    return members.where(~is_published).select(
        "work", family.alias("family"), basis.alias("basis"), "score"
    )


def as_work_versions(members: DataFrame, works: DataFrame) -> DataFrame:
    """Adds each family's published version, with its surest member's basis, and names the works."""
    members = members.where(F.col("family").isNotNull())
    published = members.groupBy("family").agg(
        F.min("basis").alias("basis"), F.max("score").alias("score")
    )
    rows = members.unionByName(published.withColumn("work", F.col("family")))
    ids = works.select("precedence", "work_id")
    rows = rows.join(ids.toDF("work", "work_id"), on="work", how="inner")
    rows = rows.join(ids.toDF("family", "family_id"), on="family", how="inner")
    return rows.drop("work", "family")


def count_members(members: DataFrame) -> DataFrame:
    has_joined = F.col("family").isNotNull()
    return members.agg(
        F.count_distinct("family").alias("family_count"),
        F.count(F.when(has_joined & (F.col("basis") == "declared"), 1)).alias("declared_count"),
        F.count(F.when(has_joined & (F.col("basis") == "inferred"), 1)).alias("inferred_count"),
        F.count(F.when(~has_joined, 1)).alias("capped_count"),
    )


def between_families(edges: DataFrame, versions: DataFrame) -> DataFrame:
    """Returns one row per citing and cited family, under the ids of their published versions."""
    for end in ("citing_id", "cited_id"):
        edges = follow_pointers(edges, end, versions.select("work_id", "family_id"), steps=1)
    between = edges.where(F.col("citing_id") != F.col("cited_id"))
    return between.select("citing_id", "cited_id").distinct()


def _relations(records: DataFrame, identifiers: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per `work`, `type` and `target`, and the `target_work` if the lake has it."""
    record = F.concat_ws(":", "source", "record_id").alias("identifier")
    stated = records.select(record, F.inline("relations"))
    stated = stated.where(F.col("type").isin(*SAME_WORK_RELATIONS))
    is_numbered = (F.col("type") == "posted-content") & F.col("doi").rlike(_NUMBERED_VERSION)
    stem = F.regexp_replace("doi", _NUMBERED_VERSION, "doi:$1")
    numbered = records.where(is_numbered).select(record, F.lit("is-version-of"), stem)
    stated = stated.unionByName(numbered.toDF("identifier", "type", "target"))

    creator = F.get("authors", 0)["family"].alias("creator")
    numbers = works.select("work_id", F.col("precedence").alias("work"), creator)
    known = identifiers.where("resolves").join(numbers, on="work_id", how="inner")
    known = known.select("identifier", "work", "creator")
    of_works = stated.join(known, on="identifier", how="inner").drop("identifier")
    targets = known.toDF("target", "target_work", "target_creator")
    resolved = of_works.join(targets, on="target", how="left")
    return resolved.where(F.col("target_work").isNotNull() | F.col("target").rlike(_NAMES_ONE_WORK))


def _edges(relations: DataFrame) -> DataFrame:
    """Returns each pair of related works in both directions, and whether a hub cuts it.

    Versions are confirmed if each names the other, or if they have the same first author.
    """
    # The first work that names a target outside the lake stands in for it.
    by_target = Window.partitionBy("target").orderBy("work")
    is_outside = F.col("target_work").isNull()
    other = F.when(is_outside, F.first("work").over(by_target)).otherwise(F.col("target_work"))
    creator = F.when(is_outside, F.first("creator").over(by_target))
    has_its_creator = F.col("creator") == creator.otherwise(F.col("target_creator"))
    pairs = relations.select(
        *("work", other.alias("other"), has_its_creator.alias("has_its_creator")),
        F.when(F.col("type").contains("version"), F.col("work")).alias("called_version_by"),
    )
    directions = [
        F.struct(F.col(a).alias("work"), F.col(b).alias("neighbour"))
        for a, b in (("work", "other"), ("other", "work"))
    ]
    edges = pairs.where(F.col("work") != F.col("other")).select(
        F.inline(F.array(*directions)), "has_its_creator", "called_version_by"
    )

    one, another = F.min("called_version_by"), F.max("called_version_by")
    is_confirmed = one.isNotNull() & ((one != another) | F.max("has_its_creator"))
    by_pair = edges.groupBy("work", "neighbour")
    edges = by_pair.agg(is_confirmed.eqNullSafe(True).alias("is_confirmed"))
    degrees = [_unconfirmed().over(Window.partitionBy(end)) for end in ("work", "neighbour")]
    is_capped = ~F.col("is_confirmed") & (F.greatest(*degrees) > MAX_RELATIONS)
    return edges.withColumn("is_capped", is_capped)


def _unconfirmed() -> Column:
    return F.count(F.when(~F.col("is_confirmed"), 1))


def _reposted_heads(groups: DataFrame, reposted: DataFrame) -> DataFrame:
    """Returns one row per `head` that is a preprint and was also posted as, or with, a `parent`."""
    for end in ("earlier", "later"):
        reposted = follow_pointers(reposted, end, groups, steps=1)
    ends = reposted.where(F.col("earlier") != F.col("later")).select(*_head_and_parent())
    preprints = ends.where(kind_of("head") == Kind.PREPRINT.value)
    return preprints.groupBy("head").agg(F.min("parent").alias("parent"))


def _choose_parents(groups: DataFrame, links: DataFrame, reposted: DataFrame) -> DataFrame:
    """Returns the one best link of each group, or lone work: `head`, `parent` and `score`.

    With one link each, and always to a work that precedes it, no family gains a second article.
    """
    for end in ("earlier", "later"):
        links = follow_pointers(links, end, groups, steps=1)
    # All postings of a preprint go to one article, the best that any of them has.
    links = follow_pointers(links, "earlier", reposted, steps=1)
    is_copy = F.col("is_duplicate") & (F.col("earlier") != F.col("later"))
    allowed = links.where(is_copy | (kind_of("earlier") > kind_of("later"))).select(
        *_head_and_parent(), "score", "is_duplicate"
    )
    copies = reposted.withColumns({"score": F.lit(1.0), "is_duplicate": F.lit(True)})
    order = F.desc("is_duplicate"), F.desc("score"), "parent"
    return first_rows(allowed.unionByName(copies), "head", *order).select("head", "parent", "score")


def _head_and_parent() -> tuple[Column, Column]:
    return F.greatest("earlier", "later").alias("head"), F.least("earlier", "later").alias("parent")
