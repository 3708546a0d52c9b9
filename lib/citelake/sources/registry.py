"""Collects the declarations of all sources and their formats, by name."""

from importlib import import_module

from citelake.sources.formats import SOURCE_NAMES
from citelake.sources.source import Source

SOURCES: dict[str, Source] = {
    name: import_module(f"citelake.sources.formats.{name}").SOURCE for name in SOURCE_NAMES
}
JSON_FORMATS = {name: source.json for name, source in SOURCES.items() if source.json}
XML_FORMATS = {xml.name: xml for source in SOURCES.values() for xml in source.xml}
