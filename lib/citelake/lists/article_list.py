"""Reads the references of an article in JATS or TEI."""

import re
from collections import Counter
from collections.abc import Iterator

from lxml import etree
from msgspec.structs import astuple, replace

from citelake.errors import UsageError
from citelake.lists.item import ENTRY_COLUMNS, Item, ReferenceList, entry_cells
from citelake.lists.text import ListText
from citelake.lists.values import MAX_TEXT_LENGTH, NO_CONTENT, OTHERS, TOO_LONG, entry_type
from citelake.schema.record import Reference
from citelake.sources.formats import jats, tei
from citelake.sources.xml_elements import Element, drop_namespaces, parse_xml, text_at

MAX_CHARACTERS = 100_000_000
# What may stand before the root, and the root.
START = re.compile(
    r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>\s*)*+"
    r"(?=<(?:(?P<tei>(?:\w+:)?(?:TEI|teiCorpus|listBibl))"
    r"|article|pmc-articleset|book|ref-list)[\s>])",
    re.DOTALL,
)
_ET_AL = re.compile(r"\bet\.? al\b|\band others\b")


class ArticleList(ReferenceList):
    format = "lines"
    columns = (*ENTRY_COLUMNS, "text")

    def __init__(self, text: ListText, start: re.Match[str]) -> None:
        super().__init__(text)
        self.layout = f"the references of an article in {'TEI' if start['tei'] else 'JATS'}"
        root = _parsed(text, start.end())
        cited = list(tei.cited_works(root) if start["tei"] else jats.cited_works(root))
        if not cited:
            raise UsageError(f"{text.path} has no list of references: check that it is whole")
        self._items = [_item(*pair) for pair in cited]
        # One numbered reference can cite several works.
        counts, seen = Counter(item.id for item in self._items), Counter[str]()
        for item in self._items:
            if item.id and counts[item.id] > 1:
                seen[item.id] += 1
                item.id += f".{seen[item.id]}"

    def read(self) -> Iterator[Item]:
        return iter(self._items)


def _parsed(text: ListText, start: int) -> Element:
    with text.open() as file:
        content = file.read(MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS:
        raise UsageError(f"{text.path} has over {MAX_CHARACTERS:,} characters: give one article")
    try:
        root = parse_xml(content[start:].encode())
    except etree.XMLSyntaxError as error:
        raise UsageError(f"{text.path} is not whole XML ({error.msg}): export it again") from None
    drop_namespaces(root)
    return root


def _item(entry: Element, reference: Reference) -> Item:
    printed = reference.unstructured or ""
    names = [", ".join(filter(None, [one.family, one.given])) for one in reference.authors]
    # After the title, "et al." ends a list of editors.
    before_title = printed.partition((reference.title or "")[:20] or "\0")[0]
    has_mark = entry.xpath(
        ".//etal[not(../@person-group-type != 'author')] | .//author[. = 'et al.']"
    )
    if names and (has_mark or _ET_AL.search(before_title)):
        reference.authors = [*reference.authors, OTHERS]
        names.append("others")
    last_page = text_at(entry, ".//lpage") or entry.xpath("string(.//biblScope[@unit='page']/@to)")
    fields = ("title", "year", "container", "volume", "issue", "first_page", "doi")
    values = {field: str(value) for field in fields if (value := getattr(reference, field))}
    values |= {"id": reference.key or "", "authors": "; ".join(names), "last_page": last_page}
    item = Item(values["id"], reference, cells=[*entry_cells(values), printed])
    item.values = {field: value for field, value in values.items() if value}
    label = entry.xpath("string((descendant-or-self::*/@publication-type | .//@citation-type)[1])")
    item.type = entry_type(label or entry.get("type"))
    if len(printed) > MAX_TEXT_LENGTH or not any(astuple(replace(reference, key=None))):
        item.reference, item.problem = None, TOO_LONG if printed else NO_CONTENT
    return item
