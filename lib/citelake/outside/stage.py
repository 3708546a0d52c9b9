"""Declares the stage that lists the cited works which the lake lacks."""

from citelake.pipeline.stage import Stage, StageRun, Summary
from citelake.schema import tables

# The relations in `outside_index`.
CITES, HAS_VERSION, IS_SAME_AS = "cites", "has-version", "is-same-as"
ARXIV_DOI = "doi:10.48550/arxiv."


def _job(run: StageRun) -> Summary:
    from citelake.outside.job import build

    return build(run)


STAGE = Stage(
    "outside",
    revision=1,
    inputs=(tables.RECORDS, tables.MATCHES, tables.WORKS, tables.WORK_KEYS),
    outputs=(tables.OUTSIDE_WORKS, tables.OUTSIDE_CITATIONS, tables.OUTSIDE_INDEX),
    job=_job,
    command="outside",
    is_optional=True,
)
