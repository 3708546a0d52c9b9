"""Look-ups and related works in a synthetic graph, and look-ups after updates of a real one."""

import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

import pyarrow as pa
from msgspec import Raw
from pyspark.sql import functions as F

import citelake
from citelake.clock import now
from citelake.engine.choice import Engine
from citelake.engine.tasks import RESULTS, as_result, collect_results
from citelake.graph.stage import STAGE as GRAPH
from citelake.graph.tables import CITATIONS, CITED_BY, MATCHES, WORK_IDENTIFIERS, WORKS
from citelake.lake.data_files import DataFileWriter, pending_write
from citelake.lake.folder import LakeFolder
from citelake.lake.state import Build
from citelake.pipeline.runner import Runner
from citelake.queries.abstracts import find_abstracts
from citelake.queries.look_ups import LookUps
from citelake.queries.view import LakeView
from citelake.schema.tables import RECORDS, REJECTS
from citelake.stages import STAGES
from citelake.storage.location import Location
from tests.benchmarks import measuring
from tests.benchmarks.economics import copies, copy_of, real_records
from tests.benchmarks.measuring import generated, input_folder, parse_options, report_ratio
from tests.helpers import write_lines

REFERENCES = 20
UPDATES = 12


def doi_of(number):
    suffix = F.lower(F.hex(F.crc32(number.cast("string"))))
    return F.concat(F.lit("10."), (1000 + number % 97).cast("string"), F.lit("/j.example."), suffix)


def graph_tables(spark, materialize, work_count):
    number = F.col("id")
    works = spark.range(work_count).select(
        F.concat(F.lit("doi:"), doi_of(number)).alias("work_id"),
        doi_of(number).alias("doi"),
        F.lit(0).cast("long").alias("work_number"),
        F.sha2(number.cast("string"), 256).alias("title"),
    )
    # A few works get most citations.
    uniform = F.pmod(F.xxhash64(number), F.lit(2**40)) / 2**40
    cited = doi_of((F.pow(uniform, 3) * work_count).cast("long"))
    edges = spark.range(work_count * REFERENCES).select(
        F.concat(F.lit("doi:"), doi_of(number % work_count)).alias("citing_id"),
        F.concat(F.lit("doi:"), cited).alias("cited_id"),
        cited.alias("cited_doi"),
        F.lit("exact").alias("status"),
    )
    identifiers = works.select(
        "work_id", F.col("work_id").alias("identifier"), F.lit(True).alias("resolves")
    )
    return {
        WORKS: works,
        WORK_IDENTIFIERS: identifiers,
        **dict.fromkeys([MATCHES, CITATIONS, CITED_BY], materialize(edges)),
    }


def abstract_tables(spark, materialize, work_count):
    """Every third record has an abstract of 1,000 characters. DOIs come in no order."""
    number = F.col("id")
    text = F.repeat(F.concat(*(F.sha2((number + n / 4).cast("string"), 512) for n in range(4))), 2)
    records = spark.range(work_count).select(
        F.lit("crossref").alias("source"),
        doi_of(number).alias("record_id"),
        F.when(number % 3 == 0, text).alias("abstract"),
    )
    identifiers = records.select(
        F.concat(F.lit("doi:"), "record_id").alias("work_id"),
        F.explode(F.array(F.lit("doi:"), F.lit("crossref:"))).alias("kind"),
        "record_id",
    )
    named = identifiers.select("work_id", F.concat("kind", "record_id").alias("identifier"))
    return {RECORDS: records, WORK_IDENTIFIERS: named}


def write_records(store, records):
    """`replace` cannot write a table with partitions."""

    def write_part(batches):
        writer = DataFileWriter(write)
        for batch in batches:
            writer.write(RECORDS, pa.table(batch), source="crossref")
        yield as_result(writer.finish())

    with pending_write(store.root, RECORDS) as write:
        written = collect_results(records.mapInArrow(write_part, RESULTS))
    store.commit(RECORDS, [file for files in written for file in files], replace=True)


