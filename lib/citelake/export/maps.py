"""Writes a network as VOSviewer's JSON or as GraphML."""

from collections import Counter
from html import escape
from typing import Any
from xml.etree import ElementTree

import msgspec

from citelake.errors import UsageError
from citelake.export.networks import Network
from citelake.identifiers.doi import doi_url
from citelake.queries.edges import CITATION
from citelake.sources.xml_repair import ILLEGAL_CHARACTERS

_MIN_VOSVIEWER_ITEMS = 3
_WEIGHTS = {"Citations": "citation_count", "Documents": "work_count"}
_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_NUMBERS = ("citation_count", "work_count", "year")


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
        add(add(graph, "edge", source=source, target=target), "data", key="weight").text = str(
            strength
        )
    ElementTree.indent(root)
    text = ILLEGAL_CHARACTERS.sub("", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _item(node: dict[str, Any], has_years: bool) -> dict[str, Any]:
    item = {"id": node["id"], "label": node["label"]}
    description = " — ".join(filter(None, [node.get("title"), node.get("container")]))
    item["description"] = escape(description or node["label"])
    if node.get("doi"):
        item["url"] = doi_url(node["doi"])
    item["weights"] = {name: node[key] for name, key in _WEIGHTS.items() if key in node}
    if has_years:
        item["scores"] = {"Pub. year": node["year"]}
    return item
