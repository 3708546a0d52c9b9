"""Prepares references for linking, as Arrow tables. Imports no Spark."""

from functools import reduce
from itertools import groupby

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_digest

from citelake.graph import rules
from citelake.matching import ibid, ragged
from citelake.matching.schema import REFERENCES
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.schema.record import Reference

# What linking adds to a reference. The first `field_count` identifiers come from fields.
PARSED = pa.schema(
    {
        "identifiers": pa.list_(pa.string()),
        "field_count": pa.int32(),
        "best_identifier": pa.string(),  # for a reference that leads to no work
        "has_text": pa.bool_(),
    }
)
# 128 bits, since 64 would collide among billions of references.
TEXT_DIGEST = pa.field("text_digest", pa.binary())
_NULL, _SEPARATOR = "\x1e", "\x1f"


def completed_references(lists: pa.ListArray) -> pa.Table:
    """Returns one row per reference of the lists, with "Ibid." and dashes completed."""
    references = pa.Table.from_struct_array(lists.flatten())
    owners = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0))
    repeating = np.flatnonzero(_may_repeat(references) & ~ragged.starts_group(owners))
    if not len(repeating):
        return references

    # Python gets only these, each after the reference that it may repeat.
    rows = np.union1d(repeating - 1, repeating)
    stored = references.take(rows).to_pylist()
    listed = msgspec.convert(
        [one | {"authors": one["authors"] or ()} for one in stored], list[Reference]
    )
    by_list = groupby(zip(owners[rows], listed, strict=True), key=lambda pair: pair[0])
    completed = (one for _, own in by_list for one in ibid.completed(pair[1] for pair in own))
    order = np.arange(len(references))
    order[rows] = len(references) + np.arange(len(rows))
    return pa.concat_tables([references, table_of(completed, pa.schema(REFERENCE))]).take(order)


def with_identifiers(references: pa.Table) -> pa.Table:
    """Adds the columns of PARSED. The identifiers are distinct, and the most trusted is first."""
    size = len(references)
    in_fields = [_in_field(references, name) for name in rules.IDENTIFIER_FIELDS]
    stated = pa.concat_tables([*in_fields, _in_texts(references)]).combine_chunks()
    rows, names = stated["row"].to_numpy(), stated["identifier"].combine_chunks()

    codes = names.dictionary_encode().indices.to_numpy()
    kept = np.unique(rows << 32 | codes, return_index=True)[1]
    is_isbn = pc.starts_with(names, rules.ISBN).to_numpy(zero_copy_only=False)
    has_other = ragged.total(rows, ~is_isbn, size) > 0
    kept = kept[~(is_isbn & has_other[rows])[kept]]
    kept = kept[np.lexsort((kept, rows[kept]))]

    offsets = pa.array(ragged.offsets(rows[kept], size), pa.int32())
    rows, names = rows[kept], names.take(kept)
    is_doi = pc.starts_with(names, "doi:").to_numpy(zero_copy_only=False)
    first_doi, first = (ragged.nth(rows, one, size) for one in (is_doi, np.ones_like(is_doi)))
    best = np.where(first_doi >= 0, first_doi, first)
    # Of a DOI's two forms, the repaired one is likelier to be another reference's too.
    repaired = pc.binary_join_element_wise("doi:", references["doi"], "")
    columns = [
        pa.ListArray.from_arrays(offsets, names),
        pa.array(ragged.total(rows, kept < sum(map(len, in_fields)), size), pa.int32()),
        pc.coalesce(repaired, names.take(pa.array(best, mask=best < 0))),
        reduce(pc.or_, (references[name].is_valid() for name in rules.TEXT_FIELDS)),
    ]
    return pa.table([*references.columns, *columns], [*references.column_names, *PARSED.names])


def text_digests(references: pa.Table) -> pa.Array:
    """Returns a digest of each reference's text, and of its `identifiers` if it has that column."""
    authors = references["authors"].combine_chunks()
    names = _joined(*(authors.values.field(name) for name in ("given", "family")))
    lists = [pa.ListArray.from_arrays(authors.offsets, names)]
    if "identifiers" in references.column_names:
        lists.append(references["identifiers"])
    fields = [references[name].cast(pa.string()) for name in REFERENCES.names if name != "authors"]
    texts = _joined(*fields, *(pc.binary_join(one, "|") for one in lists)).cast(pa.binary())
    return pa.array(map(xxh3_128_digest, texts.to_numpy()), pa.binary(), size=len(texts))


def _joined(*columns: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *columns, _SEPARATOR, null_handling="replace", null_replacement=_NULL
    )


def _may_repeat(references: pa.Table) -> np.ndarray:
    def matches(texts: pa.Array) -> np.ndarray:
        found = pc.match_substring_regex(texts, ibid.MAY_REPEAT).fill_null(False)
        return np.asarray(found)

    result = matches(references["unstructured"]) | matches(references["container"])
    authors = references["authors"].combine_chunks()
    owners = np.repeat(np.arange(len(authors)), pc.list_value_length(authors).fill_null(0))
    result[owners[matches(authors.flatten().field("family"))]] = True
    return result


def _in_field(references: pa.Table, name: str) -> pa.Table:
    values = references[name]
    prefixed = pc.binary_join_element_wise(rules.IDENTIFIER_FIELDS[name], values.drop_null(), "")
    return pa.table({"row": np.flatnonzero(values.is_valid()), "identifier": prefixed})


def _in_texts(references: pa.Table) -> pa.Table:
    written, url = references["unstructured"], references["url"]
    texts = pc.coalesce(pc.binary_join_element_wise(written, url, " "), written, url)
    # Python gets only the few texts that can hold an identifier.
    rows = np.flatnonzero(
        pc.match_substring_regex(texts, rules.MAY_HOLD_IDENTIFIER).fill_null(False)
    )
    found = pa.array(map(rules.identifiers_in, texts.take(rows).to_pylist()), pa.list_(pa.string()))
    return pa.table({"row": rows[found.value_parent_indices()], "identifier": found.flatten()})
