"""Declares the stage that groups works into families of versions."""

from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.schema import tables
from citelake.versions.model import model_digest


def _job(run: StageRun) -> Summary:
    from citelake.versions.job import build

    return build(run)


STAGE = Stage(
    "versions",
    revision=f"1, with the model {model_digest()}",
    inputs=(tables.RECORDS, tables.WORKS, tables.WORK_IDENTIFIERS),
    outputs=(tables.WORK_VERSIONS,),
    job=_job,
    command="versions",
    is_optional=True,
)
