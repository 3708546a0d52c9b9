"""Clusters raw strings, and scores the result against labelled clusters."""

import csv
import gzip
import json
from collections import Counter

import pyarrow as pa
from pyspark.sql import functions as F

from citelake.matching.references import REFERENCE_SCHEMA
from citelake.outside.identity import cluster, with_fields
from citelake.schema.arrow import table_of


def clusters_of(references, scratch, source="crossref"):
    """Returns an id for each reference, which is a string or a dict of fields."""
    rows = [{"unstructured": one} if isinstance(one, str) else one for one in references]
    table = table_of(rows, REFERENCE_SCHEMA.append(pa.field("outside_id", pa.string())))
    table = table.append_column("ref_index", pa.array(range(len(rows))))
    frame = scratch.materialize_tables([table])
    record = {"citing_id": "doi:10.5555/a", "source": source, "record_id": "a"}
    frame = frame.withColumns({name: F.lit(value) for name, value in record.items()})
    found, _ = cluster(scratch.materialize(with_fields(frame)), scratch.materialize)
    return [one for _, one in sorted(found.select("ref_index", "outside_id").collect())]


def labelled_strings(folder, source):
    """Returns each string with its true cluster."""
    with (folder / "clusters.tsv").open() as file:
        labels = {row["reference"]: row["cluster"] for row in csv.DictReader(file, delimiter="\t")}
    with gzip.open(folder / "references.jsonl.gz") as file:
        rows = [row for row in map(json.loads, file) if row["id"].startswith(f"{source}:")]
    return [row["unstructured"] for row in rows], [labels[row["id"]] for row in rows]


def pairwise_scores(found, true):
    """Returns precision, recall and F1 over the pairs that share a cluster."""

    def pair_count(labels):
        return sum(size * (size - 1) // 2 for size in Counter(labels).values())

    right = pair_count(zip(found, true, strict=True))
    made, wanted = pair_count(found), pair_count(true)
    return right / made, right / wanted, 2 * right / (made + wanted)
