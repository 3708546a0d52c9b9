"""References per second: the matcher in Spark against a BM25 top-20 search, on the same cores.

    python -m tests.benchmarks.match_speed SETS_DIR [--full]

The catalog is the real works of `econ` and `pmc-strings`. The strings are distinct and synthetic:
half cite those works, in many styles, and half cite works that the catalog lacks. Spark's time
covers its start, indexing, matching and writing. The search is timed on a sample of the strings,
without its indexing and without any check of what it finds.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import tantivy

from citelake.engine.backend import task_slots
from citelake.engine.scratch import Scratch
from citelake.engine.session import job_settings, local_session
from citelake.graph.fuzzy import match_fuzzily
from citelake.matching.references import REFERENCE_SCHEMA
from citelake.matching.works import as_batch
from tests.benchmarks.distractors import make_distractors, real_works
from tests.graph.indexes import index_of
from tools.fit_matcher.styles import as_string

SEARCHED_COUNT = 20_000


def make_strings(works: pa.Table, count: int) -> list[str]:
    random = Random(0)
    listed = works.to_pylist()
    strings: dict[str, None] = {}
    for distractors in make_distractors(works, 2 * count):
        for batch in distractors.to_batches(10_000):
            for unlisted in batch.to_pylist():
                for work in (random.choice(listed), unlisted):
                    omits_title = work["volume"] and work["first_page"] and random.random() < 0.1
                    strings[as_string(work, omits_title, random)] = None
            if len(strings) >= count:
                return list(strings)[:count]
    return list(strings)


def cpu_seconds() -> float:
    """Of this process and all that it started, ended or not."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def shuffled_bytes(spark) -> int:
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    return sum(executors.apply(n).totalShuffleWrite() for n in range(executors.size()))


def time_spark(folder: Path, count: int) -> tuple[float, float, int]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    spark = local_session()
    size = sum(path.stat().st_size for path in folder.glob("*.parquet"))
    with job_settings(spark, size):
        scratch = Scratch(spark, str(folder / "scratch"))
        index = index_of(pq.read_table(folder / "works.parquet"), scratch).texts
        indexed, index_bytes = time.perf_counter() - wall, shuffled_bytes(spark)
        references = spark.read.parquet(str(folder / "references.parquet"))
        matches = match_fuzzily(references, index, scratch)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu

    match_bytes = shuffled_bytes(spark) - index_bytes
    print(f"Spark: {wall:.0f} s, of which {indexed:.0f} s to start and index; {cpu:.0f} CPU s")
    print(f"  {match_bytes / count:.0f} shuffle bytes a reference")
    print(f"  {dict(matches.groupBy('status').count().collect())}")
    return count / wall, count / cpu, task_slots(spark)


def index_for_search(works: pa.Table, folder: Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", index_option="freq")
    folder.mkdir()
    writer = tantivy.Index(schema.build(), path=str(folder)).writer(500_000_000, num_threads=1)
    for work in works.to_pylist():
        parts = [author["family"] for author in work["authors"] or []]
        parts += [work[name] for name in ("title", "container", "year", "volume", "first_page")]
        writer.add_document(tantivy.Document(text=" ".join(str(part) for part in parts if part)))
    writer.commit()
    writer.wait_merging_threads()


def search(folder: str, strings: list[str]) -> tuple[float, float]:
    index = tantivy.Index.open(folder)
    searcher = index.searcher()
    wall, cpu = time.perf_counter(), time.process_time()
    for string in strings:
        query = index.parse_query(" ".join(re.findall(r"[^\W_]+", string.lower())), ["text"])
        searcher.search(query, 20, count=False)
    return time.perf_counter() - wall, time.process_time() - cpu


def time_search(folder: Path, strings: list[str], cores: int) -> tuple[float, float]:
    shares = [(str(folder), strings[core::cores]) for core in range(cores)]
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        walls, cpus = zip(*pool.starmap(search, shares), strict=True)
    print(f"BM25 on {len(strings):,} strings: {max(walls):.0f} s; {sum(cpus):.0f} CPU s")
    return len(strings) / max(walls), len(strings) / sum(cpus)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path, help="the folder of labelled sets")
    parser.add_argument("--full", action="store_true", help="a million strings, not 50,000")
    arguments = parser.parse_args()

    works = real_works(arguments.sets).sort_by("work_id")
    works = works.set_column(0, "work_number", pa.array(np.arange(works.num_rows)))
    strings = make_strings(works, 1_000_000 if arguments.full else 50_000)
    references = pa.table(as_batch(pa.table({"unstructured": strings}), REFERENCE_SCHEMA))
    references = references.append_column("row", pa.array(np.arange(len(strings))))
    print(f"{len(strings):,} distinct strings, {works.num_rows:,} works")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pq.write_table(works, folder / "works.parquet", row_group_size=20_000)
        pq.write_table(references, folder / "references.parquet", row_group_size=50_000)
        ours, ours_by_cpu, cores = time_spark(folder, len(strings))
        index_for_search(works, folder / "index")
        sample = Random(0).sample(strings, SEARCHED_COUNT)
        theirs, theirs_by_cpu = time_search(folder / "index", sample, cores)
    print(f"References a second on {cores} cores: {ours:,.0f} against {theirs:,.0f}")
    print(f"{ours / theirs:.1f} times as fast; {ours_by_cpu / theirs_by_cpu:.1f} by CPU time")


if __name__ == "__main__":
    main()
