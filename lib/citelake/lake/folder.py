"""A lake as it lies in storage: its state file and its tables' logs. Starts no JVM."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyarrow import fs

from citelake.errors import UsageError
from citelake.lake.location import Location
from citelake.lake.lock import writer_lock
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import STATE_FILE, Build, State, load_state, save_state
from citelake.lake.tables import INGEST_LOG, Table


class LakeFolder:
    def __init__(self, root: Location) -> None:
        if root.info().type == fs.FileType.File:
            raise UsageError(f"{root} is a file: name a folder for the lake")
        if re.search("%[0-9a-fA-F]{2}", root.path):
            raise UsageError(f"{root} has a percent escape, which Delta misreads: rename it")
        self.root = root
        self.state = load_state(root) or State()

    @classmethod
    def existing(cls, root: Location) -> "LakeFolder":
        folder = cls(root)
        if folder.snapshot(INGEST_LOG) is None:
            raise UsageError(
                f"no lake at {root}: name one with --lake, or make one with "
                "`citelake ingest`, `citelake run` or `citelake demo`"
            )
        return folder

    @property
    def scratch_folder(self) -> Location:
        return self.root / "_citelake_scratch"

    @property
    def overrides_file(self) -> Location:
        return self.root / "overrides.csv"

    @property
    def link_pass_file(self) -> Location:
        return self.root / "link-pass.json"

    @property
    def report_file(self) -> Location:
        return self.root / "report.html"

    def snapshot(self, table: Table) -> Snapshot | None:
        """The newest version, which may belong to a build that did not complete."""
        return Snapshot.if_present(self.root / table.name)

    def latest(self, table: Table) -> Snapshot:
        return Snapshot(self.root / table.name)

    def built(self, table: Table, build: Build) -> Snapshot:
        return Snapshot(self.root / table.name, build.version_of(table.name))

    def require_build(self, stage: str) -> Build:
        build = self.state.last_build(stage)
        if build is None:
            raise UsageError(f"{self.root} has no {stage} yet: run `citelake {stage}` first")
        return build

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, and clear away scratch files, a killed writer's too."""
        is_new = self.root.is_local and not self.root.exists()
        with writer_lock(self.root):
            # Another writer may have finished since the state was loaded.
            self.state = load_state(self.root) or State()
            self.scratch_folder.remove_folder()
            try:
                yield
            finally:
                # A wrong call leaves no empty lake behind.
                is_unused = is_new and not (self.root / STATE_FILE).exists()
                (self.root if is_unused else self.scratch_folder).remove_folder()

    def save_state(self) -> None:
        save_state(self.root, self.state)
