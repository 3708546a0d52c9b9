import pytest

from citelake.matching.metrics import Scores, score_links, wilson_interval


def test_score_links():
    truth = {"right": {"a", "b"}, "wrong": {"a"}, "missed": {"a"}, "absent": {"a"}, "none": set()}
    scores = score_links({"right": "b", "wrong": "c", "missed": None, "none": "a"}, truth)
    assert scores == Scores(reference_count=5, matchable_count=4, link_count=3, correct_count=1)
    assert (scores.precision, scores.recall, scores.f1) == (1 / 3, 1 / 4, 2 / 7)


@pytest.mark.parametrize(
    ("successes", "trials", "expected"),
    [(0, 0, (0, 1)), (0, 10, (0, 0.2775)), (50, 100, (0.4038, 0.5962)), (10, 10, (0.7225, 1))],
)
def test_wilson_interval(successes, trials, expected):
    assert wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-4)
