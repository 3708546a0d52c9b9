"""Parses blocks of lines of CDX, CDXJ and Heritrix's crawl.log. Imports no Spark."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citelake.preservation.holdings.captures import FAILURES, HOPS, as_captures, hops_as_captures
from citelake.preservation.holdings.formats import Layout
from citelake.schema.columns import STRING

_LOG_COLUMNS = {
    "captured_at": 0,
    "status": 1,
    "url": 3,
    "hops": 4,
    "via": 5,
    "mime": 6,
    "digest": 9,
}
_ANNOTATIONS = 11


class Parsed(NamedTuple):
    captures: pa.Table
    unreadable_count: int


class _Fields(msgspec.Struct, gc=False):
    url: str
    mime: str | None = None
    status: str | int | None = None
    digest: str | None = None
    redirect: str | None = None
    is_fuzzy: str | int | None = None


_decode_fields = msgspec.json.Decoder(_Fields).decode


def parse_cdx(block: bytes, layout: Layout) -> Parsed:
    """Leaves out failed captures: an old 404 says nothing about a URL today."""
    lines = _lines(block)
    lines = lines.filter(pc.invert(pc.match_substring_regex(lines, r"^(?:CDX\s|[!@#])")))
    cells = pc.ascii_split_whitespace(lines)
    is_json = pc.starts_with(_column(cells, 2), "{").fill_null(False)

    plain = _table(cells.filter(pc.invert(is_json)), layout._asdict())
    plain = plain.filter(pc.match_substring_regex(plain["status"], "^(?:[0-9]{1,3}|-)$"))
    objects = _json_table(lines.filter(is_json))
    # pywb answers a miss with rows of other URLs.
    own = objects.filter(objects["is_fuzzy"].is_null())
    captures = pa.concat_tables([as_captures(plain), as_captures(own)])
    good = captures.filter(~pc.field("outcome").isin(FAILURES))
    return Parsed(good, len(lines) - len(plain) - len(objects))


def parse_crawl_log(block: bytes) -> Parsed:
    lines = _lines(block)
    rows = _table(pc.ascii_split_whitespace(lines), _LOG_COLUMNS | {"annotations": _ANNOTATIONS})
    has_status = pc.match_substring_regex(rows["status"], "^-?[0-9]{1,5}$")
    rows = rows.filter(pc.and_(has_status, rows["mime"].is_valid()))
    is_truncated = pc.match_substring_regex(rows["annotations"], "lenTrunc|timeTrunc")
    rows = rows.append_column("is_truncated", is_truncated)
    rows = rows.append_column("is_seed", pc.equal(rows["hops"], "-"))
    captures = pa.concat_tables([as_captures(rows), hops_as_captures(rows.select(HOPS.names))])
    return Parsed(captures, len(lines) - len(rows))


def _lines(block: bytes) -> pa.Array:
    text = pa.array([block.decode(errors="replace")], STRING)
    lines = pc.utf8_trim(pc.split_pattern(text, "\n").flatten(), " \t\r\ufeff")
    return lines.filter(pc.greater(pc.binary_length(lines), 0))


def _table(cells: pa.ListArray, places: dict[str, int]) -> pa.Table:
    return pa.table({name: _column(cells, place) for name, place in places.items()})


def _column(cells: pa.ListArray, place: int) -> pa.Array:
    offsets = cells.offsets.to_numpy()
    index = offsets[:-1] + np.int32(place)
    return cells.values.take(pa.array(index, mask=index >= offsets[1:]))


def _json_table(lines: pa.Array) -> pa.Table:
    """Returns a row for each line of CDXJ that can be read."""
    names = ["captured_at", "url", "mime", "status", "digest", "location", "is_fuzzy"]
    rows = []
    for _, time, text in pc.ascii_split_whitespace(lines, max_splits=2).to_pylist():
        try:
            one = _decode_fields(text)
        except (msgspec.DecodeError, RecursionError):
            continue
        is_fuzzy = "1" if one.is_fuzzy else None
        rows.append((time, one.url, one.mime, str(one.status), one.digest, one.redirect, is_fuzzy))
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array(column, STRING) for column in columns], names)
