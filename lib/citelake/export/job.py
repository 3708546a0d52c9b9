"""Write an export, as one file or as a folder of parts with a manifest."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from pyarrow import fs
from pyspark.sql import DataFrame

from citelake import __version__
from citelake.clock import now
from citelake.engine.choice import Engine
from citelake.engine.workspace import reading_workspace
from citelake.errors import UsageError
from citelake.export.files import Part, join_parts, write_parts
from citelake.export.formats import SUFFIXES, Export
from citelake.graph.tables import CITATIONS
from citelake.progress import step
from citelake.queries.view import LakeView
from citelake.schema.tables import RECORDS, Table
from citelake.storage.listed_files import move_files, remove_files
from citelake.storage.location import Location

# Readers of a folder of data pass over a name that starts with an underscore.
MANIFEST = "_manifest.json"
_FILE_SUFFIX = re.compile(r"(?i)\.(txt|tsv|csv|json|jsonl|ndjson|parquet|gz|zst|bz2|xz|zip|xlsx?)$")
_STAGING = "_citelake_staging"
_PART = re.compile(r"part-[0-9]{5,}\.\w+")
# For each format's own suffix, the suffixes that a user may give the file.
_ALLOWED_SUFFIXES = {
    ".csv": (".csv", ".txt"),
    ".tsv": (".tsv", ".txt"),
    ".txt": (".txt", ".tsv"),
    ".jsonl": (".jsonl", ".json", ".ndjson", ".txt"),
    ".parquet": (".parquet",),
}


class _Manifest(msgspec.Struct):
    citelake: str
    files: list[Part]


def write_export(view: LakeView, export: Export, out: Location, engine: Engine) -> int:
    """Write the export to `out`, and return the number of rows."""
    is_file = _names_a_file(out, export)
    # These also read the records, which are far larger than their own table.
    largest = RECORDS if export.format in ("biblioref", "conflicts") else export.table
    largest = CITATIONS if export.since == 0 else largest
    size = view.snapshot(largest).size_bytes()
    versions: dict[str, int] = {}

    with reading_workspace(view.folder, engine, size) as workspace:
        scratch = workspace.scratch

        def read(table: Table) -> DataFrame:
            versions[table.name] = view.version(table)
            return view.frame(scratch.spark, table)

        step(f"Exporting {export.format}")
        content = export.content(read)
        if content.order:
            content = replace(content, rows=scratch.materialize(content.rows))
        suffix = SUFFIXES[export.format]
        if is_file:
            folder = scratch.new_folder()
            parts = write_parts(content, folder, suffix, header="")
            scratch.require_whole()
            join_parts(content, folder, parts, out)
        else:
            parts = write_parts(content, out / _STAGING, suffix, header=content.header)
            scratch.require_whole()
            _publish(out, parts, suffix, _describe(view, export, versions))
    return sum(part.row_count for part in parts)


def _names_a_file(out: Location, export: Export) -> bool:
    if out.is_file() or (not out.exists() and _FILE_SUFFIX.search(out.name)):
        _require_allowed_suffix(out, export)
        return True
    names = _names_in(out)
    if others := set(names) - _own_names(out, names):
        raise UsageError(f"{out} holds other files, such as {min(others)}: name an empty folder")
    return False


def _own_names(out: Location, names: list[str]) -> set[str]:
    """List the files of an earlier export: by its manifest or, if it was killed, by their form."""
    if _STAGING in names:
        return {_STAGING, MANIFEST, *filter(_PART.fullmatch, names)}
    with suppress(OSError, msgspec.DecodeError):
        manifest = msgspec.json.decode((out / MANIFEST).read_bytes(), type=_Manifest)
        return {MANIFEST, *(part.name for part in manifest.files)}
    return set()


def _require_allowed_suffix(out: Location, export: Export) -> None:
    own = SUFFIXES[export.format]
    name = out.name.lower() if own == ".parquet" else out.name.lower().removesuffix(".gz")
    if (suffix := _FILE_SUFFIX.search(name)) and suffix[0] not in _ALLOWED_SUFFIXES[own]:
        advice = f"end the name in {own}" + ("" if own == ".parquet" else f" or {own}.gz")
        raise UsageError(f"{export.format} is not written as {suffix[0]}: {advice}")


def _names_in(folder: Location) -> list[str]:
    selector = fs.FileSelector(folder.arrow_path, allow_not_found=True)
    listed = folder.filesystem.get_file_info(selector)
    return sorted(info.base_name for info in listed if not info.base_name.startswith("."))


def _publish(out: Location, parts: list[Part], suffix: str, description: dict[str, Any]) -> None:
    """Swap in the staged parts. The manifest goes first and comes last, so it is never wrong."""
    (out / MANIFEST).remove_file()
    remove_files(out / name for name in _names_in(out) if name != _STAGING)
    moves = {}
    for number, part in enumerate(parts):
        staged, part.name = out / _STAGING / part.name, f"part-{number:05}{suffix}"
        moves[staged] = out / part.name
    move_files(moves)
    (out / _STAGING).remove_folder()
    manifest = {**description, "row_count": sum(part.row_count for part in parts), "files": parts}
    (out / MANIFEST).replace_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def _describe(view: LakeView, export: Export, versions: dict[str, int]) -> dict[str, Any]:
    settings = {name: getattr(export, name) for name in ("include_external", "sources", "lacking")}
    return {
        "citelake": __version__,
        "format": export.format,
        "settings": {name: value for name, value in settings.items() if value},
        "written_at": now(),
        "built_at": view.build and view.build.finished_at,
        "build_number": view.build_number,
        "since": export.since,
        "synthetic": view.folder.state.synthetic,
        "table_versions": versions,
    }
