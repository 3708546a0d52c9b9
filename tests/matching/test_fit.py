from citelake.matching.fit.learning import fit_trees
from citelake.matching.fit.trials import FOLD_COUNT, Trial, folds_of_works
from citelake.matching.labelled import read_labelled_set
from citelake.matching.model import was_fitted_to
from citelake.matching.search import MemoryCatalog
from citelake.matching.trees import Trees


def trial_of(folder):
    labelled = read_labelled_set(folder)
    catalog, folds = MemoryCatalog(labelled.works), folds_of_works(labelled.works)
    return Trial(labelled.references, labelled.truth, catalog, folds)


def test_a_model_of_economics_matches_strings_of_biology(samples):
    """Held out twice over: other works, in another field."""
    fitted = fit_trees(trial_of(samples / "matching" / "econ-machine").examples)
    trees = Trees.from_json(fitted.to_json(fitted_to=[]))
    trial = trial_of(samples / "matching" / "pmc-strings")
    assert trial.candidate_recall() >= 0.995
    assert trial.score(trial.judge([trees] * FOLD_COUNT)).f1 >= 0.985


def test_the_shipped_model_knows_what_it_was_fitted_to(samples, tmp_path):
    (tmp_path / "truth.tsv").write_text("reference\twork\n")
    assert was_fitted_to(samples / "matching" / "econ" / "truth.tsv")
    assert not was_fitted_to(tmp_path / "truth.tsv")
