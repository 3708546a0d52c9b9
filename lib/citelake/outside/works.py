"""Lists the outside works, each described by a vote among some of its references."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from citelake.engine.backend import Batches
from citelake.engine.groups import first_rows
from citelake.engine.scratch import Scratch
from citelake.graph.citations import REFERENCE_KEY
from citelake.graph.fuzzy import match_fuzzily
from citelake.graph.index import TextIndex
from citelake.lists.bibliography import cite
from citelake.lists.values import split_authors
from citelake.matching import words
from citelake.matching.ascii_folding import fold
from citelake.matching.ibid import DASH
from citelake.schema.arrow import table_of
from citelake.schema.columns import AUTHORS, INT, STRING
from citelake.schema.record import Author, Reference

MAX_VOTERS = 15
MIN_VERSION_SCORE = 0.9
# A working paper can be revised after its article appeared.
MAX_YEARS_LATER = 1

DESCRIPTION = pa.schema(
    {
        "outside_id": STRING,
        "title": STRING,
        "authors": AUTHORS,
        "year": INT,
        "container": STRING,
        "example": STRING,
    }
)

_MAX_TEXT_LENGTH = 1000
_WORD = re.compile(r"[^\W_]+")
_AROUND_TITLE = ' .,;:"“”«»„'
_NUMBERING = re.compile(r"^\W*[0-9]{1,3}\W+")
_DATE_AND_REST = re.compile(r"(?:[0-9]|\(eds?\b).*")
_JOURNAL = re.compile(r"(?i)\W*([^\W\d][^0-9(/]{1,80}?)[\s,.;:]*(?:vol(?:ume)?\b|[0-9(])")


class Voter(Reference, gc=False):
    """A reference, with its place in the sample and some of its `evidence.FIELDS`."""

    place: int = 0
    title_key: str = ""
    name: str = ""
    year_key: int = 0
    page: int = 0


_SAMPLE_DECODER = msgspec.json.Decoder(list[Voter])


def list_works(references: DataFrame) -> DataFrame:
    """Returns one row per `outside_id`, with its count, and a description if any text is given."""
    with_text = references.where(F.col("letters") != "")
    # This order favours no journal or year.
    shuffled = F.xxhash64(*REFERENCE_KEY)
    placed = first_rows(with_text, "outside_id", shuffled, *REFERENCE_KEY, count=MAX_VOTERS)
    voter = F.struct(*(name for name in Voter.__struct_fields__ if name in placed.columns))
    samples = placed.groupBy("outside_id").agg(F.to_json(F.collect_list(voter)).alias("sample"))
    described = samples.mapInArrow(_describe, from_arrow_schema(DESCRIPTION))

    count = F.count_distinct("citing_id").alias("cited_by_count")
    works = references.groupBy("outside_id").agg(count).join(described, on="outside_id", how="left")
    return works.withColumn("authors", F.coalesce("authors", F.array()))


def find_versions(
    outside: DataFrame, works: DataFrame, index: TextIndex, scratch: Scratch
) -> DataFrame:
    """Returns one row per outside work that has the title and an author of a work of the lake."""
    # The year and the journal are left out, since they are what differs between versions.
    absent = dict.fromkeys(["unstructured", "container", "volume", "issue", "first_page"], "string")
    sought = outside.where(F.col("title").isNotNull() & (F.size("authors") > 0)).select(
        "outside_id",
        "title",
        "authors",
        F.col("year").alias("outside_year"),
        _count_notice_words("title").alias("notice_word_count"),
        *(F.lit(None).cast(kind).alias(name) for name, kind in (absent | {"year": "int"}).items()),
    )
    verdicts = match_fuzzily(sought, index, scratch)
    sure = verdicts.where(
        (F.col("reason") == "title_author") & (F.col("score") >= MIN_VERSION_SCORE)
    )
    pairs = sure.join(works.select("work_id", "year", "title", "subtitle"), "work_id", "inner")
    is_later = F.coalesce(F.col("outside_year") > F.col("year") + MAX_YEARS_LATER, F.lit(False))
    is_about_it = F.col("notice_word_count") > _count_notice_words("title", "subtitle")
    return pairs.where(~is_later & ~is_about_it).select(
        "outside_id", F.col("work_id").alias("version_of")
    )


def count_works(works: DataFrame) -> DataFrame:
    is_by_text = F.col("outside_id").startswith("text:")
    return works.agg(
        F.count_if(~is_by_text).alias("identified_count"),
        F.count_if(is_by_text).alias("cluster_count"),
        F.count("version_of").alias("version_count"),
    )


def _count_notice_words(*columns: str) -> Column:
    """Counts words such as "erratum", "comment" and "data"."""
    listed = " ".join(text for kind, text in words.LISTS.items() if kind & words.NOTICE).split()
    return F.regexp_count(F.lower(F.concat_ws(" ", *columns)), F.lit(rf"\b({'|'.join(listed)})\b"))


def _describe(batches: Batches) -> Batches:
    """Turns each `outside_id` and its `sample`, a JSON array of voters, into a DESCRIPTION."""
    for batch in filter(len, batches):
        decoded = map(_SAMPLE_DECODER.decode, batch["sample"].to_pylist())
        samples = [sorted(sample, key=lambda voter: voter.place) for sample in decoded]
        titled = [_typical(sample, "title_key") for sample in samples]
        rows = map(_description, samples, titled, _split_at_titles(titled))
        described = table_of(rows, DESCRIPTION).set_column(0, "outside_id", batch["outside_id"])
        yield from described.to_batches()


def _typical(sample: list[Voter], field: str) -> Voter:
    """Picks a reference with the field's commonest value: the first that agrees most in others."""
    if len(sample) == 1:
        return sample[0]
    fields = (field, "title_key", "name", "year_key")
    values = [[(name, getattr(voter, name)) for name in fields] for voter in sample]
    votes = Counter(pair for pairs in values for pair in set(pairs) if pair[1])
    support = [[votes[pair] for pair in pairs] for pairs in values]
    return sample[support.index(max(support))]


