"""Parses CDX, CDXJ, Heritrix's crawl.log and WARC into rows of `captures`. Imports no Spark."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecord

from citelake.preservation.dead_ends import as_text, may_be_notice, says_not_found
from citelake.preservation.keys import keys_of
from citelake.preservation.link_check import BLOCKED, ERROR, GONE, HTML, OTHER, PDF
from citelake.schema.arrow import columns_of, conform
from citelake.schema.columns import BOOLEAN, INT, STRING
from citelake.storage.stream import BLOCK_BYTES, Stream, Truncated
from citelake.web.addresses import resolve
from citelake.web.content_types import DENIED_STATUSES, is_html, is_pdf

REVISIT, REDIRECT, LINK = "revisit", "redirect", "link"
FAILURES = (ERROR, BLOCKED, GONE)
_REVISIT_TYPE = "warc/revisit"
# The digest of an empty body, which is what most redirects have.
EMPTY_DIGEST = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
# No error page has such a type, so a capture needs no status. Indexers give none to a resource.
_DOCUMENT_TYPE = "(?i)^application/.*(?:pdf|epub|msword|document|postscript)"
_FETCHES = pa.schema(
    dict.fromkeys(["url", "captured_at", "status", "mime", "digest", "location"], STRING)
    | dict.fromkeys(["is_seed", "is_truncated", "is_soft_404"], BOOLEAN)
)
# How a crawl came to a URL: from where, and by which of Heritrix's hops from its seed.
_HOPS = pa.schema(dict.fromkeys(["url", "captured_at", "via", "hops"], STRING))

# Heritrix's codes for a host that does not resolve, and for a refusal by robots.txt.
_GONE = (404, 410, -1, -6)
_BLOCKED = (*DENIED_STATUSES, 429, -9998)
# Further out, a link to a PDF says nothing about the seed.
_LINK_FROM_SEED = "^R*[LXEI]$"

_LOG_COLUMNS = {
    "captured_at": 0,
    "status": 1,
    "url": 3,
    "hops": 4,
    "via": 5,
    "mime": 6,
    "thread": 7,
    "digest": 9,
    "annotations": 11,
}
_CDXJ = pa.schema(
    dict.fromkeys(["captured_at", "url", "mime", "status", "digest", "location"], STRING)
    | dict.fromkeys(["is_fuzzy", "is_truncated"], BOOLEAN)
)
# Records that an index has besides captures.
_NO_RESPONSE_TYPE = "^warc/|warc-fields|^text/(?:dns|anvl)"

_RECORDS_PER_BATCH = 20_000
_HEAD_BYTES = 16 * 1024

Row = dict[str, Any]
Parsed = tuple[pa.Table, int]  # captures, and the number of lines that could not be read


class Layout(NamedTuple):
    """The indexes of a CDX file's columns. Files with no header all begin in this order."""

    captured_at: int = 1
    url: int = 2
    mime: int = 3
    status: int = 4
    digest: int = 5
    location: int = 6


def _of_fetches(fetches: pa.Table) -> pa.Table:
    """Returns a row for each fetch of a web address. What its format does not say is null."""
    rows = _with_keys(conform(fetches, _FETCHES))
    is_number = pc.match_substring_regex(rows["status"], "^-?[0-9]{1,5}$")
    status = pc.if_else(is_number, rows["status"], None).cast(INT)
    codes, mime = status.fill_null(0).to_numpy(), pc.ascii_lower(rows["mime"])
    target_keys = _target_keys(rows, (codes >= 300) & (codes < 400))

    digests = pc.replace_substring_regex(rows["digest"], "^.*:", "")
    is_found = (codes == 200) | (np.asarray(status.is_null()) & _matches(mime, _DOCUMENT_TYPE))
    is_soft_404 = _is_true(rows["is_soft_404"])
    is_lacking = _is_true(rows["is_truncated"]) | _is_true(pc.equal(digests, EMPTY_DIGEST))
    is_whole = is_found & ~is_lacking & ~is_soft_404
    outcomes = {
        REDIRECT: np.asarray(target_keys.is_valid()),
        REVISIT: _matches(mime, _REVISIT_TYPE) & np.isin(codes, [0, 200]),
        HTML: is_whole & _matches(mime, "html"),
        PDF: is_whole & (_matches(mime, "pdf") | _matches(rows["key"], r"\.pdf$")),
        OTHER: is_whole,
        GONE: np.isin(codes, _GONE) | is_soft_404,
        BLOCKED: np.isin(codes, _BLOCKED),
    }
    chosen = np.select(list(outcomes.values()), range(len(outcomes)), len(outcomes))
    described = {
        "outcome": pa.array([*outcomes, ERROR]).take(chosen),
        "status": status,
        "mime": mime,
        "digest": digests,
        "target_key": target_keys,
    }
    return pa.table(columns_of(rows.select(["key", "url", "captured_at", "is_seed"])) | described)


