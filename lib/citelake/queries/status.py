"""Describe the state of a lake, from its state file and Delta logs alone."""

import shlex
from contextlib import closing
from typing import Any

import msgspec

from citelake.graph.stage import STAGE as GRAPH
from citelake.ingest.file_index import FileIndex
from citelake.ingest.stage import STAGE as RECORDS_STAGE
from citelake.ingest.upgrade import gain_of_rereading, has_older_files
from citelake.lake.data_files import read_rows
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import IngestLog, Outcome
from citelake.lake.state import FETCHED, Build
from citelake.pipeline.run_log import last_runs
from citelake.pipeline.stage import AnyStage, IngestNumbers
from citelake.schema.tables import REJECTS
from citelake.schema.web_tables import SELECTIONS
from citelake.stages import STAGES
from citelake.storage.location import Location

CURRENT, STALE, MISSING = "current", "stale", "missing"
_RUNS_SHOWN = 5


def lake_status(folder: LakeFolder) -> dict[str, Any]:
    """Return the status as plain data, which `status --json` prints as it is."""
    ingest_log = IngestLog(folder)
    ingest_numbers = ingest_log.ingest_numbers()
    stages = STAGES.with_optional([*folder.state.stages, *folder.state.edited_stages])
    stage_states = {stage.name: _stage_status(folder, stage, ingest_numbers) for stage in stages}
    table_states = {t.name: stage_states[s.name]["state"] for s in stages for t in s.outputs}
    listed: dict[str, str] = {}
    for stage in stages:
        # One that an earlier stage's command builds needs no mention while that is to be run.
        if (state := stage_states[stage.name]["state"]) != CURRENT and stage.built_by not in listed:
            listed[stage.name] = state
    return {
        "lake": str(folder.root),
        "format_version": folder.state.format_version,
        "synthetic": folder.state.synthetic,
        "stale": [name for name, state in listed.items() if state == STALE],
        "missing": [name for name, state in listed.items() if state == MISSING],
        "stages": stage_states,
        "build_number": _build_number(folder.state.last_build(GRAPH.name)),
        "kept": {
            name: {
                "kept_at": builds[FETCHED].finished_at,
                "build_number": _build_number(builds.get(GRAPH.name)),
                "stages": [stage for stage in builds if stage != FETCHED],
            }
            for name, builds in folder.state.kept.items()
        },
        "sources": source_counts(folder),
        "selections": read_rows(folder, SELECTIONS),
        "tables": {
            table.name: {
                "version": snapshot.version,
                "row_count": snapshot.row_count(),
                "size_bytes": snapshot.size_bytes(),
                "state": table_states.get(table.name, CURRENT),
            }
            for table in STAGES.tables
            if (snapshot := folder.snapshot(table))
        },
        "edited_stages": folder.state.edited_stages,
        "deleted_tables": folder.deleted_tables(),
        "runs": last_runs(folder, _RUNS_SHOWN),
        **_doubtful_files(folder, ingest_log),
    }


def _build_number(graph: Build | None) -> int | None:
    return GRAPH.summary_of(graph).build_number if graph else None


def _doubtful_files(folder: LakeFolder, ingest_log: IngestLog) -> dict[str, list[dict[str, Any]]]:
    """List the truncated files that still exist, and the sources that are worth rereading."""
    truncated, to_reread = [], []
    for source in ingest_log.ingest_numbers():
        if not (ingest_log.has_truncated_files(source) or has_older_files(ingest_log, source)):
            continue
        with closing(FileIndex(ingest_log.dump_files(source))) as index:
            truncated += [
                {"source": source, "path": file.found_at, "problem": file.problem}
                for file in index.current_files()
                if file.outcome == Outcome.TRUNCATED and not _is_gone(Location.parse(file.found_at))
            ]
            if gain := gain_of_rereading(source, index):
                command = ["citelake", "ingest", source, "--reread", "--lake", str(folder.root)]
                to_reread.append({"source": source, "gain": gain, "command": shlex.join(command)})
    return {"truncated_files": truncated, "to_reread": to_reread}


def _is_gone(file: Location) -> bool:
    return file.is_local and not file.exists()


def source_counts(folder: LakeFolder) -> dict[str, dict[str, int]]:
    """Count each source's records, those that have each main field, and its rejects."""
    build = folder.state.last_build("records")
    rejects = folder.snapshot(REJECTS)
    if build is None:
        return {}
    return {
        source: msgspec.structs.asdict(counts)
        | {"reject_count": rejects.row_count(source=source) if rejects else 0}
        for source, counts in sorted(RECORDS_STAGE.summary_of(build).by_source.items())
    }


def _stage_status(
    folder: LakeFolder, stage: AnyStage, ingest_numbers: IngestNumbers
) -> dict[str, Any]:
    build = folder.state.last_build(stage.name)
    if build is None:
        state = STALE if stage.name in folder.state.edited_stages else MISSING
        return {"state": state, "finished_at": None, "settings": None}
    is_current = STAGES.is_current(stage, folder, ingest_numbers, stage.settings_of(build))
    return {
        "state": CURRENT if is_current else STALE,
        "finished_at": build.finished_at,
        "settings": msgspec.json.decode(build.settings),
    }
