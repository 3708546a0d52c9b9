"""Defines what reference lists of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from citelake.lists.columns import describe_columns
from citelake.lists.text import ListText
from citelake.schema.record import Reference

ENTRY_COLUMNS = ("key", "authors", "title", "year", "journal", "volume", "issue", "pages", "doi")

# Caps the memory of the check for repeats. Later ids are compared only with these.
_REMEMBERED_IDS = 1_000_000


class Item(Struct, gc=False):
    """One entry of a list: its parsed reference or its problem, and the user's own data."""

    id: str  # the file's own, else the item's number
    reference: Reference | None
    problem: str | None = None  # why there is no reference
    cells: Sequence[str] = ()  # under the list's columns
    raw: str = ""  # a JSON object, or an entry of a text format, as the file has it
    values: Mapping[str, str] = {}  # by field, for a catalog, which takes more than a reference has
    details: Callable[[], Mapping[str, str]] = dict  # for `add_details`; only a catalog asks
    type: str | None = None  # in Crossref's vocabulary, if the format gives one


class ReferenceList(ABC):
    format: str  # json, lines, table, bibtex, ris, tagged, xml or bbl
    layout: str  # the format in words
    columns: Sequence[str] = ()  # the user's own, which a table of results repeats
    separator = ","  # for results in CSV

    def __init__(self, text: ListText) -> None:
        self.text = text
        self.path = Path(text.path)
        self.warnings: list[str] = []  # complete after one whole pass

    @property
    def summary(self) -> str:
        """Says in one sentence how the list was read."""
        part = f"{self.text.part} " if self.text.part else ""
        used = f": {describe_columns(names)}" if (names := self.used_columns()) else ""
        return f"Read {part}as {self.layout}{used}."

    def warn(self, *remarks: str) -> None:
        self.warnings += [f"{self.path}: {remark}" for remark in remarks]

    def used_columns(self) -> Mapping[str, str]:
        """Returns the name of the column or key that gives each field, if users choose those."""
        return {}

    def items(self) -> Iterator[Item]:
        """Yields every item in the file's order. Each call reads the file again."""
        seen: set[int] = set()
        repeated_count, example = 0, ""
        for number, item in enumerate(self.read(), 1):
            if not item.id:
                item.id = str(number)
            elif hash(item.id) in seen:
                repeated_count += 1
                example = example or f"{item.id[:80]!r} (item {number})"
            elif len(seen) < _REMEMBERED_IDS:
                seen.add(hash(item.id))
            yield item
        if repeated_count:
            others = f" and {repeated_count - 1:,} more" if repeated_count > 1 else ""
            warning = (
                f"{self.path} has a repeated id: {example}{others}. "
                "Every item is matched, and the results keep their order"
            )
            if warning not in self.warnings:
                self.warnings.append(warning)

    @abstractmethod
    def read(self) -> Iterator[Item]:
        """Yields the items, with an empty id where the file gives none."""


class EntryList(ReferenceList):
    """A list whose entries can be written back, with fields added."""

    columns = ENTRY_COLUMNS

    def read(self) -> Iterator[Item]:
        return (piece for piece in self.pieces() if isinstance(piece, Item))

    @abstractmethod
    def pieces(self) -> Iterator[Item | str]:
        """Yields the whole file: its entries, and the text around them."""

    @abstractmethod
    def annotated(self, item: Item, doi: str | None, notes: dict[str, str]) -> str:
        """Returns the entry with the DOI, unless it has one, and with its notes replaced."""


def entry_cells(values: dict[str, str]) -> list[str]:
    """Returns an entry's values in the order of `ENTRY_COLUMNS`."""
    fields = ("id", "authors", "title", "year", "container", "volume", "issue", "first_page", "doi")
    return [values.get(field, "") for field in fields]


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
