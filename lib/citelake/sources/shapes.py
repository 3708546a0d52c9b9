"""Fits a value of odd shape to the Struct that a reader expects, giving up only what cannot fit."""

import json
import re
from functools import cache
from typing import Any

from msgspec import inspect

_SURROGATE = re.compile("[\ud800-\udfff]")


def fit(value: Any, shape: type) -> Any:
    return _fit(value, _describe(shape))


def field_names(shape: type) -> set[str]:
    """The names of a Struct's fields, at any depth."""
    names = set()
    pending = [_describe(shape)]
    while pending:
        kind = pending.pop()
        if isinstance(kind, inspect.StructType):
            names |= {field.encode_name for field in kind.fields}
            pending += [field.type for field in kind.fields]
        elif isinstance(kind, inspect.UnionType):
            pending += kind.types
        elif isinstance(kind, inspect.ListType):
            pending.append(kind.item_type)
    return names


def encodable(text: str) -> str:
    """JSON escapes and file names can hold half a surrogate pair, which UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)


@cache
def _describe(shape: type) -> inspect.Type:
    return inspect.type_info(shape)


def _fit(value: Any, kind: inspect.Type) -> Any:
    if value is None or isinstance(value, bool):
        return None
    match kind:
        case inspect.StrType():
            return _fit_text(value)
        case inspect.IntType():
            return value if isinstance(value, int) else None
        case inspect.UnionType():
            fits = (_fit(value, option) for option in kind.types)
            return next((fitted for fitted in fits if fitted is not None), None)
        case inspect.ListType():
            value = _unpacked(value)
            items = (
                _fit(item, kind.item_type)
                for item in (value if isinstance(value, list) else [value])
            )
            return [item for item in items if item is not None]
        case inspect.DictType() if isinstance(value, dict):
            return {key: _fit(item, kind.value_type) for key, item in value.items()}
        case inspect.StructType():
            return _fit_struct(_unpacked(value), kind)
    return None


def _fit_text(value: Any) -> str | None:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return encodable(str(value)) if type(value) in (str, int, float) else None


def _fit_struct(value: Any, kind: inspect.StructType) -> Any:
    if not isinstance(value, dict):
        return None
    fields = {field.name: _fit(value.get(field.encode_name), field.type) for field in kind.fields}
    return kind.cls(**{name: fitted for name, fitted in fields.items() if fitted is not None})


def _unpacked(value: Any) -> Any:
    """Exports from tables hold nested values as strings of JSON."""
    if isinstance(value, str) and value.startswith(('{"', '["', "[{", "[]")):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value
