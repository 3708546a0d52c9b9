"""`citelake report` and `citelake export`."""

from contextlib import suppress
from typing import TYPE_CHECKING

from citelake.cli.arguments import Options
from citelake.cli.console import complain, counted, say
from citelake.cli.lakes import existing_lake
from citelake.cli.progress import showing_progress
from citelake.errors import UsageError
from citelake.pipeline.config import known_name
from citelake.queries.view import Edition, table_named
from citelake.report.writing import require_own_report, write_report
from citelake.schema import tables
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.export.formats import Export


def report(options: Options) -> int:
    folder = existing_lake(options)
    out = Location.parse(options.out) if options.out else folder.report_file
    if out.is_folder():
        raise UsageError(f"{out} is a folder: --out takes a file, such as report.html")
    if not options.out:
        require_own_report(folder)
    with showing_progress():
        write_report(Edition(folder), out)
    say(f"The report is {out}")
    return 0


def export(options: Options) -> int:
    from citelake.export import job

    edition, order = _order(options)
    out = Location.parse(options.out)
    if options.build == "last" and edition.is_behind:
        name = edition.stage.name
        complain(
            f"this build is older than the last ingest: `citelake {name}` brings it up to date"
        )
    with showing_progress():
        row_count = job.export(edition, order, out)
    say(f"Wrote {counted(row_count, 'row')} to {out}")
    return 0


def _order(options: Options) -> tuple[Edition, "Export"]:
    from citelake.export.formats import GRAPH_FORMATS, SUFFIXES, TABLE_FORMATS, Export

    name = _format_name(options.format, list(SUFFIXES))
    flags = {
        "--table": (options.table, TABLE_FORMATS),
        "--include-external": (options.include_external, GRAPH_FORMATS),
        "--sources": (options.sources, ("dois",)),
        "--lacking": (options.lacking, ("dois",)),
    }
    for flag, (value, formats) in flags.items():
        if value and name not in formats:
            raise UsageError(f"{flag} goes with {', '.join(formats)}: leave it out for {name}")
    if name in TABLE_FORMATS and not options.table:
        raise UsageError(f"{name} needs --table: `citelake status` lists the lake's")

    table = tables.RECORDS if name == "dois" else tables.MATCHES
    table = table_named(options.table) if options.table else table
    edition = Edition(existing_lake(options), options.build, of=table)
    edition.version(table)
    compared = (
        ([], []) if name != "dois" else edition.compared_sources(options.sources, options.lacking)
    )
    return edition, Export(name, table, options.include_external, *compared)


def _format_name(text: str, formats: list[str]) -> str:
    try:
        return known_name(text.replace("_", "-"), formats, "format")
    except UsageError as unknown:
        advice = str(unknown)
    with suppress(UsageError):
        advice = (
            f"{text} is a table: write `export csv --table {table_named(text).name}`, or parquet"
        )
    raise UsageError(advice)
