"""The matcher's commands: `citelake match`, `citelake explain` and `citelake evaluate`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from citelake.cli.arguments import ENGINE, LAKE, Options, command, option
from citelake.cli.lakes import chosen_engine, existing_lake, lake_to_search
from citelake.cli.progress import showing_progress
from citelake.console import Cell, counted, say, share, show_table, warn
from citelake.errors import UsageError
from citelake.matching.metrics import Scores, read_truth, score_links, wilson_interval
from citelake.matching.model import was_fitted_to
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.engine.choice import Engine
    from citelake.lake.folder import LakeFolder
    from citelake.lists.results import Result
    from citelake.matching.search import Candidate
    from citelake.resolve.match import WorksFile
    from citelake.schema.record import Reference

WORKS = option(
    "--works", "FILE", "a catalog, in any format with fields; default: the lake", type=Path
)
_MAX_REFERENCE_LENGTH = 10_000
_MEASURES = ["references", "in catalog", "links", "correct", "precision", "recall", "F1"]
_INTERVALS = "In brackets: 95% Wilson intervals. Recall counts only works that the catalog has."
_MAX_SAMPLE_SIZE = 200_000


class _Tally:
    """Counts results on their way to the file."""

    def __init__(self) -> None:
        self.verdicts: Counter[tuple[str, str]] = Counter()
        self.retracted_count = self.refused_count = 0

    def counting(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self.verdicts[result.status or "unknown", result.reason] += 1
            self.retracted_count += bool(result.retracted)
            self.refused_count += bool(result.refused_identifier)
            yield result


@command(
    "find the works that a list of references cites",
    "match --references my.bib --out matched.csv",
    LAKE,
    ENGINE,
    option(
        "--references",
        "FILE",
        "text, a table, BibTeX, RIS, or a PDF, Word, JATS or TEI file",
        type=Path,
        required=True,
    ),
    WORKS,
    option(
        "--out",
        "FILE",
        "a .tsv, .csv or .jsonl file, or .bib or .ris for such a list",
        type=Path,
        required=True,
    ),
)
def match(options: Options) -> int:
    from citelake.lists.references import open_references
    from citelake.lists.results import check_output, write_results
    from citelake.resolve.match import match_list, without_outdated_facts

    references = open_references(options.references)
    check_output(references, options.out)
    works, is_behind = chosen_works(options)

    tally = _Tally()
    with showing_progress():
        results = match_list(references, works, chosen_engine(options))
        if is_behind:
            results = map(without_outdated_facts, results)
        write_results(references, tally.counting(results), options.out)

    verdicts = tally.verdicts
    ranked = sorted(verdicts.items(), key=lambda item: (-item[1], item[0]))
    rows: list[list[Cell]] = [
        [*verdict, count, share(count, verdicts.total())] for verdict, count in ranked
    ]
    show_table("References by status and reason", ["status", "reason", "references", "share"], rows)
    if references.summary:
        say(references.summary)
    say(f"Wrote {counted(verdicts.total(), 'reference')} to {options.out}")
    if tally.retracted_count:
        cited = counted(tally.retracted_count, "reference")
        say(f"Retracted: the work of {cited}, marked `retracted` in the results")
    if tally.refused_count:
        cited = counted(tally.refused_count, "reference")
        say(f"Check the identifier of {cited}, marked as refused: it belongs to another work")
    for warning in references.warnings:
        warn(warning)
    warn_of_rejects(works)
    return 0


def chosen_works(options: Options) -> tuple[WorksFile | LakeFolder, bool]:
    """Opens the works, which --out must not harm, and tells if their graph is behind."""
    from citelake.resolve.match import WorksFile

    out = options.out and Location.parse(options.out)
    if not options.works:
        folder, is_behind = lake_to_search(options)
        if out:
            folder.refuse_as_output(out)
        return folder, is_behind
    if out and out.is_same_file(Location.of(options.works)):
        raise UsageError(f"{options.out} is the catalog itself: give the results another name")
    return WorksFile(options.works), False


def warn_of_rejects(works: WorksFile | LakeFolder | None) -> None:
    from citelake.resolve.match import WorksFile

    if isinstance(works, WorksFile) and works.reject_count:
        examples = "; ".join(f"{one.location}: {one.reason}" for one in works.first_rejects)
        warn(f"left out {counted(works.reject_count, 'line')} of {works.path} ({examples})")


@command(
    "show the candidates for one reference, and the verdict",
    'explain "Alder A. Tidal mixing in lagoons. J Coast Stud 2011;12:345"',
    option("text", "TEXT", "the reference, in quotes", nargs="+"),
    LAKE,
)
def explain(options: Options) -> int:
    from citelake.graph.rules import EXACT, EXTERNAL
    from citelake.matching.search import explain_reference
    from citelake.resolve import local
    from citelake.resolve.match import GRAPH_BEHIND, awaits_new_records
    from citelake.schema.record import Reference
    from citelake.sources.shapes import encodable

    text = encodable(" ".join(" ".join(options.text).split()))
    if not text or len(text) > _MAX_REFERENCE_LENGTH:
        raise UsageError(f"give one reference, of up to {_MAX_REFERENCE_LENGTH:,} characters")
    reference = Reference(unstructured=text)
    folder, is_behind = lake_to_search(options)
    index = local.LakeIndex(folder)
    absent = "not in the graph" if is_behind else "not in the lake"

    stated = local.stated_identifiers(reference)
    known = index.resolve(stated)
    for identifier in stated:
        owner = known[identifier] or "several works" if identifier in known else absent
        say(f"Identifier {identifier}: {owner}")

    (link,) = local.link_locally([reference], index)
    if link.refused_identifier:
        owner_id = str(known[link.refused_identifier])
        _show_refusal(link.refused_identifier, reference, index.describe([owner_id])[owner_id])
    if link.status != EXACT:
        _show_candidates(explain_reference(local.as_table([reference]), index))
    if is_behind and awaits_new_records(link.status, link.reason):
        say(f"Verdict: unknown ({GRAPH_BEHIND})")
        return 0
    score = "" if link.score is None else f", score {link.score:.3f}"
    say(f"Verdict: {link.status} ({link.reason}{score})")
    if link.work_id:
        work = index.describe([link.work_id])[link.work_id]
        say(f"  {link.work_id}  {work['title'] or ''}")
        if work["is_retracted"] and not is_behind:
            say("  This work has been retracted: the table work_notices has the details.")
    elif link.status == EXTERNAL:
        say("  The identifier names a work outside the lake, and no candidate overrules it.")
    return 0


def _show_refusal(identifier: str, reference: Reference, work: dict[str, Any]) -> None:
    import pyarrow as pa

    from citelake.lists.bibliography import cite
    from citelake.matching.comparison import compare
    from citelake.matching.works import WORK_SCHEMA
    from citelake.resolve.local import as_table

    comparison = compare(as_table([reference]), pa.Table.from_pylist([work], WORK_SCHEMA))
    say(f"Refused: {identifier} belongs to another work than the text names")
    say(f"  {cite(work)}")
    say(f"  Differs in: {comparison.differences()[0]}")
    say()


def _show_candidates(candidates: list[Candidate]) -> None:
    from citelake.lists.bibliography import cite

    if not candidates:
        say("No work shares a key with this reference.")
    for number, candidate in enumerate(candidates, start=1):
        say(f"Candidate {number}: {candidate.work['work_id']}, score {candidate.score:.3f}")
        say(f"  {cite(candidate.work)}")
        width = max(map(len, candidate.evidence), default=0)
        for name, finding in candidate.evidence.items():
            say(f"    {name:<{width}}  {finding}")
        say()


@command(
    "measure the precision and recall of the matcher",
    "evaluate --sample 5000",
    option("folder", "DIR", "a labelled set; default: the lake", type=Path, nargs="?"),
    LAKE,
    ENGINE,
    option(
        "--sample",
        "N",
        "references to draw from each source (default: 50,000)",
        type=int,
        default=50_000,
    ),
)
def evaluate(options: Options) -> int:
    if options.folder:
        _evaluate_set(options)
    else:
        _evaluate_lake(options)
    return 0


def _evaluate_set(options: Options) -> None:
    with showing_progress():
        scores, is_fitted = score_set(options.folder, chosen_engine(options))
    show_table(f"The matcher on {options.folder}", _MEASURES, [_cells(scores)])
    say(_INTERVALS)
    if is_fitted:
        say(
            "The model was fitted to this very set, so these figures overstate its accuracy: "
            "docs/matching.md has held-out ones."
        )


def score_set(folder: Path, engine: Engine) -> tuple[Scores, bool]:
    """Score what `match` gives for the set, and tell whether the model was trained on it."""
    from citelake.lists.references import open_references
    from citelake.resolve.match import WorksFile, match_list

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


def _evaluate_lake(options: Options) -> None:
    from citelake.resolve.local import searchable_build
    from citelake.resolve.self_check import evaluate_lake

    if not 1 <= options.sample <= _MAX_SAMPLE_SIZE:
        raise UsageError(f"--sample must be from 1 to {_MAX_SAMPLE_SIZE:,}")
    folder = existing_lake(options)
    with showing_progress():
        check = evaluate_lake(
            folder, searchable_build(folder), options.sample, chosen_engine(options)
        )

    for part, name in enumerate(["source", "kind of reference"]):
        groups = sorted({key[part] for key in check.scores})
        rows = [
            [group, *_cells(_total(s for key, s in check.scores.items() if key[part] == group))]
            for group in groups
        ]
        show_table(f"The matcher on this lake, by {name}", [name, *_MEASURES], rows)
    say()
    if not check.scores:
        say("No reference here has both a publisher's identifier and text to match without it.")
    else:
        show_table("All sampled references", _MEASURES, [_cells(_total(check.scores.values()))])
        say(_INTERVALS)
    by_source = ", ".join(f"{source} {count:,}" for source, count in sorted(check.left_out.items()))
    left_out = counted(check.left_out.total(), "sampled reference")
    say(f"Left out: {left_out} with nothing but an identifier ({by_source or 'none'}).")


def _total(parts: Iterable[Scores]) -> Scores:
    return Scores(*map(sum, zip(*map(astuple, parts), strict=True)))


def _cells(scores: Scores) -> list[Cell]:
    return [
        *astuple(scores),
        _proportion(scores.correct_count, scores.link_count),
        _proportion(scores.correct_count, scores.matchable_count),
        f"{scores.f1:.3f}" if scores.link_count or scores.matchable_count else "-",
    ]


def _proportion(successes: int, trials: int) -> str:
    if not trials:
        return "-"
    low, high = wilson_interval(successes, trials)
    return f"{successes / trials:.3f} ({low:.3f}-{high:.3f})"
