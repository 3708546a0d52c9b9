"""Match a long list or a large catalog in Spark, with the code that builds the graph."""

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
from citelake.works.identity import list_identifiers
from citelake.works.numbering import write_numbered


def match_in_spark(
    batches: Iterable[pa.Table], works: LakeFolder | Iterable[pa.Table]
) -> Iterator[Result]:
    """Yield one result for each reference, in the order of the column `row`."""
    lakes = [works.root] if isinstance(works, LakeFolder) else []
    with temporary_scratch(*lakes) as scratch:
        spark = scratch.spark
        step("Reading the files")
        references = scratch.materialize_tables(batches)
        if isinstance(works, LakeFolder):
            build = works.require_build("graph")
            key_bytes = works.built(tables.WORK_KEYS, build).size_bytes()
        else:
            listed, key_bytes = scratch.materialize_tables(works), 0

        with job_settings(spark, scratch.size_bytes() + key_bytes):
            if isinstance(works, LakeFolder):
                catalog = built_catalog(Store(spark, works.root), build)
            else:
                catalog = _index(listed, scratch)
            linked = link_references(references, catalog, scratch.materialize)
            step("Writing the results")
            results = scratch.materialize(_as_results(linked, catalog.works))
            for batch in scratch.stream(results.orderBy("row").drop("row")):
                yield from map(Result, *batch.to_pydict().values())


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
