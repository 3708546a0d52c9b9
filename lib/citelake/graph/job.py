"""Build the works, the matches and the citations."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.store import Store
from citelake.engine.workspace import Workspace
from citelake.graph.citations import as_matches, count_verdicts, distinct_edges
from citelake.graph.fuzzy import Materialize, index_works
from citelake.graph.linking import SparkCatalog, link_references, list_references
from citelake.graph.overrides import apply_overrides, place_overrides, review_overrides
from citelake.lake.data_files import pending_write
from citelake.lake.state import Build
from citelake.lists.overrides import Override, parse_overrides
from citelake.matching.keys import KEY_SCHEME, MAX_BLOCK
from citelake.pipeline.stage import StageRun, Summary
from citelake.progress import step
from citelake.schema.tables import (
    CITATIONS,
    CITED_BY,
    MATCHES,
    RECORDS,
    WORK_IDENTIFIERS,
    WORK_KEYS,
    WORKS,
)
from citelake.works.identity import adopted_dois, in_merging_order, list_identifiers, with_work_ids
from citelake.works.merging import merge_records
from citelake.works.numbering import write_numbered


def build(run: StageRun) -> Summary:
    workspace, records, file = run.workspace, run.read(RECORDS), run.folder.overrides_file
    overrides = parse_overrides(file.read_bytes(), str(file)) if file.exists() else []
    store, materialize = workspace.store, workspace.scratch.materialize
    step("Merging records into works")
    records = with_work_ids(records, materialize(adopted_dois(records)))
    catalog = _build_catalog(workspace, records, run.settings["exact_only"])

    linked = link_references(list_references(records), catalog, materialize)
    matches, warnings = _overridden_matches(linked, overrides, catalog, materialize)
    step("Writing the matches")
    store.replace(MATCHES, matches)

    step("Writing the citations")
    edges = materialize(distinct_edges(matches, catalog.works))
    store.replace(CITATIONS, edges)
    store.replace(CITED_BY, edges.select(CITED_BY.column_names))

    verdicts = count_verdicts(matches).orderBy("status", "reason").collect()
    return {
        "verdicts": [row.asDict() for row in verdicts],
        "keys": None if catalog.keys is None else _describe_keys(catalog.keys),
        "override_warnings": warnings,
    }


def built_catalog(store: Store, build: Build) -> SparkCatalog:
    return SparkCatalog(
        *(store.built(table, build) for table in (WORKS, WORK_IDENTIFIERS, WORK_KEYS))
    )


def _overridden_matches(
    linked: DataFrame,
    overrides: Sequence[Override],
    catalog: SparkCatalog,
    materialize: Materialize,
) -> tuple[DataFrame, list[str]]:
    if not overrides:
        return materialize(as_matches(linked).select(MATCHES.column_names)), []
    placed = place_overrides(overrides, catalog.identifiers)
    matches = as_matches(apply_overrides(linked, placed))
    matches = materialize(matches.select(*MATCHES.column_names, "override_line"))
    return matches, review_overrides(matches, placed)


def _build_catalog(workspace: Workspace, records: DataFrame, exact_only: bool) -> SparkCatalog:
    store = workspace.store
    with pending_write(store.root, WORKS) as write:
        files = write_numbered(in_merging_order(records), merge_records, write, workspace.scratch)
    store.commit(WORKS, files, replace=True)
    step("Listing the works' identifiers")
    store.replace(WORK_IDENTIFIERS, list_identifiers(records))
    works, identifiers = store.read(WORKS), store.read(WORK_IDENTIFIERS)

    if exact_only:
        # Keys of an earlier build would name the wrong works.
        store.commit(WORK_KEYS, [], replace=True)
        return SparkCatalog(works, identifiers, keys=None)
    step("Indexing the works")
    store.replace(WORK_KEYS, index_works(works, workspace.scratch.materialize), already_sorted=True)
    return SparkCatalog(works, identifiers, store.read(WORK_KEYS))


def _describe_keys(keys: DataFrame) -> dict[str, int]:
    overfull = keys.where(F.col("work_number").isNull())
    count, largest = overfull.agg(F.count("*"), F.max("work_count")).collect()[0]
    return {
        "scheme": KEY_SCHEME,
        "block_limit": MAX_BLOCK,
        "overfull_count": count,
        "largest_overfull": largest or 0,
    }
