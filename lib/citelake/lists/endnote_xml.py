"""Reads references from EndNote's XML, one record at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from lxml import etree

from citelake.errors import UsageError
from citelake.lists.item import ENTRY_COLUMNS, Item, ReferenceList
from citelake.lists.tags import tagged_item

MAX_RECORD_LENGTH = 10_000_000

_TAGS = {
    "id": "record/rec-number",
    "title": "titles/title",
    "authors": "authors/author secondary-authors/author",
    "year": "dates/year pub-dates/date",
    "container": "titles/secondary-title periodical/full-title titles/alt-title periodical/abbr-1",
    "volume": "record/volume",
    "issue": "record/number record/issue",
    "first_page": "record/pages",
    "article_number": "record/custom7",
    "other_doi": "record/electronic-resource-num",
    "isbn": "record/isbn",
    "url": "related-urls/url web-urls/url",
    "database": "record/remote-database-name record/remote-database-provider",
    "accession": "record/accession-num",
    "custom2": "record/custom2",
    "custom3": "record/custom3",
    "custom5": "record/custom5",
}
_BLOCK_LENGTH = 1 << 16
# Text that was pasted into a library is exported as it is, although XML forbids these.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class EndnoteXmlList(ReferenceList):
    format = "xml"
    layout = "EndNote's XML"
    columns = ENTRY_COLUMNS

    def read(self) -> Iterator[Item]:
        try:
            yield from map(_item, self._records())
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


def _item(record: etree._Element) -> Item:
    etree.strip_tags(record, "style")
    tagged = defaultdict(list)
    for element in record.iterdescendants(etree.Element):
        text = " ".join("".join(element.itertext()).split())
        tagged[f"{element.getparent().tag}/{element.tag}"].append(text)
    return tagged_item(tagged, _TAGS)