def _description(sample: list[Voter], titled: Voter, parts: tuple[str, str, str]) -> dict[str, Any]:
    before, title, after = parts
    title, name = title.strip(_AROUND_TITLE), _typical(sample, "name").name
    lists = [voter.authors for voter in sample if voter.name == name] + [_authors_in(before)]
    lists = [[one for one in authors if one.family != DASH] for authors in lists]
    containers = [voter.container for voter in sample if voter.container]
    containers = [one for one in containers if one.strip(_AROUND_TITLE).lower() != title.lower()]
    journal = _JOURNAL.match(after) if titled.page else None
    example = titled.unstructured or cite(msgspec.to_builtins(titled))
    return {
        "title": title or None,
        "authors": max(lists, key=lambda authors: (len(authors), lists.count(authors))),
        "year": _typical(sample, "year_key").year_key or None,
        "container": max(containers, key=containers.count, default=journal and journal[1]),
        "example": example[:_MAX_TEXT_LENGTH] or None,
    }


def _authors_in(text: str) -> list[Author]:
    names = _DATE_AND_REST.sub("", _NUMBERING.sub("", text.replace(DASH, ""))).strip(
        _AROUND_TITLE + "([-–—"
    )
    return split_authors(names) if names else []


def _split_at_titles(references: list[Voter]) -> Iterator[tuple[str, str, str]]:
    """Yields each reference's text before its title, the title as written, and the text after."""
    texts = list(map(_text_with_title, references))
    word_lists = [_WORD.findall(text) for text in texts]
    # A title key is folded, so the place of its letters must be found word by word.
    folded = fold(pa.array([word for listed in word_lists for word in listed], pa.string()))
    spellings = iter(pc.utf8_lower(pc.replace_substring(folded, " ", "")).to_pylist())
    for reference, text, listed in zip(references, texts, word_lists, strict=True):
        letters, key = list(islice(spellings, len(listed))), reference.title_key
        start = "".join(letters).find(key) if key else -1
        if start < 0:
            yield "", reference.title or "", ""
            continue
        ends = list(accumulate(map(len, letters)))
        first, last = bisect_right(ends, start), bisect_left(ends, start + len(key))
        found = list(islice(_WORD.finditer(text), first, last + 1))
        start, end = found[0].start(), found[-1].end()
        yield text[:start], text[start:end], text[end:]


def _text_with_title(reference: Voter) -> str:
    if reference.title or not reference.title_key:
        return ""
    # The key has "and" for an ampersand.
    text = (reference.unstructured or reference.container or "").replace("&", "and")
    return text[:_MAX_TEXT_LENGTH]
