"""Reads and annotates references in RIS."""

import re
from collections import defaultdict
from collections.abc import Iterator

from citelake.lists.item import EntryList, Item, entry_cells, line_end
from citelake.lists.text import read_lines
from citelake.lists.values import item_of
from citelake.sources.cleaning import people

_TAGS = {
    "id": ("ID",),
    "title": ("TI", "T1", "CT", "BT"),
    "year": ("PY", "Y1", "DA"),
    "container": ("JF", "T2", "JO", "JA", "J2", "J1"),
    "volume": ("VL",),
    "issue": ("IS",),
    "first_page": ("SP",),
    "article_number": ("C7",),
    "doi": ("DO", "DI"),
    "isbn": ("SN",),
    "url": ("UR",),
}
_AUTHOR_TAGS = ("AU", "A1", "A2", "ED")
_TAGGED = re.compile(r"[\s\ufeff]*([A-Z][A-Z0-9])\s{1,3}[-–—](?:\s+(.*))?$", re.DOTALL)
_OWN_NOTE = re.compile(r"N1  - citelake \w+: ")
_PUBMED = re.compile(r"pubmed|medline|nlm", re.IGNORECASE)


class RisList(EntryList):
    format = "ris"

    def pieces(self) -> Iterator[Item | str]:
        held: list[str] = []
        for line in read_lines(self.path):
            tag = _tag(line)
            # An entry whose ER was lost ends where the next one starts.
            if held and tag == "TY" and "TY" in map(_tag, held):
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
        ending = lines.pop() if _tag(lines[-1]) == "ER" else f"ER  - {newline}"
        added = [f"N1  - citelake {name}: {note}" for name, note in notes.items()]
        if doi and not item.cells[self.columns.index("doi")]:
            added.insert(0, f"DO  - {doi}")
        return newline.join(["".join(lines).rstrip("\r\n"), *added, ending])


def _tag(line: str) -> str | None:
    found = _TAGGED.match(line)
    return found[1] if found else None


def _entry(lines: list[str]) -> Item:
    tagged = _values_by_tag(lines)

    def first_of(tags: tuple[str, ...]) -> list[str]:
        return next(filter(None, ([text for text in tagged[tag] if text] for tag in tags)), [])

    values = {field: next(iter(first_of(tags)), "") for field, tags in _TAGS.items()}
    # Each database has its own accession numbers, and EndNote keeps the PMCID in a custom field.
    if _PUBMED.search(" ".join(tagged["DB"] + tagged["DP"])):
        values["pmid"] = "".join(tagged["AN"][:1])
    values["pmcid"] = next((text for text in tagged["C2"] if text.startswith("PMC")), "")
    names = first_of(_AUTHOR_TAGS)
    values["authors"] = "; ".join(names)

    item = item_of(values, people.present(map(people.split_author, names)))
    item.cells, item.raw = entry_cells(values), "".join(lines)
    return item


def _values_by_tag(lines: list[str]) -> dict[str, list[str]]:
    tagged: dict[str, list[str]] = defaultdict(list)
    tag = ""
    for line in lines:
        if found := _TAGGED.match(line):
            tag = found[1]
            tagged[tag].append((found[2] or "").strip())
        elif tag in (*_AUTHOR_TAGS, "UR"):
            tagged[tag].append(line.strip())
        else:
            tagged[tag][-1] = f"{tagged[tag][-1]} {line.strip()}".strip()
    return tagged
