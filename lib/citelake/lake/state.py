"""The state file: which versions of the tables make up each stage's completed builds."""

import hashlib
from itertools import chain

import msgspec

from citelake.errors import CitelakeError
from citelake.storage.location import Location

FORMAT_VERSION = 3
STATE_FILE = "citelake.json"
BUILDS_KEPT = 2
# Among the builds that have a name, the entry for the tables that no stage writes.
FETCHED = "fetched"


class Build(msgspec.Struct, frozen=True, omit_defaults=True, rename={"ingest_numbers": "readings"}):
    """One completed run of a stage."""

    digest: str  # of all that decides its rows
    finished_at: str
    ingest_numbers: dict[str, int]  # as `IngestLog.ingest_numbers` gave them
    settings: msgspec.Raw  # JSON, which only the stage reads
    inputs: dict[str, int]  # Delta versions of the tables read
    tables: dict[str, int]  # Delta versions of the tables written
    summary: msgspec.Raw
    # Delta's ids of those tables: one that is deleted and made again counts from version 0 anew.
    table_ids: dict[str, str] = msgspec.field(default_factory=dict)
    # Of the files and tables that it read, and that no stage writes.
    input_digests: dict[str, str] = msgspec.field(default_factory=dict)

    def version_of(self, table: str) -> int:
        """The version that the build wrote or read."""
        return {**self.inputs, **self.tables}[table]


class State(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    synthetic: bool = False
    stages: dict[str, list[Build]] = msgspec.field(default_factory=dict)  # the newest first
    checksums: dict[str, str] = msgspec.field(default_factory=dict)  # of each stage's builds
    edited_stages: list[str] = msgspec.field(default_factory=list)  # whose builds were dropped
    tables: list[str] = msgspec.field(default_factory=list)  # all that the lake has had
    roots: list[str] = msgspec.field(default_factory=list)  # where the lake lay at its ingests
    overrides_digest: str | None = None  # of the file as citelake last wrote it
    # By source: an ingest that changed no record, and the earlier one whose number stands for it.
    unchanged_ingests: dict[str, tuple[int, int]] = msgspec.field(default_factory=dict)
    # By source: the last of those ingests that changed a figure other than its date.
    figure_ingests: dict[str, int] = msgspec.field(default_factory=dict)
    is_free_of_keys: bool = False  # whether it is known to hold no endpoint's API key
    # By source: the number of the ingest that last replaced it, or the log's version at its drop.
    replaced_sources: dict[str, int] = msgspec.field(default_factory=dict)
    # By the name that `keep` gave them, and then by stage.
    kept: dict[str, dict[str, Build]] = msgspec.field(default_factory=dict)

    def last_build(self, stage: str) -> Build | None:
        return next(iter(self.stages.get(stage, [])), None)

    def all_builds(self) -> list[Build]:
        """Lists the builds that must stay readable: the last ones, and those with a name."""
        named = (builds.values() for builds in self.kept.values())
        return list(chain(*self.stages.values(), *named))

    def add_build(self, stage: str, build: Build) -> None:
        self.stages[stage] = [build, *self.stages.get(stage, [])][:BUILDS_KEPT]
        self.edited_stages = [name for name in self.edited_stages if name != stage]


class _Header(msgspec.Struct):
    """The one field that every later format keeps."""

    format_version: int


def load_state(root: Location) -> State:
    """Reads the state file. Builds that were edited by hand are dropped, and so run again."""
    file = root / STATE_FILE
    if not file.exists():
        return State()
    content = file.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Header).format_version
        if version > FORMAT_VERSION:
            raise CitelakeError(
                f"{root} has format version {version}, and this citelake reads up to "
                f"{FORMAT_VERSION}: upgrade citelake"
            )
        state = msgspec.json.decode(content, type=State)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise CitelakeError(
            f"{file} is damaged ({error}): delete it, and the next job rebuilds it from the log"
        ) from None
    # Format 1 has no checksums.
    if state.checksums or version != 1:
        _drop_edited_builds(state)
    return state


def save_state(root: Location, state: State) -> None:
    """Writes the state in the present format. Every field that format 1 lacks has a default."""
    state.format_version = FORMAT_VERSION
    state.checksums = {stage: _checksum(builds) for stage, builds in state.stages.items()}
    (root / STATE_FILE).replace_bytes(msgspec.json.format(msgspec.json.encode(state)) + b"\n")


def _drop_edited_builds(state: State) -> None:
    for stage in sorted(state.stages.keys() | state.checksums.keys()):
        if state.checksums.get(stage) != _checksum(state.stages.get(stage, [])):
            state.stages.pop(stage, None)
            state.edited_stages.append(stage)


def _checksum(builds: list[Build]) -> str:
    as_stored = msgspec.json.decode(msgspec.json.encode(builds))
    return hashlib.sha256(msgspec.json.encode(as_stored, order="sorted")).hexdigest()[:16]
