"""Tells the format of a file of holdings from its first lines. Imports no Spark."""

import re
from typing import NamedTuple

from citelake.errors import UsageError
from citelake.storage.listing import ListedFile
from citelake.storage.stream import Stream, TooManyLayers, decompressed

CDX, CRAWL_LOG, WARC = "cdx", "crawl-log", "warc"

_HEAD_BYTES = 64 * 1024
_HEADER = re.compile(r"\s*CDX((?:\s+[A-Za-z])+)\s*")
_CAPTURE = re.compile(r"\S+\s+[0-9]{4,17}\s+(?:\{|\S+\s+\S+\s+\S+)")
_LOGGED = re.compile(r"[0-9]{4}-?[0-9]{2}\S+\s+-?[0-9]{1,5}\s+(?:[0-9]+|-)\s+[a-z]+:")


class Layout(NamedTuple):
    """The indexes of a CDX file's columns. Files with no header all begin in this order."""

    captured_at: int = 1
    url: int = 2
    mime: int = 3
    status: int = 4
    digest: int = 5
    location: int = 6


class HoldingFile(NamedTuple):
    listed: ListedFile
    format: str = CDX
    layout: Layout = Layout()
    is_compressed: bool = False


def recognise(listed: ListedFile) -> HoldingFile:
    """Refuses what is no holdings, before an engine starts."""
    with listed.location.open() as opened:
        raw = Stream.of_file(opened)
        try:
            content = decompressed(raw)
        except TooManyLayers as error:
            raise UsageError(f"{listed.path} {error}: unpack it") from None
        head = content.peek(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
    file = HoldingFile(listed, is_compressed=content is not raw)
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    if head.startswith("WARC/"):
        return file._replace(format=WARC)
    if header := next(filter(None, map(_HEADER.fullmatch, lines[:10])), None):
        letters = header[1].split()
        if not {"a", "s"} <= set(letters):
            raise UsageError(
                f"{listed.path} lacks the original URL (a) or status (s): index it again"
            )
        places = (letters.index(one) if one in letters else len(letters) for one in "bamskr")
        return file._replace(layout=Layout(*places))
    if any(map(_LOGGED.match, lines)):
        return file._replace(format=CRAWL_LOG)
    if lines and not any(map(_CAPTURE.match, lines)):
        raise UsageError(f"{listed.path} is no CDX, CDXJ, WARC or crawl.log: check --holdings")
    return file
