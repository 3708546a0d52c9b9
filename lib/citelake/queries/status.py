"""The state of a lake, from its state file and Delta logs alone."""

import shlex
from contextlib import closing
from typing import Any

from citelake.ingest.file_index import FileIndex
from citelake.ingest.rereading import gain_of_rereading
from citelake.lake.folder import LakeFolder
from citelake.lake.ingest_log import Ledger, Outcome
from citelake.pipeline import stages
from citelake.schema import tables
from citelake.schema.web_tables import ALL_TABLES
from citelake.storage.location import Location

CURRENT, STALE, MISSING = "current", "stale", "missing"


def lake_status(folder: LakeFolder) -> dict[str, Any]:
    """Plain data, which `status --json` prints as it is."""
    ledger = Ledger(folder)
    readings = ledger.readings()
    stage_states = {stage.name: _stage_status(folder, stage, readings) for stage in stages.STAGES}
    table_states = {
        table.name: stage_states[stage.name]["state"]
        for stage in stages.STAGES
        for table in stage.tables
    }
    return {
        "lake": str(folder.root),
        "format_version": folder.state.format_version,
        "synthetic": folder.state.synthetic,
        "stale": [name for name, stage in stage_states.items() if stage["state"] == STALE],
        "missing": [name for name, stage in stage_states.items() if stage["state"] == MISSING],
        "stages": stage_states,
        "sources": source_counts(folder),
        "tables": {
            table.name: {
                "version": snapshot.version,
                "row_count": snapshot.row_count(),
                "size_bytes": snapshot.size_bytes(),
                "state": table_states.get(table.name, CURRENT),
            }
            for table in ALL_TABLES
            if (snapshot := folder.snapshot(table))
        },
        "edited_stages": folder.state.edited_stages,
        "deleted_tables": folder.deleted_tables(),
        **_doubtful_files(folder, ledger),
    }


def _doubtful_files(folder: LakeFolder, ledger: Ledger) -> dict[str, list[dict[str, Any]]]:
    """The truncated files that are still there, and the sources that gain from a new reading."""
    truncated, to_reread = [], []
    for source in filter(ledger.has_doubtful_files, ledger.readings()):
        with closing(FileIndex(ledger.dump_files(source))) as index:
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
    """By source, the records, how many have each main field, and the rejects."""
    build = folder.state.last_build(stages.RECORDS.name)
    rejects = folder.snapshot(tables.REJECTS)
    if build is None:
        return {}
    return {
        source: {**counts, "reject_count": rejects.row_count(source=source) if rejects else 0}
        for source, counts in sorted(build.summary.items())
    }


def _stage_status(
    folder: LakeFolder, stage: stages.Stage, readings: stages.Readings
) -> dict[str, Any]:
    build = folder.state.last_build(stage.name)
    if build is None:
        state = STALE if stage.name in folder.state.edited_stages else MISSING
        return {"state": state, "finished_at": None, "settings": None}
    return {
        "state": CURRENT if stage.is_current(build, readings, folder) else STALE,
        "finished_at": build.finished_at,
        "settings": build.settings,
    }