def _with_hops(captures: pa.Table, hops: pa.Table) -> pa.Table:
    """Adds a row for each URL that redirected, or that was a seed's page with a link."""
    is_redirect = _matches(hops["hops"], "R$")
    is_wanted = is_redirect | _matches(hops["hops"], _LINK_FROM_SEED)
    hops = hops.append_column("outcome", pc.if_else(is_redirect, REDIRECT, LINK)).filter(is_wanted)
    target_keys = keys_of(hops["url"].combine_chunks())
    steps = hops.drop_columns(["url", "hops"]).rename_columns({"via": "url"})
    rows = _with_keys(steps.append_column("target_key", target_keys))
    rows = rows.filter(rows["target_key"].is_valid())
    # A hop is no fetch, so it has no status, type or digest.
    return pa.concat_tables([captures, rows], promote_options="default")


def _with_keys(rows: pa.Table) -> pa.Table:
    keys = keys_of(rows["url"].combine_chunks())
    times = pc.utf8_slice_codeunits(
        pc.replace_substring_regex(rows["captured_at"], r"\D", ""), 0, 14
    )
    return pa.table(columns_of(rows) | {"key": keys, "captured_at": times}).filter(keys.is_valid())


def _target_keys(rows: pa.Table, is_redirect: np.ndarray) -> pa.Array:
    # With no header, the column can be a length.
    is_redirect = is_redirect & _matches(rows["location"], "[^0-9-]")
    targets = rows["location"].filter(is_redirect).combine_chunks()
    is_relative = ~_matches(targets, "^(?i)https?://")
    bases = rows["url"].filter(is_redirect).filter(is_relative).to_pylist()
    resolved = map(resolve, bases, targets.filter(is_relative).to_pylist())
    targets = pc.replace_with_mask(targets, is_relative, pa.array(resolved, STRING))
    return pc.replace_with_mask(pa.nulls(len(rows), STRING), is_redirect, keys_of(targets))


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return _is_true(pc.match_substring_regex(texts, pattern))


def _is_true(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.fill_null(False))


class _Fields(msgspec.Struct, gc=False):
    url: str
    mime: str | None = None
    detected_mime: str | None = msgspec.field(default=None, name="mime-detected")
    status: str | int | None = None
    digest: str | None = None
    redirect: str | None = None
    is_fuzzy: str | int | None = None
    truncated: str | bool | None = None


_decode_fields = msgspec.json.Decoder(_Fields).decode


def parse_cdx(block: bytes, layout: Layout) -> Parsed:
    """Leaves out failed captures: an old 404 says nothing about a URL today."""
    lines = _lines(block)
    lines = lines.filter(pc.invert(pc.match_substring_regex(lines, r"^(?:CDX\s|[!@#])")))
    cells = pc.ascii_split_whitespace(lines)
    is_json = pc.starts_with(_column(cells, 2), "{").fill_null(False)

    plain = _table(cells.filter(pc.invert(is_json)), layout._asdict())
    objects = _json_table(lines.filter(is_json))
    plain, objects = (rows.filter(_is_readable(rows)) for rows in (plain, objects))
    # pywb answers a miss with rows of other URLs.
    own = objects.filter(pc.invert(objects["is_fuzzy"]))
    captures = pa.concat_tables([_of_fetches(plain), _of_fetches(own)])
    good = captures.filter(~pc.field("outcome").isin(FAILURES))
    return good, len(lines) - len(plain) - len(objects)


