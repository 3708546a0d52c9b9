"""Makes a stage's command from its declaration."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from citelake.cli.arguments import ENGINE, LAKE, REBUILD, Argument, Command, Options, option
from citelake.cli.lakes import existing_lake, running
from citelake.console import say
from citelake.pipeline.settings import Setting
from citelake.pipeline.stage import AnyStage, SettingsType, Stage
from citelake.storage.location import Location

if TYPE_CHECKING:
    from citelake.pipeline.runner import StageResult

_METAVARS = {int: "N", float: "NUMBER", str: "TEXT", list: "A,B", Location: "FILE"}


def stage_command(stage: AnyStage) -> Command:
    example = f"{stage.name} --lake my-lake"
    return Command(stage.name, stage.help, example, arguments_of(stage), partial(build, stage))


def arguments_of(stage: AnyStage) -> tuple[Argument, ...]:
    return (LAKE, ENGINE, *map(_flag, stage.settings.declared()), REBUILD)


def build(stage: AnyStage, options: Options) -> int:
    folder, settings = existing_lake(options), chosen_settings(stage, options)
    with running(folder, options, stage) as runner:
        stages = runner.stages.of_command(stage)
        results = runner.build_all(stages, {stage: settings})
    show_results([result for result in results if result.stage in stages])
    return 0


def chosen_settings(stage: Stage[SettingsType, Any], options: Options) -> SettingsType:
    given = {one.name: getattr(options, _destination(one)) for one in stage.settings.declared()}
    return stage.settings.parse(given)


def show_results(results: Sequence[StageResult]) -> None:
    if current := [one.stage.name for one in results if one.was_current and not one.stage.built_by]:
        say(f"Already up to date: {', '.join(current)}.")
    for stage, build, was_current in results:
        summary = stage.summary_of(build)
        summary.show()
        if not was_current:
            summary.show_work_done()


def _flag(setting: Setting) -> Argument:
    destination = _destination(setting)
    if setting.kind is bool:
        meaning = f"do not {setting.help}" if setting.default else setting.help
        details = {"action": "store_const", "const": not setting.default, "dest": destination}
        return option(setting.flag, None, meaning, **details)
    default = "" if setting.default is None else f" (default: {setting.default})"
    meaning = (setting.help + default).replace("%", "%%")
    return option(setting.flag, _METAVARS[setting.kind], meaning, dest=destination)


def _destination(setting: Setting) -> str:
    """Keeps a setting apart from the options that every command has."""
    return f"setting_{setting.name}"
