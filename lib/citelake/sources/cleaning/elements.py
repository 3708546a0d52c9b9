"""Reads text and names from XML elements."""

from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def content(element: Element | None) -> str | None:
    """Returns an element's text, without inner markup and with its white space collapsed."""
    if element is None:
        return None
    value = "".join(element.itertext()) if len(element) else element.text
    return " ".join(value.split()) or None if value else None


def text_at(element: Element, *paths: str) -> str | None:
    """Returns the first text found at any of the paths."""
    for path in paths:
        for found in element.iterfind(path):
            if value := content(found):
                return value
    return None


def texts_at(element: Element, path: str) -> list[str]:
    return [value for found in element.iterfind(path) if (value := content(found))]


def by_attribute(element: Element, path: str, attribute: str) -> dict[str, str]:
    """Maps each value of an attribute, in lower case, to the first text that has it."""
    values: dict[str, str] = {}
    for found in element.iterfind(path):
        if value := content(found):
            values.setdefault(found.get(attribute, "").lower(), value)
    return values


def href(link: Element) -> str | None:
    """Returns a link's target, in whichever namespace it is."""
    values = (value for name, value in link.items() if local_name(name) == "href")
    return next(filter(str.strip, values), None)


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def drop_namespaces(root: Element) -> None:
    for element in root.iter(etree.Element):
        if element.tag[0] == "{":
            element.tag = local_name(element.tag)
