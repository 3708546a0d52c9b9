"""Merges the wide fields of each work's records, which the graph's build never reads."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows
from citelake.graph.works.identity import record_identifier, record_rank

# A placeholder DOI can gather any number of records.
MAX_RECORDS = 20
_FIELDS = (
    *("language", "isbns", "licenses", "abstract", "funders", "affiliations", "subjects"),
    *("full_text_urls", "aliases", "relations", "declared_reference_count"),
)
_SINGLE_VALUES = ("language", "abstract", "declared_reference_count")


def work_details(records: DataFrame, identifiers: DataFrame) -> DataFrame:
    """Returns one row per work, with the wide fields of its leading records."""
    # Crossref says 0 wherever the publisher has deposited no references.
    declared = F.col("declared_reference_count")
    known = F.when((F.col("source") != "crossref") | (declared > 0), declared)
    named = records.withColumns(
        {"identifier": record_identifier(), "declared_reference_count": known}
    )
    assigned = named.join(identifiers, on="identifier", how="inner")
    ranked = assigned.select("work_id", record_rank(), "identifier", *_FIELDS)
    leading = first_rows(ranked, "work_id", "rank", "identifier", count=MAX_RECORDS)
    in_order = F.sort_array(F.collect_list(F.struct("place", *_FIELDS)))
    works = leading.groupBy("work_id").agg(in_order.alias("records"))
    return works.select("work_id", *(_merged(name).alias(name) for name in _FIELDS))


def _merged(name: str) -> Column:
    values = F.filter(F.transform("records", lambda one: one[name]), lambda one: one.isNotNull())
    if name in _SINGLE_VALUES:
        return F.get(values, 0)
    # Sources spell funders and institutions differently, so a union would count them twice.
    if name == "funders":
        return _first_with(values, "id")
    if name == "affiliations":
        return _first_with(values, "country", "ror")
    return F.array_distinct(F.flatten(values))


def _first_with(lists: Column, *fields: str) -> Column:
    """Takes the first list that has one of these fields, else the first that has anything."""

    def having(field: str) -> Column:
        return F.filter(lists, lambda items: F.exists(items, lambda one: one[field].isNotNull()))

    filled = F.filter(lists, lambda items: F.size(items) > 0)
    return F.get(F.concat(*map(having, fields), filled, lists), 0)
