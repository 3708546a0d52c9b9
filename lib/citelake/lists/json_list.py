"""Reads references from JSON lines or one JSON array, however their fields are named and typed."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Annotated, Any

import msgspec

from citelake.errors import UsageError
from citelake.lists.columns import columns_like, find_columns, reference_columns
from citelake.lists.item import Item, ReferenceList
from citelake.lists.text import ListText
from citelake.lists.values import (
    MAX_TEXT_LENGTH,
    MISSING,
    in_one_script,
    is_prose,
    item_of,
    one_value,
)
from citelake.schema.record import Author, Reference
from citelake.sources.cleaning import people
from citelake.sources.cleaning.fields import plain
from citelake.sources.json_scanner import json_values
from citelake.sources.shapes import as_text, encodable
from citelake.storage.stream import BLOCK_BYTES, Stream, Truncated

NOT_AN_OBJECT = "not a JSON object"
_SAMPLED_OBJECTS = 100

# Types for values that need no cleaning. An object with any other value takes the slow path.
_NOT_MISSING = rf"(?!(?:{'|'.join(map(re.escape, sorted(MISSING)))})\Z)"
Text = Annotated[str, msgspec.Meta(pattern=rf"\A{_NOT_MISSING}\S", max_length=MAX_TEXT_LENGTH)]
Number = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z]?[0-9]+\Z")]
Year = Annotated[int, msgspec.Meta(ge=1000, lt=2100)]

_DOCUMENT = re.compile(r'\s*(?:\[\s*[{\]]|\{\s*[\r\n]|\{[^\r\n]*[,\[][ \t]*[\r\n]\s+["{])')
_STRINGS = re.compile(r'\s*\[\s*"')
_NAME_PARTS = {
    "given": ("given", "givenname", "firstname", "first", "forename"),
    "family": ("family", "familyname", "lastname", "last", "surname"),
    "name": ("name", "literal", "displayname"),
    "orcid": ("orcid",),
}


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
        keys = (_keys_by_field(tuple(load_object(text) or ())) for _, text in sample)
        return {field: like[0] for by_field in keys for field, like in by_field.items()}

    def read(self) -> Iterator[Item]:
        for _, text in object_texts(self.text):
            item = _read_clean_item(text) or _read_any_item(text)
            item.raw = text
            yield item


def object_texts(source: ListText) -> Iterator[tuple[int, str]]:
    """Yields each line that is not blank, or each value of one array, with its number."""
    head = source.head()
    with source.open() as file:
        try:
            if _STRINGS.match(head):
                yield from enumerate(map(json.dumps, json.load(file)), 1)
            elif _DOCUMENT.match(head):
                blocks = map(str.encode, iter(partial(file.read, BLOCK_BYTES), ""))
                for number, (value, problem) in enumerate(json_values(Stream(blocks)), 1):
                    yield number, "" if problem else value.decode()
            else:
                yield from (pair for pair in enumerate(file, 1) if not pair[1].isspace())
        except (Truncated, json.JSONDecodeError) as error:
            raise UsageError(
                f"{source.path} is not whole JSON ({error}): export it again"
            ) from None


def load_object(text: str) -> dict[str, Any] | None:
    """Parses a JSON object, or returns None. A JSON string counts as a reference's text."""
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Python writes NaN and halves of surrogate pairs, which JSON does not allow.
            lenient = json.loads(text.strip("\ufeff, \t\r\n"), strict=False)
            value = json.loads(encodable(json.dumps(lenient, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    if isinstance(value, str):
        return {"unstructured": value}
    return value if isinstance(value, dict) else None


def fields_of(item: dict[str, Any]) -> tuple[dict[str, str], list[Author] | None]:
    """Returns each field as text, and the authors if they are given as a list."""
    keys = _keys_by_field(tuple(item))
    values = {field: one_value(field, [_text(item[key]) for key in keys[field]]) for field in keys}
    names = item[keys["authors"][0]] if "authors" in keys else None
    if isinstance(names, dict):
        names = [names]
    if not isinstance(names, list):
        return values, None
    # As text, only the end of the list is needed: it may say "et al.".
    last = names[-1] if names else ""
    values["authors"] = "; " + " ".join(
        map(_text, last.values() if isinstance(last, dict) else [last])
    )
    return values, people.present(map(_author, names))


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
    if found.authors and found.authors[-1].family in ("et al.", "et al"):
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


@lru_cache(maxsize=1024)
def _keys_by_field(keys: tuple[str, ...]) -> dict[str, list[str]]:
    places = reference_columns(keys).items()
    return {field: [keys[at] for at in columns_like(place, keys)] for field, place in places}


def _author(name: Any) -> Author | None:
    if not isinstance(name, dict):
        return people.split_author(_text(name))
    values = list(name.values())
    places = find_columns(list(name), _NAME_PARTS)
    parts = {part: _text(values[place]) for part, place in places.items()}
    split = people.author(parts.get("given"), parts.get("family"), parts.get("orcid"))
    return split or people.split_author(parts.get("name"), parts.get("orcid"))


def _text(value: Any) -> str:
    # CSL JSON has dates as {"date-parts": [[2004, 5]]}, and Crossref titles as lists.
    if isinstance(value, dict):
        value = value.get("date-parts") or value.get("raw")
    while isinstance(value, list) and value:
        value = value[0]
    return as_text(value) or ""
