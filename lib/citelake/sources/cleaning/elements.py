"""What the readers of XML formats share."""

from typing import NamedTuple, TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element


class Origin(NamedTuple):
    """Where a record stands."""

    path: str
    offset: int
    endpoint: str


def content(element: Element | None) -> str | None:
    """An element's text, without inner markup and with its white space collapsed."""
    if element is None:
        return None
    value = "".join(element.itertext()) if len(element) else element.text
    return " ".join(value.split()) or None if value else None


def text_at(element: Element, *paths: str) -> str | None:
    """The first text that any of the paths leads to."""
    for path in paths:
        for found in element.iterfind(path):
            if value := content(found):
                return value
    return None


def texts_at(element: Element, path: str) -> list[str]:
    return [value for found in element.iterfind(path) if (value := content(found))]


def by_attribute(element: Element, path: str, attribute: str) -> dict[str, str]:
    """The first text for each value of an attribute, which is put in lower case."""
    values: dict[str, str] = {}
    for found in element.iterfind(path):
        if value := content(found):
            values.setdefault(found.get(attribute, "").lower(), value)
    return values


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def drop_namespaces(root: Element) -> None:
    for element in root.iter(etree.Element):
        if element.tag[0] == "{":
            element.tag = local_name(element.tag)
