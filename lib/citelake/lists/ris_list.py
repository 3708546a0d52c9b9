"""Reads and annotates references in RIS."""

import re
from collections.abc import Iterator

from citelake.lists.dialects import RIS
from citelake.lists.item import EntryList, Item, line_end
from citelake.lists.tags import tagged_item

_OWN_NOTE = re.compile(r"N1  - citelake \w+: ")


class RisList(EntryList):
    format = "ris"
    layout = RIS.name

    def pieces(self) -> Iterator[Item | str]:
        held: list[str] = []
        for line in self.text.lines():
            tag = RIS.tag(line)
            # An entry whose ER was lost ends where the next one starts.
            if held and tag == "TY" and "TY" in map(RIS.tag, held):
                yield _entry(held)
                held = []
            if not held and tag in (None, "ER"):
                yield line
                continue
            held.append(line)
            if tag == "ER":
                yield _entry(held)
                held = []
        if held:
            yield _entry(held)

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


def _entry(lines: list[str]) -> Item:
    item = tagged_item(RIS.values_by_tag(lines), RIS.tags)
    item.raw = "".join(lines)
    return item
