"""The graph against DuckDB and against an earlier release, and an update against a rebuild."""

import os
import shutil
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import msgspec

from citelake.graph.stage import STAGE
from citelake.graph.tables import CITATIONS, REFERENCE_LINKS, TEXT_KEYS
from citelake.lake.folder import LakeFolder
from citelake.schema.tables import RECORDS
from citelake.storage.location import Location
from tests.benchmarks.cited_catalog import write_cited_catalog
from tests.benchmarks.distractors import write_dump
from tests.benchmarks.dumps import SAMPLES
from tests.benchmarks.economics import REFERENCES_PER_COPY, copies, copy_of, real_records
from tests.benchmarks.measuring import (
    GB,
    citelake,
    generated,
    input_folder,
    parse_options,
    peer,
    report,
    report_ratio,
)
from tests.benchmarks.overlap import connect
from tests.helpers import read_table

STATE = (REFERENCE_LINKS, TEXT_KEYS)
# By DOI alone, with no aliases, identifiers in text, or notices, all of which favours the peer.
PEER_TABLES = {
    "works": """
        SELECT 'doi:' || doi AS work_id, row_number() OVER (ORDER BY doi) - 1 AS work_number,
            [source] AS sources, len(refs) AS reference_count, doi, pmid, pmcid, arxiv, type, title,
            subtitle, authors, year, published, publisher, container, container_short, issns,
            volume, issue, first_page, last_page
        FROM records ORDER BY work_id""",
    "matches": """
        WITH listed AS (
            SELECT 'doi:' || doi AS citing_id, source, record_id, unnest(refs) AS reference,
                generate_subscripts(refs, 1) AS ref_index
            FROM records)
        SELECT citing_id, source, record_id, ref_index, work_id AS cited_id,
            reference.doi AS cited_doi,
            CASE WHEN work_id = citing_id THEN 'self' WHEN work_id IS NOT NULL THEN 'exact'
                WHEN reference.doi IS NOT NULL THEN 'external' ELSE 'unmatched' END AS status,
            if(reference.doi IS NULL, 'no_identifier', 'doi') AS reason,
            if(work_id IS NULL, NULL, 1.0) AS score, reference.asserted_by,
            'doi:' || reference.doi AS identifier
        FROM listed LEFT JOIN works ON works.doi = reference.doi
        ORDER BY citing_id, source, record_id, ref_index""",
    "citations": """
        SELECT citing_id, cited_id, citing.doi AS citing_doi, cited.doi AS cited_doi,
            citing.year AS citing_year, cited.year AS cited_year, 'exact' AS status,
            'doi' AS reason, 1.0 AS score, min(asserted_by) AS asserted_by,
            list(DISTINCT source) AS sources
        FROM matches JOIN works AS citing ON citing.work_id = citing_id
            JOIN works AS cited ON cited.work_id = cited_id
        WHERE status = 'exact' GROUP BY ALL ORDER BY citing_id, cited_id""",
    "cited_by": "SELECT cited_id, citing_id FROM citations ORDER BY cited_id, citing_id",
}


def write_with_duckdb(queries, out, files, counted):
    database = connect()
    database.execute(f"CREATE VIEW records AS FROM read_parquet({list(files)})")
    for name, query in queries.items():
        database.execute(f"COPY ({query}) TO '{out}/{name}.parquet' (COMPRESSION zstd)")
        database.execute(f"CREATE VIEW {name} AS FROM '{out}/{name}.parquet'")
    print(database.execute(f"SELECT count(*) FROM {counted}").fetchone()[0])


def duckdb_graph(out, *files):
    write_with_duckdb(PEER_TABLES, out, files, counted="citations")


def open_lake(lake):
    return LakeFolder(Location.parse(lake))


def ingest(lake, dump):
    citelake("ingest", "crossref", dump, "--lake", lake)


def write_changes(folder, count):
    """Writes 1% of the records: half with another title and year, and half under new DOIs."""
    records = list(real_records())
    half = len(records) * count // 200
    changed = [one for n in range(count) for one in copy_of(records[n::200], n)]
    for record in changed:
        record["indexed"] = {"date-time": "2099-01-01T00:00:00Z"}
        record["title"] = [f"{title} revisited" for title in record.get("title", [])]
        record["issued"] = {"date-parts": [[2024]]}
    # New works that resemble old ones make more texts stale than another copy would.
    new = [one for n in range(count) for one in copy_of(records[n + 100 :: 200], n)]
    for record in new:
        record["DOI"] += ".v2"
        record.pop("aliases", None)
    lines = msgspec.json.Encoder().encode_lines([*islice(changed, half), *islice(new, half)])
    (folder / "changes.jsonl").write_bytes(lines)


def build(name, lake, engine, *flags):
    cost = report(name, citelake("graph", *flags, "--lake", lake, "--engine", engine))
    print(
        *(line for line in cost.output.splitlines() if line.startswith(("[", "Up", "Te"))), sep="\n"
    )
    return cost


