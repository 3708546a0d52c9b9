"""The jobs for Python programs and notebooks."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.errors import CitelakeError
from citelake.ingest.report import IngestReport
from citelake.lake.folder import LakeFolder
from citelake.pipeline.config import load_config, source_name, source_names
from citelake.pipeline.runner import Runner
from citelake.storage.location import Location

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyPath = str | os.PathLike[str]


class Pipeline:
    """Builds a lake, on your SparkSession if you give one. Each method is the command of its name.

    What is up to date is skipped. Read the results with `citelake.Lake`.
    """

    def __init__(self, lake: AnyPath, spark: "SparkSession | None" = None) -> None:
        self._root, self._spark = Location.parse(lake), spark

    def run(self, config: AnyPath) -> None:
        """Everything that a TOML file lists, into this lake, whichever the file names."""
        loaded = load_config(Path(config))
        with self._running() as runner:
            _raise_problems(runner.run(loaded).ingest)

    def ingest(
        self,
        source: str,
        *paths: AnyPath,
        replace: bool = False,
        force: bool = False,
        reread: bool = False,
    ) -> None:
        """A truncated or stray file raises CitelakeError, after the rest has been committed."""
        if not paths and (replace or not reread):
            raise CitelakeError("ingest needs a path: name a file, folder, glob or URI")
        where = {source_name(source): list(map(Location.parse, paths))}
        with self._running() as runner:
            _raise_problems(runner.ingest(where, replace=replace, force=force, reread=reread))

    def overlap(self, sources: str | Iterable[str] | None = None) -> None:
        with self._running(must_exist=True) as runner:
            runner.overlap(source_names(sources) if sources else None)

    def domains(self) -> None:
        with self._running(must_exist=True) as runner:
            runner.domains()

    def graph(self, *, exact_only: bool = False, overrides: AnyPath | None = None) -> None:
        with self._running(must_exist=True) as runner:
            runner.graph(exact_only, Path(overrides) if overrides else None)

    @contextmanager
    def _running(self, *, must_exist: bool = False) -> Iterator[Runner]:
        folder = LakeFolder.existing(self._root) if must_exist else LakeFolder(self._root)
        with folder.writing():
            yield Runner(folder, self._spark)


def _raise_problems(reports: Sequence[IngestReport]) -> None:
    if problems := [problem for report in reports for problem in report.problems]:
        count = sum(report.problem_count for report in reports)
        more = f" (and {count - 1:,} more)" if problems[1:] else ""
        raise CitelakeError(problems[0] + more)
