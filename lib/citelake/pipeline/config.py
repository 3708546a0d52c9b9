"""The TOML file that `citelake run` takes."""

import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citelake.engine.choice import ENGINES
from citelake.errors import UsageError, known_name
from citelake.sources.registry import SOURCES
from citelake.storage.location import Location

_KEYS = ("lake", "sources", "exact_only", "overrides", "engine", "stages")


@dataclass(frozen=True)
class Config:
    sources: dict[str, list[Location]]
    lake: Location | None = None
    exact_only: bool = False
    overrides: Path | None = None
    engine: str | None = None
    stages: tuple[str, ...] = ()  # to build besides the usual ones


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


def source_name(text: str) -> str:
    return known_name(text, sorted(SOURCES), "source")


def source_names(names: str | Iterable[str]) -> list[str]:
    """Checks the names of sources, given as a list or as one text with commas."""
    return list(map(source_name, names.strip(", ").split(",") if isinstance(names, str) else names))


def _parse(content: dict[str, Any], base: Path, stage_names: Collection[str]) -> Config:
    if misplaced := [key for key in content if key.lower() in SOURCES]:
        raise UsageError(f"{misplaced[0]} is a source: put it under a line [sources]")
    settings = {known_name(key, _KEYS, "key"): value for key, value in content.items()}

    listed = settings.get("sources")
    if not isinstance(listed, dict) or not listed:
        raise UsageError('no sources: add [sources] and a line such as crossref = ["dumps"]')
    sources: dict[str, list[Location]] = {}
    for name, value in listed.items():
        if name.lower() in _KEYS:
            raise UsageError(f"{name} is not a source: move it above the line [sources]")
        paths = value if isinstance(value, list) else [value]
        if not paths:
            raise UsageError(f"{name} has no paths: add one, or remove the line")
        locations = [_location(name, path, base) for path in paths]
        sources.setdefault(source_name(name), []).extend(locations)

    exact_only = settings.get("exact_only", False)
    if not isinstance(exact_only, bool):
        raise UsageError("exact_only must be true or false, without quotes")
    lake = _location("lake", settings["lake"], base) if "lake" in settings else None
    overrides = None
    if "overrides" in settings:
        overrides = Path(str(_location("overrides", settings["overrides"], base)))
    engine = (
        known_name(str(settings["engine"]), ENGINES, "engine") if "engine" in settings else None
    )
    stages = _stages(settings.get("stages", []), stage_names)
    return Config(sources, lake, exact_only, overrides, engine, stages)


def _stages(value: Any, known: Collection[str]) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list):
        raise UsageError('stages must be a list of names in quotes, such as ["versions"]')
    return tuple(known_name(str(name), known, "stage") for name in names)


def _location(key: str, value: Any, base: Path) -> Location:
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{key} has {value!r} where a path in quotes belongs")
    return Location.parse(value, base)
