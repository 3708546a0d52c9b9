"""Counts the works and pages of each volume of a venue, which shows whether any are missing."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from citelake.matching.venue_names import venue_name

VOLUME = ["container", "container_short", "year", "volume"]
COUNTED_COLUMNS = [*VOLUME, "first_page", "last_page"]
# A work with no last page is taken to be a long article.
_USUAL_PAGE_COUNT = 20
_MAX_PAGE_COUNT = 200
# An article's number fills one place. One with a leading zero counts within its issue.
_ARTICLE_NUMBERS = {"^(e|[0-9]{5})": 1, "^0": 0}


def count_batches(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yields a row for each volume and year of each batch of works. The rows can be added up."""
    for works in batches:
        yield from _count(pa.table(works).filter(pc.field("container").is_valid())).to_batches()


def _count(works: pa.Table) -> pa.Table:
    first, last = _number(works["first_page"]), _number(works["last_page"])
    length = pc.add(pc.subtract(last, first), 1)
    is_known = pc.and_(pc.greater(length, 0), pc.less(length, _MAX_PAGE_COUNT)).fill_null(False)
    last = pc.if_else(is_known, last, first)
    guess = pc.if_else(first.is_valid(), _USUAL_PAGE_COUNT, None)
    for pattern, page_count in _ARTICLE_NUMBERS.items():
        guess = pc.if_else(
            pc.match_substring_regex(works["first_page"], pattern), page_count, guess
        )
    length = pc.if_else(is_known, length, guess)
    columns = [*works.select(VOLUME).columns, length, first, last]
    pages = pa.table(columns, [*VOLUME, "length", "first", "last"])
    sums = [([], "count_all"), ("length", "sum"), ("first", "min"), ("last", "max")]
    counted = pages.group_by(VOLUME, use_threads=False).aggregate(sums)
    return counted.rename_columns([*VOLUME, "work_count", "page_count", "first_page", "last_page"])


def with_keys(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Repeats each volume for each key of its venue's names."""
    for volumes in batches:
        names = zip(*(volumes[name].to_pylist() for name in VOLUME[:2]), strict=True)
        found = [
            sorted(venue_name(long).keys | venue_name(short or "").keys) for long, short in names
        ]
        keys = pa.array(found, pa.list_(pa.string()))
        yield volumes.take(keys.value_parent_indices()).add_column(0, "key", keys.flatten())


def _number(pages: pa.ChunkedArray) -> pa.ChunkedArray:
    found = pc.extract_regex(pages, "^[A-Za-z]?(?P<number>[0-9]{1,9})$")
    return pc.struct_field(found, "number").cast(pa.int64())
