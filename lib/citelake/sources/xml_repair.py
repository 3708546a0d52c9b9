"""Parses XML from servers that do not check what they send: strictly, then repaired.

lxml's own recovery is of no use: after one error it drops every later `&amp;`, and it takes a cut
page for a whole one.
"""

import codecs
import re
import threading
from contextlib import suppress
from html.entities import html5

from lxml import etree

_DECLARATION = re.compile(r"<\?xml\s[^<>]*\?>")
_DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^<>]*encoding\s*=\s*["']([\w.-]+)""")
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))", re.DOTALL)
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_AMPERSAND = re.compile(r"((?:&#(?:[0-9]{1,8}|[xX][0-9a-fA-F]{1,6});)+)|&(\w{1,32};)?")
_BARE_LESS_THAN = re.compile(
    r"""<(?!/?[^\W\d][\w:.-]*(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*\s*/?>|\?)"""
)
_HTML_TAG = re.compile(r"<(/?(?:br|hr|p|img|a|b|i|u|em|strong|span|div|font|su[bp])[\s/>])", re.I)
_PREFIX = re.compile(r"</?([A-Za-z_][\w.-]*):\w|\s([A-Za-z_][\w.-]*):[\w.-]+\s*=")
_FIRST_TAG_NAME = re.compile(r"<[^\W\d][\w:.-]*")
_DC_FIELD = re.compile(
    r"(<(dc:\w+)(?:\s[^<>]*)?(?<!/)>)((?:(?!</?dc:|<!\[CDATA).)*)(</\2>)", re.DOTALL
)
_FALL_BACK = "citelake-cp1252"

_per_thread = threading.local()


def parse_xml(
    data: bytes, encoding: str = "utf-8", repairs: set[str] | None = None
) -> etree._Element:
    """An element without a prolog. Each repair is tried only when those before it were too few.

    The names of those that were made are added to `repairs`.
    """
    data = _as_utf8(data, encoding)
    try:
        return _parse_strictly(data)
    except etree.XMLSyntaxError:
        text = data.decode("utf-8", _FALL_BACK)
    repairs = set() if repairs is None else repairs
    if text.encode() != data:
        repairs.add("encoding")
        with suppress(etree.XMLSyntaxError):
            return _parse_strictly(text.encode())
    steps = {
        "characters": _mend_characters,
        "prefixes": _declare_prefixes,
        "markup": _escape_text,
        "fields": _escape_fields,
    }
    for name, repair in steps.items():
        repaired = repair(text)
        if repaired != text:
            repairs.add(name)
            text = repaired
            with suppress(etree.XMLSyntaxError):
                return _parse_strictly(text.encode())
    return _parse_strictly(text.encode())


def parse_if_sound(data: bytes, encoding: str = "utf-8") -> etree._Element | None:
    try:
        return _parse_strictly(_as_utf8(data, encoding))
    except etree.XMLSyntaxError:
        return None


def parse_document(data: bytes) -> etree._Element:
    """A whole file, as it is. No DTD is loaded, and no entity expanded."""
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
    return etree.fromstring(data.lstrip(), parser)


def _as_utf8(data: bytes, encoding: str) -> bytes:
    if encoding == "utf-8" or data.isascii():
        return data
    return data.decode(encoding, _FALL_BACK).encode(errors="replace")


def declared_encoding(head: bytes) -> str:
    declared = _DECLARED_ENCODING.search(head)
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else "utf-8"
        # A declaration that could be read as ASCII is wrong to say UTF-16.
        is_usable = b"<a>".decode(name) == "<a>"
    except (LookupError, ValueError):
        return "utf-8"
    if not is_usable or name == "ascii":
        return "utf-8"
    return "cp1252" if name == "iso8859-1" else name


def _parse_strictly(data: bytes) -> etree._Element:
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = etree.XMLParser(
            encoding="utf-8",
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            collect_ids=False,
            remove_comments=True,
            remove_pis=True,
        )
    return etree.fromstring(data, _per_thread.parser)


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_FALL_BACK, _as_cp1252)


def _mend_characters(text: str) -> str:
    parts = _CDATA.split(_ILLEGAL.sub("", text))
    parts[::2] = [_AMPERSAND.sub(_mend_reference, _DECLARATION.sub("", p)) for p in parts[::2]]
    return "".join(parts)


def _mend_reference(found: re.Match[str]) -> str:
    if numbers := found[1]:
        codes = (
            int(code[1:], 16) if code[0] in "xX" else int(code)
            for code in numbers[2:-1].split(";&#")
        )
        text = "".join(chr(code) for code in codes if code < 0x110000)
        # The way through UTF-16 joins the halves of surrogate pairs.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    else:
        text = html5.get(found[2] or "", found[0])
    return "".join(f"&#{ord(character)};" for character in _ILLEGAL.sub("", text))


def _declare_prefixes(text: str) -> str:
    """Readers match by local name, so any namespace will do."""
    root = _FIRST_TAG_NAME.search(text)
    if not root:
        return text
    root_tag = text[root.start() : text.find(">", root.end())]
    prefixes = {tag or attribute for tag, attribute in _PREFIX.findall(text)} - {"xml", "xmlns"}
    missing = sorted(prefix for prefix in prefixes if f"xmlns:{prefix}=" not in root_tag)
    declarations = "".join(f' xmlns:{prefix}="urn:undeclared"' for prefix in missing)
    return text[: root.end()] + declarations + text[root.end() :]


def _escape_text(text: str) -> str:
    parts = _CDATA.split(text)
    parts[::2] = [
        _HTML_TAG.sub(r"&lt;\1", _BARE_LESS_THAN.sub("&lt;", part)).replace("]]>", "]]&gt;")
        for part in parts[::2]
    ]
    return "".join(parts)


def _escape_fields(text: str) -> str:
    """A Dublin Core field is text, whatever in it looks like a tag."""
    return _DC_FIELD.sub(lambda field: field[1] + field[3].replace("<", "&lt;") + field[4], text)
