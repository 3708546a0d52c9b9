"""Runs the stages on a lake. Spark starts only when one of them has work to do."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from citelake import __version__
from citelake.clock import now
from citelake.errors import UsageError
from citelake.ingest import loading
from citelake.ingest.file_index import FileIndex
from citelake.ingest.report import IngestReport, report_on
from citelake.ingest.selection import Selection, select_files
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import Kind, Ledger
from citelake.lake.own_files import require_own_folder
from citelake.lake.small_tables import write_rows
from citelake.lake.state import Build
from citelake.lake.vacuum import VacuumResult, vacuum_lake
from citelake.lists.overrides import parse_overrides
from citelake.pipeline import stages
from citelake.pipeline.config import Config
from citelake.pipeline.stages import Settings, Stage
from citelake.progress import step
from citelake.schema import tables
from citelake.storage.location import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from citelake.engine.workspace import Workspace

Summary = dict[str, Any]


@dataclass(frozen=True)
class StageResult:
    build: Build
    was_current: bool


class RunResult(NamedTuple):
    ingest: list[IngestReport]
    overlap: StageResult
    domains: StageResult
    graph: StageResult


class Runner:
    """Use it within `folder.writing()`. Job modules load late, as they import Spark."""

    def __init__(
        self,
        folder: LakeFolder,
        spark: "SparkSession | None" = None,
        *,
        rebuild: Collection[Stage] = (),
    ) -> None:
        self.folder = folder
        self._spark = spark
        # Each stage is rebuilt once, however often a later one asks for it.
        self._to_rebuild = set(rebuild)

    def run(self, config: Config, *, synthetic: bool = False) -> RunResult:
        self._require_own_folders(*(table for stage in stages.STAGES for table in stage.tables))
        if config.overrides:
            # A mistake in it should not wait for the ingest to end.
            _read_overrides(config.overrides)
        reports = self.ingest(config.sources, synthetic=synthetic)
        overlap, domains = self.overlap(), self.domains()
        return RunResult(reports, overlap, domains, self.graph(config.exact_only, config.overrides))

    def ingest(
        self,
        paths: Mapping[str, Sequence[Location]],
        *,
        replace: bool = False,
        force: bool = False,
        reread: bool = False,
        synthetic: bool = False,
    ) -> list[IngestReport]:
        self.keep_demo_apart(synthetic)
        ledger = Ledger(self.folder)
        with ExitStack() as stack:
            selections = []
            for source, where in paths.items():
                index = FileIndex(() if replace else ledger.dump_files(source))
                stack.callback(index.close)
                selections.append(select_files(source, where, index, self.folder, reread))
            if any(
                any(one.files_to_check()) or any(one.index.outdated_copies()) for one in selections
            ):
                self._begin_lake(synthetic)
                self._load(selections, replace, force)
            self.records()
            return list(map(report_on, selections))

    def drop(self, source: str) -> None:
        from citelake.ingest import job

        self._require_sources([source])
        with self.workspace({"job": "drop", "source": source}, 0) as workspace:
            job.drop(workspace, source)
        self.records()

    def compact(self) -> tuple[int, VacuumResult]:
        """Returns the rows dropped from the log, and what was deleted. Nothing goes stale."""
        self.records()
        log, records = (self.folder.latest(table) for table in (tables.INGEST_LOG, tables.RECORDS))
        superseded = [
            source
            for source in sorted(log.partition_values("source"))
            if log.row_count(source=source, kind=Kind.VERSION) > records.row_count(source=source)
        ]
        if superseded:
            from citelake.ingest import job

            with self.workspace({"job": "compact"}, log.size_bytes()) as workspace:
                job.compact(workspace, log, superseded)
        dropped_count = log.row_count() - self.folder.latest(tables.INGEST_LOG).row_count()
        self.folder.replacement_file.remove_file()
        return dropped_count, vacuum_lake(self.folder)

    def records(self) -> Build:
        """Bring `records` and `rejects` up to the log, for the sources that have changed."""
        stage, readings = stages.RECORDS, Ledger(self.folder).readings()
        last = self.folder.state.last_build(stage.name)
        if stage in self._to_rebuild or not (
            last and stage.is_current(last, last.readings, self.folder)
        ):
            last = None
        if last and last.readings == readings:
            return last

        from citelake.ingest import job

        before = last.readings if last else {}
        changed = [
            source
            for source in stages.SOURCES
            if last is None or before.get(source) != readings.get(source)
        ]
        unchanged = {name: last.summary[name] for name in before if last and name not in changed}

        log = self.folder.latest(tables.INGEST_LOG)

        def derive(workspace: "Workspace") -> Summary:
            return unchanged | job.derive(workspace, log, changed, readings)

        inputs = {tables.INGEST_LOG.name: log.version}
        return self._build(stage, readings, {}, inputs, log.size_bytes(), derive)

    def overlap(self, sources: Sequence[str] | None = None) -> StageResult:
        self._require_sources(sources or [])
        settings = {"sources": sorted(set(sources)) if sources else None}
        names = list(stages.OVERLAP.relevant(Ledger(self.folder).readings(), settings))

        def count(workspace: "Workspace", records: "DataFrame") -> Summary:
            from citelake.overlap.job import overlap_of_records, write_overlap

            overlap = overlap_of_records(records, names, sum(map(self._record_count, names)))
            write_overlap(self.folder.root, overlap, workspace.store.provenance)
            return asdict(overlap)

        return self._on_records(stages.OVERLAP, settings, count)

    def domains(self) -> StageResult:
        def count(workspace: "Workspace", records: "DataFrame") -> Summary:
            from citelake.domains import job

            return job.run(workspace, records)

        return self._on_records(stages.DOMAINS, {}, count)

    def graph(self, exact_only: bool = False, new_overrides: Path | None = None) -> StageResult:
        """The lake keeps a copy of the overrides, which every later build applies."""
        file = self.folder.overrides_file
        if new_overrides:
            self._keep_overrides(_read_overrides(new_overrides))
        overrides = parse_overrides(file.read_bytes(), str(file)) if file.exists() else []

        def link(workspace: "Workspace", records: "DataFrame") -> Summary:
            from citelake.graph import job

            return job.run(workspace, records, exact_only, overrides)

        settings = {"exact_only": exact_only, **stages.GRAPH.kept_settings(self.folder)}
        return self._on_records(stages.GRAPH, settings, link)

    def open_for_the_web(self) -> None:
        """Jobs that fetch may be a lake's first, and may never write to its log."""
        self.keep_demo_apart(synthetic=False)
        self._begin_lake(synthetic=False)
        if self.folder.snapshot(tables.INGEST_LOG) is None:
            write_rows(self.folder.root, tables.INGEST_LOG, [], replace=False)

    def keep_demo_apart(self, synthetic: bool) -> None:
        self.folder.refuse_lost_log()
        if Ledger(self.folder).readings() and synthetic != self.folder.state.synthetic:
            held = "the synthetic demo corpus" if self.folder.state.synthetic else "real data"
            raise UsageError(f"{self.folder.root} holds {held}: name another lake with --lake")

    def _require_own_folders(self, *written: tables.Table) -> None:
        """Before the work, which can take hours."""
        for table in written:
            require_own_folder(self.folder.root, table)

    def _begin_lake(self, synthetic: bool) -> None:
        self._require_own_folders(tables.INGEST_LOG, *stages.RECORDS.tables)
        if self.folder.snapshot(tables.INGEST_LOG) is None:
            # A new log counts its readings from the start, so old builds would seem current.
            self.folder.state.stages.clear()
        self.folder.state.synthetic = synthetic
        if str(self.folder.root) not in self.folder.state.roots:
            self.folder.state.roots.append(str(self.folder.root))
        self.folder.save_state()

    def _keep_overrides(self, content: bytes) -> None:
        """A file that was typed or edited in the lake is set aside, and not overwritten."""
        file, state = self.folder.overrides_file, self.folder.state
        old = file.read_bytes() if file.exists() else content
        if old != content and (digest := _digest(old)) != state.overrides_digest:
            (file.parent / f"overrides-{digest[:8]}.csv").replace_bytes(old)
            step(f"Keeping the lake's edited overrides as overrides-{digest[:8]}.csv")
        file.replace_bytes(content)
        state.overrides_digest = _digest(content)
        self.folder.save_state()

    def _load(self, selections: list[Selection], replace: bool, force: bool) -> None:
        provenance = {"job": "ingest", "replace": replace}
        size = sum(file.size for selection in selections for file in selection.files_to_check())
        if replace:
            current_count = 0 if force else self._record_count(selections[0].source)
            with self.workspace(provenance, size) as workspace:
                loading.replace(self.folder, selections[0], workspace, current_count)
            return
        with ExitStack() as stack:
            lazy_workspace = cache(lambda: stack.enter_context(self.workspace(provenance, size)))
            loading.append(self.folder, selections, lazy_workspace, _commit_note(provenance))

    def _on_records(
        self, stage: Stage, settings: Settings, job: Callable[["Workspace", "DataFrame"], Summary]
    ) -> StageResult:
        records = self.records()
        last = self.folder.state.last_build(stage.name)
        is_wanted = last is not None and last.settings == settings and stage not in self._to_rebuild
        if last and is_wanted and stage.is_current(last, records.readings, self.folder):
            return StageResult(last, was_current=True)

        build = self._build(
            stage,
            records.readings,
            settings,
            records.tables,
            self.folder.built(tables.RECORDS, records).size_bytes(),
            lambda workspace: job(workspace, workspace.store.built(tables.RECORDS, records)),
        )
        return StageResult(build, was_current=False)

    def _build(
        self,
        stage: Stage,
        readings: stages.Readings,
        settings: Settings,
        inputs: dict[str, int],
        input_bytes: int,
        job: Callable[["Workspace"], Summary],
    ) -> Build:
        """The state file names a build only once all of its tables are written."""
        provenance = {"job": stage.name, "inputs": inputs, "settings": settings}
        self._require_own_folders(*stage.tables)
        with self.workspace(provenance, input_bytes) as workspace:
            summary = job(workspace)
        build = Build(
            digest=stage.digest(readings, settings),
            finished_at=now(),
            readings=stage.relevant(readings, settings),
            settings=dict(settings),
            inputs=inputs,
            tables={table.name: self.folder.latest(table).version for table in stage.tables},
            summary=summary,
            table_ids={
                table.name: self.folder.latest(table).table_id
                for table in (*stages.RECORDS.tables, *stage.tables)
            },
        )
        self._to_rebuild.discard(stage)
        self.folder.state.add_build(stage.name, build)
        self.folder.save_state()
        return build

    @contextmanager
    def workspace(self, provenance: dict[str, Any], input_bytes: int) -> Iterator["Workspace"]:
        from citelake.engine.workspace import open_workspace

        note = _commit_note(provenance)
        with open_workspace(self.folder, self._spark, note, input_bytes) as workspace:
            self._spark = workspace.spark
            yield workspace

    def _record_count(self, source: str) -> int:
        if self.folder.snapshot(tables.INGEST_LOG) is None:
            return 0
        return int(self.records().summary.get(source, {}).get("record_count", 0))

    def _require_sources(self, sources: Sequence[str]) -> None:
        present = Ledger(self.folder).readings()
        if missing := [source for source in sources if source not in present]:
            raise UsageError(
                f"{self.folder.root} has no {missing[0]}: its sources are "
                f"{', '.join(present) or 'none'}"
            )


def _commit_note(provenance: dict[str, Any]) -> str:
    return msgspec.json.encode({"citelake": __version__, **provenance}).decode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _read_overrides(file: Path) -> bytes:
    if not file.is_file():
        raise UsageError(f"no overrides file at {file}: check the path")
    content = file.read_bytes()
    parse_overrides(content, str(file))
    return content
