"""Gathers what a lake covers, with which every report opens. Starts no JVM."""

from typing import Any

from citelake.graph.rules import EDGE_STATUSES
from citelake.graph.stage import STAGE as GRAPH
from citelake.graph.tables import WORKS
from citelake.indicators.figures import STAGE as FIGURES
from citelake.queries.view import LakeView
from citelake.schema.web_tables import SELECTIONS


def lake_coverage(view: LakeView) -> dict[str, Any]:
    selections = view.rows(SELECTIONS)
    sources = set(view.build.ingest_numbers) if view.build else set()
    graph, figures = view.build_of(GRAPH), view.build_of(FIGURES)
    verdicts = GRAPH.summary_of(graph).verdicts if graph else []
    return {
        "selections": selections,
        "unfetched_sources": sorted(sources - {row["source"] for row in selections}),
        "work_count": view.snapshot(WORKS).row_count() if graph else 0,
        "reference_count": sum(one.reference_count for one in verdicts),
        "linked_count": sum(one.reference_count for one in verdicts if one.status in EDGE_STATUSES),
        "figures": FIGURES.summary_of(figures) if figures else None,
    }
