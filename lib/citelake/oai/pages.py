"""Parses one OAI-PMH response, however malformed it is.

A page that is not well-formed is taken record by record, so that a repair touches only the
record that needs it.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from citelake.sources import problems
from citelake.sources.chunk import Chunk
from citelake.sources.formats.oai import RECORD_START
from citelake.sources.problems import BadRecord
from citelake.sources.xml_elements import (
    Element,
    content,
    declared_encoding,
    local_name,
    parse_if_sound,
    parse_xml,
    record_end,
)
from citelake.sources.xml_files import declared_namespaces, parse_records
from citelake.storage.stream import Stream, TooManyLayers, decompressed
from citelake.web.failures import BadCompression, TooLarge, Transient

MAX_PAGE_BYTES = 64 * 2**20
_ROOT = re.compile(rb"<((?:\w+:)?OAI-PMH)[\s>]")
_AFTER_RECORDS = re.compile(
    rb"<(?:\w+:)?resumptionToken[\s>/]|</(?:\w+:)?(?:ListRecords|GetRecord)"
)
_IDENTIFIER = re.compile(rb"<(?:\w+:)?identifier[^<>]*>([^<]{1,500})")
_PROLOG = re.compile(rb"(?:\xef\xbb\xbf)?(?:<\?xml\s[^<>]*>)?(?:\s|<\?xml-[^<>]*>|<!--[^<>]*>)*")


class NotOai(Transient):
    """The response is not OAI-PMH."""


class Item(NamedTuple):
    identifier: str
    datestamp: str | None
    is_deleted: bool
    element: Element  # the record, or in a list of identifiers the header

    @property
    def is_record(self) -> bool:
        return local_name(self.element.tag) == "record"


class Unreadable(NamedTuple):
    identifier: str | None
    reason: str
    text: bytes


@dataclass
class Page:
    raw: bytes = field(repr=False)
    root: Element | None = None  # None if it is cut short, or beyond repair
    items: list[Item] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    repairs: set[str] = field(default_factory=set)

    @property
    def is_whole(self) -> bool:
        return self.root is not None

    @property
    def errors(self) -> list[str]:
        return [error.get("code", "") for error in self.find_all("error")]

    @property
    def token(self) -> str | None:
        """The resumption token. Its white space is not collapsed, as a token can hold spaces."""
        tokens = [(element.text or "").strip() for element in self.find_all("*/resumptionToken")]
        return next(filter(None, tokens), None)

    @property
    def list_size(self) -> int | None:
        for element in self.find_all("*/resumptionToken"):
            size = element.get("completeListSize", "").strip()
            if size.isdecimal() and len(size) < 16:
                return int(size)
        return None

    def find_all(self, path: str) -> list[Element]:
        """Returns the elements at a path of local names, starting from the root."""
        steps = "/".join(f"{{*}}{name}" for name in path.split("/"))
        return [] if self.root is None else self.root.findall(steps)

    def text(self, path: str) -> str | None:
        return next(map(content, self.find_all(path)), None)


def parse_page(raw: bytes) -> Page:
    """Parses a response, repairing it if need be. Raises NotOai, BadCompression or TooLarge."""
    page = Page(raw)
    data = unpacked(raw)
    root = _ROOT.search(data)
    if not root:
        raise NotOai("the answer is no OAI-PMH response" if data.strip() else "the answer is empty")
    end_tag = re.compile(rb"</%s\s*>" % root[1]).match(data, data.rfind(b"</" + root[1]))
    document = data[root.start() : end_tag.end() if end_tag else None]
    if data != raw:
        page.repairs.add("compression")
    if not _PROLOG.fullmatch(data, 0, root.start()) or (end_tag and data[end_tag.end() :].strip()):
        page.repairs.add("surroundings")

    encoding = declared_encoding(data[: root.start()])
    page.root = parse_if_sound(document, encoding) if end_tag else None
    if page.root is None:
        _take_apart(page, document, encoding, is_closed=bool(end_tag))
    for element in (*page.find_all("*/record"), *page.find_all("ListIdentifiers/header")):
        _add_item(page, element)
    return page


def unpacked(raw: bytes) -> bytes:
    """Decompresses the body if need be: some servers compress and do not say so."""
    try:
        stream = decompressed(Stream([raw]))
    except TooManyLayers:
        raise BadCompression("the answer is compressed over and over") from None
    data = stream.peek(MAX_PAGE_BYTES + 1)
    if len(data) > MAX_PAGE_BYTES:
        raise TooLarge(f"the answer unpacks to more than {MAX_PAGE_BYTES // 2**20} MiB")
    if stream.damage and b"OAI-PMH>" not in data[-4096:]:
        raise BadCompression(stream.damage)
    return data


def _take_apart(page: Page, document: bytes, encoding: str, *, is_closed: bool) -> None:
    starts = list(RECORD_START.finditer(document))
    envelope = document
    if starts:
        tail = _AFTER_RECORDS.search(document, starts[-1].end())
        limits = [start.start() for start in starts[1:]] + [tail.start() if tail else len(document)]
        preamble = document[: starts[0].start()]
        envelope = preamble + document[limits[-1] :]
        chunk = Chunk("", encoding=encoding, namespaces=declared_namespaces(preamble))
        for start, limit in zip(starts, limits, strict=True):
            end = record_end(document, start, limit)
            if end or limit < len(document):
                _add_record(page, document[start.start() : end or limit], start[1], chunk)
    if is_closed:
        with suppress(etree.XMLSyntaxError):
            page.root = parse_xml(envelope, encoding, page.repairs)


def _add_record(page: Page, text: bytes, tag: bytes, chunk: Chunk) -> None:
    try:
        for record in parse_records(text, tag, chunk, page.repairs):
            _add_item(page, record)
    except BadRecord as error:
        named = _IDENTIFIER.search(text)
        identifier = named[1].decode(errors="replace").strip() if named else None
        page.unreadable.append(Unreadable(identifier, str(error), text))


def _add_item(page: Page, element: Element) -> None:
    is_header = local_name(element.tag) == "header"
    header = element if is_header else next(element.iterchildren("{*}header"), element)
    identifier = content(next(header.iterchildren("{*}identifier"), None))
    if identifier and (is_header or header is not element):
        datestamp = content(next(header.iterchildren("{*}datestamp"), None))
        page.items.append(Item(identifier, datestamp, header.get("status") == "deleted", element))
    elif content(element):
        page.unreadable.append(Unreadable(None, problems.NO_IDENTIFIER, etree.tostring(element)))
