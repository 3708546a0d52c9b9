"""The stage that lists the cited works which the lake lacks."""

from citelake.console import say
from citelake.graph.tables import MATCHES, WORK_KEYS, WORK_REDIRECTS, WORKS
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import columns as c
from citelake.schema.columns import INT, LONG, STRING, Column
from citelake.schema.tables import KIB, RECORDS, Table

OUTSIDE_WORKS = Table(
    "outside_works",
    "a cited work that the lake lacks, described by what its references agree on",
    (
        c.OUTSIDE_ID,
        Column("title", STRING, "The title, which is a guess where references are raw strings"),
        Column("authors", c.AUTHORS, "The authors; many references give only the first"),
        Column("year", INT, "The year of publication"),
        Column("container", STRING, "The journal, book or proceedings"),
        Column("example", STRING, "The text of a typical reference"),
        Column("cited_by_count", LONG, "The works of the lake that cite it"),
        Column("version_of", STRING, "The work of the lake of which it is another version"),
    ),
    sort_by=("outside_id",),
    row_group_bytes=256 * KIB,
)

OUTSIDE_CITATIONS = Table(
    "outside_citations",
    "a reference to an outside work",
    (c.OUTSIDE_ID, c.CITING_ID, c.SOURCE, c.RECORD_ID, c.REF_INDEX),
    sort_by=("outside_id", "citing_id", "source", "record_id", "ref_index"),
    row_group_bytes=1024 * KIB,
)

OUTSIDE_INDEX = Table(
    "outside_index",
    "a way from a work or an identifier to an outside work, for look-ups (internal)",
    (
        Column("identifier", STRING, "A work_id, or another identifier of the outside work"),
        Column("relation", STRING, "cites, has-version or is-same-as"),
        c.OUTSIDE_ID,
    ),
    sort_by=("identifier", "relation", "outside_id"),
    row_group_bytes=1024 * KIB,
)

OUTSIDE_REDIRECTS = Table(
    "outside_redirects",
    "a text: id that an earlier build gave out, and that no outside work has now",
    (
        Column("old_id", STRING, "The outside_id that is no longer in use"),
        Column("new_id", STRING, "Its work now, in the lake or outside; null if that is unknown"),
        *WORK_REDIRECTS.columns[2:],
    ),
    sort_by=("old_id",),
    row_group_bytes=256 * KIB,
)

CITES, HAS_VERSION, IS_SAME_AS = "cites", "has-version", "is-same-as"


class OutsideSummary(Summary, frozen=True):
    identified_count: int
    cluster_count: int
    version_count: int
    capped_key_count: int

    def show(self) -> None:
        say(
            f"Outside works: {self.identified_count:,} by identifier and {self.cluster_count:,} "
            "by text."
        )
        # After `graph --exact-only`, none is sought.
        if self.version_count:
            say(f"Versions of works in the lake among them: {self.version_count:,}")
        if self.capped_key_count:
            say(f"Groups of references too large to compare fully: {self.capped_key_count:,}")


def build(run: StageRun[Settings]) -> OutsideSummary:
    from pyspark.sql import functions as F

    from citelake.graph.index import TextIndex
    from citelake.outside import identity
    from citelake.outside.works import count_works, find_versions, list_works
    from citelake.outside.wrong_identifiers import without_wrong_identifiers

    store, scratch = run.workspace.store, run.workspace.scratch
    materialize = scratch.materialize
    step("Gathering the references that lead to no work")
    matches = identity.unlinked_matches(run.read(MATCHES))
    unlinked = identity.unlinked_references(matches, run.snapshot(RECORDS), scratch)
    references = materialize(identity.with_fields(unlinked))
    references = without_wrong_identifiers(references, matches, materialize)
    synonyms = identity.list_synonyms(references, materialize)

    step("Clustering them")
    renamed = identity.under_primes(references.drop("identifiers"), synonyms)
    clustered, capped_key_count = identity.cluster(renamed, materialize)
    references = materialize(clustered)
    citations = references.select(OUTSIDE_CITATIONS.column_names)
    store.replace(OUTSIDE_CITATIONS, citations, row_count=matches.count())

    step("Describing the outside works")
    works = materialize(list_works(references))
    texts = TextIndex.of(run.snapshot(WORKS), run.snapshot(WORK_KEYS))
    versions = materialize(find_versions(works, run.read(WORKS), texts, scratch))
    described = works.join(versions, on="outside_id", how="left")
    store.replace(OUTSIDE_WORKS, described, row_count=works.count())

    step("Indexing the outside works")
    index = (
        references.select("citing_id", F.lit(CITES), "outside_id")
        .distinct()
        .union(versions.select("version_of", F.lit(HAS_VERSION), "outside_id"))
        .union(synonyms.select("alias", F.lit(IS_SAME_AS), "prime"))
    )
    store.replace(OUTSIDE_INDEX, materialize(index.toDF("identifier", "relation", "outside_id")))
    _write_redirects(run)
    counts = count_works(store.read(OUTSIDE_WORKS)).collect()[0]
    return OutsideSummary(**counts.asDict(), capped_key_count=capped_key_count)


def _write_redirects(run: StageRun[Settings]) -> None:
    from pyspark.sql import functions as F

    from citelake.graph.history import LastBuild
    from citelake.graph.redirects import follow
    from citelake.graph.stage import STAGE as GRAPH
    from citelake.outside.redirects import list_owners, with_references

    store, materialize = run.workspace.store, run.workspace.scratch.materialize
    last = LastBuild(run.folder, store, STAGE.name, [RECORDS, *STAGE.outputs])
    if last.build:
        old_ids = last.read(OUTSIDE_WORKS).select(F.col("outside_id").alias("work_id"))
        ids = store.read(OUTSIDE_WORKS).select(F.col("outside_id").alias("work_id"))
        texts = old_ids.where(F.col("work_id").startswith("text:"))
        ended = materialize(texts.join(ids, on="work_id", how="left_anti"))

        if last.row_count(OUTSIDE_REDIRECTS) or ended.count():
            earlier = last.read(OUTSIDE_REDIRECTS)
            new = materialize(with_references(ended, *map(last.read, (OUTSIDE_CITATIONS, RECORDS))))
            both = earlier.unionByName(new, allowMissingColumns=True)
            cited = run.read(MATCHES), store.read(OUTSIDE_CITATIONS)
            owners = materialize(list_owners(both, *cited, run.read(RECORDS), materialize))
            ids = materialize(ids.union(run.read(WORKS).select("work_id")))
            number = GRAPH.summary_of(run.folder.require_build(GRAPH.name)).build_number
            rows = follow(earlier, new, owners, old_ids, ids, number, materialize)
            store.replace(OUTSIDE_REDIRECTS, rows)
            return
    store.commit(OUTSIDE_REDIRECTS, [], replace=True)


STAGE: Stage[Settings, OutsideSummary] = Stage(
    name="outside",
    help="give each reference that leads to no work of the lake an outside work",
    revision=3,
    inputs=(RECORDS, MATCHES, WORKS, WORK_KEYS),
    outputs=(OUTSIDE_WORKS, OUTSIDE_CITATIONS, OUTSIDE_INDEX, OUTSIDE_REDIRECTS),
    settings=Settings,
    summary=OutsideSummary,
    job=build,
    is_optional=True,
)
