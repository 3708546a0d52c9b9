"""Measure the matcher on a labelled set, for `citelake evaluate`."""

from pathlib import Path

from citelake.engine.choice import Engine
from citelake.errors import UsageError
from citelake.lists.references import open_references
from citelake.matching.labelled import read_truth
from citelake.matching.metrics import Scores, score_links
from citelake.matching.model import was_fitted_to
from citelake.resolve.match import WorksFile, match_list


def evaluate_set(folder: Path, engine: Engine) -> tuple[Scores, bool]:
    """Score what `match` gives for the set, and tell whether the model was trained on it."""
    works = _find(folder, "works.jsonl")
    references = open_references(_find(folder, "references.jsonl"))
    truth_file = _find(folder, "truth.tsv")
    try:
        truth = read_truth(truth_file)
    except (KeyError, UnicodeDecodeError):
        expected = "UTF-8 text with the tab-separated columns reference and work"
        raise UsageError(f"{truth_file} must be {expected}") from None

    results = match_list(references, WorksFile(works), engine)
    links = {item.id: result.work for item, result in zip(references.items(), results, strict=True)}
    if unknown := truth.keys() - links.keys():
        raise UsageError(f"{truth_file} labels {min(unknown)!r}, which is not among the references")
    return score_links(links, truth), was_fitted_to(truth_file)


def _find(folder: Path, name: str) -> Path:
    for path in (folder / f"{name}.gz", folder / name):
        if path.is_file():
            return path
    files = "works.jsonl, references.jsonl and truth.tsv"
    raise UsageError(f"{folder} has no {name}: a labelled set has {files}")