def _is_readable(rows: pa.Table) -> pa.Array:
    """With no status, a page may as well be an error or a redirect."""
    has_status = pc.match_substring_regex(rows["status"], "^[0-9]{1,3}$")
    needs_none = pc.or_kleene(
        pc.match_substring_regex(rows["mime"], f"{_NO_RESPONSE_TYPE}|{_DOCUMENT_TYPE}"),
        pc.match_substring_regex(rows["url"], "^(?:dns|urn|metadata|whois|filedesc):"),
    )
    return pc.or_kleene(has_status, pc.and_kleene(pc.equal(rows["status"], "-"), needs_none))


def parse_crawl_log(block: bytes) -> Parsed:
    lines = _lines(block)
    rows = _table(pc.ascii_split_whitespace(lines), _LOG_COLUMNS)
    has_status = pc.match_substring_regex(rows["status"], "^-?[0-9]{1,5}$")
    # A running crawl's last line may end within the media type.
    rows = rows.filter(pc.and_(has_status, rows["thread"].is_valid()))
    is_truncated = pc.match_substring_regex(rows["annotations"], "lenTrunc|timeTrunc")
    rows = rows.append_column("is_truncated", is_truncated)
    rows = rows.append_column("is_seed", pc.equal(rows["hops"], "-"))
    return _with_hops(_of_fetches(rows), rows.select(_HOPS.names)), len(lines) - len(rows)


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
    rows = []
    for _, time, text in pc.ascii_split_whitespace(lines, max_splits=2).to_pylist():
        try:
            one = _decode_fields(text)
        except (msgspec.DecodeError, RecursionError):
            continue
        is_page = "html" in (one.detected_mime or "") and one.mime != _REVISIT_TYPE
        mime, status = one.detected_mime if is_page else one.mime, str(one.status or "-")
        flags = bool(one.is_fuzzy), bool(one.truncated)
        rows.append((time, one.url, mime, status, one.digest, one.redirect, *flags))
    columns = zip(*rows, strict=True) if rows else [()] * len(_CDXJ)
    return pa.table(list(map(list, columns)), schema=_CDXJ)


def read_warc(stream: Stream) -> Iterator[pa.Table]:
    """Raises Truncated after the last whole record of a damaged file."""
    rows: list[Row] = []
    try:
        for record in ArchiveIterator(stream):
            if row := _read_record(record):
                rows.append(row)
            if len(rows) == _RECORDS_PER_BATCH:
                yield _of_records(rows)
                rows = []
        stream.check()
    except (ArchiveLoadFailed, Truncated) as error:
        yield _of_records(rows)
        raise Truncated(" ".join(str(error).split())[:100]) from None
    yield _of_records(rows)


def _read_record(record: ArcWarcRecord) -> Row | None:
    header, http = record.rec_headers.get_header, record.http_headers
    head = record.content_stream().read(_HEAD_BYTES)
    while record.raw_stream.read(BLOCK_BYTES):
        pass
    if getattr(record.raw_stream, "limit", 0):
        raise Truncated("its last record is cut short")

    row = {"url": header("WARC-Target-URI"), "captured_at": header("WARC-Date")}
    if record.rec_type == "metadata":
        return row | _hops_in(head.decode(errors="replace"))
    if record.rec_type not in ("response", "resource", "revisit"):
        return None
    stated_type = (http.get_header if http else header)("Content-Type") or ""
    mime = "application/pdf" if is_pdf(head) else "text/html" if is_html(head) else stated_type
    status = http.get_statuscode() if http else "200" if record.rec_type == "resource" else "-"
    row |= {
        "status": status,
        "digest": header("WARC-Payload-Digest"),
        "location": http and http.get_header("Location"),
    }
    if record.rec_type == "revisit":
        return row | {"mime": _REVISIT_TYPE}
    is_page = status == "200" and may_be_notice(head, mime)
    return row | {
        "mime": mime.partition(";")[0].strip(),
        "is_truncated": bool(header("WARC-Truncated")),
        "is_soft_404": is_page and says_not_found(as_text(head, stated_type)),
    }


def _hops_in(metadata: str) -> Row:
    """Reads how Heritrix says that it came to the URL."""
    lines = (line.partition(":") for line in metadata.splitlines())
    fields = {name: value.strip() for name, _, value in lines}
    return {"via": fields.get("via"), "hops": fields.get("hopsFromSeed")}


def _of_records(rows: list[Row]) -> pa.Table:
    fetches = pa.Table.from_pylist([row for row in rows if "status" in row], _FETCHES)
    return _with_hops(_of_fetches(fetches), pa.Table.from_pylist(rows, _HOPS))
