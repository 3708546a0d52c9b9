"""`citelake match` and `citelake explain`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from citelake.cli.arguments import Options
from citelake.cli.console import Cell, complain, counted, say, share, show_table
from citelake.cli.lakes import lake_to_search
from citelake.cli.progress import showing_progress
from citelake.engine.machine import is_submitted
from citelake.errors import UsageError
from citelake.graph.rules import EXACT, EXTERNAL
from citelake.lists.references import open_references
from citelake.lists.results import Result, check_output, write_results
from citelake.matching.search import Candidate, explain_reference
from citelake.queries.citing import cite
from citelake.resolve.catalogs import StoredCatalog
from citelake.resolve.local import as_table, link_locally, stated_identifiers
from citelake.resolve.match import WorksFile, match_list
from citelake.sources.model import Reference
from citelake.sources.shapes import encodable

_LONGEST_REFERENCE = 10_000


def match(options: Options) -> int:
    references = open_references(options.references)
    check_output(references, options.out)
    catalog = WorksFile(options.works) if options.works else lake_to_search(options)

    verdicts: Counter[tuple[str, str]] = Counter()
    with showing_progress():
        results = match_list(references, catalog, use_spark=is_submitted())
        write_results(references, _counting(results, verdicts), options.out)

    rows: list[list[Cell]] = [
        [status, reason, count, share(count, verdicts.total())]
        for (status, reason), count in sorted(
            verdicts.items(), key=lambda item: (-item[1], item[0])
        )
    ]
    show_table("References by status and reason", ["status", "reason", "references", "share"], rows)
    say(f"Wrote {counted(verdicts.total(), 'reference')} to {options.out}")
    for warning in references.warnings:
        complain(warning)
    if isinstance(catalog, WorksFile) and catalog.reject_count:
        examples = "; ".join(f"{one.location}: {one.reason}" for one in catalog.first_rejects)
        complain(f"left out {counted(catalog.reject_count, 'line')} of {catalog.path} ({examples})")
    return 0


def explain(options: Options) -> int:
    text = encodable(" ".join(" ".join(options.text).split()))
    if not text or len(text) > _LONGEST_REFERENCE:
        raise UsageError(f"give one reference, of up to {_LONGEST_REFERENCE:,} characters")
    reference = Reference(unstructured=text)
    catalog = StoredCatalog(lake_to_search(options))

    stated = stated_identifiers(reference)
    known = catalog.resolve(stated)
    for identifier in stated:
        owner = known[identifier] or "several works" if identifier in known else "not in the lake"
        say(f"Identifier {identifier}: {owner}")

    (link,) = link_locally([reference], catalog)
    if link.status != EXACT:
        _show_candidates(explain_reference(as_table([reference]), catalog).candidates)
    score = "" if link.score is None else f", score {link.score:.3f}"
    say(f"Verdict: {link.status} ({link.reason}{score})")
    if link.work_id:
        say(f"  {link.work_id}  {catalog.describe([link.work_id])[link.work_id]['title'] or ''}")
    elif link.status == EXTERNAL:
        say("  The identifier names a work outside the lake, and no candidate overrules it.")
    return 0


def _counting(results: Iterable[Result], verdicts: Counter[tuple[str, str]]) -> Iterator[Result]:
    for result in results:
        verdicts[result.status, result.reason] += 1
        yield result


def _show_candidates(candidates: list[Candidate]) -> None:
    if not candidates:
        say("No work shares a key with this reference.")
    for number, candidate in enumerate(candidates, start=1):
        say(f"Candidate {number}: {candidate.work['work_id']}, score {candidate.score:.3f}")
        say(f"  {cite(candidate.work)}")
        width = max(map(len, candidate.evidence), default=0)
        for name, finding in candidate.evidence.items():
            say(f"    {name:<{width}}  {finding}")
        say()
