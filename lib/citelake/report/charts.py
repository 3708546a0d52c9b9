"""Draws a lake's summaries. Each chart takes `Lake.summary(name)` and returns a Figure."""

import io
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from citelake.graph.rules import STATUSES
from citelake.preservation.statuses import STATUSES as PRESERVATION_STATUSES

__all__ = [
    "citations_by_year",
    "containment",
    "contributions",
    "fates",
    "hosts",
    "link_rot",
    "preservation",
    "upset",
]

# Narrow, so that the labels can still be read on a phone.
_WIDTH = 5.6
_INK, _GREY, _PALE, _BLUE, _ORANGE = "#1f2933", "#b8c0c8", "#dde3ea", "#2166ac", "#e08214"
_STATUS_COLOURS = (
    *(_BLUE, "#67a9cf", "#35978f", "#fdb863", _ORANGE),
    *("#b2182b", "#4d4d4d", "#8073ac", _GREY),
)
_LABEL_LENGTH = 44
_COUNT = EngFormatter(sep="")
# Rare wrong dates would squeeze all other years into a corner.
_YEARS_LEFT_OUT = 0.002


class _Chart(Figure):
    def _repr_svg_(self) -> str:
        """Let Jupyter show the figure, with or without pyplot."""
        return as_svg(self)


def as_svg(figure: Figure) -> str:
    out = io.StringIO()
    # Text stays text, so the browser's fonts draw the scripts that matplotlib's lacks.
    settings = matplotlib.rc_context({"svg.hashsalt": "citelake", "svg.fonttype": "none"})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def upset(overlap_regions: pd.DataFrame, most: int = 14) -> Figure:
    """Plot the number of DOIs in each exact set of sources, for the `most` largest sets."""
    names = _source_names(overlap_regions)
    shown = overlap_regions.sort_values("doi_count", ascending=False, kind="stable").head(most)
    figure = _figure(2.6 + 0.26 * len(names))
    bars, dots = figure.subplots(2, sharex=True, height_ratios=[2.4, 0.26 * len(names) + 0.1])
    columns = bars.bar(range(len(shown)), shown["doi_count"], color=_BLUE, width=0.7)
    labels = [_short(count) for count in shown["doi_count"]]
    bars.bar_label(columns, labels, fontsize=8, padding=2)
    bars.set_ylabel("DOIs in exactly these sources")
    _despine(bars).yaxis.set(major_formatter=_COUNT, major_locator=MaxNLocator(5, integer=True))
    bars.tick_params(bottom=False)
    for column, sources in enumerate(shown["sources"]):
        dots.scatter([column] * len(names), range(len(names)), color=_PALE, s=45)
        rows = [names.index(source) for source in sources]
        dots.plot([column] * len(rows), rows, "o-", color=_INK, markersize=6.5)
    dots.set(xticks=[], xlim=(-0.6, max(len(shown), 4) - 0.4), ylim=(len(names) - 0.5, -0.5))
    dots.set_yticks(range(len(names)), names)
    dots.tick_params(left=False)
    dots.set_frame_on(False)
    return figure


def containment(overlap_regions: pd.DataFrame) -> Figure:
    """Plot the share of each row's DOIs that each column's source has too."""
    names = _source_names(overlap_regions)
    regions = overlap_regions["sources"]
    members = np.array([[name in region for name in names] for region in regions], float)
    shared = members.T @ (members * overlap_regions["doi_count"].to_numpy()[:, None])
    shares = shared / shared.diagonal()[:, None]
    figure = heat_map(shares, names, names)
    figure.axes[0].set(xlabel="… this share is also in", ylabel="Of the DOIs in …")
    return figure


def hosts(hosts: pd.DataFrame) -> Figure:
    """Plot the hosts with the most URLs, and below them the resolvers."""
    groups: dict[str, list[tuple[str, int]]] = {"hosts": [], "resolvers": []}
    for row in hosts.itertuples():
        groups["resolvers" if row.is_resolver else "hosts"].append((row.host, row.url_count))
    return labelled_bars(groups, "Distinct URLs, summed over the sources")


