"""Gathers the report's summaries, draws its charts, and fills in its template."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from citelake import __version__
from citelake.engine.choice import Engine
from citelake.engine.session import naming_jobs, require_delta
from citelake.graph import rules
from citelake.graph.stage import STAGE as GRAPH
from citelake.graph.tables import CITATIONS, WORKS
from citelake.identifiers.doi import doi_url
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.indicators.figures import STAGE as FIGURES
from citelake.indicators.known_counts import LAKE
from citelake.lists.bibliography import cite
from citelake.oai.harvest.progress import MARKS
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.preservation.stage import STAGE as PRESERVATION
from citelake.progress import step
from citelake.queries.look_ups import LookUps
from citelake.queries.view import LakeView
from citelake.report import charts
from citelake.report.subject import TELL_OF_RETRACTIONS
from citelake.report.summaries import SUMMARIES, Rows, summarise
from citelake.schema.tables import RECORDS
from citelake.schema.web_tables import CAPTURES, ENDPOINTS, SEED_LISTS, SELECTIONS, SITEMAP_SITES
from citelake.stages import STAGES

_CITED_FIELDS = ["authors", "year", "title", "container", "volume", "first_page", "doi"]
_SUMMING_UP = "Summing up for the report"
QUERIES_AT_ONCE = 3
_FAILED_ENDPOINTS_SHOWN = 20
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
_IDENTIFIERS = {
    **{kind: kind.upper() for kind in ("doi", "pmid", "pmcid", "isbn")},
    **{"arxiv": "arXiv id", "openalex": "OpenAlex id", "dblp": "DBLP key"},
}
_REASONS = {
    "title_author": "The title and an author agree",
    "title": "The title agrees, and no author was found",
    "volume_page": "The volume and page agree",
    "partial_evidence": "Enough other details agree",
    "near_tie": "Several works fit about equally well",
    "low_score": "The most similar work is probably another one",
    "no_candidate": "No work in the lake resembles it",
    "too_little_text": "It has too little text to match",
    "no_identifier": "It has no identifier, and fuzzy matching was off",
    rules.NO_TEXT: "It has no identifier and no text",
    rules.MISTYPED_DOI: "The text fits, and its DOI has a typing error",
    rules.COPIED_CONFLICT: "It repeats an identifier that was refused in another source",
    rules.OVERRIDE: "An override decided it",
}


def render(view: LakeView, key: str, engine: Engine) -> str:
    """Return the report's HTML. It embeds `key`, by which a current report is recognised."""
    summaries = _summarise_all(view, engine)
    step("Drawing the report")
    facts = summaries | _graph_facts(view, summaries) | _web_facts(view)
    facts |= {"fields": FIELDS, "describe_reason": describe_reason}
    name = view.folder.root.name
    return fill("report.html.jinja", view, draw_pictures(facts), key=key, name=name, **facts)


