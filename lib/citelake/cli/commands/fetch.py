"""The command that gets a source's records from its publisher."""

import shlex
import sys

import msgspec

from citelake.cli.arguments import CONTACT, ENGINE, LAKE, Argument, Options, command, option, switch
from citelake.cli.commands.upkeep import show_selections, show_sources
from citelake.cli.lakes import chosen_lake, running
from citelake.console import name_problems, say, warn
from citelake.errors import UsageError
from citelake.fetch.selection import Selection, parse_selection
from citelake.pipeline.settings import Setting
from citelake.web.contact import chosen_contact

_METAVARS = {"issn": "ISSN", "ror": "ROR", "years": "RANGE", "ids": "FILE", "outside": "N"}
_REPEATABLE = ("issn", "ror", "filter")


def _argument(setting: Setting) -> Argument:
    if setting.name == "source":
        return option("source", "SOURCE", setting.help)
    if setting.kind is bool:
        return switch(setting.flag, setting.help)
    action = "append" if setting.name in _REPEATABLE else "store"
    return option(setting.flag, _METAVARS.get(setting.name, "TEXT"), setting.help, action=action)


@command(
    "get a journal, an institution, a list or a whole dump, and ingest it",
    "fetch crossref --issn 0002-8282 --cited",
    *map(_argument, Selection.declared()),
    LAKE,
    ENGINE,
    CONTACT,
)
def fetch(options: Options) -> int:
    from citelake.fetch.dumps import NeedsConsent
    from citelake.fetch.job import manual_steps

    given = {name: getattr(options, name) for name in Selection.__struct_fields__}
    selection = parse_selection(given | {n: ",".join(given[n]) for n in _REPEATABLE if given[n]})
    if steps := manual_steps(selection):
        for line in steps:
            say(line)
        return UsageError.exit_code
    try:
        return _fetch(selection, options)
    except NeedsConsent as question:
        if not sys.stdin.isatty():
            raise
        warn(question.plan)
        if input("Start it? [y/N] ").strip().lower() not in ("y", "yes"):
            raise UsageError("nothing was downloaded") from None
    return _fetch(msgspec.structs.replace(selection, yes=True), options)


def _fetch(selection: Selection, options: Options) -> int:
    from citelake.fetch import job
    from citelake.web.messages import Policy

    folder, policy = chosen_lake(options), Policy(chosen_contact(options.contact))
    with running(folder, options) as runner:
        report = job.fetch(runner, selection, policy)
    if report.rows:
        show_selections(list(map(msgspec.structs.asdict, report.rows)))
        show_sources(folder)
        say()
        lake = shlex.quote(options.lake or str(folder.root))
        say(f"`citelake run --lake {lake}` builds the graph and the report.")
    return name_problems(report.problems)
