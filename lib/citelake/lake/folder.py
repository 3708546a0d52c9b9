"""A lake as it lies in storage: its state file and its tables' logs. Starts no JVM."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from citelake.errors import CitelakeError, UsageError
from citelake.lake.lock import LOCK_FILES, confirm_lock, writer_lock
from citelake.lake.snapshot import Snapshot
from citelake.lake.state import STATE_FILE, Build, load_state, save_state
from citelake.schema.tables import INGEST_LOG, Table
from citelake.storage.location import Location

HARVEST_FOLDER = "harvest"
FETCHED_FOLDER = "fetched"
_SCRATCH = "_citelake_scratch"


class LakeFolder:
    def __init__(self, root: Location) -> None:
        if root.is_file():
            raise UsageError(f"{root} is a file: name a folder for the lake")
        self.root = root
        self.state = load_state(root)
        self.scratch_folder = root / _SCRATCH / uuid.uuid4().hex
        self.overrides_file = root / "overrides.csv"
        self.link_pass_file = root / "link-pass.json"
        # Parts of large streams, which a killed ingest leaves for the next.
        self.staging_folder = root / "_citelake_staging"
        self.fetched_folder = root / FETCHED_FOLDER
        self.fetch_progress_folder = self.fetched_folder / "_progress"
        self.replacement_file = root / "_citelake_replacement.json"
        self.running_file = root / "_citelake_running.json"
        self.report_file = root / "report.html"

    def require_lake(self) -> "LakeFolder":
        if self.snapshot(INGEST_LOG) is None:
            self.refuse_lost_log()
            raise UsageError(
                f"no lake at {self.root}: name one with --lake, or make one with "
                "`citelake ingest`, `citelake run` or `citelake demo`"
            )
        return self

    @property
    def loose_files(self) -> list[Location]:
        """The files that citelake keeps beside the tables."""
        own = [self.overrides_file, self.link_pass_file, self.replacement_file, self.report_file]
        return [self.root / STATE_FILE, self.running_file, *own]

    def snapshot(self, table: Table) -> Snapshot | None:
        """Opens the table's newest version, which may belong to a build that did not complete."""
        return Snapshot.if_present(self.root / table.name)

    def latest(self, table: Table) -> Snapshot:
        return Snapshot(self.root / table.name)

    def is_newest(self, table: Table, version: int) -> bool:
        """Whether the table has this version and no later one. Quicker than reading its log."""
        log = self.root / table.name / "_delta_log"
        return (log / f"{version:020}.json").exists() and not (
            log / f"{version + 1:020}.json"
        ).exists()

    def built(self, table: Table, build: Build, *, for_look_ups: bool = False) -> Snapshot:
        """Opens the version that a build wrote or read. Raises unless all of it is still there.

        An object store is not listed for look-ups: they notice if a file that they need is gone.
        """
        is_checked = self.root.is_local or not for_look_ups
        with suppress(CitelakeError, KeyError):
            snapshot = Snapshot(self.root / table.name, build.version_of(table.name))
            is_same_table = build.table_ids.get(table.name) in (None, snapshot.table_id)
            if is_same_table and not (is_checked and snapshot.missing_files()):
                return snapshot
        raise CitelakeError(
            f"the table {table.name} of the build of {build.finished_at} was deleted, cut short "
            "or compacted away: open the lake again, after any jobs that `citelake status` names"
        )

    def is_as_built(self, table: Table, build: Build) -> bool:
        """Whether the table holds what the build wrote, and not a half-done later build."""
        latest = self.snapshot(table)
        return latest is not None and latest.has_data_of(build.tables.get(table.name, -1))

    def deleted_tables(self) -> list[str]:
        """Lists the tables that the lake has had, and that are gone or have lost data."""
        had = {name for builds in self.state.stages.values() for b in builds for name in b.tables}
        had.update(self.state.tables)
        snapshots = {name: Snapshot.if_present(self.root / name) for name in sorted(had)}
        return [name for name, one in snapshots.items() if one is None or one.missing_files()]

    def refuse_lost_log(self) -> None:
        """Refuses a lake whose log was deleted, since a new log would empty every table."""
        records = self.state.last_build("records")
        if records and records.ingest_numbers and self.snapshot(INGEST_LOG) is None:
            raise UsageError(
                f"{self.root} has lost its table ingest_log: restore it, or delete {STATE_FILE} "
                "and ingest every dump again"
            )

    def refuse_as_output(self, out: Location) -> None:
        """Refuses a place among the files that make up the lake. Only its report may be written."""
        if not str(out).startswith(f"{self.root}/"):
            return
        name = str(out).removeprefix(f"{self.root}/").partition("/")[0]
        is_in_table = (self.root / name / "_delta_log").exists()
        others = (file for file in self.loose_files if file != self.report_file)
        if (
            is_in_table
            or name in (HARVEST_FOLDER, FETCHED_FOLDER)
            or any(map(out.is_same_file, others))
        ):
            raise UsageError(f"{out} is part of the lake: write somewhere else")

    def require_build(self, stage: str) -> Build:
        build = self.state.last_build(stage)
        self.refuse_edited(stage)
        if build is None:
            raise UsageError(f"{self.root} has no {stage} yet: run `citelake {stage}` first")
        return build

    def refuse_edited(self, stage: str) -> None:
        if stage in self.state.edited_stages:
            raise UsageError(
                f"{self.root / STATE_FILE} was edited, and its builds of {stage} cannot be "
                "trusted: run the jobs that `citelake status` names"
            )

    @contextmanager
    def writing(self, tables: Iterable[Table] = ()) -> Iterator[None]:
        """Holds the lock, and clears away scratch files, a killed writer's too."""
        is_new = self.root.is_local and not self.root.exists()
        with writer_lock(self.root):
            # Another writer may have finished since the state was loaded.
            self.state = load_state(self.root)
            self.scratch_folder.parent.remove_folder()
            try:
                yield
                self._note_tables(tables)
            finally:
                # Only our own, in case another job has taken the lake over.
                self.scratch_folder.remove_folder()
                self.scratch_folder.parent.remove_if_empty()
                if is_new and not (self.root / STATE_FILE).exists():
                    self._remove_if_empty()

    def save_state(self) -> None:
        confirm_lock(self.root)
        save_state(self.root, self.state)

    def _note_tables(self, tables: Iterable[Table]) -> None:
        """Records new tables in the state, so that any deleted table is noticed."""
        new = [t.name for t in tables if t.name not in self.state.tables and self.snapshot(t)]
        if new:
            self.state.tables += new
            self.save_state()

    def _remove_if_empty(self) -> None:
        """Removes the folder that a wrong call has made."""
        for name in LOCK_FILES:
            (self.root / name).remove_file()
        self.root.remove_if_empty()
