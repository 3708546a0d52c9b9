"""Picks rows or values from each group of a frame's rows."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def first_rows(
    rows: DataFrame, by: str | list[str], *order: str | Column, count: int = 1
) -> DataFrame:
    """Keeps the first `count` rows of each group, and adds their `place` in it, from 1."""
    place = F.row_number().over(Window.partitionBy(by).orderBy(*order))
    return rows.withColumn("place", place).where(F.col("place") <= count)


def only_value(values: Column | str) -> Column:
    """Aggregates a group to its one value, or to null if it has several. It collects no list."""
    return F.when(F.min(values) == F.max(values), F.min(values))
