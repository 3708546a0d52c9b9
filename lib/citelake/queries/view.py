"""Read a lake as of one completed build. Starts no JVM."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from citelake.errors import UsageError, known_name
from citelake.graph.tables import WORKS
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import FETCHED, Build
from citelake.oai.key_removal import refuse_keys
from citelake.pipeline.config import source_names
from citelake.pipeline.stage import AnyStage, Stage, SummaryType
from citelake.schema.run_table import RUNS
from citelake.schema.tables import INGEST_LOG, RECORDS, REJECTS, Table
from citelake.stages import STAGES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

BUILDS = ("last", "previous")
GRAPH_IS_BEHIND = (
    "the graph is older than the last ingest, so it cannot say which works are retracted or "
    "missing: `citelake graph` brings it up to date"
)
_GRAPH, _RECORDS = STAGES.producers[WORKS], STAGES.producers[RECORDS]


def table_named(name: str) -> Table:
    tables = {table.name: table for table in STAGES.tables}
    return tables[known_name(name, tables, "table")]


class LakeView:
    """Pins every table to the version that belongs to one build."""

    def __init__(self, folder: LakeFolder, build: str = "last", of: Table | None = None) -> None:
        """Use a build of the graph or, if there is none, of the records.

        `of` asks for a build of its own stage instead, unless that is the last and reads the graph.
        Each other stage gets the build that belongs with those before it, if there is one.
        A name that `keep` gave stands for the builds that were the last ones then.
        """
        refuse_keys(folder)
        self.folder = folder
        self.name = known_name(str(build), [*BUILDS, *folder.state.kept], "build")
        self._kept = folder.state.kept.get(self.name, {})
        self._builds = {
            stage: self._kept[stage.name] for stage in STAGES if stage.name in self._kept
        }
        if self._kept:
            self.stage = _GRAPH if _GRAPH in self._builds else _RECORDS
            self.build: Build | None = self._builds[self.stage]
        else:
            self.stage = _leading_stage(folder, of, is_last=self.name == "last")
            self._choose_builds(age=BUILDS.index(self.name))
        # Every job adds to `runs`, so it belongs to no build, and is opened only to be read.
        pinned = (table for table in STAGES.tables if table is not RUNS)
        self._versions = {
            table: version for table in pinned if (version := self._find(table)) is not None
        }
        # Any other build is asked for as history, so nothing in it is out of date.
        self.is_behind = self.name == "last" and is_behind(folder, self.stage)

    @property
    def build_number(self) -> int | None:
        """The number of the graph's build, if there is one."""
        return summary.build_number if (summary := self.summary_of(_GRAPH)) else None

    @property
    def sources(self) -> set[str]:
        return set(self.build.ingest_numbers if self.build else ())

    @property
    def versions(self) -> dict[str, int]:
        return {table.name: version for table, version in self._versions.items()}

    @property
    def outdated_stages(self) -> list[AnyStage]:
        """The stages that were built, but not from this build's records or graph."""
        names = self._kept or self.folder.state.stages
        built = (stage for stage in STAGES if stage.name in names)
        return [stage for stage in built if not self.has(stage.outputs[0])]

    def has(self, table: Table) -> bool:
        return table in self._versions

    def version(self, table: Table) -> int:
        """Return the table's pinned version, or raise an error that says how to build it."""
        if table in self._versions:
            return self._versions[table]
        if table is RUNS and not self._kept and (version := self._find(table)) is not None:
            return version
        root, stage = self.folder.root, STAGES.producers.get(table)
        if self._kept:
            raise UsageError(f"{self.name} was kept without {table.name}: use the last build")
        if stage:
            self.folder.refuse_edited(stage.name)
        if stage is None or not STAGES.upstream(stage):
            raise UsageError(f"{root} has no {table.name}: it has {', '.join(self.versions)}")
        if self.build_of(stage):
            raise UsageError(
                f"an earlier release built {root} without {table.name}: "
                f"run `citelake {stage.command}`"
            )
        if stage.name in self.folder.state.stages:
            also = " and `citelake graph`" if self.is_behind else ""
            raise UsageError(
                f"no build of {table.name} is of the same records and graph as this build of "
                f"{self.stage.name}: run `citelake {stage.command}`{also}"
            )
        raise UsageError(f"{root} has no {table.name} yet: run `citelake {stage.command}`")

    def snapshot(self, table: Table, *, for_look_ups: bool = False) -> Snapshot:
        """Open the pinned version. Raises if its files were deleted or compacted away since."""
        version = self.version(table)
        if build := self._build_with(table):
            return self.folder.built(table, build, for_look_ups=for_look_ups)
        return Snapshot(self.folder.root / table.name, version).require_whole()

    def rows(self, table: Table) -> list[dict[str, Any]]:
        """Read a small table whole. One that the view lacks has no rows."""
        return self.snapshot(table).read(table.arrow_schema).to_pylist() if self.has(table) else []

    def row_count(self, table: Table) -> int:
        return self.snapshot(table).row_count() if self.has(table) else 0

    def frame(self, spark: "SparkSession", table: Table) -> "DataFrame":
        """Reads a table. A build without the sources' figures has none, and is no error."""
        from pyspark.sql import functions as F

        from citelake.engine.store import Store

        store = Store(spark, self.folder.root)
        if table is SOURCE_FIGURES and not self.has(table):
            return store.empty(table)
        rows = store.read_delta(table, self.snapshot(table).version)
        if table is WORKS and self.is_behind:
            return rows.withColumn("is_retracted", F.lit(None).cast("boolean"))
        return rows

    def require_up_to_date(self) -> None:
        """Refuse an answer that the new records could change, and that cannot be left null."""
        if self.is_behind:
            raise UsageError(GRAPH_IS_BEHIND)

    def compared_sources(
        self, having: str | Iterable[str] | None, lacking: str | Iterable[str] | None
    ) -> tuple[list[str], list[str]]:
        """Check both lists of sources. Either defaults to all that the other does not name."""
        present = sorted(self.sources)
        first, second = (source_names(side, present) if side else [] for side in (having, lacking))
        if absent := [name for name in (*first, *second) if name not in present]:
            raise UsageError(f"the lake has no {absent[0]}: its sources are {', '.join(present)}")
        if both := set(first) & set(second):
            raise UsageError(f"{min(both)} cannot both have and lack a DOI: name it once")
        first = first or [name for name in present if name not in second]
        if lacking is None:
            second = [name for name in present if name not in first]
        return first, second

    def build_of(self, stage: AnyStage) -> Build | None:
        """Find the stage's build that belongs with this view's build."""
        return self._builds.get(stage)

    def summary_of(self, stage: Stage[Any, SummaryType]) -> SummaryType | None:
        return stage.summary_of(self._builds[stage]) if stage in self._builds else None

    def _choose_builds(self, age: int) -> None:
        folder = self.folder
        folder.refuse_edited(self.stage.name)
        builds = folder.state.stages.get(self.stage.name, [])
        if age >= max(len(builds), 1):
            raise UsageError(
                f"{folder.root} has no earlier build of {self.stage.name}: use the last"
            )
        self.build = builds[age] if builds else None
        self._builds = {self.stage: self.build} if self.build else {}
        for stage in STAGES:
            recent = folder.state.stages.get(stage.name, [])
            if found := next((one for one in recent if self._belongs(stage, one)), None):
                self._builds.setdefault(stage, found)

    def _belongs(self, stage: AnyStage, build: Build) -> bool:
        if self.build is None:
            return False
        read = stage.relevant(self.build.ingest_numbers, stage.settings_of(build))
        others = self._builds.values()
        return build.ingest_numbers == read and all(STAGES.agree(build, one) for one in others)

    def _build_with(self, table: Table) -> Build | None:
        stage = STAGES.producers.get(table)
        if stage is None:
            return self._kept.get(FETCHED)
        if table is REJECTS:
            # An ingest can change these alone, and then no later stage is built again.
            return self.build_of(stage) or self.build
        is_input = self.build and table.name in self.build.inputs
        return self.build if is_input else self.build_of(stage)

    def _find(self, table: Table) -> int | None:
        if table not in STAGES.producers and not self._kept:
            latest = self.folder.snapshot(table)
            return latest.version if latest else None
        build = self._build_with(table)
        return (build.inputs | build.tables).get(table.name) if build else None


def is_behind(folder: LakeFolder, stage: AnyStage = _GRAPH) -> bool:
    """Tell whether records have come, changed or gone since the stage's last build."""
    build, records = (folder.state.last_build(name) for name in (stage.name, _RECORDS.name))
    if build is None:
        return False
    # The log is slow to read, and tells more than `records` only after an ingest was killed.
    if records and folder.is_newest(INGEST_LOG, records.version_of(INGEST_LOG.name)):
        current = records.ingest_numbers
    else:
        current = IngestLog(folder).ingest_numbers()
    return build.ingest_numbers != stage.relevant(current, stage.settings_of(build))


def _leading_stage(folder: LakeFolder, of: Table | None, *, is_last: bool) -> AnyStage:
    has_graph = _GRAPH.name in (*folder.state.stages, *folder.state.edited_stages)
    default = _GRAPH if has_graph else _RECORDS
    own = STAGES.producers.get(of, default) if of else default
    return default if is_last and _GRAPH in STAGES.upstream(own) else own
