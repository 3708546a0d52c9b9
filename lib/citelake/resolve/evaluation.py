"""`evaluate`: the matcher on a labelled set, or on the lake's own asserted links."""

from pathlib import Path
from typing import TYPE_CHECKING

from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.lake.state import Build
from citelake.lists.references import open_references
from citelake.matching.labelled import read_truth
from citelake.matching.metrics import Scores, Truth, score_links
from citelake.matching.model import was_fitted_to
from citelake.resolve.match import WorksFile, match_list
from citelake.schema import tables

if TYPE_CHECKING:
    from citelake.resolve.self_check import SelfCheck


def evaluate_set(folder: Path) -> tuple[Scores, bool]:
    """The scores of what `match` gives, and whether the model has seen this set."""
    works = _find(folder, "works.jsonl")
    references = open_references(_find(folder, "references.jsonl"))
    truth_file = _find(folder, "truth.tsv")
    truth = _read_truth(truth_file)

    results = match_list(references, WorksFile(works))
    links = {item.id: result.work for item, result in zip(references.items(), results, strict=True)}
    if unknown := truth.keys() - links.keys():
        raise UsageError(f"{truth_file} labels {min(unknown)!r}, which is not among the references")
    return score_links(links, truth), was_fitted_to(truth_file)


def evaluate_lake(folder: LakeFolder, build: Build, sample_size: int) -> "SelfCheck":
    from citelake.engine.scratch import temporary_scratch
    from citelake.engine.settings import job_settings
    from citelake.engine.store import Store
    from citelake.graph.job import built_catalog
    from citelake.resolve.self_check import check_lake

    key_bytes = folder.built(tables.WORK_KEYS, build).size_bytes()
    for table in (tables.RECORDS, tables.MATCHES):
        folder.built(table, build)
    with temporary_scratch(folder.root) as scratch, job_settings(scratch.spark, key_bytes):
        store = Store(scratch.spark, folder.root)
        records, matches = (store.built(table, build) for table in (tables.RECORDS, tables.MATCHES))
        return check_lake(records, matches, built_catalog(store, build), sample_size, scratch)


def _find(folder: Path, name: str) -> Path:
    for path in (folder / f"{name}.gz", folder / name):
        if path.is_file():
            return path
    raise UsageError(
        f"{folder} has no {name}: a labelled set has works.jsonl, references.jsonl and truth.tsv"
    )


def _read_truth(path: Path) -> Truth:
    try:
        return read_truth(path)
    except (KeyError, UnicodeDecodeError):
        raise UsageError(
            f"{path} must be UTF-8 text with the tab-separated columns reference and work"
        ) from None
