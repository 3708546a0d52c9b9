"""The jobs for Python programs and notebooks."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.domains.stage import STAGE as DOMAINS
from citelake.engine.choice import Engine
from citelake.errors import CitelakeError
from citelake.graph.stage import STAGE as GRAPH
from citelake.graph.stage import build_graph
from citelake.indicators.stage import STAGE as INDICATORS
from citelake.ingest.report import IngestReport
from citelake.lake.folder import LakeFolder
from citelake.outside.stage import STAGE as OUTSIDE
from citelake.overlap.stage import build_overlap
from citelake.pipeline.config import catalog_name, load_config, source_name
from citelake.pipeline.runner import Runner
from citelake.stages import STAGES, ingest_source, run_all, running
from citelake.storage.location import Location
from citelake.versions.stage import STAGE as VERSIONS

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyPath = str | os.PathLike[str]


class Pipeline:
    """Builds a lake, on your SparkSession if you give one. Each method is the command of its name.

    What is up to date is skipped. Read the results with `citelake.Lake`. `engine` is "spark",
    "embedded" or "auto"; by default, Spark runs the jobs wherever there is Java.
    """

    def __init__(
        self, lake: AnyPath, spark: "SparkSession | None" = None, *, engine: str | None = None
    ) -> None:
        self._root = Location.parse(lake)
        self._engine = Engine(engine, spark, prefers_spark=True)
        self._has_own_engine = spark is not None or engine is not None

    def run(self, config: AnyPath) -> None:
        """Ingests the dumps of a TOML config, and builds its stages. Its `lake` is ignored."""
        loaded = load_config(Path(config), STAGES.names)
        is_configured = loaded.engine and not self._has_own_engine
        engine = Engine(loaded.engine) if is_configured else self._engine
        with running(LakeFolder(self._root), engine) as runner:
            _raise_problems(run_all(runner, loaded)[0])

    def ingest(
        self,
        source: str,
        *paths: AnyPath,
        replace: bool = False,
        force: bool = False,
        reread: bool = False,
        catalog: bool = False,
    ) -> None:
        """Reads new and changed files. A bad file raises, after the rest has been committed."""
        if not paths and (replace or catalog or not reread):
            raise CitelakeError("ingest needs a path: name a file, folder, glob or URI")
        name = catalog_name(source) if catalog else source_name(source)
        flags = {"catalog": catalog, "replace": replace, "force": force, "reread": reread}
        with self._running() as runner:
            _raise_problems(ingest_source(runner, name, list(map(Location.parse, paths)), **flags))

    def overlap(self, sources: str | Iterable[str] | None = None) -> None:
        with self._running(must_exist=True) as runner:
            build_overlap(runner, sources or None)

    def domains(self) -> None:
        with self._running(must_exist=True) as runner:
            runner.build(DOMAINS)

    def graph(
        self,
        *,
        exact_only: bool = False,
        overrides: AnyPath | None = None,
        keep_state: bool = True,
        rebuild: bool = False,
    ) -> None:
        settings = {"exact_only": exact_only, "keep_state": keep_state}
        folder = LakeFolder(self._root).require_lake()
        with running(folder, self._engine, rebuild=[GRAPH] if rebuild else []) as runner:
            build_graph(runner, settings, Path(overrides) if overrides else None)

    def versions(self) -> None:
        with self._running(must_exist=True) as runner:
            runner.build(VERSIONS)

    def outside(self) -> None:
        with self._running(must_exist=True) as runner:
            runner.build(OUTSIDE)

    def indicators(self, *, by_family: bool = False) -> None:
        with self._running(must_exist=True) as runner:
            runner.build(INDICATORS, {"by_family": by_family})

    def _running(self, *, must_exist: bool = False) -> AbstractContextManager[Runner]:
        folder = LakeFolder(self._root).require_lake() if must_exist else LakeFolder(self._root)
        return running(folder, self._engine)


def _raise_problems(reports: Sequence[IngestReport]) -> None:
    if problems := [problem for report in reports for problem in report.problems]:
        count = sum(report.problem_count for report in reports)
        more = f" (and {count - 1:,} more)" if problems[1:] else ""
        raise CitelakeError(problems[0] + more)
