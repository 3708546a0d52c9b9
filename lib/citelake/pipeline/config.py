"""The TOML file that `citelake run` takes."""

import tomllib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from citelake.engine.choice import ENGINES
from citelake.errors import UsageError, known_name
from citelake.lists.identifiers import is_catalog_name
from citelake.pipeline.dependencies import Stages
from citelake.pipeline.settings import Settings, parse_location, parse_names
from citelake.pipeline.stage import AnyStage
from citelake.sources.registry import SOURCES
from citelake.storage.location import Location

# The stages' settings are keys too.
OWN_KEYS = {
    "lake": "the lake's folder or URI",
    "engine": "auto, embedded or spark",
    "stages": "the optional stages to build; by default, all",
    "sources": "a table with a list of files, folders, globs or URIs for each source",
    "catalogs": "a table with the files of each list of your own, under a name of your choice",
    "fetch": "a table [[fetch]] for each thing to fetch, with `source` and that command's flags",
}


@dataclass(frozen=True)
class Config:
    sources: dict[str, list[Location]]
    catalogs: dict[str, list[Location]] = field(default_factory=dict)
    lake: Location | None = None
    engine: str | None = None
    stages: list[str] | None = None  # the optional stages, if the config names them
    # A stage that has none keeps those of its last build.
    settings: dict[AnyStage, Settings] = field(default_factory=dict)
    fetches: list[dict[str, Any]] = field(default_factory=list)  # for `fetch.selection`
    folder: Path | None = None  # at which their paths start


def keys_of_settings(stages: Stages) -> dict[AnyStage, dict[str, str]]:
    """Each setting's key is its name or, if that is taken, `STAGE_NAME`."""
    keys: dict[AnyStage, dict[str, str]] = {}
    taken = set(OWN_KEYS)
    for stage in stages:
        names = [setting.name for setting in stage.settings.declared()]
        keys[stage] = {name: f"{stage.name}_{name}" if name in taken else name for name in names}
        taken.update(names)
    return keys


def load_config(path: Path, stages: Stages) -> Config:
    """Reads and checks a config. Relative paths in it are relative to the file."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the config {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}; quote paths as 'a/b'") from None
    try:
        return _parse(content, path.absolute().parent, stages)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def source_name(text: str, lake_sources: Collection[str] = ()) -> str:
    """Checks the name of a source. Those of a lake may include its catalogs."""
    return known_name(text, sorted({*SOURCES, *lake_sources}), "source")


def source_names(names: str | Iterable[str], lake_sources: Collection[str]) -> list[str]:
    """Checks the names of sources, given as a list or as one text with commas."""
    listed = names.strip(", ").split(",") if isinstance(names, str) else names
    return [source_name(name, lake_sources) for name in listed]


def catalog_name(text: str) -> str:
    name = text.strip().lower()
    if not is_catalog_name(name):
        raise UsageError(
            f"{text!r} cannot name a catalog: use a word of letters, digits, _ and - that is not "
            "a source or a kind of identifier, such as library"
        )
    return name


def _parse(content: dict[str, Any], base: Path, stages: Stages) -> Config:
    if misplaced := [key for key in content if key.lower() in SOURCES]:
        raise UsageError(f"{misplaced[0]} is a source: put it under a line [sources]")
    stage_keys = keys_of_settings(stages)
    keys = [*OWN_KEYS, *(key for own in stage_keys.values() for key in own.values())]
    given = {known_name(key, keys, "key"): value for key, value in content.items()}

    sources = _paths_by_name(given, "sources", keys, base, source_name)
    catalogs = _paths_by_name(given, "catalogs", keys, base, catalog_name)
    fetches = given.get("fetch", [])
    fetches = fetches if isinstance(fetches, list) else [fetches]
    if not all(isinstance(one, dict) and "source" in one for one in fetches):
        raise UsageError(
            'write each fetch as [[fetch]], and below it lines such as source = "dblp"'
        )
    if not (sources or catalogs or fetches):
        raise UsageError('no sources: add [sources] and a line such as crossref = ["dumps"]')

    lake = parse_location("lake", given["lake"], base) if "lake" in given else None
    engine = known_name(str(given["engine"]), ENGINES, "engine") if "engine" in given else None
    named = None
    if "stages" in given:
        names = parse_names("stages", given["stages"])
        named = [known_name(name, stages.names, "stage") for name in names]
    settings = {
        stage: stage.settings.parse({name: given.get(key) for name, key in own.items()}, base)
        for stage, own in stage_keys.items()
    }
    return Config(sources, catalogs, lake, engine, named, settings, fetches, base)


def _paths_by_name(
    given: dict[str, Any],
    table: str,
    keys: Collection[str],
    base: Path,
    check_name: Callable[[str], str],
) -> dict[str, list[Location]]:
    listed = given.get(table, {})
    if not isinstance(listed, dict):
        raise UsageError(f'no {table}: add [{table}], and below it lines such as name = ["path"]')
    found: dict[str, list[Location]] = {}
    for name, value in listed.items():
        if name.lower() in keys:
            raise UsageError(f"{name} is not a source: move it above the line [{table}]")
        paths = value if isinstance(value, list) else [value]
        if not paths:
            raise UsageError(f"{name} has no paths: add one, or remove the line")
        locations = [parse_location(name, path, base) for path in paths]
        found.setdefault(check_name(name), []).extend(locations)
    return found
