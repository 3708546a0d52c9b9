"""The TOML file that `citelake run` takes."""

import tomllib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from citelake.engine.choice import ENGINES
from citelake.errors import UsageError, known_name
from citelake.lists.identifiers import is_catalog_name
from citelake.sources.registry import SOURCES
from citelake.storage.location import Location

_SWITCHES = ("exact_only", "keep_state", "by_family")
_KEYS = ("lake", "sources", "catalogs", *_SWITCHES, "overrides", "engine", "stages")


@dataclass(frozen=True)
class Config:
    sources: dict[str, list[Location]]
    lake: Location | None = None
    switches: dict[str, bool] = field(default_factory=dict)  # settings of stages, where given
    overrides: Path | None = None
    engine: str | None = None
    stages: tuple[str, ...] = ()  # to build besides the usual ones
    catalogs: dict[str, list[Location]] = field(default_factory=dict)


def load_config(path: Path, stage_names: Collection[str]) -> Config:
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
        return _parse(content, path.absolute().parent, stage_names)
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


def _parse(content: dict[str, Any], base: Path, stage_names: Collection[str]) -> Config:
    if misplaced := [key for key in content if key.lower() in SOURCES]:
        raise UsageError(f"{misplaced[0]} is a source: put it under a line [sources]")
    settings = {known_name(key, _KEYS, "key"): value for key, value in content.items()}

    sources = _paths_by_name(settings, "sources", base, source_name)
    catalogs = _paths_by_name(settings, "catalogs", base, catalog_name)
    if not sources and not catalogs:
        raise UsageError('no sources: add [sources] and a line such as crossref = ["dumps"]')

    switches = {key: settings[key] for key in _SWITCHES if key in settings}
    for key, value in switches.items():
        if not isinstance(value, bool):
            raise UsageError(f"{key} must be true or false, without quotes")
    lake = _location("lake", settings["lake"], base) if "lake" in settings else None
    overrides = None
    if "overrides" in settings:
        overrides = Path(str(_location("overrides", settings["overrides"], base)))
    engine = (
        known_name(str(settings["engine"]), ENGINES, "engine") if "engine" in settings else None
    )
    stages = _stages(settings.get("stages", []), stage_names)
    return Config(sources, lake, switches, overrides, engine, stages, catalogs)


def _paths_by_name(
    settings: dict[str, Any], table: str, base: Path, check_name: Callable[[str], str]
) -> dict[str, list[Location]]:
    listed = settings.get(table, {})
    if not isinstance(listed, dict):
        raise UsageError(f'no {table}: add [{table}], and below it lines such as name = ["path"]')
    found: dict[str, list[Location]] = {}
    for name, value in listed.items():
        if name.lower() in _KEYS:
            raise UsageError(f"{name} is not a source: move it above the line [{table}]")
        paths = value if isinstance(value, list) else [value]
        if not paths:
            raise UsageError(f"{name} has no paths: add one, or remove the line")
        locations = [_location(name, path, base) for path in paths]
        found.setdefault(check_name(name), []).extend(locations)
    return found


def _stages(value: Any, known: Collection[str]) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list):
        raise UsageError('stages must be a list of names in quotes, such as ["versions"]')
    return tuple(known_name(str(name), known, "stage") for name in names)


def _location(key: str, value: Any, base: Path) -> Location:
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{key} has {value!r} where a path in quotes belongs")
    return Location.parse(value, base)
