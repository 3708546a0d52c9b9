"""Cuts XML into chunks between records. No parser sees the whole document, or its DOCTYPE."""

import codecs
import re
from collections.abc import Iterator

from msgspec.structs import replace

from citelake.sources.chunk import Chunk
from citelake.sources.cutting.boundaries import cut_at, record_end
from citelake.sources.source import Source, XmlFormat
from citelake.sources.xml_repair import declared_encoding
from citelake.storage.checksums import Truncated
from citelake.storage.stream import BLOCK_BYTES, Stream

_NAMESPACE = re.compile(rb"""\s(xmlns:[\w.-]+)\s*=\s*["']([\w:/.#-]+)["']""")
_ENTITY = re.compile(rb"<!ENTITY\s+([^\s%]+)")
_NOT_ELEMENTS = re.compile(
    rb"<!--.*?(?:-->|\Z)|<!ENTITY\s[^<\"']*(?:\"[^\"]*\"|'[^']*')", re.DOTALL
)
_START_TAG = re.compile(rb"<([A-Za-z_][\w:.-]*)(?:\s[^<>]*)?(?<!/)>")
# What is left of a further document or record that was only begun.
_UNFINISHED = re.compile(rb"(?:<[^<>]*|<\?xml\s[^<>]*>)\s*\Z")


def cut_xml(source: Source, stream: Stream, template: Chunk, size: int) -> Iterator[Chunk]:
    head = stream.peek(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    xml = next(xml for xml in source.xml if xml.chosen_by in head)
    first = xml.start.search(head)
    preamble = head[: first.start()] if first else head
    template = replace(
        template,
        layout=xml.name,
        encoding=declared_encoding(preamble),
        namespaces=declared_namespaces(preamble),
        entities=tuple(_ENTITY.findall(preamble)),
    )

    endpoint = ""
    for chunk in _closed_records(xml, stream, _roots(xml, preamble), template, size):
        yield replace(chunk, endpoint=endpoint)
        endpoint = xml.last_endpoint(chunk.data, endpoint)
    if not first and len(head) < BLOCK_BYTES:
        xml.check_empty(head)


def declared_namespaces(preamble: bytes) -> bytes:
    """Returns the prefixes that the records' ancestors declare, as attributes."""
    return b"".join(b' %s="%s"' % pair for pair in dict(_NAMESPACE.findall(preamble)).items())


def _closed_records(
    xml: XmlFormat, stream: Stream, roots: list[bytes], template: Chunk, size: int
) -> Iterator[Chunk]:
    last = yield from cut_at(xml.start, stream, template, size)
    start = xml.start.match(last.data)
    end = record_end(last.data, start, len(last.data)) if start else 0
    rest = last.data[end or 0 :]

    if roots:
        root_tag = rb"<(/?)(?:%s)(?:\s[^<>]*)?>" % b"|".join(map(re.escape, roots))
        is_whole = re.findall(root_tag, rest)[-1:] == [b"/"]
    else:
        starts_another = end and _START_TAG.search(_NOT_ELEMENTS.sub(b"", rest))
        is_whole = end is not None and not starts_another
    if start and (end or is_whole):
        yield last
    if not is_whole or _UNFINISHED.search(rest[-1000:]):
        raise Truncated("the XML ends before its root element is closed")


def _roots(xml: XmlFormat, preamble: bytes) -> list[bytes]:
    """Returns the possible names of the element around the records: none for bare records."""
    preamble = _NOT_ELEMENTS.sub(b"", preamble)
    names = list(dict.fromkeys(_START_TAG.findall(preamble)))
    if known := [name for name in names if name.rpartition(b":")[2] in xml.roots]:
        return [*known, *xml.roots]
    return [name for name in names[:100] if name != b"br" and b"</" + name not in preamble][:1]
