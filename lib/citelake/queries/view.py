"""Read a lake as of one completed build. Starts no JVM."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from citelake.errors import CitelakeError, UsageError, known_name
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.pipeline.config import source_names
from citelake.pipeline.stage import Stage
from citelake.schema.tables import RECORDS, WORKS, Table
from citelake.stages import STAGES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

BUILDS = ("last", "previous")


def table_named(name: str) -> Table:
    tables = {table.name: table for table in STAGES.tables}
    return tables[known_name(name, tables, "table")]


class LakeView:
    """Pins every table to the version that belongs to one build."""

    def __init__(self, folder: LakeFolder, build: str = "last", of: Table | None = None) -> None:
        """Use a build of the stage that writes `of`: by default the graph, if there is one.

        Tables of other stages come from their builds on the same records.
        """
        self.folder = folder
        kept, graph = folder.state.stages, STAGES.producers[WORKS]
        has_graph = graph.name in (*kept, *folder.state.edited_stages)
        default = graph if has_graph else STAGES.producers[RECORDS]
        self.stage = STAGES.producers.get(of, default) if of else default
        folder.refuse_edited(self.stage.name)
        builds = kept.get(self.stage.name, [])
        age = BUILDS.index(known_name(build, BUILDS, "build"))
        if age >= max(len(builds), 1):
            raise UsageError(
                f"{folder.root} has no earlier build of {self.stage.name}: use the last"
            )
        self.build = builds[age] if builds else None
        self._versions = {
            table: version for table in STAGES.tables if (version := self._find(table)) is not None
        }

    @property
    def versions(self) -> dict[str, int]:
        return {table.name: version for table, version in self._versions.items()}

    @property
    def is_behind(self) -> bool:
        """Tell whether records have been added or removed since this build."""
        if self.build is None:
            return False
        current = IngestLog(self.folder).source_versions()
        return self.build.source_versions != self.stage.relevant(current, self.build.settings)

    def has(self, table: Table) -> bool:
        return table in self._versions

    def version(self, table: Table) -> int:
        """Return the table's pinned version, or raise an error that says how to build it."""
        if table in self._versions:
            return self._versions[table]
        root, stage = self.folder.root, STAGES.producers.get(table)
        if stage:
            self.folder.refuse_edited(stage.name)
        if stage is None or not STAGES.upstream(stage, {}):
            raise UsageError(f"{root} has no {table.name}: it has {', '.join(self.versions)}")
        if self.build_of(stage):
            raise UsageError(
                f"an earlier release built {root} without {table.name}: "
                f"run `citelake {stage.command}`"
            )
        if stage.name in self.folder.state.stages:
            raise UsageError(
                f"no build of {table.name} is of the same records as this build of "
                f"{self.stage.name}: run `citelake {stage.command}` and `citelake graph`"
            )
        raise UsageError(f"{root} has no {table.name} yet: run `citelake {stage.command}`")

    def snapshot(self, table: Table) -> Snapshot:
        """Open the pinned version. Raises if its files were deleted or compacted away since."""
        version = self.version(table)
        if build := self._build_with(table):
            return self.folder.built(table, build)
        snapshot = Snapshot(self.folder.root / table.name, version)
        if snapshot.missing_files():
            raise CitelakeError(
                f"this version of {table.name} was deleted or compacted away: open the lake again"
            )
        return snapshot

    def frame(self, spark: "SparkSession", table: Table) -> "DataFrame":
        from citelake.engine.store import Store

        return Store(spark, self.folder.root).read_delta(table, self.snapshot(table).version)

    def compared_sources(
        self, having: str | Iterable[str] | None, lacking: str | Iterable[str] | None
    ) -> tuple[list[str], list[str]]:
        """Check both lists of sources. Either defaults to all that the other does not name."""
        present = sorted(self.build.source_versions) if self.build else []
        first, second = (source_names(side, present) if side else [] for side in (having, lacking))
        if absent := [name for name in (*first, *second) if name not in present]:
            raise UsageError(f"the lake has no {absent[0]}: its sources are {', '.join(present)}")
        if both := set(first) & set(second):
            raise UsageError(f"{min(both)} cannot both have and lack a DOI: name it once")
        first = first or [name for name in present if name not in second]
        if lacking is None:
            second = [name for name in present if name not in first]
        return first, second

    def build_of(self, stage: Stage) -> Build | None:
        """Find the stage's build that read the same records as this view's build."""
        if stage is self.stage or self.build is None:
            return self.build
        for build in self.folder.state.stages.get(stage.name, []):
            if build.source_versions == stage.relevant(self.build.source_versions, build.settings):
                return build
        return None

    def _build_with(self, table: Table) -> Build | None:
        stage = STAGES.producers.get(table)
        if stage is None:
            return None
        is_input = self.build and table.name in self.build.inputs
        return self.build if is_input else self.build_of(stage)

    def _find(self, table: Table) -> int | None:
        if table not in STAGES.producers:
            latest = self.folder.snapshot(table)
            return latest.version if latest else None
        build = self._build_with(table)
        return (build.inputs | build.tables).get(table.name) if build else None
