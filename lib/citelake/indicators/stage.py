"""Declares the stage that measures each work by its citations."""

from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.schema import tables


def _job(run: StageRun) -> Summary:
    from citelake.indicators.job import build

    return build(run)


STAGE = Stage(
    "indicators",
    revision=1,
    inputs=(tables.WORKS, tables.CITED_BY),
    outputs=(tables.WORK_INDICATORS,),
    job=_job,
    command="indicators",
    is_optional=True,
    defaults={"by_family": False},
    stored_settings=lambda folder: {"outside": "outside" in folder.state.stages},
    optional_inputs={"by_family": tables.WORK_VERSIONS, "outside": tables.OUTSIDE_CITATIONS},
)
