"""Matches references that a program holds, read as `citelake match` reads them from a file."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from citelake.errors import UsageError
from citelake.lists.item import Item, ReferenceList
from citelake.lists.json_list import JsonList, load_object
from citelake.lists.line_list import LineList
from citelake.lists.references import open_references
from citelake.lists.results import REFERENCE, Outcome, has_reference, result_names
from citelake.lists.table_list import TableList, usable_columns
from citelake.lists.text import ListText
from citelake.resolve.chosen import is_path
from citelake.resolve.match import MAX_LOCAL_REFERENCES
from citelake.sources.csv_rows import Header
from citelake.sources.shapes import encodable

_NAME = "the list"
_TYPES = {"score": float, "retracted": "boolean"}


class GivenList:
    """Has an item for each reference, and the user's own data in a frame with a row for each."""

    def __init__(self, references: Any) -> None:
        if _names_a_file(references):
            listed = open_references(Path(references))
            self.items = _limited(listed.items())
            self._own = _frame_of(listed, self.items)
        else:
            self._own, listed = _read(references)
            self.items = _limited(listed.items()) if len(self._own) else []
        self.warnings = listed.warnings

    def with_results(self, results: Iterable[Outcome], fields: Sequence[str]) -> pd.DataFrame:
        """Returns the user's columns, and then those that the command adds."""
        names = list(map(str, self._own.columns))
        added = {} if has_reference(names) else {REFERENCE: [item.id for item in self.items]}
        rows = [result.values() for result in results]
        for field, name in zip(fields, result_names(fields, names), strict=True):
            values = [row[field] for row in rows]
            added[name] = pd.Series(values, dtype=_TYPES.get(field, object)).array
        found = pd.DataFrame(added, self._own.index)
        return pd.concat([self._own, found], axis="columns")


def _read(references: Any) -> tuple[pd.DataFrame, ReferenceList]:
    if hasattr(references, "toPandas"):
        references = references.limit(MAX_LOCAL_REFERENCES + 1).toPandas()
    elif hasattr(references, "to_pandas"):
        references = references.to_pandas()
    elif isinstance(references, pd.Series) and usable_columns(list(map(str, references.index))):
        references = references.to_frame().T  # one row of a table
    elif _has_columns(references):
        references = pd.DataFrame(dict(references))
    if isinstance(references, pd.DataFrame):
        return references, _table(references)
    if isinstance(references, Mapping) or not pd.api.types.is_list_like(references):
        references = [references]
    values = _limited(references)
    index = references.index if isinstance(references, pd.Series) else None
    if not any(isinstance(one, Mapping) for one in values):
        texts = list(map(_as_cell, values))
        return pd.DataFrame({"text": values}, index), LineList(ListText(_NAME), lambda: texts)
    objects = [dict(one) if isinstance(one, Mapping) else {"text": one} for one in values]
    return pd.DataFrame(objects, index), _objects(objects)


def _names_a_file(references: Any) -> bool:
    """A reference can end like a file's name. Unlike `Path`, `os.path` takes any length."""
    is_text = isinstance(references, str) and " " in references.strip()
    return is_path(references) and (not is_text or os.path.exists(references))  # noqa: PTH110


def _has_columns(references: Any) -> bool:
    """Tells a dict of columns from one reference, whose fields can be lists too."""
    columns = references.values() if isinstance(references, Mapping) else ()
    lengths = {len(one) if pd.api.types.is_list_like(one) else 0 for one in columns}
    return len(lengths) == 1 and min(lengths) > 1


def _table(table: pd.DataFrame) -> ReferenceList:
    names = list(map(str, table.columns))
    if not (places := usable_columns(names)):
        raise UsageError(
            'the table has no column to match by: name one "reference", "title", "doi" or "pmid", '
            "or pass the column that has the references"
        )
    used = table.iloc[:, list(places.values())]
    rows = _limited(used.itertuples(index=False, name=None))
    if any(pd.api.types.is_list_like(value) for row in rows for value in row):
        return _objects(dict(zip(places, row, strict=True)) for row in rows)
    # With its number, no row is empty, and so none is skipped.
    content = io.StringIO()
    csv.writer(content).writerows([n, *map(_as_cell, row)] for n, row in enumerate(rows))
    header = Header(0, ["", *places], ",", {field: n for n, field in enumerate(places, 1)})
    return TableList(ListText(_NAME, content.getvalue().encode()), header)


def _objects(objects: Iterable[dict[Any, Any]]) -> ReferenceList:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else _as_cell(value)

    lines = (json.dumps(one, default=plain, skipkeys=True) for one in objects)
    return JsonList(ListText(_NAME, "\n".join(lines).encode()))


def _as_cell(value: Any) -> str:
    text = "" if pd.isna(value) is True else str(value)
    return encodable(" ".join(text.split()))


def _frame_of(listed: ReferenceList, items: list[Item]) -> pd.DataFrame:
    if listed.format == "json":
        return pd.DataFrame([load_object(item.raw) or {} for item in items])
    return pd.DataFrame([item.cells for item in items], columns=listed.columns)


def _limited(entries: Iterable[Any]) -> list[Any]:
    head = list(islice(entries, MAX_LOCAL_REFERENCES + 1))
    if len(head) > MAX_LOCAL_REFERENCES:
        raise UsageError(
            f"those are over {MAX_LOCAL_REFERENCES:,} references: run `citelake match` on a file"
        )
    return head
