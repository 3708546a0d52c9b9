"""Measure the matcher on the lake itself: hide asserted identifiers, and see what it finds."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.choice import Engine
from citelake.engine.scratch import Scratch
from citelake.engine.workspace import reading_workspace
from citelake.graph import rules
from citelake.graph.citations import REFERENCE_KEY
from citelake.graph.fuzzy import match_fuzzily
from citelake.graph.index import SparkIndex, built_index
from citelake.graph.tables import MATCHES, WORK_KEYS
from citelake.identifiers.works import hide_identifiers
from citelake.lake.folder import LakeFolder
from citelake.lake.state import Build
from citelake.matching.metrics import Scores, Truth, score_links
from citelake.progress import step
from citelake.resolve.local import as_table
from citelake.schema.record import Reference
from citelake.schema.tables import RECORDS

# Not Crossref's or OpenAlex's links, which another matcher made.
_TRUSTED = ("publisher", "text")
# Fewer words and fields than this cannot name a work: "Available at", or a year alone.
_MIN_WORDS = 3


@dataclass(frozen=True)
class SelfCheck:
    scores: dict[tuple[str, str], Scores]  # by source and kind of reference
    left_out: Counter[str]  # by source: sampled references with nothing but an identifier


def evaluate_lake(folder: LakeFolder, build: Build, sample_size: int, engine: Engine) -> SelfCheck:
    """Score the matcher on up to `sample_size` references of each source."""
    inputs = (WORK_KEYS, RECORDS, MATCHES)
    size = sum(folder.built(table, build).size_bytes() for table in inputs)
    with reading_workspace(folder, engine, size) as workspace:
        store, scratch = workspace.store, workspace.scratch
        records, matches = (store.built(table, build) for table in (RECORDS, MATCHES))
        return _check(records, matches, built_index(store, build), sample_size, scratch)


def _check(
    records: DataFrame, matches: DataFrame, catalog: SparkIndex, size: int, scratch: Scratch
) -> SelfCheck:
    step("Sampling references with asserted identifiers")
    rows = _with_references(_sample(matches, size), records).orderBy(*REFERENCE_KEY).collect()
    hidden = [_hide(row.reference.asDict(recursive=True)) for row in rows]
    usable = {str(at): at for at, reference in enumerate(hidden) if _has_enough(reference)}

    step("Matching them without their identifiers")
    table = as_table([hidden[at] for at in usable.values()])
    table = table.append_column("id", pa.array(list(usable), pa.string()))
    references = scratch.materialize_tables([table])
    assert catalog.texts is not None
    verdicts = match_fuzzily(references, catalog.texts, scratch)
    links = {row.id: row.work_id for row in verdicts.select("id", "work_id").collect()}

    truths: dict[tuple[str, str], Truth] = defaultdict(dict)
    for name, at in usable.items():
        row = rows[at]
        truths[row.source, _kind(hidden[at])][name] = {row.cited_id} - {None}
        if links.get(name) == row.citing_id:
            # The graph makes no edge of this.
            del links[name]
    left_out = Counter(row.source for at, row in enumerate(rows) if str(at) not in usable)
    return SelfCheck({key: score_links(links, truths[key]) for key in sorted(truths)}, left_out)


def _sample(matches: DataFrame, size: int) -> DataFrame:
    """Sample up to `size` references of each source, the same ones on every run."""
    is_labelled = F.col("status").isin(rules.EXACT, rules.EXTERNAL)
    # A chapter's reference gives the ISBN of its book.
    is_labelled &= ~F.col("reason").startswith("isbn")
    labelled = matches.where(is_labelled & F.col("asserted_by").isin(*_TRUSTED))
    totals = labelled.groupBy("source").agg(F.count("*").alias("total"))
    drawn = labelled.join(F.broadcast(totals), on="source", how="inner")
    drawn = drawn.withColumn("hash", F.xxhash64(*REFERENCE_KEY))
    # Thinned first, so that the ranking never sees a whole source.
    thinned = drawn.where(F.pmod("hash", F.col("total")) < 2 * size + 100)
    place = F.row_number().over(Window.partitionBy("source").orderBy("hash", *REFERENCE_KEY))
    sample = thinned.withColumn("place", place).where(F.col("place") <= size)
    return sample.select(*REFERENCE_KEY, "citing_id", "cited_id")


def _with_references(sample: DataFrame, records: DataFrame) -> DataFrame:
    # One row a record, so that a long list is not copied for each of its sampled references.
    wanted = sample.groupBy("source", "record_id").agg(
        F.collect_list(F.struct("ref_index", "citing_id", "cited_id")).alias("wanted")
    )
    joined = records.join(F.broadcast(wanted), on=["source", "record_id"], how="inner")
    picked = F.transform(
        "wanted", lambda one: one.withField("reference", F.get("refs", one.ref_index - 1))
    )
    return joined.select("source", "record_id", F.inline(picked))


def _hide(fields: dict[str, Any]) -> Reference:
    kept = {name: fields[name] for name in ("authors", *rules.TEXT_FIELDS) if fields[name]}
    for name, value in kept.items():
        if isinstance(value, str):
            kept[name] = hide_identifiers(value) or None
    return msgspec.convert(kept, Reference)


def _has_enough(reference: Reference) -> bool:
    values = [getattr(reference, name) for name in rules.TEXT_FIELDS]
    words = " ".join(str(value) for value in values if value).split()
    # Some scripts have no spaces.
    return len(words) + len(reference.authors) >= _MIN_WORDS or not "".join(words).isascii()


def _kind(reference: Reference) -> str:
    if reference.title:
        return "fields with a title"
    return "raw string" if reference.unstructured else "fields without a title"
