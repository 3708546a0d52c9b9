"""Column expressions and joins for those who read the graph's tables."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

REFERENCE_KEY = ["source", "record_id", "ref_index"]


def doi_of(identifier: Column) -> Column:
    """Extracts the DOI from a work_id or identifier, or null if it is no DOI."""
    return F.when(identifier.startswith("doi:"), F.substr(identifier, F.lit(len("doi:") + 1)))


def with_texts(matches: DataFrame, records: DataFrame, *columns: str) -> DataFrame:
    """Adds to each row of `matches` its `reference`, and these columns of its record."""
    exploded = F.posexplode("refs").alias("pos", "reference")
    listed = records.select("source", "record_id", *columns, exploded)
    references = listed.withColumn("ref_index", F.col("pos") + 1).drop("pos")
    return matches.join(references, on=REFERENCE_KEY, how="inner")
