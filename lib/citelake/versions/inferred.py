"""Links works to their later versions and their duplicates, by titles and authors.

Works that share a capped key are candidates, and a logistic model scores the evidence on each pair.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches, map_sorted
from citelake.engine.groups import first_rows
from citelake.engine.scratch import Materialize
from citelake.graph.index import count_and_cap
from citelake.graph.works.identity import NO_CANDIDATES, letters_of
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE, are_duplicates
from citelake.matching.keys import KEY_TYPE_MASK, KeyCollector, add_work_title_keys
from citelake.matching.model import Model
from citelake.matching.search import in_batches
from citelake.matching.works import MAX_AUTHORS, WORK_SCHEMA, Works
from citelake.versions.evidence import compare, list_surnames
from citelake.versions.precedence import Kind, kind_of

MAX_CANDIDATES = 6
MAX_POSTINGS = 20  # of one title by one team; more are a series
THRESHOLD = 0.5  # not fitted: link what is likelier right than wrong
# The last types that a key has room for. None of the matcher's keys of titles has them.
AUTHOR_LIST, FIRST_AUTHORS, COPY = range(KEY_TYPE_MASK - 2, KEY_TYPE_MASK + 1)
_FULL_VOTE = 1000  # votes are whole numbers, so that their sum does not depend on their order
_LINKS = """
    earlier long, later long, is_duplicate boolean, series string, score double,
    has_same_title boolean
"""


def comparable(works: DataFrame) -> DataFrame:
    """Returns the matcher's columns, with `precedence` as the `work_number`."""
    kinds = (Kind.ARTICLE.value, Kind.CONFERENCE_PAPER.value, Kind.PREPRINT.value)
    chosen = works.where(kind_of("precedence").isin(*kinds) & F.col("title").isNotNull())
    chosen = chosen.where(~F.col("work_id").startswith(NO_CANDIDATES))
    changed = {"work_number": F.col("precedence"), "authors": F.slice("authors", 1, MAX_AUTHORS)}
    return chosen.withColumns(changed).select(*WORK_SCHEMA.names)


def list_blocks(works: DataFrame, materialize: Materialize) -> DataFrame:
    """Returns one row per shared key and work. An overfull key is one row, with a null work."""
    postings = materialize(works.mapInArrow(_postings, "key long, work_number long"))
    schema = "key long, work_number long, work_count long"
    return materialize(map_sorted(postings, postings.columns, _shared, schema, together=1))


def find_candidates(blocks: DataFrame, works: DataFrame) -> DataFrame:
    """Returns one row per pair of an `earlier` and a `later` work, or of possible duplicates.

    Where the two have the same authors, `author_list_count` says how many works have that list.
    """
    earlier = blocks.toDF("key", "earlier", "work_count")
    later = blocks.select("key", F.col("work_number").alias("later"))
    later = later.where(kind_of("later") < Kind.PREPRINT.value)
    key_type = F.col("key").bitwiseAND(KEY_TYPE_MASK)
    versions = earlier.where(kind_of("earlier") > Kind.ARTICLE.value).join(later, "key", "inner")
    versions = versions.where(kind_of("earlier") > kind_of("later"))
    copies = earlier.where(key_type == COPY).join(later, on="key", how="inner")
    copies = copies.where(kind_of("earlier") == kind_of("later")).where("earlier > later")

    # One shuffle serves both the sum and the ranking.
    by_pair = versions.unionByName(copies).repartition("earlier").groupBy("earlier", "later")
    pairs = by_pair.agg(
        F.sum(F.floor(_FULL_VOTE / F.col("work_count"))).alias("votes"),
        F.max(F.when(key_type == AUTHOR_LIST, F.col("work_count"))).alias("author_list_count"),
    )
    pairs = first_rows(pairs, "earlier", F.desc("votes"), "later", count=MAX_CANDIDATES)

    described = works.select("work_number", F.struct(*WORK_SCHEMA.names))
    for end in ("earlier", "later"):
        pairs = pairs.join(described.toDF(end, f"{end}_work"), on=end, how="inner")
    is_same_kind = kind_of("earlier") == kind_of("later")
    return pairs.drop("votes", "place").withColumn("is_same_kind", is_same_kind)


def infer_links(candidates: DataFrame, model: Model) -> DataFrame:
    """Returns at most one row per `earlier` work, with `later`, `score` and `is_duplicate`."""
    links = candidates.mapInArrow(partial(_link, model=model), _LINKS)
    best = first_rows(links, "earlier", F.desc("is_duplicate"), F.desc("score"), "later")

    # Of a team's similar papers in one series, only the closest became this article.
    best_in_series = F.max("score").over(Window.partitionBy("later", "series", "is_duplicate"))
    is_kept = (F.col("score") == best_in_series) | F.col("has_same_title")
    kept = best.withColumn("is_kept", is_kept).where("is_kept")
    return kept.select("earlier", "later", "score", "is_duplicate")


