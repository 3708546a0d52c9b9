"""Chooses and draws the pictures for which the report has the facts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from citelake.report import charts

FIELDS = {
    **{"doi": "DOI", "title": "Title", "authors": "Authors", "year": "Year"},
    **{"container": "Journal", "issns": "ISSN", "urls": "URL", "references": "References"},
}
_OF_SUMMARIES = {
    "upset": (charts.upset, "overlap_regions"),
    "containment": (charts.containment, "overlap_regions"),
    "hosts": (charts.hosts, "hosts"),
    "fates": (charts.fates, "fates"),
    "years": (charts.citations_by_year, "years"),
    "preservation": (charts.preservation, "preservation_by_year"),
}
_FUNNEL = {"raw": "raw", "likely": "likely", "already held": "held", "new": "new"}
_WORKS_DRAWN = 6


def draw_pictures(facts: Mapping[str, Any]) -> Iterator[tuple[str, Figure]]:
    for name, (draw, summary) in _OF_SUMMARIES.items():
        if facts[summary]:
            yield name, draw(pd.DataFrame(facts[summary]))
    if facts["edge_count"]:
        yield "contributions", charts.contributions(pd.DataFrame(facts["contributions"]))
        yield "doubtful", _counts(facts["doubtful"], "Count")
    if facts["most_cited"] or facts["most_cited_outside"]:
        kinds = {"in the lake": facts["most_cited"], "outside it": facts["most_cited_outside"]}
        groups = {kind: list(map(_cited, rows[:_WORKS_DRAWN])) for kind, rows in kinds.items()}
        yield "most_cited", charts.labelled_bars(groups, "Citations within this lake")
    if rows := facts["coverage"]:
        shares = [[row[f"with_{f}_count"] / row["record_count"] for f in FIELDS] for row in rows]
        sources = [row["source"] for row in rows]
        yield "coverage", charts.heat_map(np.array(shares), sources, list(FIELDS.values()))
    if any(row["checked_count"] for row in facts["link_rot"]):
        yield "link_rot", charts.link_rot(pd.DataFrame(facts["link_rot"]))
    if funnel := facts["funnel"]:
        steps = {label: funnel[f"{name}_count"] for label, name in _FUNNEL.items()}
        yield "funnel", _counts(steps, "URLs")
    for name, unit in {"endpoint_statuses": "Endpoints", "site_statuses": "Sites"}.items():
        if facts[name]:
            yield name, _counts(dict(facts[name].most_common()), unit)


def _counts(counts: Mapping[str, int], unit: str) -> Figure:
    return charts.labelled_bars({unit: list(counts.items())}, unit)


def _cited(work: Mapping[str, Any]) -> tuple[str, int]:
    label = work["title"] or work.get("example") or work["doi"] or "(no title)"
    return label, work["cited_by_count"]
