"""The tables that a person reads at the end of a job."""

from collections.abc import Mapping
from typing import Any

from citelake.cli.console import Cell, counted, say, share, show_table, warn
from citelake.graph.rules import STATUSES
from citelake.lake.folder import LakeFolder
from citelake.lake.state import Build
from citelake.overlap.tally import Overlap
from citelake.pipeline.runner import StageResult
from citelake.preservation.status.stage import STATUSES as PRESERVATION_STATUSES
from citelake.queries.status import source_counts
from citelake.schema import tables
from citelake.schema.web_tables import CAPTURES, KEEPER_COVERAGE, LINK_CHECKS

_FIELD_COUNTS = ("with_doi_count", "with_title_count", "with_references_count")


def show_sources(folder: LakeFolder) -> None:
    rows: list[list[Cell]] = [
        [
            source,
            count["record_count"],
            *(share(count[field], count["record_count"]) for field in _FIELD_COUNTS),
            count["reject_count"],
        ]
        for source, count in source_counts(folder).items()
    ]
    header = ["source", "records", "with DOI", "with title", "with references", "rejects"]
    show_table("Sources", header, rows)


def show_overlap(summary: Mapping[str, Any]) -> None:
    overlap = Overlap(**summary)
    show_table(
        "DOIs by source",
        ["source", "records with DOI", "distinct DOIs", "in no other source"],
        _cells(overlap.sources, tables.OVERLAP_SOURCES.column_names),
    )
    say(f"Union: {counted(overlap.union_count, 'DOI')}")
    if overlap.pairs:
        show_table(
            "Pairwise overlap",
            ["A", "B", "in both", "only in A", "only in B"],
            _cells(overlap.pairs, tables.OVERLAP_PAIRS.column_names),
        )


def show_hosts(build: Build) -> None:
    rows = _cells(build.summary["top_hosts"], ["host", "source", "url_count"])
    show_table("Top hosts", ["host", "source", "URLs"], rows)


def show_graph(folder: LakeFolder, result: StageResult) -> None:
    build = result.build
    verdicts = sorted(
        build.summary["verdicts"],
        key=lambda row: (STATUSES.index(row["status"]), -row["reference_count"], row["reason"]),
    )
    total = sum(row["reference_count"] for row in verdicts)
    rows = [
        [row["status"], row["reason"], row["reference_count"], share(row["reference_count"], total)]
        for row in verdicts
    ]
    show_table("References by status and reason", ["status", "reason", "references", "share"], rows)

    works = counted(folder.built(tables.WORKS, build).row_count(), "work")
    citations = counted(folder.built(tables.CITATIONS, build).row_count(), "citation")
    say(f"Graph: {works}, {counted(total, 'reference')}, {citations}")
    if not result.was_current:
        _show_update(build.summary)
    keys = build.summary["keys"]
    if keys and keys["overfull_count"]:
        say(
            f"Overfull match keys, left out: {keys['overfull_count']:,} (each shared by over "
            f"{keys['block_limit']} works, the largest by {keys['largest_overfull']:,})"
        )
    for warning in build.summary["override_warnings"]:
        warn(f"overrides: {warning}")


def _show_update(summary: Mapping[str, Any]) -> None:
    if reason := summary["rebuild_reason"]:
        say(f"Rebuilt and not updated, because {reason}.")
    if not (update := summary["update"]):
        return
    say(
        f"Updated: {counted(update['linked_count'], 'reference')} linked anew; "
        f"{counted(update['gained_count'], 'edge')} gained and {update['lost_count']:,} lost"
    )
    if summary["keys"]:
        again, old = update["rematched_text_count"], update["old_text_count"]
        say(
            f"Texts matched again: {again:,} of {old:,} ({100 * again / max(old, 1):.1f}%); "
            f"new texts: {update['new_text_count']:,}"
        )


def show_versions(build: Build) -> None:
    counts = build.summary
    say(
        f"Versions: {counted(counts['declared_count'] + counts['inferred_count'], 'work')} joined "
        f"another, {counts['declared_count']:,} as a source declares and "
        f"{counts['inferred_count']:,} by inference. Families: {counts['family_count']:,}"
    )
    if counts["capped_count"]:
        say(f"Works in hubs or long chains of relations, left out: {counts['capped_count']:,}")
    if counts["overfull_count"]:
        say(f"Overfull keys, left out: {counts['overfull_count']:,}")


def show_outside(build: Build) -> None:
    counts = build.summary
    say(
        f"Outside works: {counts['identified_count']:,} by identifier and "
        f"{counts['cluster_count']:,} by text. Versions of works in the lake among them: "
        f"{counts['version_count']:,}"
    )
    if counts["capped_key_count"]:
        say(f"Keys whose references were not all compared: {counts['capped_key_count']:,}")


def show_indicators(build: Build) -> None:
    facts = build.summary
    (counts,) = facts["self_citations"]
    own, total = counts["self_citation_count"], counts["citation_count"]
    say(
        f"Author self-citations: {own:,} of {counted(total, 'citation')} ({own / (total or 1):.1%})"
    )
    if facts["newest_year"]:
        say(f"The lake covers years up to {facts['newest_year']}; later windows have no count.")
    say(
        f"Disruption: {counted(facts['scored_count'], 'work')} scored, of those that cite at least "
        f"{facts['min_references']} works"
    )
    if not build.settings["outside"]:
        say("It leaves out the cited works that the lake lacks: run `citelake outside` first.")
    if facts["capped_count"]:
        say(
            f"Capped: {counted(facts['hot_count'], 'reference')} with over {facts['max_citers']:,} "
            f"citers. The scores of {counted(facts['capped_count'], 'work')} may be too near to 0."
        )


def show_preservation(build: Build) -> None:
    counts, years = build.summary["work_counts"], build.summary["link_rot"]
    rows: list[list[Cell]] = [
        [status, counts.get(status, 0), share(counts.get(status, 0), sum(counts.values()))]
        for status in PRESERVATION_STATUSES
    ]
    show_table("Works by preservation", ["status", "works", "share"], rows)
    total, checked, dead, rotted = (
        sum(year[f"{name}_count"] for year in years)
        for name in ("link", "checked", "dead", "rotted")
    )
    say(
        f"Cited links: {total:,}. Checked: {checked:,}, of which {dead:,} are dead, and {rotted:,} "
        "are dead and not archived."
    )
    lacking = {
        CAPTURES: "no capture counts: give --holdings",
        KEEPER_COVERAGE: "only PMC and arXiv count as keepers: give --keepers",
        LINK_CHECKS: "no cited link is known to be dead: run `citelake check-links`",
    }
    for table, advice in lacking.items():
        if table.name not in build.settings:
            warn(advice)


def _cells(rows: list[dict[str, Any]], columns: list[str]) -> list[list[Any]]:
    return [[row[column] for column in columns] for row in rows]


def note_current(results: Mapping[str, StageResult]) -> None:
    if current := [stage for stage, result in results.items() if result.was_current]:
        say(f"Already up to date: {', '.join(current)}.")