def fill(
    template: str, view: LakeView, pictures: Iterable[tuple[str, Figure]], **facts: Any
) -> str:
    """Fill a page's template with its own facts and pictures, and with the lake's state."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=_count, share=_share, doi_url=doi_url, cite=cite)
    preservation = view.summary_of(PRESERVATION)
    return environment.get_template(template).render(
        **facts,
        charts={name: _data_url(charts.as_svg(figure)) for name, figure in pictures},
        version=__version__,
        is_synthetic=view.folder.state.synthetic,
        is_behind=view.is_behind,
        has_holdings=preservation and CAPTURES.name not in preservation.empty_inputs,
        outdated=view.outdated_stages,
        built_at=view.build.finished_at if view.build else None,
        tables=view.versions,
        covers=_lake_coverage(view),
    )


def _lake_coverage(view: LakeView) -> dict[str, Any]:
    """Gathers what the lake covers, with which every page opens."""
    selections, graph = view.rows(SELECTIONS), view.summary_of(GRAPH)
    verdicts = graph.verdicts if graph else []
    linked = (one for one in verdicts if one.status in rules.EDGE_STATUSES)
    return {
        "selections": selections,
        "unfetched_sources": sorted(view.sources - {row["source"] for row in selections}),
        "work_count": view.row_count(WORKS),
        "reference_count": sum(one.reference_count for one in verdicts),
        "linked_count": sum(one.reference_count for one in linked),
        "figures": view.summary_of(FIGURES),
    }


def _summarise_all(view: LakeView, engine: Engine) -> dict[str, Rows]:
    summaries: dict[str, Rows] = {name: [] for name in SUMMARIES}
    present = {SOURCE_FIGURES, *filter(view.has, STAGES.tables)}
    names = [name for name, one in SUMMARIES.items() if present.issuperset(one.inputs)]
    if view.is_behind:
        names = [name for name in names if name != "retractions"]
    if not names:
        return summaries
    step(_SUMMING_UP)

    def rows_of(name: str) -> Rows:
        with naming_jobs(spark, _SUMMING_UP):
            return summarise(name, view, lambda: spark)

    # Most of a small query is planning, during which the cores would idle.
    with (
        engine.session(view.snapshot(RECORDS).size_bytes(), view.folder.root) as spark,
        ThreadPoolExecutor(QUERIES_AT_ONCE) as pool,
    ):
        require_delta(spark)
        return summaries | dict(zip(names, pool.map(rows_of, names), strict=True))


def _graph_facts(view: LakeView, summaries: dict[str, Rows]) -> dict[str, Any]:
    by_status: Counter[str] = Counter()
    by_reason: dict[tuple[str, str], Counter[str]] = {}
    for row in sorted(summaries["fates"], key=lambda one: rules.STATUSES.index(one["status"])):
        by_status[row["status"]] += row["reference_count"]
        by_source = by_reason.setdefault((row["status"], row["reason"]), Counter())
        by_source[row["source"]] += row["reference_count"]
    sources = {row["source"] for row in summaries["coverage"]}
    # A lake without notices has no row of retractions, which is 0 only if a source could tell.
    if_no_notices = 0 if sources & TELL_OF_RETRACTIONS and not view.is_behind else None
    retracted_count = next((r["citation_count"] for r in summaries["retractions"]), if_no_notices)
    cited = [link["cited_id"] for link in summaries["fuzzy_links"]]
    return {
        "by_status": by_status,
        "by_reason": by_reason,
        "citing_sources": sorted({row["source"] for row in summaries["fates"]}),
        "doubtful": _count_doubtful(summaries, by_status, retracted_count),
        "knows_retractions": retracted_count is not None,
        "cited_works": LookUps(view).describe(cited, _CITED_FIELDS) if cited else {},
        "edge_count": view.row_count(CITATIONS),
        "outside_count": view.row_count(OUTSIDE_WORKS),
    }


def _count_doubtful(
    summaries: dict[str, Rows], by_status: Counter[str], retracted_count: int | None
) -> dict[str, int]:
    """Leaves out each kind that could not be counted."""

    def total(name: str, column: str) -> int | None:
        known = [row[column] for row in summaries[name] if row[column] is not None]
        return sum(known) if known else None

    counts = {
        "Author self-citations": total("self_citations", "self_citation_count"),
        "Citations of retracted works": retracted_count,
        "Citations of works from the next year": total("years", "of_next_year_count"),
        "Citations of works from still later": total("years", "of_later_years_count"),
        "References of a work to itself": by_status[rules.SELF],
    }
    return _known(counts)


def _known(counts: Mapping[str, int | None]) -> dict[str, int]:
    return {label: count for label, count in counts.items() if count is not None}


def _web_facts(view: LakeView) -> dict[str, Any]:
    endpoints, sites, lists = map(view.rows, (ENDPOINTS, SITEMAP_SITES, SEED_LISTS))
    failed = [row for row in endpoints if row["problem"]]
    failed.sort(key=lambda row: (-(row["missing_count"] or 0), row["url"]))
    return {
        "endpoint_statuses": Counter(row["status"] for row in endpoints),
        "endpoint_marks": {
            label: sum(bool(row[mark]) for row in endpoints)
            for label, mark in zip(("Vanished", "Moved", "Emptied"), MARKS, strict=True)
        },
        "failed_endpoints": failed[:_FAILED_ENDPOINTS_SHOWN],
        "site_statuses": Counter(row["status"] for row in sites),
        "funnel": max(lists, key=lambda row: row["written_at"], default=None),
    }


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _count(number: int | None) -> str:
    return "–" if number is None else f"{number:,}"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "–"


def draw_pictures(facts: Mapping[str, Any]) -> Iterator[tuple[str, Figure]]:
    for name, (draw, summary) in _OF_SUMMARIES.items():
        if facts[summary]:
            yield name, draw(pd.DataFrame(facts[summary]))
    if facts["edge_count"]:
        yield "contributions", charts.contributions(pd.DataFrame(facts["contributions"]))
        yield "doubtful", _counts(facts["doubtful"], "Count")
    if facts["most_cited"] or facts["most_cited_outside"]:
        yield "most_cited", _most_cited(facts["most_cited"], facts["most_cited_outside"])
    if rows := facts["coverage"]:
        shares = [[row[f"with_{f}_count"] / row["record_count"] for f in FIELDS] for row in rows]
        sources = [row["source"] for row in rows]
        yield "coverage", charts.heat_map(np.array(shares), sources, list(FIELDS.values()))
    if any(row["checked_count"] for row in facts["link_rot"]):
        yield "link_rot", charts.link_rot(pd.DataFrame(facts["link_rot"]))
    if funnel := facts["funnel"]:
        steps = {label: funnel[f"{name}_count"] for label, name in _FUNNEL.items()}
        yield "funnel", _counts(_known(steps), "URLs")
    for name, unit in {"endpoint_statuses": "Endpoints", "site_statuses": "Sites"}.items():
        if facts[name]:
            yield name, _counts(dict(facts[name].most_common()), unit)


def _counts(counts: Mapping[str, int], unit: str) -> Figure:
    return charts.labelled_bars({unit: list(counts.items())}, unit)


def _most_cited(inside: Rows, outside: Rows) -> Figure:
    """Leaves the outside works out if a source counts the others, since the scales would differ."""
    if (counters := {row["counted_by"] for row in inside[:_WORKS_DRAWN]}) - {LAKE}:
        unit = f"Known citations, counted by: {', '.join(sorted(counters))}"
        return charts.labelled_bars({unit: _cited(inside, "known_citation_count")}, unit)
    groups = {"in the lake": _cited(inside), "outside it": _cited(outside)}
    return charts.labelled_bars(groups, "Citations within this lake")


def _cited(works: Rows, count: str = "cited_by_count") -> list[tuple[str, int]]:
    return [
        (work["title"] or work.get("example") or work["doi"] or "(no title)", work[count])
        for work in works[:_WORKS_DRAWN]
    ]


def describe_reason(status: str, reason: str) -> str:
    if reason in _REASONS:
        return _REASONS[reason]
    kind = reason.removeprefix(rules.SHARED).removesuffix(rules.IN_TEXT)
    kind = kind.removesuffix(rules.OF_ANOTHER_WORK)
    name = _IDENTIFIERS.get(kind, f"{kind} id")
    if reason.endswith(rules.OF_ANOTHER_WORK):
        return f"Its {name} belongs to another work than its text describes"
    if reason.startswith(rules.SHARED):
        return f"Several works have its {name}"
    subject = f"The {name} in its text" if reason.endswith(rules.IN_TEXT) else f"Its {name}"
    outcomes = {rules.EXTERNAL: "is not in the lake", rules.SELF: "is the citing work's own"}
    return f"{subject} {outcomes.get(status, 'leads to a work')}"
