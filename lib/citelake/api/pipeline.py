"""The jobs for Python programs and notebooks."""

import os
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from citelake.engine.choice import Engine
from citelake.errors import CitelakeError
from citelake.fetch.job import fetch
from citelake.fetch.selection import parse_selection
from citelake.ingest.report import IngestReport
from citelake.lake.folder import LakeFolder
from citelake.pipeline.config import catalog_name, load_config, source_name
from citelake.pipeline.stage import AnyStage, Summary
from citelake.runs import ingest_source, run_all, running
from citelake.stages import STAGES
from citelake.storage.location import Location
from citelake.web.contact import chosen_contact
from citelake.web.messages import Policy

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyPath = str | os.PathLike[str]


class Pipeline:
    """Builds a lake, on your SparkSession if you give one. Each method is the command of its name.

    What is up to date is skipped. Each stage has a method, such as `graph(exact_only=True)`, which
    returns a summary that you can `show()`. Read the tables with `citelake.Lake`. `engine` is
    "spark", "embedded" or "auto", as for the commands.
    """

    def __init__(
        self, lake: AnyPath, spark: "SparkSession | None" = None, *, engine: str | None = None
    ) -> None:
        self._root = Location.parse(lake)
        self._engine = Engine(engine, spark)
        self._has_own_engine = spark is not None or engine is not None

    def run(self, config: AnyPath) -> None:
        """Ingests the dumps of a TOML config, and builds its stages. Its `lake` is ignored."""
        loaded = load_config(Path(config), STAGES)
        is_configured = loaded.engine and not self._has_own_engine
        engine = Engine(loaded.engine) if is_configured else self._engine
        with running(LakeFolder(self._root), engine, "run") as runner:
            result = run_all(runner, loaded)
            _raise_first([problem for one in result.fetches for problem in one.problems])
            _raise_problems(result.ingests)

    def fetch(self, source: str, **selection: Any) -> None:
        """Takes the command's flags by name, as in `fetch("crossref", issn="0002-8282")`.

        If it has to stop, it raises after what has come has been ingested.
        """
        parsed = parse_selection({"source": source, **selection})
        with running(LakeFolder(self._root), self._engine, "fetch") as runner:
            _raise_first(fetch(runner, parsed, Policy(chosen_contact())).problems)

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
        with running(LakeFolder(self._root), self._engine, "ingest") as runner:
            _raise_problems(ingest_source(runner, name, list(map(Location.parse, paths)), **flags))

    if TYPE_CHECKING:

        def __getattr__(self, stage: str) -> Callable[..., Summary]: ...


def _stage_method(stage: AnyStage) -> Callable[..., Summary]:
    """Makes a method that takes the stage's settings, and `rebuild`."""
    declared = stage.settings.declared()
    kind = Parameter.POSITIONAL_OR_KEYWORD
    signature = Signature(
        [
            Parameter("self", kind),
            *(Parameter(one.name, kind, default=one.default) for one in declared),
            Parameter("rebuild", Parameter.KEYWORD_ONLY, default=False),
        ]
    )

    def method(self: Pipeline, *arguments: Any, rebuild: bool = False, **keywords: Any) -> Summary:
        settings = stage.settings.parse(signature.bind(self, *arguments, **keywords).arguments)
        folder = LakeFolder(self._root).require_lake()
        to_rebuild = [stage] if rebuild else []
        with running(folder, self._engine, stage.name, rebuild=to_rebuild) as runner:
            results = runner.build_all(STAGES.of_command(stage), {stage: settings})
        return stage.summary_of(next(one.build for one in results if one.stage is stage))

    method.__name__, method.__qualname__ = stage.name, f"Pipeline.{stage.name}"
    meanings = "".join(f"\n{one.name}: {one.help}" for one in declared)
    method.__doc__ = f"{stage.help[0].upper()}{stage.help[1:]}.\n{meanings}"
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


def _raise_problems(reports: Sequence[IngestReport]) -> None:
    problems = [problem for report in reports for problem in report.problems]
    _raise_first(problems, sum(report.problem_count for report in reports))


def _raise_first(problems: Sequence[str], total: int = 0) -> None:
    if problems:
        more = f" (and {max(total, len(problems)) - 1:,} more)" if problems[1:] else ""
        raise CitelakeError(problems[0] + more)


for _stage in STAGES:
    if not _stage.built_by:
        setattr(Pipeline, _stage.name, _stage_method(_stage))
