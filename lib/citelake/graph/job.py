"""Build the works, the matches and the citations."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.store import Store
from citelake.engine.workspace import Workspace
from citelake.graph.citations import as_matches, distinct_edges
from citelake.graph.fuzzy import list_postings
from citelake.graph.linking import SparkCatalog, link_references
from citelake.graph.overrides import apply_overrides, override_warnings, resolve_overrides
from citelake.graph.postings import count_and_cap
from citelake.graph.references import list_references
from citelake.lake.data_files import pending_write
from citelake.lake.state import Build
from citelake.lists.overrides import parse_overrides
from citelake.matching.keys import KEY_SCHEME, MAX_BLOCK
from citelake.pipeline.stage import StageRun, Summary
from citelake.progress import step
from citelake.schema import tables
from citelake.works.aliases import follow_aliases, list_aliases
from citelake.works.books import with_books_joined
from citelake.works.events import reconcile
from citelake.works.identity import (
    MERGING_ORDER,
    for_merging,
    is_candidate,
    list_identifiers,
    reassigned_records,
    with_work_ids,
)
from citelake.works.merging import merge_records
from citelake.works.notices import claims_by_work, list_claims, retracted_works
from citelake.works.numbering import write_numbered


def build(run: StageRun) -> Summary:
    workspace, records, file = run.workspace, run.read(tables.RECORDS), run.folder.overrides_file
    overrides = parse_overrides(file.read_bytes(), str(file)) if file.exists() else []
    store, materialize = workspace.store, workspace.scratch.materialize
    step("Assigning records to works")
    primes = follow_aliases(materialize(list_aliases(records)))
    records = with_work_ids(records, materialize(reassigned_records(records, primes)))
    if "openlibrary" in run.source_versions:
        records = with_books_joined(records, materialize)
    catalog = _build_catalog(workspace, records, run.settings["exact_only"])

    linked = link_references(list_references(records), catalog, materialize)
    if overrides:
        resolved = resolve_overrides(overrides, catalog.identifiers)
        matches = as_matches(apply_overrides(linked, resolved))
        matches = materialize(matches.select(*tables.MATCHES.column_names, "override_line"))
        warnings = override_warnings(matches, resolved)
    else:
        matches, warnings = materialize(as_matches(linked).select(tables.MATCHES.column_names)), []
    step("Writing the matches")
    store.replace(tables.MATCHES, matches)

    step("Writing the citations")
    edges = materialize(distinct_edges(matches, catalog.works))
    store.replace(tables.CITATIONS, edges)
    store.replace(tables.CITED_BY, edges.select(tables.CITED_BY.column_names))

    verdicts = matches.groupBy("status", "reason").agg(F.count("*").alias("reference_count"))
    return {
        "verdicts": [row.asDict() for row in verdicts.orderBy("status", "reason").collect()],
        "keys": None if catalog.keys is None else _describe_keys(catalog.keys),
        "override_warnings": warnings,
    }


def built_catalog(store: Store, build: Build) -> SparkCatalog:
    """Open the works, identifiers and keys that this build wrote."""
    inputs = (tables.WORKS, tables.WORK_IDENTIFIERS, tables.WORK_KEYS)
    return SparkCatalog(*(store.built(table, build) for table in inputs))


def _build_catalog(workspace: Workspace, records: DataFrame, exact_only: bool) -> SparkCatalog:
    store, materialize = workspace.store, workspace.scratch.materialize
    step("Listing the works' identifiers")
    store.replace(tables.WORK_IDENTIFIERS, list_identifiers(records))
    identifiers = store.read(tables.WORK_IDENTIFIERS)

    step("Gathering retractions and corrections")
    claims = materialize(claims_by_work(materialize(list_claims(records)), identifiers))
    store.replace(tables.WORK_NOTICES, claims, through=reconcile)
    retracted = materialize(retracted_works(store.read(tables.WORK_NOTICES)))

    step("Merging records into works")
    with pending_write(store.root, tables.WORKS) as write:
        files = write_numbered(
            for_merging(records, retracted), MERGING_ORDER, merge_records, write, workspace.scratch
        )
    store.commit(tables.WORKS, files, replace=True)
    works = store.read(tables.WORKS)

    if exact_only:
        # Keys of an earlier build would name the wrong works.
        store.commit(tables.WORK_KEYS, [], replace=True)
        return SparkCatalog(works, identifiers, keys=None)
    step("Indexing the works")
    postings = materialize(list_postings(works.where(is_candidate())))
    # A hot key streams through its task, and is never held there.
    store.replace(tables.WORK_KEYS, postings, through=count_and_cap)
    return SparkCatalog(works, identifiers, store.read(tables.WORK_KEYS))


def _describe_keys(keys: DataFrame) -> dict[str, int]:
    overfull = keys.where(F.col("work_number").isNull())
    count, largest = overfull.agg(F.count("*"), F.max("work_count")).collect()[0]
    return {
        "scheme": KEY_SCHEME,
        "block_limit": MAX_BLOCK,
        "overfull_count": count,
        "largest_overfull": largest or 0,
    }
