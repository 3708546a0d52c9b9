"""Finds the edges whose two works share an author, by ORCID or by name."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.matching.folding import fold

_NO_NAMES = ["", "anon", "anonymous", "etal", "unknown"]
_AUTHORS = "work_id string, key string, given string, orcid string"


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
        named = authors.toDF(f"{end}_id", "key", f"{end}_given", f"{end}_orcid")
        shared = shared.join(named, on=[f"{end}_id", "key"], how="inner")

    citing, cited = F.col("citing_given"), F.col("cited_given")
    names_agree = citing.startswith(cited) | cited.startswith(citing)
    orcids_agree = F.coalesce(F.col("citing_orcid") == F.col("cited_orcid"), F.lit(True))
    return shared.where(names_agree & orcids_agree).select("citing_id", "cited_id").distinct()


def _author_keys(batches: Batches) -> Batches:
    for batch in batches:
        authors = batch["authors"].flatten()
        work_ids = batch["work_id"].take(batch["authors"].value_parent_indices())
        given, family, orcids = (
            authors.field(name).cast(pa.string()) for name in ("given", "family", "orcid")
        )
        family = pc.replace_substring_regex(pc.ascii_lower(fold(family)), "[^a-z0-9]", "")
        given = _first_name(given)
        names = pc.binary_join_element_wise(family, pc.utf8_slice_codeunits(given, 0, 1), " ")

        columns = ["work_id", "key", "given", "orcid"]
        by_name = pa.record_batch([work_ids, names, given, orcids], columns)
        yield by_name.filter(pc.invert(pc.is_in(family, pa.array(_NO_NAMES))))
        any_name = pa.repeat("", len(authors))
        yield pa.record_batch([work_ids, orcids, any_name, orcids], columns).drop_null()


def _first_name(given: pa.Array) -> pa.Array:
    """Returns the first word in lower case. Of initials that run together, it is the first."""
    spelt_out = pc.replace_substring_regex(fold(given), r"^([A-Z])[A-Z]{1,2}\b", r"\1")
    return pc.replace_substring_regex(pc.ascii_lower(spelt_out), r"^[^a-z]*([a-z]*).*", r"\1")
