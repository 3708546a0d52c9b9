"""Builds stages on a lake. Spark starts only when one of them has work to do."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from citelake import __version__
from citelake.clock import now
from citelake.engine.choice import Engine
from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog
from citelake.lake.own_files import require_own_folders
from citelake.lake.small_tables import write_rows
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.pipeline.dependencies import Stages
from citelake.pipeline.stage import Settings, Stage, StageRun
from citelake.schema.tables import INGEST_LOG, RECORDS, REJECTS, Table

if TYPE_CHECKING:
    from citelake.engine.workspace import Workspace


class StageResult(NamedTuple):
    build: Build
    was_current: bool


class Runner:
    """Runs jobs on a lake whose lock is held. `citelake.stages.running` makes one."""

    def __init__(
        self,
        folder: LakeFolder,
        stages: Stages,
        engine: Engine,
        rebuild: Collection[Stage],
    ) -> None:
        self.folder, self.stages, self.engine = folder, stages, engine
        # Each stage is rebuilt once, however often a later one asks for it.
        self._to_rebuild = set(rebuild)

    def build(self, stage: Stage, chosen: Settings | None = None) -> StageResult:
        """Brings the stage up to date, after those that it reads."""
        folder, settings = self.folder, stage.settings(self.folder, chosen)
        inputs = self._inputs(stage, settings)
        versions = stage.relevant(IngestLog(folder).source_versions(), settings)
        last = None if stage in self._to_rebuild else folder.state.last_build(stage.name)
        if last and self.stages.is_current(stage, folder, versions, settings):
            return StageResult(last, was_current=True)
        problem = self.stages.problem_with(stage, folder, last) if last else None

        require_own_folders(folder.root, stage.outputs)
        input_versions = {table.name: snapshot.version for table, snapshot in inputs.items()}
        provenance = {"job": stage.name, "inputs": input_versions, "settings": settings}
        size = sum(inputs[table].size_bytes() for table in stage.inputs)
        with self.workspace(provenance, size + stage.further_input_bytes(folder)) as workspace:
            previous = None if problem else last
            run = StageRun(folder, workspace, inputs, settings, versions, previous, problem)
            summary = stage.job(run)
        # The job may have found that an ingest changed nothing.
        versions = stage.relevant(IngestLog(folder).source_versions(), settings)

        # The state file names a build only once all of its tables are written.
        outputs = {table: folder.latest(table) for table in stage.outputs}
        build = Build(
            digest=self.stages.digest(stage, folder, versions, settings),
            finished_at=now(),
            source_versions=versions,
            settings=settings,
            inputs=input_versions,
            tables={table.name: snapshot.version for table, snapshot in outputs.items()},
            summary=summary,
            table_ids={table.name: one.table_id for table, one in (inputs | outputs).items()},
        )
        self._to_rebuild.discard(stage)
        folder.state.add_build(stage.name, build)
        folder.save_state()
        return StageResult(build, was_current=False)

    @contextmanager
    def workspace(self, provenance: dict[str, Any], input_bytes: int) -> Iterator["Workspace"]:
        from citelake.engine.workspace import open_workspace

        note = commit_note(provenance)
        with open_workspace(self.folder, self.engine, note, input_bytes) as workspace:
            yield workspace

    def keep_demo_apart(self, synthetic: bool) -> None:
        self.folder.refuse_lost_log()
        if IngestLog(self.folder).source_versions() and synthetic != self.folder.state.synthetic:
            held = "the synthetic demo corpus" if self.folder.state.synthetic else "real data"
            raise UsageError(f"{self.folder.root} holds {held}: name another lake with --lake")

    def save_state_before_ingest(self, synthetic: bool) -> None:
        folder = self.folder
        require_own_folders(folder.root, [INGEST_LOG, RECORDS, REJECTS])
        if folder.snapshot(INGEST_LOG) is None:
            # A new log numbers its ingests from the start, so old builds would seem current.
            folder.state.stages.clear()
            folder.state.unchanged_ingests.clear()
        folder.state.synthetic = synthetic
        if str(folder.root) not in folder.state.roots:
            folder.state.roots.append(str(folder.root))
        folder.save_state()

    def create_lake_if_missing(self) -> None:
        """Creates an empty lake for a job that fetches, which may never write to the log."""
        self.keep_demo_apart(synthetic=False)
        self.save_state_before_ingest(synthetic=False)
        if self.folder.snapshot(INGEST_LOG) is None:
            write_rows(self.folder.root, INGEST_LOG, [], replace=False)

    def _inputs(self, stage: Stage, settings: Settings) -> dict[Table, Snapshot]:
        """Builds the upstream stages, and opens all their tables, which a build keeps readable."""
        inputs: dict[Table, Snapshot] = {}
        for other in self.stages.upstream(stage, settings):
            build = self.build(other).build
            inputs |= {table: self.folder.built(table, build) for table in other.outputs}
        return inputs | {t: self.folder.latest(t) for t in stage.inputs if t not in inputs}


def commit_note(provenance: dict[str, Any]) -> str:
    """The `userMetadata` of a job's commits."""
    return msgspec.json.encode({"citelake": __version__, **provenance}).decode()
