"""Dumps of any size: real sample records, repeated under new DOIs and keys.

Without the samples, the demo corpus's records stand in for them.
"""

import gzip
import io
import json
import os
import re
import tarfile
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import zstandard
from isal import igzip

from citelake.demo.files import write_corpus
from citelake.storage.location import Location

CHECKOUT = Path(__file__).parents[2]
SAMPLES = Path(os.environ.get("CITELAKE_SAMPLES", CHECKOUT.parent / "shared" / "data")) / "sources"
PART_BYTES = 32_000_000
DOI_PREFIX = re.compile(rb"10\.[0-9]{4,5}(?=\\?/|%2F)")
DBLP_HEAD = (
    b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE dblp SYSTEM "dblp.dtd">\n<dblp>\n'
)


@cache
def demo_file(source):
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Location.parse(folder))
        return gzip.decompress(min((Path(folder) / source).rglob("*.gz")).read_bytes())


def read_lines(path):
    return gzip.decompress(path.read_bytes()).splitlines(keepends=True)


@cache
def crossref_lines():
    """Articles with and without references: about as many references a record as Crossref has."""
    if not SAMPLES.is_dir():
        return demo_file("crossref").splitlines(keepends=True)
    files = sorted((SAMPLES / "crossref" / "economics").iterdir())
    lines = [line for file in files for line in read_lines(file)]
    for page in read_lines(SAMPLES / "crossref" / "api" / "work-list-pages-2017.json.gz"):
        works = json.loads(page)["message"]["items"]
        lines += [json.dumps(work, separators=(",", ":")).encode() + b"\n" for work in works]
    return lines


def crossref_copy(number):
    """DOIs get a longer prefix everywhere, so each copy has its own URLs and citation graph."""
    return DOI_PREFIX.sub(rb"\g<0>.%d" % number, b"".join(crossref_lines()))


def dblp_copy(number):
    real = SAMPLES / "dblp" / "dblp-old-head.xml.gz"
    document = gzip.decompress(real.read_bytes()) if SAMPLES.is_dir() else demo_file("dblp")
    body = re.search(rb"<dblp>(.*)</dblp>", document, re.DOTALL)[1]
    return body.replace(b' key="', b' key="%d/' % number)


def crossref_parts(size):
    for copy in _copies(crossref_copy, size):
        lines = io.BytesIO(copy)
        while part := lines.readlines(PART_BYTES):
            yield b"".join(part)


def _copies(make_copy, size):
    made = 0
    for number in count():
        copy = make_copy(number)
        made += len(copy)
        yield copy
        if made >= size:
            return


def write_crossref_files(folder, size):
    for number, part in enumerate(crossref_parts(size)):
        (folder / f"{number}.jsonl.gz").write_bytes(igzip.compress(part, 2))


def write_linked_records(folder, size):
    """Synthetic records that are mostly URLs, on 100,000 hosts: work for `domains`."""

    def part(number):
        lines = []
        for record in range(number * 10_000, (number + 1) * 10_000):
            host = f"https://h{record * 7919 % 100_000}.example.org"
            links = ",".join(f'{{"URL":"{host}/{record * 2654435761:x}/{n}"}}' for n in range(50))
            lines.append(f'{{"DOI":"10.5555/{record}","type":"dataset","link":[{links}]}}\n')
        return "".join(lines).encode()

    for number, content in enumerate(_copies(part, size)):
        (folder / f"{number}.jsonl.gz").write_bytes(igzip.compress(content, 2))


def write_crossref_tar(folder, size):
    with (
        igzip.open(folder / "all.json.tar.gz", "wb", compresslevel=2) as file,
        tarfile.open(fileobj=file, mode="w|") as archive,
    ):
        for number, part in enumerate(crossref_parts(size)):
            member = tarfile.TarInfo(f"{number}.jsonl")
            member.size = len(part)
            archive.addfile(member, io.BytesIO(part))


def write_crossref_zstd(folder, size):
    with zstandard.open(folder / "all.jsonl.zst", "wb") as file:
        for part in crossref_parts(size):
            file.write(part)


def write_dblp_files(folder, size):
    copies = list(_copies(dblp_copy, size))
    for number in range(16):
        document = b"".join([DBLP_HEAD, *copies[number::16], b"</dblp>\n"])
        (folder / f"{number}.xml.gz").write_bytes(igzip.compress(document, 2))


def write_dblp_stream(folder, size):
    with igzip.open(folder / "dblp.xml.gz", "wb", compresslevel=2) as file:
        file.write(DBLP_HEAD)
        for copy in _copies(dblp_copy, size):
            file.write(copy)
        file.write(b"</dblp>\n")