def write_lake(path, work_count, tables=graph_tables):
    folder = LakeFolder(Location.parse(path))
    runner = Runner(folder, STAGES, Engine(), ())
    runner.create_lake_if_missing()
    with runner.workspace({"job": "edges"}, 500 * work_count) as workspace:
        for table, rows in tables(
            workspace.spark, workspace.scratch.materialize, work_count
        ).items():
            empty = workspace.store.empty(table)
            filled = empty.unionByName(rows, allowMissingColumns=True)
            if table is RECORDS:
                write_records(workspace.store, filled)
            else:
                workspace.store.replace(table, filled.select(table.column_names))
    versions = {table.name: 0 for table in (*GRAPH.outputs, RECORDS, REJECTS)}
    build = Build("", now(), {}, Raw(b"{}"), {RECORDS.name: 0}, versions, Raw(b"{}"))
    folder.state.add_build(GRAPH.name, build)
    folder.save_state()


def time_look_ups(path):
    edges = LakeFolder(Location.parse(path)).latest(CITED_BY)
    cited = edges.files["min.cited_id"].to_pylist()
    file = edges.open(edges.data_file(edges.files["path"][0].as_py()))
    cited += Random(0).sample(file.read(["cited_id"])[0].to_pylist(), 20)
    times = []
    for work_id in cited:
        start = time.monotonic()
        # A new Lake each time, so that nothing is cached but by the system.
        lake = citelake.Lake(path)
        answers = lake.work(work_id), lake.cites(work_id), lake.cited_by(work_id)
        times.append((time.monotonic() - start, len(answers[2])))
    times.sort()
    median = times[len(times) // 2][0]
    print(
        f"{edges.row_count():,} edges, all three look-ups of {len(times)} works: "
        f"median {median:.3f} s, worst {times[-1][0]:.2f} s (target: 1); "
        f"the most cited has {max(count for _, count in times):,} citations"
    )
    return median


def add_to_graph(lake, *dumps):
    for command in (["ingest", "crossref", *dumps], ["graph", "--exact-only"]):
        measuring.citelake(*command, "--lake", lake, "--engine", "embedded")


def compare_look_ups_after_updates(dump):
    """Each update adds a twelfth of another copy. The other lake gets the same records at once."""
    added = list(copy_of(list(real_records()), 999))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        parts = [write_lines(folder / f"{n}.jsonl", added[n::UPDATES]) for n in range(UPDATES)]
        for part in (dump, *parts):
            add_to_graph(folder / "updated", part)
        add_to_graph(folder / "built", dump, *parts)
        ratio = time_look_ups(folder / "updated") / time_look_ups(folder / "built")
    report_ratio(f"after {UPDATES} updates / after one build", ratio, "about 1")


def time_related(path):
    ids = (
        LakeFolder(Location.parse(path)).latest(CITED_BY).read(pa.schema({"cited_id": pa.string()}))
    )
    counts = ids.group_by("cited_id").aggregate([([], "count_all")])
    ranked = counts.sort_by([("count_all", "descending")])["cited_id"].to_pylist()
    for name, start in {
        "random": Random(0).sample(ranked, 100),
        "most cited": ranked[:100],
    }.items():
        for by, steps in [("co-citation", 1), ("coupling", 1), ("citation", 1), ("citation", 2)]:
            began = time.monotonic()
            count = len(citelake.Lake(path).related(start, by, steps=steps))
            seconds = time.monotonic() - began
            print(f"100 {name} works, {by}, {steps} out: {count:,} in {seconds:.1f} s (target: 10)")


def time_abstracts(path):
    view = LakeView(LakeFolder(Location.parse(path)))
    ids = view.snapshot(WORK_IDENTIFIERS).read(pa.schema({"work_id": pa.string()}))["work_id"]
    for count in (10, 1000, 20_000):
        wanted = ids.take(Random(0).sample(range(len(ids)), count)).to_pylist()
        began = time.process_time()
        found = find_abstracts(LookUps(view), wanted)
        seconds, share = time.process_time() - began, f"{count:,} of {len(ids) // 2:,}"
        print(f"{share} works: {len(found):,} abstracts in {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    options = parse_options(__doc__, parts=["synthetic", "abstracts", "updates"])
    count = 1_000_000 if options.full else 50_000
    with input_folder(options) as folder:
        if "synthetic" in options.parts:
            lake = generated(folder / f"graph-{count}", partial(write_lake, work_count=count))
            time_look_ups(lake)
            time_related(lake)
        if "abstracts" in options.parts:
            write = partial(write_lake, work_count=20 * count, tables=abstract_tables)
            time_abstracts(generated(folder / f"abstracts-{count}", write))
        if "updates" in options.parts:
            compare_look_ups_after_updates(copies(folder, 1))
