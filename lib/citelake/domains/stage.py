"""Declares the stage that counts URLs."""

from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.schema import tables


def _job(run: StageRun) -> Summary:
    from citelake.domains.job import build

    return build(run)


STAGE = Stage(
    "domains",
    revision=2,
    inputs=(tables.RECORDS,),
    outputs=(tables.URLS, tables.HOSTS, tables.DOMAINS),
    job=_job,
    command="domains",
)
