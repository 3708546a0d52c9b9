"""The state file: which versions of the tables make up each stage's completed builds."""

from typing import Any

import msgspec

from citelake.errors import CitelakeError
from citelake.lake.location import Location

FORMAT_VERSION = 1
STATE_FILE = "citelake.json"
BUILDS_KEPT = 2


class Build(msgspec.Struct, frozen=True):
    digest: str  # of the readings, the settings and the code version
    finished_at: str
    readings: dict[str, int]  # by source: the last ingest that this build has seen
    settings: dict[str, Any]
    inputs: dict[str, int]  # Delta versions of the tables read
    tables: dict[str, int]  # Delta versions of the tables written
    summary: dict[str, Any]

    def version_of(self, table: str) -> int:
        """The version that the build wrote or read."""
        return {**self.inputs, **self.tables}[table]


class State(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    synthetic: bool = False
    stages: dict[str, list[Build]] = msgspec.field(default_factory=dict)  # the newest first

    def last_build(self, stage: str) -> Build | None:
        return next(iter(self.stages.get(stage, [])), None)

    def add_build(self, stage: str, build: Build) -> None:
        self.stages[stage] = [build, *self.stages.get(stage, [])][:BUILDS_KEPT]


class _Header(msgspec.Struct):
    """The one field that every later format keeps."""

    format_version: int


def load_state(root: Location) -> State | None:
    file = root / STATE_FILE
    if not file.exists():
        return None
    content = file.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Header).format_version
        if version > FORMAT_VERSION:
            raise CitelakeError(
                f"{root} has format version {version}, and this citelake reads up to "
                f"{FORMAT_VERSION}: upgrade citelake"
            )
        return msgspec.json.decode(content, type=State)
    except msgspec.DecodeError as error:
        raise CitelakeError(
            f"{file} is damaged ({error}): delete it, and the next job rebuilds it from the log"
        ) from None


def save_state(root: Location, state: State) -> None:
    (root / STATE_FILE).replace_bytes(msgspec.json.format(msgspec.json.encode(state)) + b"\n")
