"""Reads references from the rows of a CSV or TSV file."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from citelake.errors import UsageError
from citelake.lists.columns import (
    can_be_matched,
    columns_like,
    detail_columns,
    dspace_field,
    reference_columns,
)
from citelake.lists.identifiers import lake_identifier
from citelake.lists.item import Item, ReferenceList
from citelake.lists.line_list import LineList, without_heading
from citelake.lists.printed import without_numbering
from citelake.lists.text import ListText
from citelake.lists.values import cleaned, item_of, one_value
from citelake.sources.cleaning import dates
from citelake.sources.csv_rows import NO_SEPARATOR, Header, read_rows

_SAMPLED_ROWS = 100
# In a reference, a space follows a comma, and a space or a volume follows a semicolon.
_CELL_SEPARATOR = re.compile(r'\S\t+\S|,(?![\s”"])|",\s?"|;(?![\s0-9])')
_DSPACE_AUTHORITY = re.compile(r"::[^|]*::-?[0-9]+")
_UNKNOWN_NAMES = re.compile(r"[^0-9,;\t]{0,30}(?:[,;\t][^0-9,;\t]{0,30})+")


class TableList(ReferenceList):
    format = "table"
    layout = "a table"

    def __init__(self, text: ListText, header: Header) -> None:
        super().__init__(text)
        self.header = header
        self.columns = header.names
        self.separator = ";" if header.separator == ";" else ","
        self.places = dict(header.places)
        self.detail_places = detail_columns(header.names)
        self.is_dspace = any(map(dspace_field, header.names))
        used = (*self.places.values(), *self.detail_places.values())
        self.columns_like = {place: columns_like(place, header.names) for place in used}
        if self._has_labels_for_text():
            self.places.setdefault("id", self.places["unstructured"])
            del self.places["unstructured"]

    def used_columns(self) -> dict[str, str]:
        return {field: self.header.names[place] for field, place in self.places.items()}

    def read(self) -> Iterator[Item]:
        has_first_author = self.used_columns().get("authors", "").lower().startswith("first")
        for number, row in enumerate(self.text.rows(self.header), 1):
            values = self._values(self.places, row.cells)
            if "unstructured" in values:
                values["unstructured"] = without_numbering(values["unstructured"], number)
            if has_first_author and values["authors"].strip():
                values["authors"] += " et al."
            item = item_of(values)
            item.cells = row.cells
            item.details = partial(self._values, self.detail_places, row.cells)
            yield Item(item.id, None, row.problem, row.cells) if row.problem else item

    def _values(self, places: Mapping[str, int], cells: list[str]) -> dict[str, str]:
        values = {field: cells[place] for field, place in places.items()}
        for field, place in places.items():
            if self.is_dspace or len(self.columns_like[place]) > 1:
                joined = "||".join(cells[other] for other in self.columns_like[place])
                values[field] = one_value(field, _DSPACE_AUTHORITY.sub("", joined).split("||"))
        return values

    def _has_labels_for_text(self) -> bool:
        """Tells whether the "reference" column holds only labels, such as R12."""
        others = dict(self.places)
        place = others.pop("unstructured", None)
        if place is None or not can_be_matched(others):
            return False
        rows = islice(self.text.rows(self.header), _SAMPLED_ROWS)
        texts = [text for row in rows for text in cleaned({"": row.cells[place]}).values()]
        non_numbers = (text for text in texts if not text.isdecimal())
        has_reference = any(len(text.split()) > 2 or lake_identifier(text) for text in non_numbers)
        return bool(texts) and not has_reference


def open_table(text: ListText) -> ReferenceList:
    if header := text.header(usable_columns):
        _refuse_fields_in_rows(text, header)
        return TableList(text, header)

    def lines() -> Iterator[str]:
        return (" ".join(row.cells) for row in read_rows(text.lines(), NO_SEPARATOR))

    top = list(islice(lines(), _SAMPLED_ROWS))
    separated_count = sum(bool(_CELL_SEPARATOR.search(line)) for line in top)
    if top and (separated_count > len(top) / 2 or _has_unknown_names(top)):
        raise UsageError(
            f"{text.path} has no column to match by (it starts with {top[0][:80]!r}): "
            'add a header that names one "reference", "title", "doi" or "pmid"'
        )
    return LineList(text, lambda: filter(str.strip, without_heading(lines())))


def _refuse_fields_in_rows(text: ListText, header: Header) -> None:
    """Refuses Embase's other layout, in which the names of the fields would be read as titles."""
    rows = islice(text.rows(header), _SAMPLED_ROWS)
    if len(header.places) == 1 and len(reference_columns([row.cells[0] for row in rows])) > 3:
        raise UsageError(f"{text.path} has a row for each field: export it with fields by column")


def usable_columns(names: list[str]) -> dict[str, int]:
    """Returns the places of a header's fields, if they are enough to match by."""
    places = reference_columns(names)
    # Between the commas of a reference, "Literature" or "Text" is only a word of its title.
    prose = (name for name in names if len(name.split()) > 4)
    is_reference = len(places) == 1 and any(map(dates.year, prose))
    return places if can_be_matched(places) and not is_reference else {}


def _has_unknown_names(top: list[str]) -> bool:
    """Tells whether a row of short names stands above rows with just as many cells."""
    return bool(_UNKNOWN_NAMES.fullmatch(top[0])) and any(
        len({line.count(separator) for line in top}) == 1 and separator in top[0]
        for separator in ",;\t"
    )
