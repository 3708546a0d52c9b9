"""`citelake verify`, which checks that the references of a manuscript are true."""

from __future__ import annotations

import os
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.cli.arguments import CONTACT, LAKE, Options, command, one_of, option, switch
from citelake.cli.commands.match import WORKS, chosen_works, warn_of_rejects
from citelake.cli.lakes import chosen_lake
from citelake.cli.progress import showing_progress
from citelake.console import counted, say, share, show_table, warn
from citelake.errors import UsageError

if TYPE_CHECKING:
    from citelake.verification.results import Verification

# With --out, the file has them all.
_MAX_SHOWN = 20


@command(
    "check that the references of a manuscript are true",
    "verify paper.pdf --out references.html",
    option("file", "FILE", "a PDF, Word, JATS or TEI file, or any list of references", type=Path),
    one_of(LAKE, WORKS),
    option("--out", "FILE", "a .html, .tsv, .csv, .jsonl, .bib or .ris file", type=Path),
    switch("--online", "send what the lake cannot settle to Crossref and OpenAlex"),
    CONTACT,
)
def verify(options: Options) -> int:
    from citelake.lake.folder import LakeFolder
    from citelake.lists.references import open_references
    from citelake.lists.text import check_writable
    from citelake.queries.view import LakeView
    from citelake.resolve.match import MAX_LOCAL_REFERENCES, listed_references
    from citelake.verification import output
    from citelake.verification.catalogs import file_catalog, lake_catalog
    from citelake.verification.job import verify_items
    from citelake.verification.online import Services

    references = open_references(options.file)
    if options.out:
        check_writable(options.out, output.SUFFIXES, options.file)
    items = list(islice(references.items(), MAX_LOCAL_REFERENCES + 1))
    if len(items) > MAX_LOCAL_REFERENCES:
        raise UsageError(f"{options.file} has over {MAX_LOCAL_REFERENCES:,} references: split it")
    works = chosen_works(options)[0] if _has_catalog(options) else None
    services = Services(options.contact) if options.online else None

    with showing_progress():
        if isinstance(works, LakeFolder):
            catalog = lake_catalog(LakeView(works))
        else:
            tables = works.tables() if works else ()
            catalog = file_catalog(tables, list(listed_references(items, {})))
        results = verify_items(items, catalog, services)
    references.warnings += services.warnings if services else []
    if options.out:
        output.write_output(references, results, options.out)

    flagged = [one for one in output.worst_first(results) if one.needs_reading]
    for result in flagged[: _MAX_SHOWN if options.out else None]:
        _show(result)
    _show_totals(results)
    say(references.summary)
    if options.out:
        say(f"Wrote {counted(len(results), 'reference')} to {options.out}")
    for warning in references.warnings:
        warn(warning)
    warn_of_rejects(works)
    return int(any(one.fails for one in results) or bool(services and services.warnings))


def _has_catalog(options: Options) -> bool:
    """Only the lake in ./lake, which the user did not name, may be absent."""
    is_named = options.works or options.lake or os.environ.get("CITELAKE_LAKE")
    if is_named or chosen_lake(options).root.exists():
        return True
    if not options.online:
        raise UsageError("there is no lake to check against: give --lake, --works or --online")
    return False


def _show(result: Verification) -> None:
    from citelake.lists.bibliography import cite

    found = result.judgement
    say(f"[{result.item.id}] {found.verdict}: {result.text}")
    for field, stated, own in found.differences:
        say(f"    {field}: {stated} -> {own or 'none'}")
    if result.note:
        say(f"    {result.note}")
    if result.retracted:
        say("    The work has been retracted.")
    if found.published:
        say(f"    This preprint has since been published: {cite(found.published)}")


def _show_totals(results: list[Verification]) -> None:
    from citelake.verification.verdicts import MEANINGS

    counts = Counter(one.judgement.verdict for one in results)
    rows = [(one, counts[one], share(counts[one], len(results))) for one in MEANINGS if counts[one]]
    show_table("References by verdict", ["verdict", "references", "share"], rows)
    if retracted_count := sum(bool(one.retracted) for one in results):
        say(f"Retracted: the work of {counted(retracted_count, 'reference')}")
