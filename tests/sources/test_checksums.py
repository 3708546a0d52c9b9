"""A part that fails its checksum gives no records, however it is packed."""

import bz2
import io
import lzma
import zipfile
from random import Random

import pytest
import zstandard

from citelake.sources.problems import NotRecords, WrongSource
from tests.sources.dumps import BACK, FRONT, IDS, LINES, gz, lines, outline, read_damaged, tar, work

NOISE = Random(0)
# Several blocks of output, so that the first is unpacked long before the checksum is seen.
LARGE = lines(work(n) | {"abstract": NOISE.randbytes(4000).hex()} for n in range(100, 400))


def zipped(members, method):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as writer:
        for number, data in enumerate(members):
            writer.writestr(f"{number}.jsonl", data)
    return archive.getvalue()


def zstd(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def flipped(data, place=None, bit=0):
    place = len(data) // 2 if place is None else place
    return data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :]


ZIP_METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflate": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}
CORRUPT = {
    "gzip": (lambda: flipped(gz(LARGE)), []),
    "zstd": (lambda: flipped(zstd(LARGE)), []),
    "bzip2": (lambda: flipped(bz2.compress(LARGE)), []),
    "xz": (lambda: flipped(lzma.compress(LARGE, preset=0)), []),
    "gzip that ends in zeros": (lambda: gz(LARGE)[:500_000] + bytes(100_000), []),
    "the second gzip member": (lambda: gz(LINES) + flipped(gz(LARGE)), IDS),
    "the second zstd frame": (lambda: zstd(LINES) + flipped(zstd(LARGE)), IDS),
    "around a tar": (lambda: flipped(gz(tar({"a": FRONT, "b": LARGE}))), []),
    "around a tar with a garbled header": (
        lambda: gz(flipped(tar({"a": b" " * 511 + b"\n", "b": LARGE}), 1024))[:-8] + bytes(8),
        [],
    ),
    "within a tar": (lambda: tar({"a": FRONT, "b": flipped(gz(LARGE)), "c": gz(BACK)}), IDS),
    **{
        f"a {name} member of a zip": (
            lambda method=method: flipped(zipped([FRONT, LARGE, BACK], method)),
            IDS,
        )
        for name, method in ZIP_METHODS.items()
    },
}


@pytest.mark.parametrize(("make", "kept"), CORRUPT.values(), ids=CORRUPT)
def test_a_corrupt_part_gives_nothing_and_the_others_all(make, kept):
    entries, is_reported = read_damaged("crossref", make())
    assert (outline(entries), is_reported) == (kept, True)


def test_a_cut_file_keeps_its_whole_records():
    entries, is_reported = read_damaged("crossref", gz(LARGE)[:-5000])
    assert (outline(entries), is_reported) == ([f"10.5555/{n}" for n in range(100, 398)], True)


SMALL = {"gzip": gz(LINES), "zstd": zstd(LINES)} | {
    f"{name} zip": zipped([LINES], method) for name, method in ZIP_METHODS.items()
}


@pytest.mark.parametrize("data", SMALL.values(), ids=SMALL)
def test_no_flipped_bit_invents_a_record_or_raises_anything_else(data):
    true_entries, _ = read_damaged("crossref", LINES)
    # The first bytes say what the file is.
    for place in range(4, len(data)):
        for bit in {place % 8, (place + 3) % 8}:
            try:
                entries, _ = read_damaged("crossref", flipped(data, place, bit))
            except (WrongSource, NotRecords):
                continue
            assert entries == true_entries[: len(entries)], (place, bit)
