"""Coerces malformed JSON values to the Struct that a reader expects."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec import inspect

_SURROGATE = re.compile("[\ud800-\udfff]")
_type_info = cache(inspect.type_info)


def fit(value: Any, shape: type) -> Any:
    """Converts a value to the Struct, dropping only the fields that cannot be converted."""
    return _fit(value, _type_info(shape))


def field_names(shape: type) -> set[str]:
    """Returns the names of a Struct's fields, at any depth."""
    names = set()
    pending = [_type_info(shape)]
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
    """Replaces lone surrogates, which JSON escapes and file names can hold but UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)


def _fit(value: Any, kind: inspect.Type) -> Any:
    if value is None or isinstance(value, bool):
        return value if _takes_booleans(kind) else None
    match kind:
        case inspect.StrType():
            return as_text(value)
        case inspect.IntType():
            return value if isinstance(value, int) else None
        case inspect.FloatType():
            return value if isinstance(value, int | float) else None
        case inspect.UnionType():
            fits = (_fit(value, option) for option in kind.types)
            return next((fitted for fitted in fits if fitted is not None), None)
        case inspect.ListType():
            value = _unpacked(value)
            values = value if isinstance(value, list) else [value]
            return [item for one in values if (item := _fit(one, kind.item_type)) is not None]
        case inspect.DictType() if isinstance(value := _unpacked(value), dict):
            return {encodable(key): _fit(item, kind.value_type) for key, item in value.items()}
        case inspect.StructType():
            return _fit_struct(_unpacked(value), kind)
    return None


def _takes_booleans(kind: inspect.Type) -> bool:
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    return any(isinstance(option, inspect.BoolType) for option in options)


def as_text(value: Any) -> str | None:
    """Returns a string or number, or the first item of a list, as text."""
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
    """Decodes a string of JSON, which is how exports from tables hold nested values."""
    if isinstance(value, str) and value.startswith(('{"', '["', "[{", "[]")):
        with suppress(ValueError):
            return json.loads(value)
    return value