def labelled_bars(groups: Mapping[str, Sequence[tuple[str, int]]], unit: str) -> Figure:
    """Plot one or two groups of counts, each group in its own colour."""
    figure, axes = _bars([_shortened(label) for rows in groups.values() for label, _ in rows])
    start = 0
    for (name, rows), colour in zip(groups.items(), (_BLUE, _GREY), strict=False):
        if counts := [count for _, count in rows]:
            bars = axes.barh(range(start, start + len(rows)), counts, 0.7, color=colour, label=name)
            axes.bar_label(bars, [f"{count:,}" for count in counts], fontsize=9, padding=3)
            start += len(rows)
    axes.margins(x=0.2, y=0.02)
    axes.set(xticks=[], frame_on=False)
    axes.tick_params(length=0, labelsize=9)
    figure.supxlabel(unit, size=10)
    if len(axes.containers) > 1:
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def heat_map(shares: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> Figure:
    figure = _figure(1.5 + 0.3 * len(rows))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        label = "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
        colour = "white" if share > 0.55 else _INK
        axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", color=colour, size=9)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=35, ha="right")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set_frame_on(False)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    return figure


def fates(fates: pd.DataFrame) -> Figure:
    """Plot each source's references by their match status."""
    counts = fates.pivot_table("reference_count", "source", "status", aggfunc="sum", fill_value=0)
    shares = counts.div(counts.sum(axis=1), axis=0)
    figure, axes = _bars(list(shares.index))
    start = np.zeros(len(shares))
    for status, colour in zip(STATUSES, _STATUS_COLOURS, strict=True):
        if status in shares:
            axes.barh(range(len(shares)), shares[status], 0.7, start, color=colour, label=status)
            start += shares[status].to_numpy()
    axes.set(xlim=(0, 1), xlabel="Share of the source's references")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def contributions(contributions: pd.DataFrame) -> Figure:
    """Plot the edges that each source gives, and how many of them no other does."""
    giving = contributions[contributions["edge_count"] > 0]
    giving = giving.sort_values("edge_count", ascending=False)
    figure, axes = _bars(list(giving["source"]))
    rows = range(len(giving))
    axes.barh(rows, giving["edge_count"], 0.7, color=_PALE, label="also from another source")
    axes.barh(rows, giving["unique_edge_count"], 0.7, color=_BLUE, label="from this source alone")
    axes.set_xlabel("Edges")
    axes.xaxis.set(major_formatter=_COUNT, major_locator=MaxNLocator(6, integer=True))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def citations_by_year(years: pd.DataFrame) -> Figure:
    """Plot the citations that each year's works make and receive."""
    dated = years.dropna(subset="year").astype({"year": int}).set_index("year").sort_index()
    weights = dated["made_count"] + dated["received_count"]
    figure, axes = _years("Year of publication", "Citations within this lake")
    if len(dated):
        is_kept = weights.cumsum() > _YEARS_LEFT_OUT * weights.sum()
        is_kept &= weights[::-1].cumsum()[::-1] > _YEARS_LEFT_OUT**2 * weights.sum()
        first, last = dated.index[is_kept][[0, -1]]
        dated = dated.reindex(range(first - 1, last + 2), fill_value=0)
    for verb, colour in (("made", _BLUE), ("received", _ORANGE)):
        counts = dated[f"{verb}_count"]
        axes.step(dated.index, counts, where="mid", color=colour, label=f"{verb} by its works")
    axes.set_ylim(bottom=0)
    axes.yaxis.set(major_formatter=_COUNT, major_locator=MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def preservation(preservation_by_year: pd.DataFrame) -> Figure:
    """Plot each year's works by their status of preservation."""
    dated = preservation_by_year.dropna(subset="year").set_index("year").sort_index()
    dated = dated[dated["work_count"].cumsum() > _YEARS_LEFT_OUT * dated["work_count"].sum()]
    stacks = {one.replace("_", " "): dated[f"{one}_count"] for one in PRESERVATION_STATUSES}
    colours = (_BLUE, "#67a9cf", "#fdb863", "#b2182b")
    return columns(stacks, "Year of publication", "Works", colours)


def columns(
    stacks: Mapping[str, pd.Series],
    xlabel: str,
    ylabel: str,
    colours: Sequence[str] = (_BLUE, _ORANGE),
) -> Figure:
    """Plot series of counts by year, which share an index, on top of each other."""
    figure, axes = _years(xlabel, ylabel)
    bottom = 0
    for (label, counts), colour in zip(stacks.items(), colours, strict=False):
        axes.bar(counts.index, counts, 0.9, bottom, color=colour, label=label)
        bottom = bottom + counts
    axes.yaxis.set(major_formatter=_COUNT, major_locator=MaxNLocator(5, integer=True))
    if len(stacks) > 1:
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def link_rot(link_rot: pd.DataFrame) -> Figure:
    """Plot the share of each year's checked links that are dead, and dead and not archived."""
    checked = link_rot[link_rot["checked_count"] > 0].dropna(subset="year")
    figure, axes = _years("Year of citation", "Share of the checked links")
    kinds = [("dead", _GREY, "dead, but archived"), ("rotted", "#b2182b", "rotted")]
    for name, colour, label in kinds:
        shares = checked[f"{name}_count"] / checked["checked_count"]
        axes.bar(checked["year"], shares, 0.9, color=colour, label=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _years(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = _figure(3)
    axes = _despine(figure.subplots())
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.ticklabel_format(axis="x", useOffset=False)
    return figure, axes


def _source_names(overlap_regions: pd.DataFrame) -> list[str]:
    """List the sources, with the largest first."""
    sizes = overlap_regions.explode("sources").groupby("sources")["doi_count"].sum()
    return list(sizes.sort_values(ascending=False, kind="stable").index)


def _short(count: int) -> str:
    return str(count) if count < 1000 else _COUNT(float(f"{count:.2g}"))


def _shortened(label: str) -> str:
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1].rstrip()}…"


def _figure(height: float) -> Figure:
    return _Chart(figsize=(_WIDTH, height), layout="constrained")


def _bars(names: Sequence[str]) -> tuple[Figure, Axes]:
    figure = _figure(1.2 + 0.22 * len(names))
    axes = _despine(figure.subplots())
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.invert_yaxis()
    return figure, axes


def _despine(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes
