"""Streams the entries of a sitemap, detecting its format from its content.

A scanner and not an XML parser: sitemaps come with bare ampersands, warnings, wrong namespaces
and cut ends, and all that matters of them is a few elements' text.
"""

import codecs
import html
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from citelake.storage.archives import verified
from citelake.storage.stream import Stream, decompressed, is_compressed
from citelake.web.failures import FetchError, TooLarge
from citelake.web.messages import MIB

# The protocol allows 50 MiB, and real sites overshoot a little.
MAX_BYTES = 100 * MIB
_MAX_ENTRY_LENGTH = MIB
_HEAD_CHARACTERS = 8192

_PREFIX = r"(?:[\w.-]+:)?"
_ROOT = re.compile(rf"<({_PREFIX})(urlset|sitemapindex|rss|feed|RDF)(?:\s[^<>]*?)?(/?)>")
_ENTRY_TAGS = {
    "urlset": "url",
    "sitemapindex": "sitemap",
    "rss": "item",
    "RDF": "item",
    "feed": "entry",
}
_CONTENT = r"\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<]*))"
_ATOM_LINK = re.compile(r"<link\s[^<>]*>")
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENTITY = re.compile(r"&#?\w{1,32};")
_URL_LINE = re.compile(r"^[^\S\n]*https?://", re.IGNORECASE | re.MULTILINE)


class NotASitemap(FetchError):
    """The response is not a sitemap, a feed or a list of URLs."""


class CutShort(FetchError):
    """The sitemap is truncated or damaged."""


class Entry(NamedTuple):
    link: str
    modified: str | None = None
    is_sitemap: bool = False


def read_sitemap(chunks: Iterator[bytes]) -> Iterator[Entry]:
    """Yields the entries. For a damaged file it yields those before the damage, then raises."""
    texts = codecs.iterdecode(_unpacked(chunks), "utf-8-sig", errors="replace")
    head = ""
    for text in texts:
        head += text
        if len(head) >= _HEAD_CHARACTERS or _ROOT.search(head):
            break
    root = _ROOT.search(head)
    if root and "<html" not in head[: root.start()].lower():
        if not root[3]:
            yield from _xml_entries(chain([head[root.end() :]], texts), root[1], root[2])
    elif _URL_LINE.search(head) and not head.lstrip().startswith("<"):
        yield from _text_entries(chain([head], texts))
    else:
        raise NotASitemap("not a sitemap")


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yields the plain bytes. Compressed input is verified whole: garbled URLs look like others."""
    raw = Stream(chunks)
    if not is_compressed(raw):
        yield from raw.blocks()
        return
    size = 0
    content = decompressed(verified(io.BytesIO(b"".join(raw.blocks()))))
    for block in content.blocks():
        size += len(block)
        if size > MAX_BYTES:
            raise TooLarge(f"it unpacks to more than {MAX_BYTES // MIB} MiB")
        yield block
    if content.damage:
        raise CutShort(content.damage)


def _text_entries(texts: Iterator[str]) -> Iterator[Entry]:
    rest = ""
    for text in chain(texts, ["\n"]):
        *lines, rest = re.split(r"[\r\n]", rest[:_MAX_ENTRY_LENGTH] + text)
        yield from (Entry(line.strip()) for line in lines if _URL_LINE.match(line))


def _xml_entries(texts: Iterator[str], prefix: str, root: str) -> Iterator[Entry]:
    own = re.escape(prefix)
    # Only the root's own prefix, or none: `image:loc` is no page.
    marks = re.compile(rf"<!--|</(?:{own})?(?:({_ENTRY_TAGS[root]})|{root})\s*>")
    start_tag = re.compile(rf"<(?:{own})?{_ENTRY_TAGS[root]}[\s>]")
    rest, position = "", 0
    for text in texts:
        rest, position = rest[position:] + text, 0
        while mark := marks.search(rest, position):
            if mark[0] == "<!--":
                end = rest.find("-->", mark.end())
                if end < 0:
                    break
                rest, position = rest[position : mark.start()] + rest[end + len("-->") :], 0
                continue
            # One entry, unless end tags are missing. Text before the first start tag is skipped.
            _, *parts = start_tag.split(rest[position : mark.start()])
            yield from filter(None, (_entry(part, own, root) for part in parts))
            if not mark[1]:  # the root's end tag
                return
            position = mark.end()
        if len(rest) - position > _MAX_ENTRY_LENGTH:
            raise CutShort("it has an entry of over a megabyte")
    raise CutShort("it is cut short")


def _entry(text: str, prefix: str, root: str) -> Entry | None:
    if root in ("urlset", "sitemapindex"):
        link, modified = _text_of(text, prefix, "loc"), _text_of(text, prefix, "lastmod")
        return Entry(link, modified, root == "sitemapindex") if link else None
    link = _atom_link(text) if root == "feed" else _text_of(text, "", "link")
    return Entry(link, _text_of(text, "", "updated")) if link else None


def _text_of(text: str, prefix: str, name: str) -> str | None:
    found = re.search(rf"<(?:{prefix})?{name}(?:\s[^<>]*)?>{_CONTENT}", text)
    return (found[1] or _unescaped(found[2] or "")).strip() or None if found else None


def _atom_link(text: str) -> str | None:
    for tag in _ATOM_LINK.findall(text):
        attributes = {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}
        if attributes.get("rel", "alternate") == "alternate" and "href" in attributes:
            return _unescaped(attributes["href"])
    return None


def _unescaped(text: str) -> str:
    """Unescapes only entities that end in a semicolon: `&copy=1` is part of a query."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
