"""Finds the edges whose two works share an author, by ORCID or by name."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.matching.folding import fold

_NO_NAMES = ["", "anon", "anonymous", "etal", "unknown"]
# Run together, as in "JA" and "JMK". With a vowel in the middle, three capitals are a name.
_INITIALS = r"^([A-Z])(?:([A-Z])|([B-DF-HJ-NP-TV-Z])[A-Z])\b"
_TWO_WORDS = r"^[^a-z]*(?P<first>[a-z]*)[^a-z]*(?P<middle>[a-z]*)"
_AUTHORS = "work_id string, key string, first_name string, middle_name string, orcid string"


def list_authors(works: DataFrame) -> DataFrame:
    """Returns one row per author and `key`: the ORCID, or the family name and first initial."""
    return works.select("work_id", "authors").mapInArrow(_author_keys, _AUTHORS)


def self_citations(edges: DataFrame, authors: DataFrame) -> DataFrame:
    """Returns the edges with a shared key, unless its ORCIDs or its given names differ."""
    keys = authors.groupBy("work_id").agg(F.collect_set("key"))
    for end in ("citing", "cited"):
        edges = edges.join(keys.toDF(f"{end}_id", f"{end}_keys"), on=f"{end}_id", how="inner")
    key = F.explode(F.array_intersect("citing_keys", "cited_keys")).alias("key")
    shared = edges.select("citing_id", "cited_id", key)
    for end in ("citing", "cited"):
        named = authors.toDF(f"{end}_id", "key", *(f"{end}_{one}" for one in authors.columns[2:]))
        shared = shared.join(named, on=[f"{end}_id", "key"], how="inner")

    names_agree = _may_be_equal("first_name") & _may_be_equal("middle_name")
    orcids_agree = F.coalesce(F.col("citing_orcid") == F.col("cited_orcid"), F.lit(True))
    return shared.where(names_agree & orcids_agree).select("citing_id", "cited_id").distinct()


def _may_be_equal(name: str) -> Column:
    citing, cited = F.col(f"citing_{name}"), F.col(f"cited_{name}")
    return citing.startswith(cited) | cited.startswith(citing)


def _author_keys(batches: Batches) -> Batches:
    for batch in batches:
        authors = batch["authors"].flatten()
        work_ids = batch["work_id"].take(batch["authors"].value_parent_indices())
        given, family, orcids = (
            authors.field(name).cast(pa.string()) for name in ("given", "family", "orcid")
        )
        family = pc.replace_substring_regex(pc.ascii_lower(fold(family)), "[^a-z0-9]", "")
        first, middle = _given_names(given)
        names = pc.binary_join_element_wise(family, pc.utf8_slice_codeunits(first, 0, 1), " ")

        columns = ["work_id", "key", "first_name", "middle_name", "orcid"]
        by_name = pa.record_batch([work_ids, names, first, middle, orcids], columns)
        yield by_name.filter(pc.invert(pc.is_in(family, pa.array(_NO_NAMES))))
        any_name = pa.repeat("", len(authors))
        yield pa.record_batch([work_ids, orcids, any_name, any_name, orcids], columns).drop_null()


def _given_names(given: pa.Array) -> list[pa.Array]:
    """Returns the first two words or initials, in lower case. Either can be empty."""
    spaced = pc.replace_substring_regex(fold(given), _INITIALS, r"\1 \2\3")
    return pc.extract_regex(pc.ascii_lower(spaced), _TWO_WORDS).flatten()
