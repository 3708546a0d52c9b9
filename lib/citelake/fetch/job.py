"""Fetches a selection or a dump, ingests it, and records what the lake now covers."""

from contextlib import nullcontext
from typing import NamedTuple

from citelake.engine.machine import serial_tasks
from citelake.errors import UsageError
from citelake.fetch.coverage import CoverageRow, add_coverage
from citelake.fetch.dumps import DumpCopy
from citelake.fetch.releases import DUMPS, STEPS
from citelake.fetch.selection import Selection
from citelake.fetch.slices import Slice
from citelake.ingest.job import ingest_dumps
from citelake.lake.own_files import require_own_folders
from citelake.pipeline.runner import Runner
from citelake.schema.web_tables import SELECTIONS
from citelake.web.client import Client
from citelake.web.messages import Policy


class FetchReport(NamedTuple):
    rows: list[CoverageRow]
    problems: list[str]  # of fetching or ingesting; each leaves the job done only in part


def manual_steps(selection: Selection) -> list[str]:
    """Says how to get a dump that citelake cannot download, and is empty for any other."""
    source = selection.source
    if not selection.is_whole_dump or source in DUMPS:
        return []
    return [*STEPS[source], f"Then run: citelake ingest {source} dumps/{source}"]


def fetch(runner: Runner, selection: Selection, policy: Policy) -> FetchReport:
    folder, source = runner.folder, selection.source
    if steps := manual_steps(selection):
        raise UsageError(" ".join(steps))
    runner.keep_demo_apart(synthetic=False)
    require_own_folders(folder.root, [SELECTIONS])
    with runner.log.stage("fetch"):
        fetcher = DumpCopy if selection.is_whole_dump else Slice
        fetched = fetcher(runner, Client(policy), selection).fetch()

    ingests = []
    if fetched.paths:
        flags = {"replace": fetched.replaces, "force": selection.force}
        # One core reads pages far sooner than an API gives them.
        with nullcontext() if selection.is_whole_dump else serial_tasks():
            ingests = ingest_dumps(runner, {source: fetched.paths}, **flags)
        if fetched.replaces:
            runner.note_replaced(source)
    of_ingest = [problem for one in ingests for problem in one.problems]
    for row in fetched.rows:
        row.problem = row.problem or next(iter(of_ingest), None)
    if fetched.rows:
        runner.create_lake_if_missing()
        add_coverage(folder, fetched.rows)
    fetched.finish()
    problems = [*fetched.problems, *of_ingest]
    runner.log.note_problems(problems)
    return FetchReport(fetched.rows, problems)