def compare_with_duckdb(lake, engine):
    ours = build(f"graph --exact-only, {engine}", lake, engine, "--exact-only", "--rebuild")
    with tempfile.TemporaryDirectory() as out:
        files = open_lake(lake).latest(RECORDS).data_files()
        theirs = report("DuckDB", peer(duckdb_graph, out, *files))
    edge_count = open_lake(lake).latest(CITATIONS).row_count()
    print(f"edges: {edge_count:,} and {int(theirs.output):,}")
    target = "at most 2" if engine == "spark" else "at most 2.5"
    report_ratio("citelake / DuckDB", ours.seconds / theirs.seconds, target)
    return ours


def compare_with_release(ours, dump, release, target):
    environment = {"PYTHONPATH": release, "CITELAKE_ENGINE": "spark"}
    with tempfile.TemporaryDirectory() as lake, patch.dict(os.environ, environment):
        citelake("ingest", "crossref", dump, "--lake", lake)
        theirs = report("the release's graph", citelake("graph", "--lake", lake))
    report_ratio("citelake / the release", ours.seconds / theirs.seconds, target)


def compare_update(rebuild, lake, changes, *flags):
    """The lake has just been built. The rebuild was of 0.5% fewer records."""
    folder = open_lake(lake)
    state, graph = (
        sum(folder.latest(t).size_bytes() for t in some) for some in (STATE, STAGE.outputs)
    )
    records = folder.latest(RECORDS).size_bytes()
    print(f"GB: records {records / GB:.2f}, graph {graph / GB:.2f}, of it state {state / GB:.2f}")
    with tempfile.TemporaryDirectory() as temporary:
        copy = shutil.copytree(lake, Path(temporary) / "lake", copy_function=os.link)
        ingest(copy, changes)
        update = build(f"update {' '.join(flags)}", copy, "spark", *flags)
    report_ratio(
        "update / rebuild", update.seconds / rebuild.seconds, "none" if flags else "at most 0.25"
    )


def add_distractors(folder, count):
    """Shows how many real texts a month of new works makes stale."""
    dump = generated(folder / f"works-{count}", partial(write_dump, count=count))
    with tempfile.TemporaryDirectory() as lake:
        # The dump's first file has the real works from which the others were made.
        for real in (SAMPLES / "crossref" / "economics", dump / "0.jsonl.gz"):
            ingest(lake, real)
        citelake("graph", "--lake", lake)
        ingest(lake, dump)
        build(f"update after {count:,} distractors", lake, "spark")


def build_cited_catalog(folder, step):
    """Most of these texts have a candidate, as in a full lake. Few of the economics sample's do."""
    dump = generated(folder / f"catalog-{step}", partial(write_cited_catalog, step=step))
    lake = generated(folder / f"catalog-lake-{step}", partial(ingest, dump=dump))
    ours = build("graph of the cited catalogs", lake, "spark", "--rebuild")
    counted = "status, reason, count(*) AS n"
    for row in read_table(lake, "matches", counted, "true GROUP BY 1, 2 ORDER BY n DESC"):
        print(f"{row['n']:>12,} {row['status']}, {row['reason']}")
    # The folder `lib` of a checkout of 9532d4a.
    if baseline := os.environ.get("CITELAKE_BASELINE"):
        compare_with_release(ours, dump, baseline, "at most 0.7")


if __name__ == "__main__":
    parts = ["embedded", "works", "exact", "fuzzy", "catalog", "month"]
    options = parse_options(__doc__, parts=parts)
    with input_folder(options) as folder:

        def lake_of(count):
            print(f"{count * REFERENCES_PER_COPY:,} references")
            return generated(
                folder / f"graph-lake-{count}", partial(ingest, dump=copies(folder, count))
            )

        if "embedded" in options.parts:
            compare_with_duckdb(lake_of(10 if options.full else 1), "embedded")
        if "works" in options.parts:
            size = 5_000_000 if options.full else 250_000
            dump = generated(folder / f"works-{size}", partial(write_dump, count=size))
            lake = generated(folder / f"works-lake-{size}", partial(ingest, dump=dump))
            build("graph of works with no references", lake, "spark", "--rebuild")
        count = 30 if options.full else 1
        changes = generated(folder / f"changes-{count}", partial(write_changes, count=count))
        if "exact" in options.parts:
            lake = lake_of(count)
            compare_update(compare_with_duckdb(lake, "spark"), lake, changes, "--exact-only")
        if "fuzzy" in options.parts:
            lake = lake_of(count)
            rebuild = build("graph", lake, "spark", "--rebuild")
            compare_update(rebuild, lake, changes)
            # The folder `lib` of a checkout of the first release.
            if release := os.environ.get("CITELAKE_RELEASE"):
                compare_with_release(rebuild, copies(folder, count), release, "at most 0.4")
        if "catalog" in options.parts:
            build_cited_catalog(folder, step=1 if options.full else 25)
        if "month" in options.parts:
            add_distractors(folder, 2_000_000 if options.full else 250_000)
