"""Builds stages on a lake. Spark starts only when one of them has work to do."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from citelake import __version__
from citelake.clock import now
from citelake.engine.choice import EMBEDDED, SPARK, Engine, job_size
from citelake.errors import UsageError
from citelake.lake.data_files import write_rows
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog
from citelake.lake.own_files import require_own_folders
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import Build
from citelake.pipeline.dependencies import Stages
from citelake.pipeline.run_log import RunLog
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import AnyStage, IngestNumbers, StageRun, Summary
from citelake.schema.tables import INGEST_LOG, RECORDS, Table

if TYPE_CHECKING:
    from citelake.engine.workspace import Workspace


class StageResult(NamedTuple):
    stage: AnyStage
    build: Build
    was_current: bool


class Runner:
    """Runs jobs on a lake whose lock is held. `citelake.runs.running` makes one."""

    def __init__(
        self,
        folder: LakeFolder,
        stages: Stages,
        engine: Engine,
        rebuild: Collection[AnyStage],
    ) -> None:
        self.folder, self.stages, self.engine = folder, stages, engine
        self.log = RunLog(folder)
        # Each stage is rebuilt once, however often a later one asks for it.
        self._to_rebuild = set(rebuild)

    def build(self, stage: AnyStage, chosen: Settings | None = None) -> StageResult:
        return self.build_all([stage], {stage: chosen} if chosen else {})[-1]

    def build_all(
        self, stages: Iterable[AnyStage], chosen: Mapping[AnyStage, Settings]
    ) -> list[StageResult]:
        """Brings the stages up to date, each after those that it reads, and returns them all.

        A stage with no settings chosen keeps those of its last build.
        """
        results: dict[AnyStage, StageResult] = {}

        def visit(stage: AnyStage) -> Build:
            if stage not in results:
                settings = stage.last_settings(self.folder)
                if stage in chosen:
                    settings = stage.prepare(self.folder, chosen[stage])
                upstream = {one: visit(one) for one in self.stages.upstream(stage, settings)}
                results[stage] = self._build(stage, settings, upstream)
            return results[stage].build

        for stage in stages:
            visit(stage)
        return list(results.values())

    @contextmanager
    def workspace(
        self,
        provenance: dict[str, Any],
        input_bytes: int,
        input_row_count: int | None = None,
        record_count: int = 0,
    ) -> Iterator["Workspace"]:
        """Opens an engine for work that the table `runs` lists. An unknown size is 0."""
        from citelake.engine.backend import is_embedded
        from citelake.engine.workspace import open_workspace

        note, size = commit_note(provenance), job_size(input_bytes, record_count)
        with (
            self.log.stage(provenance["job"], input_bytes or None, input_row_count) as work,
            open_workspace(self.folder, self.engine, note, size) as workspace,
        ):
            work.engine = EMBEDDED if is_embedded(workspace.spark) else SPARK
            yield workspace

    def keep_demo_apart(self, synthetic: bool) -> None:
        self.folder.refuse_lost_log()
        if IngestLog(self.folder).ingest_numbers() and synthetic != self.folder.state.synthetic:
            held = "the synthetic demo corpus" if self.folder.state.synthetic else "real data"
            raise UsageError(f"{self.folder.root} holds {held}: name another lake with --lake")

    def save_state_before_ingest(self, synthetic: bool) -> None:
        folder = self.folder
        require_own_folders(folder.root, [INGEST_LOG, *self.stages.producers[RECORDS].outputs])
        if folder.snapshot(INGEST_LOG) is None:
            # A new log numbers its ingests from the start, so old builds would seem current.
            folder.state.stages.clear()
            folder.state.unchanged_ingests.clear()
            folder.state.figure_ingests.clear()
            folder.state.replaced_sources.clear()
        folder.state.synthetic = synthetic
        if str(folder.root) not in folder.state.roots:
            folder.state.roots.append(str(folder.root))
        folder.save_state()

    def note_replaced(self, source: str) -> None:
        """Notes a `drop` or `--replace`, which explains why the graph loses the source's works."""
        numbers, log = IngestLog(self.folder).ingest_numbers(), self.folder.latest(INGEST_LOG)
        self.folder.state.replaced_sources[source] = numbers.get(source, log.version)
        self.folder.save_state()

    def create_lake_if_missing(self) -> None:
        """Creates an empty lake for a job that fetches, which may never write to the log."""
        self.keep_demo_apart(synthetic=False)
        self.save_state_before_ingest(synthetic=False)
        if self.folder.snapshot(INGEST_LOG) is None:
            write_rows(self.folder.root, INGEST_LOG, [], replace=False)

    def _build(
        self, stage: AnyStage, settings: Settings, upstream_builds: dict[AnyStage, Build]
    ) -> StageResult:
        folder = self.folder
        ingests = IngestLog(folder).ingest_numbers()
        last = None if stage in self._to_rebuild else folder.state.last_build(stage.name)
        if last and self.stages.is_current(stage, folder, ingests, settings):
            return StageResult(stage, last, was_current=True)

        # All tables of the upstream stages count as read, so that the build keeps them readable.
        upstream = {INGEST_LOG: folder.latest(INGEST_LOG)} if INGEST_LOG in stage.inputs else {}
        for other, build in upstream_builds.items():
            upstream |= {table: folder.built(table, build) for table in other.outputs}
        input_digests = self.stages.input_digests(stage, folder)
        summary = self._run_job(stage, settings, stage.relevant(ingests, settings), upstream, last)
        # The job may have found that an ingest changed nothing.
        ingests = stage.relevant(IngestLog(folder).ingest_numbers(), settings)

        # The state file names a build only once all of its tables are written.
        outputs = {table: folder.latest(table) for table in stage.outputs}
        build = Build(
            digest=self.stages.digest(stage, folder, ingests, settings, input_digests),
            finished_at=now(),
            ingest_numbers=ingests,
            settings=settings.as_stored(),
            inputs=_versions(upstream),
            tables=_versions(outputs),
            summary=summary.as_stored(),
            table_ids={table.name: one.table_id for table, one in (upstream | outputs).items()},
            input_digests=input_digests,
        )
        self._to_rebuild.discard(stage)
        folder.state.add_build(stage.name, build)
        folder.save_state()
        return StageResult(stage, build, was_current=False)

    def _run_job(
        self,
        stage: AnyStage,
        settings: Settings,
        ingests: IngestNumbers,
        upstream: dict[Table, Snapshot],
        last: Build | None,
    ) -> Summary:
        folder = self.folder
        require_own_folders(folder.root, stage.outputs)
        problem = self.stages.problem_with(stage, folder, last) if last else None
        previous = None if problem else last
        others = self.stages.other_inputs(stage, folder)
        for snapshot in filter(None, others.values()):
            snapshot.require_whole()
        inputs = {table: (upstream | others)[table] for table in stage.inputs_with(settings)}
        size = sum(snapshot.size_bytes() for snapshot in inputs.values() if snapshot)
        row_count = sum(snapshot.row_count() for snapshot in inputs.values() if snapshot)
        records = inputs.get(INGEST_LOG) or inputs.get(RECORDS)
        record_count = records.row_count() if records else 0

        before = self._output_versions(stage)
        note = {"job": stage.name, "inputs": _versions(upstream), "settings": settings.as_stored()}
        with self.workspace(note, size, row_count, record_count) as workspace:
            run = StageRun(folder, workspace, inputs, settings, ingests, previous, problem)
            summary: Summary = stage.job(run)
        # Only a job that goes on from its last build can find that a table needs no change.
        if not previous and (unwritten := before.items() & self._output_versions(stage).items()):
            raise RuntimeError(f"the job of {stage.name} did not write {min(unwritten)[0]}")
        return summary

    def _output_versions(self, stage: AnyStage) -> dict[str, int | None]:
        snapshots = {table.name: self.folder.snapshot(table) for table in stage.outputs}
        return {name: one.version if one else None for name, one in snapshots.items()}


def _versions(snapshots: dict[Table, Snapshot]) -> dict[str, int]:
    return {table.name: snapshot.version for table, snapshot in snapshots.items()}


def commit_note(provenance: dict[str, Any]) -> str:
    """The `userMetadata` of a job's commits."""
    return msgspec.json.encode({"citelake": __version__, **provenance}).decode()
