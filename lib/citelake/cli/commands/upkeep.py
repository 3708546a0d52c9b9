"""The commands that look after a lake, and prepare a machine for Spark."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from citelake.cli.arguments import ENGINE, LAKE, Options, command, option, switch
from citelake.cli.lakes import existing_lake, running
from citelake.cli.progress import showing_progress
from citelake.console import Cell, counted, say, share, show_table, warn
from citelake.stages import STAGES

if TYPE_CHECKING:
    from citelake.lake.folder import LakeFolder

_S3 = switch("--s3", "with the jars for a lake on S3")


@command(
    "show the tables, which of them are stale, and the last jobs",
    "status --json",
    LAKE,
    switch("--json", "print JSON"),
)
def status(options: Options) -> int:
    from rich.filesize import decimal

    from citelake.queries.status import CURRENT, lake_status

    folder = existing_lake(options)
    report = lake_status(folder)
    if options.json:
        print(json.dumps(report, indent=2))
        return 0

    say(f"Lake: {report['lake']}{' (synthetic demo corpus)' if report['synthetic'] else ''}")
    show_sources(folder)
    if report["selections"]:
        show_selections(report["selections"])
    rows = [
        [name, table["version"], table["row_count"], decimal(table["size_bytes"]), table["state"]]
        for name, table in report["tables"].items()
    ]
    show_table("Tables", ["table", "version", "rows", "size", "state"], rows)
    _show_runs(report["runs"])
    say()
    for stage in STAGES:
        facts = report["stages"].get(stage.name)
        if facts is None:
            say(f"{stage.name}: not built; `citelake {stage.command}` builds it")
        elif facts["state"] == CURRENT:
            say(f"{stage.name}: built {facts['finished_at']}")
        else:
            say(f"{stage.name}: {facts['state']}; run `citelake {stage.command}`")
    _show_builds(report)
    if edited := ", ".join(report["edited_stages"]):
        say(f"Edited by hand in citelake.json, and so dropped: the builds of {edited}")
    for name in report["deleted_tables"]:
        say(f"Deleted or cut short: the table {name}; restore it, or run its job again")
    for one in report["to_reread"]:
        say(f"Read {one['source']} again for {one['gain']}: `{one['command']}`")
    for file in report["truncated_files"]:
        say(f"Truncated: {file['path']} ({file['problem']})")
    return 0


def _show_runs(runs: list[dict[str, Any]]) -> None:
    rows = []
    for run in runs:
        named = (run[name] for name in ("started_at", "job", "outcome", "engine"))
        seconds = None if run["seconds"] is None else round(run["seconds"])
        rows.append([*named, seconds, run["output_row_count"]])
    header = ["started", "job", "outcome", "engine", "seconds", "rows written"]
    show_table("Last jobs", header, rows)
    if runs and runs[-1]["problem"]:
        say(f"The last job's problem: {runs[-1]['problem']}")


def _show_builds(report: dict[str, Any]) -> None:
    if number := report["build_number"]:
        say(f"The graph's last build is number {number}.")
    for name, kept in report["kept"].items():
        graph = f" (build {kept['build_number']} of the graph)" if kept["build_number"] else ""
        say(f"Kept as {name} on {kept['kept_at']}: {', '.join(kept['stages'])}{graph}")


def show_selections(selections: list[dict[str, Any]]) -> None:
    rows = [
        [
            *(one["source"], one["selection"] or one["release"], one["part"]),
            *(one["work_count"], one["missing_count"], one["fetched_at"][:10]),
            "yes" if one["is_complete"] else "no",
        ]
        for one in selections
    ]
    header = ["source", "selection", "part", "works", "not found", "date", "complete"]
    show_table("Fetched", header, rows)


def show_sources(folder: LakeFolder) -> None:
    from citelake.queries.status import source_counts

    fields = ("with_doi_count", "with_title_count", "with_references_count")
    rows: list[list[Cell]] = []
    for source, counts in source_counts(folder).items():
        shares = (share(counts[field], counts["record_count"]) for field in fields)
        rows.append([source, counts["record_count"], *shares, counts["reject_count"]])
    header = ["source", "records", "with DOI", "with title", "with references", "rejects"]
    show_table("Sources", header, rows)


@command(
    "name the current builds, so that they stay readable",
    "keep study-2026",
    option("name", "NAME", "what `export --build` and `Lake` will call them"),
    LAKE,
    ENGINE,
    switch("--release", "give the name up, so that `compact` can delete its builds"),
)
def keep(options: Options) -> int:
    from citelake.queries.kept import keep_builds, release_builds

    with running(existing_lake(options), options) as runner:
        if options.release:
            release_builds(runner.folder, options.name)
            say(f"Released {options.name}. `citelake compact` deletes what only it needed.")
            return 0
        view = keep_builds(runner.folder, options.name)
    stages = ", ".join(stage.name for stage in STAGES if view.build_of(stage))
    say(f"Kept {stages}. Read them with `citelake export --build {options.name}`, or in `Lake`.")
    if view.is_behind:
        warn("the kept builds are older than the last ingest, and lack its records")
    if outdated := ", ".join(stage.name for stage in view.outdated_stages):
        warn(f"not kept, since they were built from other records or another graph: {outdated}")
    return 0


@command(
    "delete superseded versions, and files that no kept build needs",
    "compact --lake my-lake",
    LAKE,
    ENGINE,
)
def compact(options: Options) -> int:
    from rich.filesize import decimal

    from citelake.ingest.upkeep import compact_lake

    with running(existing_lake(options), options) as runner:
        dropped_count, vacuumed = compact_lake(runner)
    say(f"Dropped {counted(dropped_count, 'superseded row')} from the log.")
    say(f"Deleted {decimal(vacuumed.freed_bytes)} of files that no kept build needs.")
    for path in vacuumed.others:
        say(f"Left {path}, which citelake did not write.")
    if more := vacuumed.other_count - len(vacuumed.others):
        say(f"Left {counted(more, 'more such file')}.")
    return 0


@command("check Java and fetch Delta's jars", "setup --s3", _S3)
def setup(options: Options) -> int:
    from citelake.engine.java import find_java, local_jars

    java = find_java()
    with showing_progress():
        jars = local_jars(with_s3=options.s3)
    say(f"Java is {java}, and Delta's jars are in {os.path.commonpath(jars)}.")
    return 0


@command("print the flags that spark-submit needs for Delta", "spark-flags --s3", _S3)
def spark_flags(options: Options) -> int:
    from citelake.engine.java import SUBMIT_SETTINGS, local_jars

    jars = ",".join(jar.as_uri() for jar in local_jars(with_s3=options.s3))
    settings = (f"--conf {key}={value}" for key, value in SUBMIT_SETTINGS.items())
    say(" ".join(["--jars", jars, *settings]))
    return 0
