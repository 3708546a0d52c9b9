"""What a stage declares, and what its job is given. Starts no JVM."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.schema.tables import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from citelake.engine.workspace import Workspace

Settings = dict[str, Any]
SourceVersions = dict[str, int]  # by source: the number of the last ingest that changed it
Summary = dict[str, Any]  # small results, which the state file keeps


@dataclass(frozen=True)
class StageRun:
    """What a job needs for one build."""

    folder: LakeFolder
    workspace: "Workspace"
    inputs: Mapping[Table, Snapshot]
    settings: Settings
    source_versions: SourceVersions
    previous: Build | None  # the last build, if the same code made it and all of it is there
    why_no_previous: str | None  # None for a first build, and for one that was asked for

    def read(self, table: Table) -> "DataFrame":
        return self.workspace.store.read(table, self.inputs[table].version)


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    revision: int | str  # changed whenever new code gives other rows, so that lakes rebuild it
    inputs: tuple[Table, ...]
    outputs: tuple[Table, ...]
    job: Callable[[StageRun], Summary]  # writes every output; it imports Spark only when called
    command: str = "run"  # the one that `status` advises
    is_optional: bool = False  # `run` builds it only if the config names it
    defaults: Settings = field(default_factory=dict)  # of the settings that a call may choose
    # What the lake itself decides, such as the digest of a file in it.
    stored_settings: Callable[[LakeFolder], Settings] = lambda folder: {}
    sources: Callable[[Settings], Collection[str]] | None = None  # by default, all
    optional_inputs: Mapping[str, Table] = field(default_factory=dict)  # by the setting that asks
    further_input_bytes: Callable[[LakeFolder], int] = lambda folder: 0  # for choosing an engine

    def relevant(self, versions: SourceVersions, settings: Settings) -> SourceVersions:
        """The versions of the sources that the stage looks at."""
        chosen = self.sources(settings) if self.sources else versions
        return {source: version for source, version in versions.items() if source in chosen}

    def settings(self, folder: LakeFolder, chosen: Settings | None = None) -> Settings:
        """The full settings of a build. With none chosen, those of the last build hold."""
        if chosen is None:
            last = folder.state.last_build(self.name)
            chosen = last.settings if last else {}
        own = {name: chosen.get(name, default) for name, default in self.defaults.items()}
        return own | self.stored_settings(folder)
