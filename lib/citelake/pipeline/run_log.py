"""Keeps the table `runs`. No job's result depends on it, and it needs no engine."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
import pyarrow as pa

from citelake import __version__
from citelake.clock import now
from citelake.console import warn
from citelake.errors import CitelakeError, UsageError, is_interrupt
from citelake.identifiers.credentials import (
    PLACEHOLDER,
    Secrets,
    is_secret_name,
    text_without_secrets,
)
from citelake.lake.data_files import COMMITTED, Row, read_rows, write_rows
from citelake.lake.folder import LakeFolder
from citelake.lake.lock import confirm_lock
from citelake.lake.own_files import require_own_folders
from citelake.lake.state import STATE_FILE
from citelake.schema.arrow import conform
from citelake.schema.run_table import RUNS, Work
from citelake.storage.listed_files import files_below

_MAX_PROBLEM_LENGTH = 500
_LOG_FILE = re.compile(r"([0-9]{20})\.(json|checkpoint\.parquet)")


class RunLog:
    """Gathers the row of one job, which holds the lake's lock."""

    def __init__(self, folder: LakeFolder) -> None:
        self._folder = folder
        self._stages: list[Work] = []
        self._problem: str | None = None

    @contextmanager
    def job(self, name: str | None) -> Iterator[None]:
        """Writes the row when the block ends. If it is killed, the next job writes it."""
        row: Row = dict.fromkeys(RUNS.column_names)
        row |= {"job": name, "outcome": "killed", "started_at": now(), "release": __version__}
        with self._warning_only():
            self._begin(row)
        whole, error = Work("job"), None
        try:
            with self._measured(whole):
                yield
        except BaseException as raised:
            error = raised
            raise
        finally:
            with self._warning_only():
                self._end(row, whole, error)

    @contextmanager
    def stage(
        self, name: str, input_bytes: int | None = None, input_row_count: int | None = None
    ) -> Iterator[Work]:
        work = Work(name, input_bytes=input_bytes, input_row_count=input_row_count)
        self._stages.append(work)
        with self._measured(work):
            yield work

    def note_input(self, row_count: int) -> None:
        """Adds to the rows that the last stage has read, for one that learns them as it goes."""
        work = self._stages[-1]
        work.input_row_count = (work.input_row_count or 0) + row_count

    def note_problems(self, problems: Sequence[str]) -> None:
        """Any problem leaves the job done only in part."""
        self._problem = self._problem or next(iter(problems), None)

    @contextmanager
    def _measured(self, work: Work) -> Iterator[None]:
        committed = COMMITTED[self._folder.root]
        start, before = time.monotonic(), committed.copy()
        try:
            yield
        finally:
            work.seconds = round(time.monotonic() - start, 3)
            work.output_row_count = committed["rows"] - before["rows"]
            work.output_bytes = committed["bytes"] - before["bytes"]

    @contextmanager
    def _warning_only(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warn(f"the table runs may lack a job: {_describe(error)}")

    def _begin(self, row: Row) -> None:
        file = self._folder.running_file
        left = file.read_bytes() if file.exists() else None
        file.replace_bytes(msgspec.json.encode(row), syncs=False)
        if left:
            self._append(dict.fromkeys(RUNS.column_names) | msgspec.json.decode(left))

    def _end(self, row: Row, whole: Work, error: BaseException | None) -> None:
        # If another job has taken the lake over, the file is now that job's.
        confirm_lock(self._folder.root)
        self._folder.running_file.remove_file()
        if isinstance(error, UsageError) and not whole.output_row_count:
            return  # a wrong call changes nothing
        if error is None:
            outcome, problem = "partial" if self._problem else "done", self._problem
        elif is_interrupt(error) or isinstance(error, SystemExit):
            outcome, problem = "interrupted", None
        else:
            outcome, problem = "failed", _describe(error)
        ending = {
            "outcome": outcome,
            "problem": problem and _storable(problem),
            "finished_at": now(),
            "seconds": whole.seconds,
            "engine": next((one.engine for one in reversed(self._stages) if one.engine), None),
            "output_row_count": whole.output_row_count,
            "output_bytes": whole.output_bytes,
            "stages": msgspec.to_builtins(self._stages),
        }
        self._append(row | ending)

    def _append(self, row: Row) -> None:
        # A first job that ends before it has made a lake leaves nothing behind.
        if (self._folder.root / STATE_FILE).exists():
            stored = self._folder.snapshot(RUNS)
            number = stored.row_count() + 1 if stored else 1
            write_rows(self._folder.root, RUNS, [row | {"number": number}], replace=False)


def last_runs(folder: LakeFolder, count: int) -> list[Row]:
    """Reads the newest rows, in order. A table that is damaged or someone else's has none."""
    with suppress(CitelakeError, OSError, pa.ArrowInvalid):
        require_own_folders(folder.root, [RUNS])
        if (stored := folder.snapshot(RUNS)) and len(stored.files):
            paths = stored.require_whole().files.sort_by("max.number")["path"].to_pylist()
            parts = (stored.open(stored.data_file(path)).read() for path in paths[-count:])
            rows = [row for part in parts for row in conform(part, RUNS.arrow_schema).to_pylist()]
            return rows[-count:]
    return []


def compact_runs(folder: LakeFolder) -> None:
    """Merges the file and the commit that each job has left. No build needs an older version."""
    if len(last_runs(folder, 2)) < 2:
        return
    rows = sorted(read_rows(folder, RUNS), key=lambda row: row["number"])
    write_rows(folder.root, RUNS, rows, replace=True)
    merged = folder.latest(RUNS)
    merged.delta_table.create_checkpoint()
    for file in files_below(merged.folder / "_delta_log"):
        if (found := _LOG_FILE.fullmatch(file.location.name)) and int(found[1]) < merged.version:
            file.location.remove_file()


def _describe(error: BaseException) -> str:
    """Other libraries' messages may quote anything, such as settings and requests."""
    if isinstance(error, CitelakeError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return type(error).__name__


def _storable(problem: str) -> str:
    # A store's refusal may quote the credentials.
    for name, value in os.environ.items():
        if value and name.startswith("AWS_") and is_secret_name(name):
            problem = problem.replace(value, PLACEHOLDER)
    problem = text_without_secrets(Secrets([problem]).hide(problem))
    # A file's name need not be UTF-8.
    return problem.encode(errors="backslashreplace").decode()[:_MAX_PROBLEM_LENGTH]
