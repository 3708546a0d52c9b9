"""Finds the works of a journal or an institution, and the records of some works."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.errors import UsageError
from citelake.fetch.selection import Selection
from citelake.graph.tables import WORK_IDENTIFIERS, WORKS
from citelake.graph.works.identity import record_identifier
from citelake.queries.journals import NOT_IN_NAME, with_journals
from citelake.queries.partial_reads import PartialReader
from citelake.schema.tables import RECORDS

# The tasks that seek their records hold their identifiers.
MAX_WORKS = 2_000_000
_KEY = ["source", "record_id"]
_DETAILS = ["doi", "funders", "affiliations", "reference_count"]


def select_works(
    reader: PartialReader, selection: Selection, work_ids: Sequence[str]
) -> DataFrame | None:
    """Returns the rows of `works` for the selection's ISSNs or ROR ids, else for `work_ids`."""
    if selection.issn:
        works = _works_of_journals(reader, selection.issn)
    elif selection.ror:
        works = _works_of_institutions(reader, selection.ror)
    else:
        ids = reader.spark.createDataFrame([(one,) for one in work_ids], "work_id string")
        works = reader.look_up(WORKS, ids)
    if years := selection.year_range:
        works = works.where(F.col("year").between(*years))
    selected = reader.materialize(works)
    if (count := selected.count()) > MAX_WORKS:
        raise UsageError(f"those are over {MAX_WORKS:,} works: select fewer years at a time")
    return selected if count else None


def _works_of_journals(reader: PartialReader, issns: list[str]) -> DataFrame:
    """Returns the works of the journals with these ISSNs, under their other ISSNs too."""
    tested = ["issns", "container"]
    listed = reader.scan(WORKS, ["issns"], partial(_has_any, "issns", issns), tested)
    forms = listed.distinct().collect()
    others = sorted({issn for form in forms for issn in form.issns})
    names = _plain(pa.array([form.container for form in forms], pa.string())).drop_null()

    def may_belong(works: pa.Table) -> np.ndarray:
        containers = works["container"].unique()
        namesakes = containers.filter(pc.is_in(_plain(containers), names))
        is_namesake = np.asarray(pc.is_in(works["container"], namesakes))
        return _has_any("issns", others, works) | is_namesake

    candidates = reader.scan(WORKS, tested, may_belong)
    placed = with_journals(candidates)
    own = placed.where(F.exists("issns", lambda one: one.isin(issns))).select("journal_id")
    return candidates.join(placed.join(own, "journal_id", "left_semi"), "work_id", "left_semi")


def _works_of_institutions(reader: PartialReader, rors: list[str]) -> DataFrame:
    """Returns the works of which any record has an author at one of these institutions."""
    tested = ["affiliations.list.element.ror"]
    records = reader.scan(RECORDS, tested, partial(_has_any, "affiliations", rors), _KEY)
    return reader.look_up(WORKS, identifiers_of(reader, records).select("work_id"))


def identifiers_of(reader: PartialReader, records: DataFrame) -> DataFrame:
    return reader.look_up(WORK_IDENTIFIERS, records.select(record_identifier()))


def records_of(reader: PartialReader, works: DataFrame) -> DataFrame:
    """Returns the details of the records that have a work's DOI or PMID, or gave it its id."""
    own_id = F.regexp_replace("work_id", "^[^:]*:", "").alias("record_id")
    return _records_with(reader, works.select("doi", "pmid", own_id), _KEY + _DETAILS)


def reference_lists(reader: PartialReader, matches: DataFrame) -> DataFrame:
    """Returns the records that have these references, with all their references."""
    ids = matches.select("record_id").distinct()
    return _records_with(reader, ids, [*_KEY, "publisher", "doi", "refs"])


def _records_with(reader: PartialReader, keys: DataFrame, columns: list[str]) -> DataFrame:
    """Returns the records that agree with a row of `keys` in any of its columns."""
    schema = pa.schema((name, pa.string()) for name in keys.columns)
    wanted = pa.Table.from_pandas(keys.toPandas(), schema, preserve_index=False)
    if not len(wanted):
        return reader.empty(RECORDS, columns)

    def is_wanted(records: pa.Table) -> np.ndarray:
        found = [pc.is_in(records[name], wanted[name], skip_nulls=True) for name in schema.names]
        return np.asarray(np.logical_or.reduce(found))

    return reader.scan(RECORDS, schema.names, is_wanted, columns)


def _has_any(column: str, values: Sequence[str], rows: pa.Table) -> np.ndarray:
    lists = rows[column].combine_chunks()
    items = lists.flatten().field("ror") if column == "affiliations" else lists.flatten()
    found = lists.value_parent_indices().filter(pc.is_in(items, pa.array(values, pa.string())))
    return np.bincount(found, minlength=len(rows)) > 0


def _plain(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(names), NOT_IN_NAME, "")
