"""From the scores of a reference's candidates to one verdict."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.copies import are_copies
from citelake.matching.evidence.pairs import Evidence, Pairs, Side
from citelake.matching.schema import VERDICTS

# Neither is fitted: link what is likelier right than wrong, unless another
# work has at least this fraction of its odds.
THRESHOLD = 0.5
NEAR_TIE = 1 / 3

MIN_TITLE_SIMILARITY = 0.85
MIN_TELLING_TITLE = 20  # letters
MAX_VAGUE_ODDS = 0.25

STATUS_OF_REASON = {
    "title_author": "strong",
    "title": "strong",
    "volume_page": "strong",
    "partial_evidence": "strong",
    "near_tie": "ambiguous",
    "low_score": "unmatched",
    "no_candidate": "unmatched",
    "too_little_text": "unmatched",
}
_REASONS = list(STATUS_OF_REASON)


@dataclass(frozen=True)
class Judgement:
    verdicts: pa.RecordBatch  # one row a reference
    scores: ndarray  # one probability a pair


def decide(pairs: Pairs, evidence: Evidence, log_odds: ndarray) -> Judgement:
    """The pairs must be ordered by reference, then by work number."""
    reference, size = pairs.reference, pairs.references.size
    odds = np.exp(log_odds)
    odds = np.where(_is_identified(pairs, evidence), odds, np.minimum(odds, MAX_VAGUE_ODDS))
    best = ragged.greatest(reference, odds, size)

    # The preferred copy of the best candidate takes its place. Its own copies stand with it,
    # and all other candidates against it.
    is_copy = are_copies(pairs.works, pairs.work, pairs.work[best[reference]])
    preferred = ragged.greatest(reference, _preference(pairs) * is_copy, size)
    if (preferred != best).any():
        is_copy = are_copies(pairs.works, pairs.work, pairs.work[preferred[reference]])
        is_copy[best[best >= 0]] = True
    best_odds = ragged.pick(odds, best)
    all_odds = 1 + best_odds + np.bincount(reference, odds * ~is_copy, minlength=size)
    scores = np.round(np.where(is_copy, best_odds[reference], odds) / all_odds[reference], 6)
    score = ragged.pick(scores, best)
    is_rival = ~is_copy & (odds >= NEAR_TIE * best_odds[reference])

    is_likely = best_odds / (1 + best_odds) >= THRESHOLD
    has_rival = (ragged.total(reference, is_rival, size) > 0) | (score < THRESHOLD)
    has_title = ragged.pick(evidence["main_title_similarity"] >= MIN_TITLE_SIMILARITY, best)
    conditions = {
        "too_little_text": ~pairs.references.has_enough_text,
        "no_candidate": best < 0,
        "low_score": ~is_likely,
        "near_tie": has_rival,
        "title_author": has_title & ragged.pick(evidence["authors_found"] > 0, best),
        "title": has_title,
        "volume_page": ragged.pick((evidence["volume"] > 0) & (evidence["page"] > 0), best),
    }
    choices = [_REASONS.index(reason) for reason in conditions]
    reason = np.select(list(conditions.values()), choices, _REASONS.index("partial_evidence"))

    linked = pa.array(ragged.pick(pairs.work, preferred), mask=~is_likely | has_rival)
    columns = [
        pairs.works.table["work_number"].take(linked),
        pairs.works.table["work_id"].take(linked),
        pa.array(STATUS_OF_REASON.values()).take(reason),
        pa.array(_REASONS).take(reason),
        pa.array(score, mask=best < 0),
    ]
    return Judgement(pa.RecordBatch.from_arrays(columns, schema=VERDICTS), scores)


def _is_identified(pairs: Pairs, evidence: Evidence) -> ndarray:
    """An author, a page or a telling title. A journal and a year alone name no work."""
    has_author = (evidence["authors_found"] > 0) | (evidence["first_author"] > 0)
    has_title = evidence["main_title_similarity"] >= MIN_TITLE_SIMILARITY
    has_title &= evidence["title_letters_found"] >= MIN_TELLING_TITLE
    # Covers and whole issues are often registered under the name of their journal.
    title = Side.of_rows(pairs.works.title, pairs.work)
    in_container = title.is_in(Side.of_rows(pairs.works.container, pairs.work))
    has_title &= title.any(~in_container & ~title.is_a(words.FUNCTION))
    return has_author | has_title | (evidence["page"] > 0)


def _preference(pairs: Pairs) -> ndarray:
    """Among copies: the one with a DOI, then the one in most sources, then the first."""
    table = pairs.works.table
    source_count = pc.list_value_length(table["sources"]).fill_null(0).to_numpy()
    return (1 + source_count + 1000 * pairs.works.has_doi)[pairs.work]
