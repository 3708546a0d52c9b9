"""Score a reference's candidates with boosted trees, and turn the scores into one verdict."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from citelake.matching import ragged, words
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE, are_duplicates
from citelake.matching.evidence.pairs import Evidence, Pairs, PairTokens
from citelake.matching.model import Model, shipped_model
from citelake.matching.versions import with_versions
from citelake.schema.columns import DOUBLE, LONG, STRING

VERDICT_SCHEMA = pa.schema(
    {"work_number": LONG, "work_id": STRING, "status": STRING, "reason": STRING, "score": DOUBLE}
)

# Neither is fitted: link what is likelier right than wrong, unless another
# work has at least this fraction of its odds.
THRESHOLD = 0.5
NEAR_TIE = 1 / 3

MIN_TITLE_SIMILARITY = 0.85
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

# Evidence and leaves are whole thousandths, so no sum depends on the order of its terms.
SCALE = 1000
_BLOCK = 1024  # pairs whose paths through all trees fit in the processor's cache


@dataclass(frozen=True)
class Trees:
    """Holds complete trees of one depth, a row each. Node n has children 2n + 1 and 2n + 2."""

    names: list[str]
    bias: int
    features: ndarray
    thresholds: ndarray  # a greater value goes right
    leaves: ndarray

    def log_odds(self, evidence: Evidence) -> ndarray:
        matrix = as_matrix(evidence, self.names)
        sums = [self._sum(matrix[at : at + _BLOCK]) for at in range(0, len(matrix), _BLOCK)]
        return (np.concatenate([np.zeros(0, np.int64), *sums]) + self.bias) / SCALE

    def _sum(self, matrix: ndarray) -> ndarray:
        """Walks all trees a level at a time. Each node has a bit for each pair that reaches it."""
        (features, thresholds), split_of_node = self._splits
        goes_right = np.packbits(matrix.T.copy()[features] > thresholds[:, None], axis=1)
        count, width = len(self.leaves), goes_right.shape[1]
        reached = np.full((count, 1, width), 255, np.uint8)
        leaf = np.zeros((count, len(matrix)), np.uint8)
        while (nodes := reached.shape[1]) < self.leaves.shape[1]:
            right = reached & goes_right[split_of_node[:, nodes - 1 : 2 * nodes - 1]]
            leaf += leaf + np.unpackbits(np.bitwise_or.reduce(right, 1), 1, len(matrix))
            reached = np.stack([reached ^ right, right], axis=2).reshape(count, -1, width)
        return self.leaves.take(leaf + np.arange(count)[:, None] * nodes).sum(axis=0)

    @cached_property
    def _splits(self) -> tuple[ndarray, ndarray]:
        """Lists the distinct features and thresholds of the nodes, and which each node has."""
        nodes = np.array([self.features.ravel(), self.thresholds.ravel()], np.int32)
        splits, split_of_node = np.unique(nodes, axis=1, return_inverse=True)
        return splits, split_of_node.reshape(self.features.shape)

    @classmethod
    def from_model(cls, model: Model) -> "Trees":
        features, thresholds, leaves = zip(*model["trees"], strict=True)
        arrays = np.array(features), np.array(thresholds, np.int32), np.array(leaves, np.int32)
        return cls(model["evidence"], model["bias"], *arrays)


def as_matrix(evidence: Evidence, names: list[str]) -> ndarray:
    return np.rint(np.column_stack([evidence[name] for name in names]) * SCALE).astype(np.int32)


@cache
def shipped_trees() -> Trees:
    return Trees.from_model(shipped_model())


@dataclass(frozen=True)
class MatchResult:
    verdicts: pa.RecordBatch  # one row a reference
    scores: ndarray  # one probability a pair


def decide(pairs: Pairs, evidence: Evidence, log_odds: ndarray) -> MatchResult:
    """Give each reference a verdict. Pairs must be sorted by reference, then by work number."""
    reference, size = pairs.reference, pairs.references.size
    odds = np.exp(log_odds)
    odds = np.where(_is_identified(pairs, evidence), odds, np.minimum(odds, MAX_VAGUE_ODDS))
    best = ragged.argmax(reference, odds, size)

    # The best candidate is replaced by its preferred duplicate. Duplicates share its score,
    # and only the other candidates compete with it.
    is_same = are_duplicates(pairs.works, pairs.work, pairs.work[best[reference]])
    preferred = ragged.argmax(reference, _preference(pairs) * is_same, size)
    if (preferred != best).any():
        is_same = are_duplicates(pairs.works, pairs.work, pairs.work[preferred[reference]])
        is_same[best[best >= 0]] = True
    best_odds = ragged.take(odds, best)
    is_close = odds >= NEAR_TIE * best_odds[reference]
    # A text with all of "Part I" does not tie with "Part II".
    numerals_missing = evidence["title_numerals_missing"]
    is_spelt_out = (evidence["title_similarity"] == 1) & (numerals_missing == 0)
    is_close &= ~(ragged.take(is_spelt_out, best)[reference] & (numerals_missing > 0))
    is_likely = best_odds / (1 + best_odds) >= THRESHOLD

    def weigh(is_same: ndarray) -> tuple[ndarray, ndarray]:
        """Return each pair's score, and whether each reference has a near tie."""
        all_odds = 1 + best_odds + np.bincount(reference, odds * ~is_same, minlength=size)
        scores = np.round(np.where(is_same, best_odds[reference], odds) / all_odds[reference], 6)
        has_rival = ragged.total(reference, is_close & ~is_same, size) > 0
        return scores, has_rival | (ragged.take(scores, best) < THRESHOLD)

    scores, has_near_tie = weigh(is_same)
    if len(tied := np.flatnonzero((is_likely & has_near_tie)[reference])):
        # Versions of one work make no tie, and a published one that is close replaces a preprint.
        is_same[tied] = with_versions(pairs.works, reference[tied], pairs.work[tied], is_same[tied])
        is_preprint = pairs.works.is_preprint[pairs.work]
        published = ragged.argmax(reference, odds * (is_same & is_close & ~is_preprint), size)
        is_replaced = ragged.take(is_preprint, preferred) & (published >= 0)
        preferred = np.where(is_replaced, published, preferred)
        scores, has_near_tie = weigh(is_same)

    score = ragged.take(scores, best)
    has_title = ragged.take(evidence["main_title_similarity"] >= MIN_TITLE_SIMILARITY, best)
    conditions = {
        "too_little_text": ~pairs.references.has_enough_text,
        "no_candidate": best < 0,
        "low_score": ~is_likely,
        "near_tie": has_near_tie,
        "title_author": has_title & ragged.take(evidence["authors_found"] > 0, best),
        "title": has_title,
        "volume_page": ragged.take((evidence["volume"] > 0) & (evidence["page"] > 0), best),
    }
    choices = [_REASONS.index(reason) for reason in conditions]
    reason = np.select(list(conditions.values()), choices, _REASONS.index("partial_evidence"))

    linked = pa.array(ragged.take(pairs.work, preferred), mask=~is_likely | has_near_tie)
    columns = [
        pairs.works.table["work_number"].take(linked),
        pairs.works.table["work_id"].take(linked),
        pa.array(STATUS_OF_REASON.values()).take(reason),
        pa.array(_REASONS).take(reason),
        pa.array(score, mask=best < 0),
    ]
    return MatchResult(pa.RecordBatch.from_arrays(columns, schema=VERDICT_SCHEMA), scores)


def _is_identified(pairs: Pairs, evidence: Evidence) -> ndarray:
    """Require an author, a page or a distinctive title: a journal and a year name no work."""
    has_author = (evidence["authors_found"] > 0) | (evidence["first_author"] > 0)
    has_title = evidence["main_title_similarity"] >= MIN_TITLE_SIMILARITY
    has_title &= evidence["title_letters_found"] >= MIN_DISTINCTIVE_TITLE
    # Covers and whole issues are often registered under the name of their journal.
    title = pairs.title
    in_container = title.is_in(PairTokens.of_rows(pairs.works.container, pairs.work))
    has_title &= title.any(~in_container & ~title.is_a(words.STOPWORD))
    return has_author | has_title | (evidence["page"] > 0)


def _preference(pairs: Pairs) -> ndarray:
    """Rank duplicates: prefer the one with a DOI, then the one in most sources, then the first."""
    table = pairs.works.table
    source_count = pc.list_value_length(table["sources"]).fill_null(0).to_numpy()
    return (1 + source_count + 1000 * pairs.works.has_doi)[pairs.work]
