"""Extracts the URLs of records, and counts them by host."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from citelake.engine.blocks import Shuffled, shuffle
from citelake.engine.parts import part_count, write_parts
from citelake.engine.scratch import Scratch
from citelake.identifiers.url import (
    MENTIONS_URL,
    find_urls,
    is_git_hosting,
    registrable_domain,
    with_urls_rejoined,
)
from citelake.lake.snapshot import Snapshot, slices_by_source
from citelake.schema.columns import STRING

CITED_FIELDS = ["refs.list.element.url", "refs.list.element.unstructured"]
URL_FIELDS = ["urls", *CITED_FIELDS]
MENTIONS = pa.schema({"source": STRING, "url": STRING, "in_record": pa.bool_()})
# A cleaned URL has no credentials, and always a path.
_HOST = r"^[a-z]+://(?P<host>[^/:]+)"
# Of `records` as it is stored, where a URL can take as little as two bytes.
_BYTES_PER_SLICE = 8 * 2**20
# A small batch's table of distinct URLs stays in the processor's cache.
_RECORDS_PER_BATCH = 1000
_URLS_PER_PART = 1_000_000

_domain_of = lru_cache(maxsize=1 << 18)(registrable_domain)


def shuffle_mentions(scratch: Scratch, records: Snapshot) -> Shuffled:
    """Brings equal URLs together. Each batch of records sends a URL once."""
    slices = slices_by_source(records, _BYTES_PER_SLICE)

    def mentions_in(number: int) -> list[pa.Table]:
        source, one = slices[number]
        batches = one.read_fields(URL_FIELDS).to_batches(_RECORDS_PER_BATCH)
        return [pa.concat_tables(list_mentions(pa.table(batch), source) for batch in batches)]

    found = write_parts(scratch, len(slices), MENTIONS, mentions_in)
    count = part_count(scratch.spark, found.row_count, _URLS_PER_PART)

    def by_url(rows: pa.Table) -> np.ndarray:
        urls = rows["url"].cast(pa.binary()).to_numpy()
        hashes = np.fromiter(map(xxh3_64_intdigest, urls), np.uint64, len(urls))
        return (hashes % count).astype(np.int32)

    return shuffle(scratch, found.count, lambda n: [found.read(n)], MENTIONS, count, by_url)


def list_mentions(records: pa.Table, source: str) -> pa.Table:
    """Returns one row per distinct URL of these records, and whether it is a record's own."""
    own = pc.list_flatten(records["urls"])
    urls = pa.chunked_array([*own.chunks, cited_urls(records["refs"])[1]], STRING)
    distinct = _distinct(urls, np.arange(len(urls)) < len(own))
    return distinct.append_column("source", pa.repeat(source, len(distinct)))


def cited_urls(lists: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """Returns the number of the list and the URL of each mention in a reference's field or text."""
    whole = lists.combine_chunks()
    references, owners = whole.flatten(), whole.value_parent_indices()
    fields, texts = references.field("url"), references.field("unstructured")
    has_urls = pc.match_substring_regex(texts, MENTIONS_URL)
    rejoined = map(with_urls_rejoined, texts.filter(has_urls).to_pylist())
    found = pa.array(map(find_urls, rejoined), pa.list_(STRING))
    of_texts = owners.filter(has_urls).take(found.value_parent_indices())
    return (
        pa.concat_arrays([owners.filter(fields.is_valid()), of_texts]),
        pa.concat_arrays([fields.drop_null(), found.flatten()]),
    )


def describe_urls(mentions: pa.Table, source: str) -> tuple[pa.Table, pa.Table]:
    """Returns a source's rows of `urls` and of `hosts`. Only hosts under an ICANN suffix count."""
    mentions = mentions.filter(pc.field("source") == source)
    distinct = _distinct(mentions["url"], np.asarray(mentions["in_record"]))
    found = pc.struct_field(pc.extract_regex(distinct["url"], _HOST), "host").fill_null("")
    encoded = found.combine_chunks().dictionary_encode()
    names = encoded.dictionary.to_pylist()
    hosts = pa.table(
        {
            "source": pa.repeat(source, len(names)),
            "host": encoded.dictionary,
            "domain": pa.array(map(_domain_of, names), STRING),
            "url_count": np.bincount(encoded.indices),
        }
    )
    urls = hosts.drop_columns("url_count").take(encoded.indices)
    urls = urls.append_column("url", distinct["url"])
    urls = urls.append_column("origin", pc.if_else(distinct["in_record"], "record", "reference"))
    return urls.drop_null(), hosts.drop_null()


def with_git_hosting(hosts: pa.RecordBatch) -> pa.RecordBatch:
    flags = pa.array(map(is_git_hosting, hosts["host"].to_pylist()), pa.bool_())
    return hosts.append_column("git_hosting", flags)


def _distinct(urls: pa.ChunkedArray, in_record: np.ndarray) -> pa.Table:
    encoded = urls.combine_chunks().dictionary_encode()
    in_any = np.zeros(len(encoded.dictionary), bool)
    in_any[np.asarray(encoded.indices)[in_record]] = True
    return pa.table({"url": encoded.dictionary, "in_record": in_any})
