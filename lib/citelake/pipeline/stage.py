"""What a stage declares, and what its job is given.

Every command loads the stages' modules, so these import Spark and the like inside their functions.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import msgspec

from citelake.lake.state import Build
from citelake.pipeline.settings import Settings
from citelake.schema.tables import Table
from citelake.storage.location import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from citelake.engine.workspace import Workspace
    from citelake.lake.folder import LakeFolder
    from citelake.lake.snapshot import Snapshot

IngestNumbers = dict[str, int]  # by source: the number of the last ingest that changed it


class Summary(msgspec.Struct, frozen=True):
    """A build's small results, which the state file keeps. A field added later needs a default."""

    def show(self) -> None:
        """Prints the results for a person."""

    def show_work_done(self) -> None:
        """Prints what is of interest only when the build has just run."""

    def as_stored(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self))

    @classmethod
    def from_stored(cls, stored: msgspec.Raw) -> Self:
        return msgspec.json.decode(stored, type=cls)


SettingsType = TypeVar("SettingsType", bound=Settings)
SummaryType = TypeVar("SummaryType", bound=Summary)


@dataclass(frozen=True)
class StageRun(Generic[SettingsType]):
    """What a job needs for one build."""

    folder: LakeFolder
    workspace: Workspace
    inputs: Mapping[Table, Snapshot | None]  # None for a table that the lake does not have
    settings: SettingsType
    ingest_numbers: IngestNumbers
    previous: Build | None  # the last build, if the same code made it and all of it is there
    why_no_previous: str | None  # None for a first build, and for one that was asked for

    def has(self, table: Table) -> bool:
        if table not in self.inputs:
            raise LookupError(f"the job reads {table.name}, which is not among its stage's inputs")
        return self.inputs[table] is not None

    def snapshot(self, table: Table) -> Snapshot:
        if not self.has(table) or (snapshot := self.inputs[table]) is None:
            raise LookupError(f"the lake has no {table.name}")
        return snapshot

    def read(self, table: Table) -> DataFrame:
        """Reads an input. One that the lake does not have is empty."""
        store = self.workspace.store
        if not self.has(table):
            return store.empty(table)
        return store.read(table, self.snapshot(table).version)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage(Generic[SettingsType, SummaryType]):
    """A job, with the tables that it makes from others.

    Its command, its method of `Pipeline`, its keys in a config and its reference derive from this.
    """

    name: str
    help: str  # what its command does, as in "count URLs by host"
    revision: int | str  # changed whenever new code gives other rows, so that lakes rebuild it
    inputs: tuple[Table, ...]  # the stages that write them are built first
    outputs: tuple[Table, ...]
    settings: type[SettingsType]
    summary: type[SummaryType]
    job: Callable[[StageRun[SettingsType]], SummaryType]  # writes every output
    optional_inputs: Mapping[str, Table] = field(default_factory=dict)  # by the switch that asks
    input_files: Callable[[LakeFolder], Collection[Location]] = lambda folder: ()
    # Anything else that decides its rows, by a name. A change makes the stage stale.
    input_states: Callable[[LakeFolder], dict[str, str]] = lambda folder: {}
    # Checks newly chosen settings against the lake, and copies the files that they name into it.
    prepare: Callable[[LakeFolder, SettingsType], SettingsType] = lambda folder, settings: settings
    sources: Callable[[SettingsType], Collection[str]] | None = None  # by default, all
    is_optional: bool = False  # a config that names its `stages` can leave it out
    waits_for: tuple[Table, ...] = ()  # by default, `run` first builds it when one of them has rows
    built_by: str | None = None  # another stage's command, if it has none of its own

    @property
    def command(self) -> str:
        return self.built_by or self.name

    def inputs_with(self, settings: SettingsType) -> list[Table]:
        asked_for = (one for name, one in self.optional_inputs.items() if getattr(settings, name))
        return [*self.inputs, *asked_for]

    def relevant(self, ingests: IngestNumbers, settings: SettingsType) -> IngestNumbers:
        """The ingests of the sources that the stage looks at."""
        chosen = self.sources(settings) if self.sources else ingests
        return {source: number for source, number in ingests.items() if source in chosen}

    def settings_of(self, build: Build | None) -> SettingsType:
        """The settings of a build, or the defaults if there is none."""
        return self.settings.from_stored(build.settings) if build else self.settings()

    def last_settings(self, folder: LakeFolder) -> SettingsType:
        return self.settings_of(folder.state.last_build(self.name))

    def summary_of(self, build: Build) -> SummaryType:
        return self.summary.from_stored(build.summary)


AnyStage = Stage[Any, Any]
