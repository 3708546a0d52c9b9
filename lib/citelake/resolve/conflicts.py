"""Finds references whose DOI belongs to another work than their text names. Imports no Spark."""

import numpy as np
import pyarrow as pa
from numpy import ndarray

from citelake.graph import rules
from citelake.matching.evidence.gather import gather_evidence
from citelake.matching.evidence.pairs import Pairs
from citelake.matching.references import References
from citelake.matching.works import Works

CONFLICT, WRONG_DOI = "conflict", "doi_of_another_work"
DOI_REASONS = ("doi", "doi" + rules.IN_TEXT)
# How a DOI's work compares with the reference.
FITS, DIFFERS, IS_UNRELATED = range(3)

_MAX_TITLE_SIMILARITY = 0.75
_MIN_TITLE_LENGTH = 25  # letters


def compare(references: pa.Table | pa.RecordBatch, works: pa.Table | pa.RecordBatch) -> ndarray:
    """Compares each reference with the work in the same row.

    One that DIFFERS is in conflict only if its text names another work of the catalog. One that
    IS_UNRELATED has another title and other authors, and another year or journal.
    """
    rows = np.arange(references.num_rows)
    pairs = Pairs(References(references), Works(works), rows, rows)
    evidence = gather_evidence(pairs)
    has_title = evidence["main_title_similarity"] >= _MAX_TITLE_SIMILARITY
    has_place = (evidence["volume"] > 0) & (evidence["page"] > 0)
    differs = ~has_title & ~has_place & (evidence["title_length"] > 0)

    title_length = pairs.references.title_end - pairs.references.title_start
    is_unrelated = differs & (title_length >= _MIN_TITLE_LENGTH) & ~evidence["may_be_translated"]
    is_unrelated &= (evidence["first_author"] < 0) & (evidence["authors_found"] == 0)
    is_unrelated &= evidence["title_share_found"] < 0.5
    is_unrelated &= (evidence["year_gap"] != 0) | (evidence["container_share_found"] < 0.5)
    return np.select([is_unrelated, differs], [IS_UNRELATED, DIFFERS], FITS)
