"""Reads references in the tagged formats of PubMed, Web of Science, EndNote and RefWorks."""

from collections.abc import Iterator

from citelake.lists.dialects import Dialect
from citelake.lists.item import ENTRY_COLUMNS, Item, ReferenceList
from citelake.lists.tags import tagged_item
from citelake.lists.text import ListText

_SINGLE_FIELDS = ("id", "title", "year", "container", "volume", "first_page")


class TaggedList(ReferenceList):
    format = "tagged"
    columns = ENTRY_COLUMNS

    def __init__(self, text: ListText, dialect: Dialect) -> None:
        super().__init__(text)
        self.dialect = dialect
        self.layout = dialect.name
        single = " ".join(dialect.tags.get(field, "") for field in _SINGLE_FIELDS)
        self.single_tags = {*dialect.openers, *single.split()}

    def read(self) -> Iterator[Item]:
        for lines in self._records():
            item = tagged_item(self.dialect.values_by_tag(lines), self.dialect.tags)
            item.raw = "".join(lines)
            yield item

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
