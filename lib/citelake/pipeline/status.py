"""The state of a lake, from its state file and Delta logs alone."""

from typing import Any

from citelake.lake import tables
from citelake.lake.folder import LakeFolder
from citelake.lake.web_tables import ALL_TABLES
from citelake.pipeline import stages
from citelake.sources.ingest.ledger import Ledger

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
        "truncated_files": [
            {"source": source, "path": path, "problem": file.problem}
            for source in readings
            for path, file in ledger.truncated_files(source).items()
        ],
    }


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
        return {"state": MISSING, "finished_at": None, "settings": None}
    return {
        "state": CURRENT if stage.is_current(build, readings, folder) else STALE,
        "finished_at": build.finished_at,
        "settings": build.settings,
    }
