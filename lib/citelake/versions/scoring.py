"""Scores batches of candidate pairs. Imports no Spark."""

import numpy as np
import pyarrow as pa
from numpy import ndarray

from citelake.matching.duplicates import are_duplicates
from citelake.matching.evidence.pairs import Evidence
from citelake.matching.works import Works
from citelake.versions.evidence import compare
from citelake.versions.model import Model

THRESHOLD = 0.5  # not fitted: link what is likelier right than wrong


def gather_evidence(pairs: pa.RecordBatch) -> tuple[Evidence, ndarray]:
    """Returns the evidence on rows of `find_candidates`, and which the rules allow."""
    earlier, later = (Works(_works(pairs[end])) for end in ("earlier_work", "later_work"))
    return compare(earlier, later, pairs["author_list_count"].fill_null(0).to_numpy())


def link_versions(pairs: pa.RecordBatch, model: Model) -> pa.RecordBatch:
    """Returns the pairs that are likely an earlier and a later version."""
    evidence, is_allowed = gather_evidence(pairs)
    log_odds = model["bias"] + sum(model[name] * values for name, values in evidence.items())
    scores = np.round(1 / (1 + np.exp(-log_odds)), 6)
    links = _links(pairs, scores, evidence["title_similarity"] == 1)
    return links.filter(is_allowed & (scores >= THRESHOLD))


def link_duplicates(pairs: pa.RecordBatch) -> pa.RecordBatch:
    """Returns the pairs that are one publication, listed twice."""
    works = Works(_works(pa.concat_arrays([pairs["earlier_work"], pairs["later_work"]])))
    rows = np.arange(len(pairs))
    links = _links(pairs, np.ones(len(rows)), np.ones(len(rows), bool))
    return links.filter(are_duplicates(works, rows, rows + len(rows)))


def _works(structs: pa.StructArray) -> pa.RecordBatch:
    return pa.RecordBatch.from_struct_array(structs)


def _links(pairs: pa.RecordBatch, scores: ndarray, has_same_title: ndarray) -> pa.RecordBatch:
    columns = {name: pairs[name] for name in ("earlier", "later")}
    columns["is_duplicate"] = pairs["is_same_kind"]
    columns["series"] = pairs["earlier_work"].field("container")
    return pa.record_batch(columns | {"score": scores, "has_same_title": has_same_title})
