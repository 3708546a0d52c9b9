"""Reads CDX and CDXJ files as a frame of captures, and finds the SURT keys that they hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from citelake.engine.backend import read_lines
from citelake.errors import UsageError
from citelake.storage.location import Location
from citelake.storage.stream import Stream, decompressed

_HEAD_BYTES = 64 * 1024
_HEADER = re.compile(r"\s*CDX((?:\s+[A-Za-z])+)\s*")
_CAPTURE = re.compile(r"\S+\s+[0-9]{4,17}\s+(?:\{|\S+\s+\S+\s+\S+)")
_SPACES = "[ \t]+"  # the engines disagree on what \s is
_JSON_FIELDS = "url string, mime string, status string, digest string, is_fuzzy string"
# Spark tells a compression by the name alone.
_SUFFIXES = {b"\x1f\x8b": ".gz", b"BZh": ".bz2"}
# The digest of an empty body, which is what most redirects have.
_EMPTY_DIGEST = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"


class Layout(NamedTuple):
    """The indexes of a CDX file's columns. Files with no header all begin in this order."""

    url: int = 2
    mime: int = 3
    status: int = 4
    digest: int = 5


def layout_of(file: Location) -> Layout:
    """Returns the file's layout. It rejects what is not CDX or CDXJ before Spark starts."""
    with file.open() as opened:
        raw = Stream.of_file(opened)
        magic = raw.peek(4)
        content = decompressed(raw)
        head = content.peek(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
    suffix = next((name for start, name in _SUFFIXES.items() if magic.startswith(start)), None)
    is_named_right = file.name.endswith(suffix) if suffix else not file.name.endswith(".gz")
    if not is_named_right or (content is not raw and not suffix):
        raise UsageError(f"cannot unpack {file}: give it plain, as gzip named .gz, or as .bz2")
    if file.name.startswith(("_", ".")):
        raise UsageError(f"Spark passes over a file named like {file}: rename it")

    lines = [line for line in head.splitlines() if line.strip()]
    if header := next(filter(None, map(_HEADER.fullmatch, lines[:10])), None):
        letters = header[1].split()
        if not {"a", "s"} <= set(letters):
            raise UsageError(f"{file} lacks the original URL (a) or status (s): index it again")
        return Layout(*(letters.index(one) if one in letters else len(letters) for one in "amsk"))
    if lines and not any(_CAPTURE.match(line.strip()) for line in lines):
        raise UsageError(f"{file} is no CDX or CDXJ file: check --holdings")
    return Layout()


def read_captures(spark: SparkSession, files: Sequence[tuple[Location, Layout]]) -> DataFrame:
    """One row per line but headers: url, mime, status, digest. The url is null if unreadable."""
    by_layout = defaultdict(list)
    for file, layout in files:
        by_layout[layout].append(file)
    frames = [_parse(read_lines(spark, alike), layout) for layout, alike in by_layout.items()]
    return reduce(DataFrame.unionByName, frames)


def held_keys(captures: DataFrame, wanted: DataFrame) -> DataFrame:
    """One row per wanted key with a 200, or a revisit of one, and whether any is no HTML page."""
    is_revisit = F.col("mime").eqNullSafe("warc/revisit")
    is_file = ~F.coalesce(F.col("mime").contains("html") | is_revisit, F.lit(False))
    is_ok = F.col("status") == "200"
    ours = captures.join(wanted.select("key"), on="key", how="left_semi")

    # The first capture of a payload can be of any URL.
    revisits = ours.where(is_revisit & (F.col("digest") != _EMPTY_DIGEST) & may_be_held())
    originals = captures.where(is_ok & ~is_revisit)
    payloads = originals.groupBy("digest").agg(F.max(is_file).alias("is_file"))
    repeated = revisits.join(payloads, on="digest", how="inner").select("key", "is_file")
    direct = ours.where(is_ok).select("key", is_file.alias("is_file"))
    return direct.unionByName(repeated).groupBy("key").agg(F.max("is_file").alias("has_file"))


def may_be_held() -> Column:
    """Whether a capture has status 200, or is a revisit with no status."""
    has_no_status = F.coalesce("status", F.lit("-")) == "-"
    return (F.col("status") == "200") | (has_no_status & (F.col("mime") == "warc/revisit"))


def _parse(lines: DataFrame, layout: Layout) -> DataFrame:
    line = F.btrim("value", F.lit(" \t\ufeff"))
    content = lines.select(line.alias("line")).where(~F.col("line").rlike(r"^(?:CDX\s|[!@#]|$)"))
    rest = F.get(F.split("line", _SPACES, 3), 2)
    split = content.select(
        F.when(rest.startswith("{"), F.from_json(rest, _JSON_FIELDS)).alias("json"),
        F.when(~rest.startswith("{"), F.split("line", _SPACES)).alias("cells"),
    )
    fields = {
        name: F.coalesce(f"json.{name}", F.get("cells", place))
        for name, place in layout._asdict().items()
    }
    has_status = fields["status"].rlike(r"^(?:[0-9]{1,3}|-)$") | F.col("json.url").isNotNull()
    # pywb answers a miss with rows of other URLs.
    return split.where(F.col("json.is_fuzzy").isNull()).select(
        F.when(has_status, fields["url"]).alias("url"),
        F.lower(fields["mime"]).alias("mime"),
        fields["status"].alias("status"),
        F.regexp_replace(fields["digest"], "^.*:", "").alias("digest"),
    )
