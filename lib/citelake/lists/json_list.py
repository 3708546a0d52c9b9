"""Reads references from JSON lines, or from one JSON array."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from citelake.lists.item import Item, ReferenceList
from citelake.lists.json_objects import (
    Number,
    Text,
    Year,
    fields_of,
    keys_by_field,
    load_object,
    object_texts,
)
from citelake.lists.values import in_one_script, is_prose, item_of
from citelake.sources.cleaning.fields import plain
from citelake.sources.model import Author, Reference

NOT_AN_OBJECT = "not a JSON object"
_SAMPLED_OBJECTS = 100


class Name(Author, forbid_unknown_fields=True, gc=False):
    """An author whose parts all have the usual keys."""


class _CleanObject(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: Text | int = ""
    unstructured: Text | None = None
    title: Text | None = None
    authors: list[Name] | None = None
    year: Year | None = None
    container: Text | None = None
    volume: Number | None = None
    issue: Number | None = None
    first_page: Number | None = None


_CLEAN_DECODER = msgspec.json.Decoder(_CleanObject)


class JsonList(ReferenceList):
    format = "json"
    layout = "JSON"

    def used_columns(self) -> dict[str, str]:
        sample = islice(object_texts(self.text), _SAMPLED_OBJECTS)
        keys = (keys_by_field(tuple(load_object(text) or ())) for _, text in sample)
        return {field: key for by_field in keys for field, key in by_field.items()}

    def read(self) -> Iterator[Item]:
        for _, text in object_texts(self.text):
            item = _read_clean_item(text) or _read_any_item(text)
            item.raw = text
            yield item


def authors_of(names: list[Name] | None) -> list[Author] | tuple[()]:
    return [
        Author(name.given or None, name.family) if name.family else Author(None, name.given)
        for name in names or ()
        if name.family or name.given
    ] or ()


def _read_clean_item(text: str) -> Item | None:
    try:
        found = _CLEAN_DECODER.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    if not (is_prose(found.unstructured) if found.unstructured else found.title or found.container):
        return None
    reference = Reference(
        unstructured=found.unstructured and in_one_script(found.unstructured),
        title=plain(found.title),
        authors=authors_of(found.authors),
        year=found.year,
        container=plain(found.container),
        volume=found.volume,
        issue=found.issue,
        first_page=found.first_page,
    )
    return Item(str(found.id), reference)


def _read_any_item(text: str) -> Item:
    found = load_object(text)
    return Item("", None, NOT_AN_OBJECT) if found is None else item_of(*fields_of(found))
