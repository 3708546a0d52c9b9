"""Match a long list or a large file of works in Spark, with the code that builds the graph."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.choice import Engine
from citelake.engine.parts import write_parts
from citelake.engine.scratch import Scratch, temporary_folder, write_tables
from citelake.engine.session import require_delta
from citelake.engine.store import Store
from citelake.graph import tables
from citelake.graph.index import SparkIndex, built_index, index_works
from citelake.graph.links import link_references
from citelake.graph.references import write_references
from citelake.graph.verdicts import LINKABLE, VERDICTS
from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot, slice_file
from citelake.lists.results import Result
from citelake.progress import step
from citelake.storage.listed_files import files_below
from citelake.storage.location import Location

_REFERENCES_PER_PART = 100_000


def match_in_spark(
    batches: Iterable[pa.Table], works: LakeFolder | Iterable[pa.Table], engine: Engine
) -> Iterator[Result]:
    """Yield one result for each reference, in the order of the column `row`."""
    lake = works.root if isinstance(works, LakeFolder) and engine.has_executors() else None
    with temporary_folder(lake) as folder:
        step("Reading the files")
        references_file, works_file = folder / "references.parquet", folder / "works.parquet"
        write_tables(references_file, batches)
        if isinstance(works, LakeFolder):
            build, places = works.require_build("graph"), [folder, works.root]
            size = sum(
                works.built(one, build).size_bytes() for one in (tables.WORK_KEYS, tables.WORKS)
            )
        else:
            work_schema, places, size = write_tables(works_file, works), [folder], 0

        size += sum(one.size for one in files_below(folder))
        with engine.session(size, *places) as spark, Scratch(spark, folder).checked() as scratch:
            if isinstance(works, LakeFolder):
                require_delta(spark)
                catalog = built_index(Store(spark, works.root), build)
            else:
                catalog = _index(scratch.read(works_file, work_schema), scratch)
            linked = _link(references_file, catalog, scratch)
            step("Writing the results")
            results = scratch.materialize(_as_results(linked, catalog.works))
            for batch in scratch.stream(results, ["row"]):
                yield from map(Result, *batch.drop_columns("row").to_pydict().values())


def _index(listed: DataFrame, scratch: Scratch) -> SparkIndex:
    step("Indexing the works")
    place = F.row_number().over(Window.partitionBy("work_id").orderBy("line"))
    distinct = listed.withColumn("place", place).where(F.col("place") == 1).drop("place", "line")
    distinct = scratch.materialize(distinct.withColumn("reference_count", F.lit(0)))
    return index_works(distinct, scratch)


def _link(file: Location, catalog: SparkIndex, scratch: Scratch) -> DataFrame:
    """Returns one row per reference of the file, with its `row` and its verdict."""
    stored = Snapshot.open(file)
    schema, row = stored.schema_arrow, stored.schema_arrow.field("row")
    slices = slice_file(file, stored.metadata.num_rows, _REFERENCES_PER_PART)
    references = write_references(
        scratch, len(slices), lambda number: slices[number].read(schema), [row], with_texts=True
    )
    links = link_references(references, catalog, scratch)
    columns, linked = ["row", *LINKABLE.names], pa.schema([row, *VERDICTS])
    parts = write_parts(scratch, len(slices), linked, lambda number: [links.read(number, columns)])
    return parts.frame(scratch.spark)


def _as_results(linked: DataFrame, works: DataFrame) -> DataFrame:
    verdicts = linked.withColumnRenamed("cited_id", "work")
    described = works.withColumnsRenamed({"work_id": "work", "is_retracted": "retracted"})
    return verdicts.join(described, on="work", how="left").select("row", *Result._fields)
