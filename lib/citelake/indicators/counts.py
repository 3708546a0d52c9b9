"""Counts each work's citations: in all, in its first years, and from other authors."""

from statistics import median_high

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches, streamed
from citelake.engine.scratch import Materialize
from citelake.indicators.groups import group_works
from citelake.indicators.known_counts import is_undercounted
from citelake.matching.ascii_folding import fold
from citelake.sources.cleaning.people import PLACEHOLDER_NAME

WINDOW_YEARS = 3
# A few works with wrong dates do not make a year covered.
_MIN_SHARE_OF_FULLEST_YEAR = 0.01
# The literature grows, so a year is not measured against much later ones.
_YEARS_AHEAD = 30
_FEW_WORKS = 5

_NO_NAME = "^(?:anon|anonym(?:ous|us|e)?|anonim[oa]?|etal|unknown)?$"
# Run together, as in "JA" and "JMK". With a vowel in the middle, three capitals are a name.
_INITIALS = r"^([A-Z])(?:([A-Z])|([B-DF-HJ-NP-TV-Z])[A-Z])\b"
_TWO_WORDS = r"^[^a-z]*(?P<first>[a-z]*)[^a-z]*(?P<middle>[a-z]*)"
_AUTHORS = "work_id string, key string, first_name string, middle_name string, orcid string"
_PERSON = ["key", "first_name", "middle_name", "orcid"]


def covered_years(citing_counts: dict[int, int], this_year: int) -> set[int]:
    """Returns the years whose citations the lake knows, from each one's works with references."""
    counts = {year: count for year, count in citing_counts.items() if year <= this_year}
    # Where one work a year is usual, it is no stray, and a few years with none are chance.
    is_sparse = (
        0 < max(counts.values(), default=0) <= _FEW_WORKS and median_high(counts.values()) == 1
    )
    covered: set[int] = set()
    for year, count in counts.items():
        fullest = max(counts[other] for other in counts if other <= year + _YEARS_AHEAD)
        if count < _MIN_SHARE_OF_FULLEST_YEAR * fullest:
            continue
        previous = max((other for other in counts if other < year), default=year)
        if count > 1 or (is_sparse and year - previous <= WINDOW_YEARS + 1):
            covered.update(range(year - WINDOW_YEARS, year + 1) if is_sparse else [year])
    return covered


def count_citations(edges: DataFrame, works: DataFrame, covered: set[int]) -> DataFrame:
    """Returns one row per work, with its year and type, and its counts of citations."""
    years = works.select("work_id", "year").toDF("citing_id", "citing_year")
    dated = edges.join(years, on="citing_id", how="inner").withColumnRenamed("cited_id", "work_id")
    by_year = dated.groupBy("work_id", "citing_year").agg(F.count("*").alias("n"))
    rows = works.select("work_id", "year", "type").join(by_year, on="work_id", how="left")

    is_early = (F.col("citing_year") - F.col("year")).between(0, WINDOW_YEARS)
    early_count = F.sum(F.when(is_early, F.col("n")).otherwise(0))
    # The work's own year need not be covered: it brings few citations.
    ends = [end for end in covered if covered.issuperset(range(end - WINDOW_YEARS + 1, end))]
    is_covered = (F.col("year") + WINDOW_YEARS).isin(sorted(ends)) if ends else F.lit(False)
    counts = rows.groupBy("work_id", "year", "type").agg(
        F.coalesce(F.sum("n"), F.lit(0)).alias("citation_count"), early_count.alias("early_count")
    )
    in_window = F.when(is_covered, F.col("early_count"))
    return counts.withColumn("citation_3y_count", in_window).drop("early_count")


def with_percentiles(counts: DataFrame, newest_year: int | None) -> DataFrame:
    """Adds the share of its year's and type's works that are cited less, and half of the ties.

    Works from after `newest_year` get none, since the lake could not have seen them cited.
    Nor does an undercounted work. Among the others it stands at its known count, since they would
    seem better than they are if it were left out, or ranked by the few citations that the lake has.
    """
    standing = F.when(is_undercounted(), F.col("known_citation_count"))
    counts = counts.fillna({"type": ""}).withColumn(
        "standing", F.coalesce(standing, "citation_count")
    )
    key = ["year", "type", "standing"]
    # A window over the works themselves would give one task a whole year.
    citable = counts.where(F.col("year") <= F.lit(newest_year).cast("int"))
    ties = citable.groupBy(key).agg(F.count("*").alias("tie_count"))
    peers = Window.partitionBy("year", "type")
    up_to_here = F.sum("tie_count").over(peers.orderBy("standing"))
    share = (up_to_here - F.col("tie_count") / 2) / F.sum("tie_count").over(peers)
    ranked = counts.join(ties.select(*key, share.alias("share")), on=key, how="left")
    percentile = F.when(~is_undercounted(), F.col("share"))
    return ranked.withColumn("citation_percentile", percentile).drop("standing", "share")


