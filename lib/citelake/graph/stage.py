"""Declares the stage that builds the graph, and keeps a copy of its overrides in the lake."""

import hashlib
from pathlib import Path

from citelake.errors import UsageError
from citelake.lake.folder import LakeFolder
from citelake.lists.overrides import parse_overrides
from citelake.matching.model import model_digest
from citelake.pipeline.runner import Runner, StageResult
from citelake.pipeline.stage import Settings, Stage, StageRun, Summary
from citelake.progress import step
from citelake.schema import tables


def build_graph(runner: Runner, settings: Settings, new_overrides: Path | None) -> StageResult:
    if new_overrides:
        store_overrides(runner.folder, read_overrides(new_overrides))
    elif (stored := runner.folder.overrides_file).exists():
        parse_overrides(stored.read_bytes(), str(stored))  # a mistake shows before Spark starts
    return runner.build(STAGE, settings)


def read_overrides(file: Path) -> bytes:
    """Check an overrides file and return its content."""
    if not file.is_file():
        raise UsageError(f"no overrides file at {file}: check the path")
    content = file.read_bytes()
    parse_overrides(content, str(file))
    return content


def store_overrides(folder: LakeFolder, content: bytes) -> None:
    """Save the overrides for later builds, and back up a file that was edited in the lake."""
    file, state = folder.overrides_file, folder.state
    old = file.read_bytes() if file.exists() else content
    if old != content and (digest := _digest(old)) != state.overrides_digest:
        (file.parent / f"overrides-{digest[:8]}.csv").replace_bytes(old)
        step(f"Keeping the lake's edited overrides as overrides-{digest[:8]}.csv")
    file.replace_bytes(content)
    state.overrides_digest = _digest(content)
    folder.save_state()


def _stored_settings(folder: LakeFolder) -> Settings:
    file = folder.overrides_file
    return {"overrides": _digest(file.read_bytes())} if file.exists() else {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _job(run: StageRun) -> Summary:
    from citelake.graph.job import build

    return build(run)


STAGE = Stage(
    "graph",
    revision=f"6, with the model {model_digest()}",
    inputs=(tables.RECORDS,),
    outputs=(
        *(tables.WORKS, tables.WORK_IDENTIFIERS, tables.MATCHES),
        *(tables.CITATIONS, tables.CITED_BY, tables.WORK_KEYS, tables.WORK_NOTICES),
        *(tables.REFERENCE_LINKS, tables.TEXT_KEYS),
    ),
    job=_job,
    command="graph",
    defaults={"exact_only": False, "keep_state": True},
    stored_settings=_stored_settings,
)
