"""The stages of a run, and what makes a build of one stale. Starts no JVM."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from citelake.errors import CitelakeError
from citelake.lake.folder import LakeFolder
from citelake.lake.state import Build
from citelake.matching.model import model_digest
from citelake.schema import tables
from citelake.schema.tables import Table
from citelake.sources.registry import SOURCES

COMPARED_BY_DEFAULT = [name for name, source in SOURCES.items() if source.is_compared]

Readings = Mapping[str, int]
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Stage:
    name: str
    revision: int  # raised whenever a change to the code changes the stage's rows
    tables: tuple[Table, ...]

    def relevant(self, readings: Readings, settings: Settings) -> dict[str, int]:
        """The readings of the sources that the stage looks at."""
        chosen = (settings.get("sources") or COMPARED_BY_DEFAULT) if self is OVERLAP else SOURCES
        return {source: reading for source, reading in readings.items() if source in chosen}

    def digest(self, readings: Readings, settings: Settings) -> str:
        code = [self.revision, RECORDS.revision, model_digest() if self is GRAPH else None]
        parts = [self.relevant(readings, settings), settings, code]
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]

    def kept_settings(self, folder: LakeFolder) -> dict[str, str]:
        """The settings that lie in the lake, where a user may edit them."""
        if self is not GRAPH or not folder.overrides_file.exists():
            return {}
        return {"overrides": hashlib.sha256(folder.overrides_file.read_bytes()).hexdigest()[:16]}

    def is_current(self, build: Build, readings: Readings, folder: LakeFolder) -> bool:
        chosen = {name: value for name, value in build.settings.items() if name != "overrides"}
        settings = chosen | self.kept_settings(folder)
        return build.digest == self.digest(readings, settings) and self._is_intact(build, folder)

    def _is_intact(self, build: Build, folder: LakeFolder) -> bool:
        """False if a table that it wrote or read is gone, or a later build got only half-way."""
        for table in self.tables:
            latest = folder.snapshot(table)
            if latest is None or not latest.has_data_of(build.tables.get(table.name, -1)):
                return False
        try:
            for table in {*self.tables, *RECORDS.tables}:
                folder.built(table, build)
        except CitelakeError:
            return False
        return True


RECORDS = Stage("records", 2, (tables.RECORDS, tables.REJECTS))
OVERLAP = Stage(
    "overlap", 1, (tables.OVERLAP_SOURCES, tables.OVERLAP_PAIRS, tables.OVERLAP_REGIONS)
)
DOMAINS = Stage("domains", 1, (tables.URLS, tables.HOSTS, tables.DOMAINS))
GRAPH = Stage(
    "graph",
    2,
    (
        tables.WORKS,
        tables.WORK_IDENTIFIERS,
        tables.WORK_KEYS,
        tables.MATCHES,
        tables.CITATIONS,
        tables.CITED_BY,
    ),
)
STAGES = (RECORDS, OVERLAP, DOMAINS, GRAPH)