def with_self_citations(counts: DataFrame, compared: DataFrame, own: DataFrame) -> DataFrame:
    """Splits each work's citations into its `own` and the independent ones.

    The count of its own is null if it is cited, but by no work that could be `compared`.
    """
    for name, edges in {"compared_count": compared, "own_count": own}.items():
        by_work = edges.groupBy("cited_id").count().toDF("work_id", name)
        counts = counts.join(by_work, on="work_id", how="left").fillna({name: 0})
    compared_count, own_count = F.col("compared_count"), F.col("own_count")
    is_known = (compared_count > 0) | (F.col("citation_count") == 0)
    split = {
        "independent_citation_count": F.col("citation_count") - own_count,
        "self_citation_count": F.when(is_known, own_count),
    }
    return counts.withColumns(split).drop("compared_count", "own_count")


def with_known_authors(edges: DataFrame, authors: DataFrame) -> DataFrame:
    """Keeps the edges that have an author at both ends."""
    known = authors.select("work_id").distinct()
    for end in ("citing_id", "cited_id"):
        edges = edges.join(known.toDF(end), on=end, how="left_semi")
    return edges


def list_authors(works: DataFrame) -> DataFrame:
    """Returns one row per author and `key`: the ORCID, or the family name and first initial."""
    return works.select("work_id", "authors").mapInArrow(_author_keys, _AUTHORS)


def self_citations(edges: DataFrame, authors: DataFrame, materialize: Materialize) -> DataFrame:
    """Returns the edges whose works share an author's key, unless ORCIDs or given names differ.

    No edge carries a list of authors: a work's are looked up once in each group that it meets.
    """
    works = materialize(group_works(authors, "key"))
    placed = authors.join(works, on="work_id", how="inner")
    members = materialize(placed.groupBy("group", *_PERSON).agg(F.bit_or("bit").alias("bits")))
    edges = materialize(_with_sides(edges, works))

    own = authors.toDF("work_id", "key", *(f"own_{name}" for name in _PERSON[1:]))
    sought = edges.select("work_id", "group").distinct().join(streamed(own), "work_id", "inner")
    namesakes = members.join(streamed(sought), on=["group", "key"], how="inner")
    names_agree = _may_be_equal("first_name") & _may_be_equal("middle_name")
    orcids_agree = F.coalesce(F.col("own_orcid") == F.col("orcid"), F.lit(True))
    shared = namesakes.where(names_agree & orcids_agree)
    shared = materialize(shared.groupBy("work_id", "group").agg(F.bit_or("bits").alias("bits")))

    edges = edges.join(shared, on=["work_id", "group"], how="inner")
    return edges.where(F.col("bits").bitwiseAND(F.col("bit")) != 0).select("citing_id", "cited_id")


def _with_sides(edges: DataFrame, works: DataFrame) -> DataFrame:
    """Adds the `work_id` of one end of each edge, and the group and `bit` of the other."""
    for end in ("citing", "cited"):
        named = works.toDF(f"{end}_id", *(f"{end}_{name}" for name in works.columns[1:]))
        edges = edges.join(named, on=f"{end}_id", how="inner")
    # The cost is that of the list which is looked up, so it must not be the far longer one.
    is_reversed = F.col("citing_row_count") > 2 * F.col("cited_row_count")

    def either(usual: str, reverse: str) -> Column:
        return F.when(is_reversed, F.col(reverse)).otherwise(F.col(usual))

    return edges.select(
        "citing_id",
        "cited_id",
        either("citing_id", "cited_id").alias("work_id"),
        either("cited_group", "citing_group").alias("group"),
        either("cited_bit", "citing_bit").alias("bit"),
    )


def _may_be_equal(name: str) -> Column:
    own, other = F.col(f"own_{name}"), F.col(name)
    return own.startswith(other) | other.startswith(own)


def _author_keys(batches: Batches) -> Batches:
    for batch in batches:
        authors = batch["authors"].flatten()
        work_ids = batch["work_id"].take(batch["authors"].value_parent_indices())
        given, family, orcids = (
            authors.field(name).cast(pa.string()) for name in ("given", "family", "orcid")
        )
        # Catalogs, and what earlier readers stored, still have these.
        whole = pc.binary_join_element_wise(given.fill_null(""), family, " ")
        is_placeholder = pc.match_substring_regex(whole, PLACEHOLDER_NAME)
        family = pc.replace_substring_regex(pc.ascii_lower(fold(family)), "[^a-z0-9]", "")
        first, middle = _given_names(given)
        names = pc.binary_join_element_wise(family, pc.utf8_slice_codeunits(first, 0, 1), " ")

        columns = ["work_id", "key", "first_name", "middle_name", "orcid"]
        by_name = pa.record_batch([work_ids, names, first, middle, orcids], columns)
        is_no_name = pc.or_(is_placeholder, pc.match_substring_regex(family, _NO_NAME))
        yield by_name.filter(pc.invert(is_no_name))
        any_name = pa.repeat("", len(authors))
        yield pa.record_batch([work_ids, orcids, any_name, any_name, orcids], columns).drop_null()


def _given_names(given: pa.Array) -> list[pa.Array]:
    """Returns the first two words or initials, in lower case. Either can be empty."""
    spaced = pc.replace_substring_regex(fold(given), _INITIALS, r"\1 \2\3")
    return pc.extract_regex(pc.ascii_lower(spaced), _TWO_WORDS).flatten()
