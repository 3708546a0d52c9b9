"""Runs the stages on a lake. Spark starts only when one of them has work to do."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from citelake import __version__
from citelake.errors import UsageError
from citelake.lake import tables
from citelake.lake.clock import now
from citelake.lake.folder import LakeFolder
from citelake.lake.location import Location
from citelake.lake.small_tables import write_rows
from citelake.lake.state import Build
from citelake.lake.vacuum import vacuum_lake
from citelake.pipeline import stages
from citelake.pipeline.config import Config
from citelake.pipeline.stages import Settings, Stage
from citelake.sources.ingest.ledger import Kind, Ledger
from citelake.sources.ingest.report import IngestReport, report_on
from citelake.sources.ingest.selection import select_files
from citelake.sources.lists.overrides import parse_overrides

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from citelake.lake.workspace import Workspace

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
        synthetic: bool = False,
    ) -> list[IngestReport]:
        self.keep_demo_apart(synthetic)
        ledger = Ledger(self.folder)
        selections = [
            select_files(source, where, {} if replace else ledger.files(source), self.folder.root)
            for source, where in paths.items()
        ]
        if to_read := [selection for selection in selections if selection.to_read]:
            from citelake.sources.ingest import job

            self._begin_lake(synthetic)
            size = sum(file.size for selection in to_read for file in selection.to_read)
            current_count = self._record_count(to_read[0].source) if replace and not force else 0
            with self.workspace({"job": "ingest", "replace": replace}, size) as workspace:
                if replace:
                    job.replace(workspace, to_read[0], ledger.next_reading(), current_count)
                else:
                    job.append(workspace, to_read, ledger.next_reading())
        self.records()
        ledger = Ledger(self.folder)
        return [report_on(selection, ledger.files(selection.source)) for selection in selections]

    def drop(self, source: str) -> None:
        from citelake.sources.ingest import job

        self._require_sources([source])
        with self.workspace({"job": "drop", "source": source}, 0) as workspace:
            job.drop(workspace, source)
        self.records()

    def compact(self) -> tuple[int, int]:
        """Returns the rows dropped from the log, and the bytes deleted. Nothing goes stale."""
        self.records()
        log, records = (self.folder.latest(table) for table in (tables.INGEST_LOG, tables.RECORDS))
        superseded = [
            source
            for source in sorted(log.partition_values("source"))
            if log.row_count(source=source, kind=Kind.VERSION) > records.row_count(source=source)
        ]
        if superseded:
            from citelake.sources.ingest import job

            with self.workspace({"job": "compact"}, log.size_bytes()) as workspace:
                job.compact(workspace, log, superseded)
        dropped_count = log.row_count() - self.folder.latest(tables.INGEST_LOG).row_count()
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

        from citelake.sources.ingest import job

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
            from citelake.links import job

            return job.run(workspace, records)

        return self._on_records(stages.DOMAINS, {}, count)

    def graph(self, exact_only: bool = False, new_overrides: Path | None = None) -> StageResult:
        """The lake keeps a copy of the overrides, which every later build applies."""
        file = self.folder.overrides_file
        if new_overrides:
            file.replace_bytes(_read_overrides(new_overrides))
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
        if Ledger(self.folder).readings() and synthetic != self.folder.state.synthetic:
            held = "the synthetic demo corpus" if self.folder.state.synthetic else "real data"
            raise UsageError(f"{self.folder.root} holds {held}: name another lake with --lake")

    def _begin_lake(self, synthetic: bool) -> None:
        if self.folder.snapshot(tables.INGEST_LOG) is None:
            # A new log counts its readings from the start, so old builds would seem current.
            self.folder.state.stages.clear()
        self.folder.state.synthetic = synthetic
        self.folder.save_state()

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
        )
        self._to_rebuild.discard(stage)
        self.folder.state.add_build(stage.name, build)
        self.folder.save_state()
        return build

    @contextmanager
    def workspace(self, provenance: dict[str, Any], input_bytes: int) -> Iterator["Workspace"]:
        from citelake.lake.workspace import open_workspace

        note = msgspec.json.encode({"citelake": __version__, **provenance}).decode()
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


def _read_overrides(file: Path) -> bytes:
    if not file.is_file():
        raise UsageError(f"no overrides file at {file}: check the path")
    content = file.read_bytes()
    parse_overrides(content, str(file))
    return content
