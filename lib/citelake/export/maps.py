"""Gathers a map of works or of journals, and writes it as VOSviewer's JSON or as GraphML."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any
from xml.etree import ElementTree

import msgspec
from pyspark.sql import functions as F

from citelake.console import counted
from citelake.engine.choice import Engine
from citelake.engine.workspace import reading_workspace
from citelake.errors import UsageError
from citelake.graph.tables import CITATIONS, CITED_BY, WORKS
from citelake.identifiers.doi import doi_url
from citelake.indicators.known_counts import LAKE
from citelake.progress import step
from citelake.queries.citations import rank_works
from citelake.queries.journals import describe_journals, journal_citations, with_journals
from citelake.queries.look_ups import LookUps
from citelake.queries.related import CITATION, count_citers, link_works
from citelake.queries.view import LakeView
from citelake.sources.xml_elements import ILLEGAL_CHARACTERS

_WORK_FIELDS = ["doi", "title", "authors", "year", "container"]
_LABEL_LENGTH = 40
_MIN_VOSVIEWER_ITEMS = 3
_WEIGHTS = {
    "Citations": "citation_count",
    "Known citations": "known_citation_count",
    "Documents": "work_count",
}
_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_NUMBERS = ("citation_count", "known_citation_count", "work_count", "year")


@dataclass(frozen=True)
class Network:
    by: str  # the relation; only citations have a direction
    nodes: list[dict[str, Any]]  # each with an id, a label and a citation_count
    links: list[tuple[str, str, int]]  # source, target and strength


def most_cited_ids(view: LakeView, engine: Engine, count: int, outside: bool) -> list[str]:
    with reading_workspace(view.folder, engine, view.snapshot(CITED_BY).size_bytes()) as workspace:
        step("Ranking the works")
        read = partial(view.frame, workspace.spark)
        ranked = rank_works(read, count, by_family=False, outside=outside)
        return [row.work_id for row in ranked.collect()]


def network_of_works(look_ups: LookUps, work_ids: Sequence[str], by: str, outside: bool) -> Network:
    edges, works = look_ups.edges(outside), look_ups.describe(work_ids, _WORK_FIELDS)
    citation_counts, figures = count_citers(edges, work_ids), look_ups.figures(work_ids)
    nodes = [
        {"id": one, "label": _label(works[one]), "citation_count": citation_counts[one]}
        | {name: works[one][name] for name in _WORK_FIELDS if name != "authors"}
        | _known_count(citation_counts[one], figures.get(one, []))
        for one in work_ids
    ]
    links = link_works(edges, work_ids, by).to_pydict().values()
    return Network(by, nodes, list(zip(*links, strict=True)))


def network_of_journals(view: LakeView, engine: Engine, count: int) -> Network:
    """Maps the journals that journals cite most. Ties go by journal_id."""
    with reading_workspace(view.folder, engine, view.snapshot(CITATIONS).size_bytes()) as workspace:
        step("Counting citations between journals")
        spark, materialize = workspace.spark, workspace.scratch.materialize
        placed = materialize(with_journals(view.frame(spark, WORKS)))
        pairs = materialize(journal_citations(view.frame(spark, CITATIONS), placed))
        received = pairs.groupBy("cited_journal_id").sum("citation_count")
        journals = describe_journals(placed).join(
            received.toDF("journal_id", "citation_count"), on="journal_id", how="inner"
        )
        top = journals.orderBy(F.desc("citation_count"), "journal_id").limit(count).collect()
        ids, ends = [row.journal_id for row in top], ["citing_journal_id", "cited_journal_id"]
        among = pairs.where(F.col(ends[0]).isin(ids) & F.col(ends[1]).isin(ids))
        links = sorted(map(tuple, among.select(*ends, "citation_count").collect()))
    nodes = [
        {"id": row.journal_id, "label": row.journal or row.journal_id}
        | {"citation_count": row.citation_count, "work_count": row.work_count}
        for row in top
    ]
    return Network(CITATION, nodes, links)


def _known_count(own: int, figures: list[dict[str, Any]]) -> dict[str, Any]:
    """Chooses as `with_known_counts` does."""
    claims = [(one["cited_by_count"] or 0, one["date"] or "", one["source"]) for one in figures]
    count, _, source = max((one for one in claims if one[0] > own), default=(own, "", LAKE))
    return {"known_citation_count": count, "counted_by": source}


def _label(work: dict[str, Any]) -> str:
    first_author = work["authors"][0]["family"] if work["authors"] else None
    name = (first_author or work["title"] or work["work_id"])[:_LABEL_LENGTH]
    return f"{name} ({work['year']})" if work["year"] else name


def as_vosviewer(network: Network) -> bytes:
    # VOSviewer's links have no direction, and it adds repeats up.
    strengths: Counter[tuple[str, str]] = Counter()
    for source, target, strength in network.links:
        if source != target:
            strengths[min(source, target), max(source, target)] += strength
    if len(network.nodes) < _MIN_VOSVIEWER_ITEMS or not strengths:
        raise UsageError(
            f"VOSviewer needs three items and a link, but these have {len(network.nodes)} and "
            f"{len(strengths)} by {network.by}: map more, or export graphml"
        )
    # A score must be given for every item.
    has_years = all(node.get("year") for node in network.nodes)
    items = [_item(node, has_years) for node in network.nodes]
    links = [
        {"source_id": source, "target_id": target, "strength": strength}
        for (source, target), strength in sorted(strengths.items())
    ]
    return msgspec.json.encode({"network": {"items": items, "links": links}}) + b"\n"


def as_graphml(network: Network) -> bytes:
    root, add = ElementTree.Element("graphml", xmlns=_GRAPHML), ElementTree.SubElement
    names = list(dict.fromkeys(name for node in network.nodes for name in node if name != "id"))
    keys = [("node", name, "long" if name in _NUMBERS else "string") for name in names]
    # Gephi and networkx take the attribute "weight" for a link's strength.
    for owner, name, kind in [*keys, ("edge", "weight", "long")]:
        add(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})

    graph = add(root, "graph", edgedefault="directed" if network.by == CITATION else "undirected")
    for node in network.nodes:
        element = add(graph, "node", id=node["id"])
        for name in names:
            if node[name] is not None:
                add(element, "data", key=name).text = str(node[name])
    for source, target, strength in network.links:
        edge = add(graph, "edge", source=source, target=target)
        add(edge, "data", key="weight").text = str(strength)
    ElementTree.indent(root)
    text = ILLEGAL_CHARACTERS.sub("", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _item(node: dict[str, Any], has_years: bool) -> dict[str, Any]:
    item = {"id": node["id"], "label": node["label"]}
    names = [node.get("title") or node["label"], node.get("container")]
    counts = f"{counted(node['citation_count'], 'citation')} within the lake"
    if node.get("counted_by", LAKE) != LAKE:
        counts += f", and {node['known_citation_count']:,} by {node['counted_by']}'s count"
    item["description"] = escape(" — ".join(filter(None, [*names, counts])))
    if node.get("doi"):
        item["url"] = doi_url(node["doi"])
    item["weights"] = {name: node[key] for name, key in _WEIGHTS.items() if key in node}
    if has_years:
        item["scores"] = {"Pub. year": node["year"]}
    return item
