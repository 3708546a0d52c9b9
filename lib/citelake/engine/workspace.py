"""The session, tables and scratch folder that a job works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import SparkSession

from citelake.engine.scratch import Scratch
from citelake.engine.session import get_session, require_delta
from citelake.engine.settings import job_settings
from citelake.engine.store import Store
from citelake.lake.folder import LakeFolder


@dataclass(frozen=True)
class Workspace:
    spark: SparkSession
    store: Store
    scratch: Scratch


@contextmanager
def open_workspace(
    folder: LakeFolder, spark: SparkSession | None, provenance: str, input_bytes: int
) -> Iterator[Workspace]:
    spark = spark or get_session(folder.root)
    require_delta(spark)
    scratch = Scratch(spark, folder.scratch_folder)
    with job_settings(spark, input_bytes):
        yield Workspace(spark, Store(spark, folder.root, provenance), scratch)
    scratch.clear()
