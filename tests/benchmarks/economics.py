"""Copies of the economics sample, whose texts differ from copy to copy and match within one."""

import gzip
import random
import re
from functools import partial
from string import ascii_lowercase

import msgspec
from isal import igzip

from tests.benchmarks.dumps import SAMPLES
from tests.benchmarks.measuring import generated

REFERENCES_PER_COPY = 371_766
TEXT_KEYS = {
    *("DOI", "aliases", "title", "subtitle", "container-title", "short-container-title", "given"),
    *("family", "name", "author", "unstructured", "article-title", "volume-title", "journal-title"),
    "series-title",
}
DOI_PREFIX = re.compile(r"(10\.[0-9]{4,5})/")


def real_records():
    for file in sorted((SAMPLES / "crossref" / "economics").glob("*.gz")):
        with gzip.open(file) as lines:
            yield from map(msgspec.json.decode, lines)


def copy_of(records, number):
    """Gives the records new DOIs, and puts another letter for each letter of their texts."""
    letters = "".join(random.Random(number).sample(ascii_lowercase, 26))
    table = str.maketrans(ascii_lowercase + ascii_lowercase.upper(), letters + letters.upper())

    def changed(value, key=None):
        if isinstance(value, dict):
            return {name: changed(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [changed(inner, key) for inner in value]
        if isinstance(value, str) and key in TEXT_KEYS:
            return DOI_PREFIX.sub(rf"\g<1>{number:03}/", value.translate(table))
        return value

    return map(changed, records) if number else records


def write_copies(folder, count):
    records = list(real_records())
    for number in range(count):
        with igzip.open(folder / f"{number}.jsonl.gz", "wb", compresslevel=1) as file:
            file.write(msgspec.json.Encoder().encode_lines(copy_of(records, number)))


def copies(folder, count):
    return generated(folder / f"economics-{count}", partial(write_copies, count=count))