def find_reposted(works: DataFrame, materialize: Materialize) -> DataFrame:
    """Pairs each preprint, as `earlier`, with the preferred one of its very title and authors.

    Reports are left out, since the yearly ones keep their title.
    """
    is_preprint = kind_of("precedence") == Kind.PREPRINT.value
    preprints = works.where(is_preprint & ~F.col("type").eqNullSafe("report"))
    described = preprints.select(
        F.col("precedence").alias("earlier"),
        "arxiv",
        letters_of(F.concat_ws("", "title", "subtitle")).alias("title"),
        F.array_join(F.array_sort(F.transform("authors", _short_name)), " ").alias("team"),
    )
    is_distinctive = (F.length("title") >= MIN_DISTINCTIVE_TITLE) & (F.col("team") != "")
    same = Window.partitionBy("title", "team")
    # arXiv keeps a paper's versions under one identifier, so a second one is another paper.
    is_one_paper = F.min("arxiv").over(same).eqNullSafe(F.max("arxiv").over(same))
    is_kept = is_one_paper & F.count("*").over(same).between(2, MAX_POSTINGS)
    distinctive = materialize(described).where(is_distinctive)
    pairs = distinctive.withColumns({"later": F.min("earlier").over(same), "is_kept": is_kept})
    return pairs.where("is_kept").select("earlier", "later")


def link_versions(pairs: pa.RecordBatch, model: Model) -> pa.RecordBatch:
    """Returns the pairs that are likely an earlier and a later version."""
    evidence, is_allowed = compare(pairs)
    log_odds = model["bias"] + sum(model[name] * values for name, values in evidence.items())
    scores = np.round(1 / (1 + np.exp(-log_odds)), 6)
    links = _links(pairs, scores, evidence["title_similarity"] == 1)
    return links.filter(is_allowed & (scores >= THRESHOLD))


def _short_name(author: Column) -> Column:
    return letters_of(F.concat_ws("", F.substring(author["given"], 1, 1), author["family"]))


def _link_duplicates(pairs: pa.RecordBatch) -> pa.RecordBatch:
    """Returns the pairs that are one publication, listed twice."""
    both = pa.concat_arrays([pairs["earlier_work"], pairs["later_work"]])
    works, rows = Works(pa.RecordBatch.from_struct_array(both)), np.arange(len(pairs))
    links = _links(pairs, np.ones(len(rows)), np.ones(len(rows), bool))
    return links.filter(are_duplicates(works, rows, rows + len(rows)))


def _links(pairs: pa.RecordBatch, scores: ndarray, has_same_title: ndarray) -> pa.RecordBatch:
    columns = {name: pairs[name] for name in ("earlier", "later")}
    columns["is_duplicate"] = pairs["is_same_kind"]
    columns["series"] = pairs["earlier_work"].field("container")
    return pa.record_batch(columns | {"score": scores, "has_same_title": has_same_title})


def _link(batches: Batches, model: Model) -> Batches:
    for batch in batches:
        for pairs in in_batches(batch.filter(batch["is_same_kind"])):
            yield _link_duplicates(pairs)
        for pairs in in_batches(batch.filter(pc.invert(batch["is_same_kind"]))):
            yield link_versions(pairs, model)


def _postings(batches: Batches) -> Batches:
    for batch in batches:
        for works in map(Works, in_batches(batch)):
            rows, keys = _keys(works)
            yield pa.record_batch({"key": keys, "work_number": works.number[rows]})


def _keys(works: Works) -> tuple[ndarray, ndarray]:
    """Returns the keys under which two versions or copies meet, as arrays of rows and keys."""
    keys = KeyCollector(works.size)
    surnames = [works.surname(place) for place in range(3)]
    add_work_title_keys(keys, works, surnames)

    # Sums, since the order of authors may change.
    rows, names = list_surnames(works)
    author_list = np.zeros(works.size, np.uint64)
    np.add.at(author_list, rows, names)
    keys.add(AUTHOR_LIST, author_list)
    for a, b in ((0, 1), (0, 2), (1, 2)):
        keys.add(FIRST_AUTHORS, (surnames[a] + surnames[b]) * (surnames[b] != 0))

    title = works.title.hash_of(works.title.row_start, works.main_title_end)
    keys.add(COPY, title, works.volume, works.page)
    keys.add(COPY, title + surnames[0], works.year)
    return keys.distinct()


def _shared(postings: Batches) -> Batches:
    for batch in count_and_cap(postings):
        yield batch.filter(pc.greater(batch["work_count"], 1))
