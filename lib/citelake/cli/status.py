"""`citelake status`."""

import json

from rich.filesize import decimal

from citelake.cli.arguments import Options
from citelake.cli.console import say, show_table
from citelake.cli.lakes import existing_lake
from citelake.cli.summaries import show_sources
from citelake.queries.status import CURRENT, lake_status


def status(options: Options) -> int:
    report = lake_status(existing_lake(options))
    if options.json:
        print(json.dumps(report, indent=2))
        return 0

    say(f"Lake: {report['lake']}{' (synthetic demo corpus)' if report['synthetic'] else ''}")
    show_sources(report["sources"])
    rows = [
        [name, table["version"], table["row_count"], decimal(table["size_bytes"]), table["state"]]
        for name, table in report["tables"].items()
    ]
    show_table("Tables", ["table", "version", "rows", "size", "state"], rows)
    say()
    for name, stage in report["stages"].items():
        if stage["state"] == CURRENT:
            say(f"{name}: built {stage['finished_at']}")
        else:
            remedy = (
                "any job brings it up to date" if name == "records" else f"run `citelake {name}`"
            )
            say(f"{name}: {stage['state']}; {remedy}")
    if edited := ", ".join(report["edited_stages"]):
        say(f"Edited by hand in citelake.json, and so dropped: the builds of {edited}")
    for name in report["deleted_tables"]:
        say(f"Deleted, wholly or in part: the table {name}; restore it, or run its job again")
    for one in report["to_reread"]:
        say(f"Read {one['source']} again for {one['gain']}: `{one['command']}`")
    for file in report["truncated_files"]:
        say(f"Truncated: {file['path']} ({file['problem']})")
    return 0
