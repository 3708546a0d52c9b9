"""Gathers the first rows of a selection's tables, draws them, and fills in its page."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import PurePath
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from pyspark.sql import DataFrame

from citelake.progress import step
from citelake.report import charts
from citelake.report.page import QUERIES_AT_ONCE, fill
from citelake.report.subject import Subject
from citelake.report.summaries import Rows

_MADE = "Citations by these works"
_ROWS_SHOWN, _BARS_DRAWN, _OLDEST_AGE = 20, 8, 50
_WHOLE = ("years", "ages", "types", "open_access")
# The pictures of an editor's lists, with the label of each list's length.
_FAULTS = {
    "retracted": {"retracted": "among them", "retracted_references": "in their references"},
    "dois": {"wrong_dois": "wrong DOIs", "missing_dois": "missing DOIs"},
}
# The tables that are drawn as bars: the columns of the label, that of the count, and its unit.
_BARS = {
    "types": (["type"], "work_count", "Works"),
    "works": (["title", "work_id"], "known_citation_count", "Citations, by the greatest count"),
    "authors": (["name", "orcid"], "work_count", "Works"),
    "institutions": (["name", "ror"], "work_count", "Works"),
    "funders": (["name", "id"], "work_count", "Works"),
    "open_access": (["open_access"], "work_count", "Works"),
    "cited_journals": (["journal", "journal_id"], "citation_count", _MADE),
    "outside_works": (["title", "example", "outside_id"], "citation_count", _MADE),
    "citing_journals": (["journal", "journal_id"], "citation_count", "Citations within this lake"),
}


def render(subject: Subject, frames: Mapping[str, DataFrame]) -> str:
    def first_rows(name: str) -> Rows:
        frame = frames[name] if name in _WHOLE else frames[name].limit(_ROWS_SHOWN)
        return [row.asDict() for row in frame.collect()]

    step("Summing up for the report")
    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        rows = dict(zip(frames, pool.map(first_rows, frames), strict=True))
    total = {name: sum(row[name] or 0 for row in rows["years"]) for name in rows["years"][0]}
    counts = {name: frames[name].count() for name in chain(*_FAULTS.values()) if name in rows}
    if not total["linked_count"]:
        counts.pop("retracted_references", None)
    step("Drawing the report")
    return fill(
        "selection.html.jinja",
        subject.view,
        _draw_pictures(rows, counts, total),
        key="selection",
        name=_name(subject, rows),
        subject=subject,
        rows=rows,
        counts=counts,
        total=total,
        median_age=_median_age(rows["ages"]),
    )


def _name(subject: Subject, rows: dict[str, Rows]) -> str:
    issns, rors = subject.selection.issn or [], subject.selection.ror or []
    if len(issns) == 1:
        names = pd.Series([work["container"] for work in rows["works"]], dtype=object).mode()
        return str(next(iter(names), issns[0]))
    institutions = {row["ror"]: row["name"] for row in rows["institutions"]}
    named = [*issns, *(institutions.get(ror) or ror for ror in rors)]
    return ", ".join(named) or PurePath(subject.file or "A list of works").name


def _median_age(ages: Rows) -> int | None:
    known = pd.Series({row["age"]: row["citation_count"] for row in ages if row["age"] is not None})
    return int((known.cumsum() >= known.sum() / 2).idxmax()) if len(known) else None


def _draw_pictures(
    rows: dict[str, Rows], counts: dict[str, int], total: dict[str, int]
) -> Iterator[tuple[str, Figure]]:
    for name, (labels, count, unit) in _BARS.items():
        bars = [(_label(row, labels), row[count]) for row in rows.get(name, []) if row[count]]
        if known := [(label, number) for label, number in bars if label][:_BARS_DRAWN]:
            yield name, charts.labelled_bars({unit: known}, unit)

    if len(ages := pd.DataFrame(rows["ages"]).dropna()):
        by_age = ages.groupby(ages["age"].clip(0, _OLDEST_AGE))["citation_count"].sum()
        unit = f"Age in years; the last column has {_OLDEST_AGE} and more"
        yield "ages", charts.columns({"citations": by_age}, unit, _MADE)

    if own := rows["self_citations"]:
        kinds = {f"{r['direction']}, same {r['kind']}": r["self_citation_count"] for r in own}
        yield "self_citations", charts.labelled_bars({"": [*kinds.items()]}, "Citations")
    for picture, names in _FAULTS.items():
        if bars := [(label, counts[name]) for name, label in names.items() if name in counts]:
            yield picture, charts.labelled_bars({"": bars}, "Count")

    years = pd.DataFrame(rows["years"], dtype=float).dropna(subset="year").fillna(0)
    if years.empty:
        return
    by_year, units = years.set_index("year"), ("Year of publication", "Works")
    yield "years", charts.columns({"works": by_year["work_count"]}, *units)
    if total["crossref_count"]:
        without = by_year["without_references_count"]
        stacks = {"with references": by_year["crossref_count"] - without, "without": without}
        yield "without_references", charts.columns(stacks, *units)
    if "not_preserved" in rows:
        yield "not_preserved", charts.preservation(years)


def _label(row: Mapping[str, Any], columns: list[str]) -> str | None:
    return next((row[name] for name in columns if row[name]), None)
