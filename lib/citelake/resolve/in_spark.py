"""A long list or a large catalog, matched by the code that builds the graph."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.scratch import Scratch, temporary_scratch
from citelake.engine.settings import job_settings
from citelake.engine.store import Store, sort_globally, spark_schema
from citelake.graph.fuzzy import index_works
from citelake.graph.job import built_catalog
from citelake.graph.linking import SparkCatalog, link_references
from citelake.lake.data_files import pending_write
from citelake.lake.folder import LakeFolder
from citelake.lists.results import Result
from citelake.progress import step
from citelake.schema import tables
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.sources.model import Reference
from citelake.works.identity import list_identifiers
from citelake.works.numbering import write_numbered


def match_in_spark(
    batches: Iterable[list[Reference]], works: LakeFolder | Iterable[pa.Table]
) -> Iterator[Result]:
    lakes = [works.root] if isinstance(works, LakeFolder) else []
    with temporary_scratch(*lakes) as scratch:
        spark = scratch.spark
        step("Reading the files")
        references = scratch.materialize_tables(_numbered(batches))
        listed = None if isinstance(works, LakeFolder) else scratch.materialize_tables(works)

        with job_settings(spark, scratch.size_bytes() + _stored_bytes(works)):
            if isinstance(works, LakeFolder):
                catalog = built_catalog(Store(spark, works.root), works.require_build("graph"))
            else:
                assert listed is not None
                catalog = _index(listed, scratch)
            linked = link_references(references, catalog, scratch.materialize)
            step("Writing the results")
            results = scratch.materialize(_as_results(linked, catalog.works))
            for batch in scratch.stream(results.orderBy("row").drop("row")):
                yield from map(Result, *batch.to_pydict().values())


def _numbered(batches: Iterable[list[Reference]]) -> Iterator[pa.Table]:
    start = 0
    for batch in batches:
        rows = pa.array(range(start, start + len(batch)), pa.int64())
        yield table_of(batch, pa.schema(list(REFERENCE))).append_column("row", rows)
        start += len(batch)


def _stored_bytes(works: object) -> int:
    if not isinstance(works, LakeFolder):
        return 0
    return works.built(tables.WORK_KEYS, works.require_build("graph")).size_bytes()


def _index(listed: DataFrame, scratch: Scratch) -> SparkCatalog:
    step("Indexing the works")
    place = F.row_number().over(Window.partitionBy("work_id").orderBy("line"))
    distinct = listed.withColumn("place", place).where(F.col("place") == 1).drop("place", "line")
    ordered = sort_globally(distinct.withColumn("reference_count", F.lit(0)), ["work_id"])
    folder = scratch.new_folder()
    with pending_write(folder, tables.WORKS) as write:
        write_numbered(ordered, iter, write, scratch)
    works = scratch.read(folder / tables.WORKS.name, spark_schema(tables.WORKS))
    as_records = works.withColumns({"source": F.lit("works"), "record_id": F.col("work_id")})
    keys = scratch.materialize(index_works(works, scratch.materialize))
    return SparkCatalog(works, list_identifiers(as_records), keys)


def _as_results(linked: DataFrame, works: DataFrame) -> DataFrame:
    verdicts = linked.select("row", F.col("cited_id").alias("work"), "status", "reason", "score")
    described = works.select(F.col("work_id").alias("work"), "doi", "title")
    return verdicts.join(described, on="work", how="left").select("row", *Result._fields)
