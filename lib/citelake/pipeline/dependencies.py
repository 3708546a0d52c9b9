"""How stages depend on each other, and so which builds are stale. Starts no JVM."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from citelake.errors import CitelakeError
from citelake.lake.state import Build
from citelake.pipeline.settings import Settings
from citelake.pipeline.stage import AnyStage, IngestNumbers
from citelake.schema.run_table import RUNS
from citelake.schema.tables import INGEST_LOG, RECORDS, Table
from citelake.schema.web_tables import WEB_TABLES

if TYPE_CHECKING:
    from citelake.lake.folder import LakeFolder
    from citelake.lake.snapshot import Snapshot


class Stages:
    def __init__(self, stages: Iterable[AnyStage]) -> None:
        self._stages = list(stages)
        self.names = tuple(stage.name for stage in self._stages)
        self.producers = {table: stage for stage in self._stages for table in stage.outputs}
        self.tables: tuple[Table, ...] = (*self.producers, INGEST_LOG, *WEB_TABLES, RUNS)

    def __iter__(self) -> Iterator[AnyStage]:
        return iter(self._stages)

    def with_optional(self, names: Collection[str]) -> list[AnyStage]:
        """The stages that are not optional, and those of these names."""
        return [stage for stage in self if not stage.is_optional or stage.name in names]

    def of_command(self, stage: AnyStage) -> list[AnyStage]:
        """The stage, and those that have its command for their own."""
        return [stage, *(other for other in self if other.built_by == stage.name)]

    def upstream(self, stage: AnyStage, settings: Settings | None = None) -> list[AnyStage]:
        """The stages that write what it reads, with these settings or the default ones."""
        inputs = set(stage.inputs_with(settings or stage.settings()))
        return [other for other in self if inputs.intersection(other.outputs)]

    def other_inputs(self, stage: AnyStage, folder: LakeFolder) -> dict[Table, Snapshot | None]:
        """Opens the inputs that neither a stage nor an ingest writes. An empty one is None."""
        tables = (one for one in stage.inputs if one not in (*self.producers, INGEST_LOG))
        snapshots = {table: folder.snapshot(table) for table in tables}
        return {table: one if one and len(one.files) else None for table, one in snapshots.items()}

    def input_digests(self, stage: AnyStage, folder: LakeFolder) -> dict[str, str]:
        """Digests of its other inputs and its files, since no build says when those change."""
        digests = {
            table.name: digest_of(" ".join(sorted(snapshot.files["path"].to_pylist())).encode())
            for table, snapshot in self.other_inputs(stage, folder).items()
            if snapshot
        }
        files = (file for file in stage.input_files(folder) if file.exists())
        digests |= stage.input_states(folder)
        return digests | {file.name: digest_of(file.read_bytes()) for file in files}

    def digest(
        self,
        stage: AnyStage,
        folder: LakeFolder,
        ingests: IngestNumbers,
        settings: Settings,
        input_digests: dict[str, str] | None = None,
    ) -> str:
        """A digest of all that decides the stage's rows. By default, the inputs are today's."""
        ingests = stage.relevant(ingests, settings)
        if input_digests is None:
            input_digests = self.input_digests(stage, folder)
        upstream = [
            self.digest(other, folder, ingests, other.last_settings(folder))
            for other in self.upstream(stage, settings)
        ]
        schemas = [table.layout for table in stage.outputs]
        parts = [ingests, settings.as_stored(), input_digests, stage.revision, schemas, upstream]
        return digest_of(msgspec.json.encode(parts, order="sorted"))

    def is_current(
        self, stage: AnyStage, folder: LakeFolder, ingests: IngestNumbers, settings: Settings
    ) -> bool:
        last = folder.state.last_build(stage.name)
        if last is None or last.digest != self.digest(stage, folder, ingests, settings):
            return False
        is_newest = all(folder.is_as_built(table, last) for table in stage.outputs)
        inputs = (folder.state.last_build(other.name) for other in self.upstream(stage, settings))
        is_of_last_inputs = all(build and self.agree(last, build) for build in inputs)
        return is_newest and is_of_last_inputs and self._is_whole(stage, last, folder)

    def agree(self, first: Build, second: Build) -> bool:
        """Whether two builds have the same version of each table that both wrote or read.

        `records` is compared by its sources' ingests instead, since a stage may read only some.
        So is the log, which `compact` rewrites.
        """
        shared = {*first.inputs, *first.tables} & {*second.inputs, *second.tables}
        shared -= {one.name for one in (INGEST_LOG, *self.producers[RECORDS].outputs)}
        return all(
            first.version_of(name) == second.version_of(name)
            and first.table_ids.get(name) == second.table_ids.get(name)
            for name in shared
        )

    def problem_with(self, stage: AnyStage, folder: LakeFolder, build: Build) -> str | None:
        """Says why a new build cannot go on from this one."""
        as_then = (build.ingest_numbers, stage.settings_of(build), build.input_digests)
        if build.digest != self.digest(stage, folder, *as_then):
            return "another version of citelake or of its model made the last build"
        if not self._is_whole(stage, build, folder):
            return "a table of the last build is missing"
        return None

    def _is_whole(self, stage: AnyStage, build: Build, folder: LakeFolder) -> bool:
        """Whether all that the build wrote and read is there."""
        try:
            for one in (stage, *self.upstream(stage, stage.settings_of(build))):
                for table in one.outputs:
                    folder.built(table, build)
        except CitelakeError:
            return False
        return True


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
