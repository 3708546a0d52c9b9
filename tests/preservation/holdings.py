"""Writes holdings: CDX lines, a crawl.log and a WARC."""

import io

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from citelake.identifiers.surt import surt_key


def cdx(url, mime="text/html", status=200, redirect="-", at="20200101000000", digest="D"):
    return f"{surt_key(url)} {at} {url} {mime} {status} {digest} {redirect} - 1 1 a.warc.gz\n"


def logged(url, status=200, mime="text/html", hops="-", via="-", notes="-"):
    start = f"2024-03-05T17:12:08.802Z {status:5} {1234:10} {url} {hops} {via} {mime}"
    return f"{start} #044 20240305171208574+225 sha1:ABC - {notes}\n"


def warc(*records, packed=True):
    """A record is a URL, its status, headers and body, or else a URL and its metadata."""
    writer = WARCWriter(out := io.BytesIO(), gzip=packed)
    writer.write_record(writer.create_warcinfo_record("a.warc", {"software": "a test"}))
    for url, *rest, body in records:
        http = StatusAndHeaders(f"{rest[0]} X", list(rest[1].items()), "HTTP/1.1") if rest else None
        kind = "response" if rest else "metadata"
        writer.write_record(
            writer.create_warc_record(url, kind, io.BytesIO(body), len(body), http_headers=http)
        )
    return out.getvalue()
