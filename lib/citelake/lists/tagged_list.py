"""Reads references in RIS, in the other tagged formats, and in EndNote's XML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from lxml import etree

from citelake.errors import UsageError
from citelake.lists.dialects import ENDNOTE_XML_TAGS, RIS, Dialect, tagged_item
from citelake.lists.item import ENTRY_COLUMNS, EntryList, Item, ReferenceList, line_end
from citelake.lists.text import ListText
from citelake.sources.xml_elements import content

MAX_RECORD_LENGTH = 10_000_000

_SINGLE_FIELDS = ("id", "title", "year", "container", "volume", "first_page")
_OWN_NOTE = re.compile(r"N1  - citelake \w+: ")
_BLOCK_LENGTH = 1 << 16
# Text that was pasted into a library is exported as it is, although XML forbids these.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class RisList(EntryList):
    format = "ris"
    layout = RIS.name

    def pieces(self) -> Iterator[Item | str]:
        held: list[str] = []
        for line in self.text.lines():
            tag = RIS.tag(line)
            # An entry whose ER was lost ends where the next one starts.
            if held and tag == "TY" and "TY" in map(RIS.tag, held):
                yield RIS.item(held)
                held = []
            if not held and tag in (None, "ER"):
                yield line
                continue
            held.append(line)
            if tag == "ER":
                yield RIS.item(held)
                held = []
        if held:
            yield RIS.item(held)

    def annotated(self, item: Item, doi: str | None, notes: dict[str, str]) -> str:
        newline = line_end(item.raw)
        lines = [line for line in item.raw.splitlines(keepends=True) if not _OWN_NOTE.match(line)]
        ending = lines.pop() if RIS.tag(lines[-1]) == "ER" else f"ER  - {newline}"
        added = [f"N1  - citelake {name}: {note}" for name, note in notes.items()]
        if doi and not _has_doi_tag(lines):
            added.insert(0, f"DO  - {doi}")
        return newline.join(["".join(lines).rstrip("\r\n"), *added, ending])


def _has_doi_tag(lines: list[str]) -> bool:
    """Tells whether the DOI is where reference managers look for it."""
    tagged = RIS.values_by_tag(lines)
    return any(any(tagged.get(tag, ())) for tag in RIS.tags["doi"].split())


class TaggedList(ReferenceList):
    """The text of PubMed, Web of Science, EndNote or RefWorks."""

    format = "tagged"
    columns = ENTRY_COLUMNS

    def __init__(self, text: ListText, dialect: Dialect) -> None:
        super().__init__(text)
        self.dialect = dialect
        self.layout = dialect.name
        single = " ".join(dialect.tags.get(field, "") for field in _SINGLE_FIELDS)
        self.single_tags = {*dialect.openers, *single.split()}

    def read(self) -> Iterator[Item]:
        return map(self.dialect.item, self._records())

    def _records(self) -> Iterator[list[str]]:
        """Joins blocks until one repeats a tag, since an abstract can have blank lines too."""
        record: list[str] = []
        seen: set[str | None] = set()
        for block in self._blocks():
            tags = set(map(self.dialect.tag, block))
            if tags & seen & self.single_tags:
                yield record
                record, seen = [], set()
            record += block
            seen |= tags
        if record:
            yield record

    def _blocks(self) -> Iterator[list[str]]:
        """Cuts the text wherever a record may start. Each block starts with a tag."""
        block: list[str] = []
        singles: list[str] = []  # the block's tags that a record has once
        for line in self.text.lines():
            tag = self.dialect.tag(line)
            is_border = tag in self.dialect.borders
            starts_again = singles and tag in (singles[0], *self.dialect.openers)
            if block and tag and (is_border or starts_again or block[-1].isspace()):
                yield block
                block, singles = [], []
            if block or (tag and not is_border):
                block.append(line)
            if tag and tag in self.single_tags:
                singles.append(tag)
        if block:
            yield block


class EndnoteXmlList(ReferenceList):
    format = "xml"
    layout = "EndNote's XML"
    columns = ENTRY_COLUMNS

    def read(self) -> Iterator[Item]:
        try:
            yield from map(_xml_item, self._records())
        except etree.XMLSyntaxError as error:
            raise UsageError(
                f"{self.path} is not whole XML ({error.msg}): export it again"
            ) from None

    def _records(self) -> Iterator[etree._Element]:
        parser = etree.XMLPullParser(
            tag="record", encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True
        )
        held_length = 0
        with self.text.open() as file:
            for block in iter(partial(file.read, _BLOCK_LENGTH), ""):
                held_length += len(block)
                if held_length > MAX_RECORD_LENGTH:
                    raise UsageError(
                        f"{self.path} has a record of over {MAX_RECORD_LENGTH:,} characters: "
                        "export it without that record"
                    )
                parser.feed(_CONTROL.sub(" ", block).encode())
                for _, record in parser.read_events():
                    yield record
                    record.clear()
                    held_length = 0
        parser.close()


def _xml_item(record: etree._Element) -> Item:
    etree.strip_tags(record, "style")
    tagged = defaultdict(list)
    for element in record.iterdescendants(etree.Element):
        text = element.get("name") if element.tag == "ref-type" else content(element)
        tagged[f"{element.getparent().tag}/{element.tag}"].append(text or "")
    return tagged_item(tagged, ENDNOTE_XML_TAGS)
