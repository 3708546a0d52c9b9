"""Lists the references of records, with "Ibid." and dashes completed."""

import msgspec
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from citelake.matching import ibid
from citelake.schema.record import Reference


def with_completed_references(records: DataFrame) -> DataFrame:
    """Replaces `refs`. Python gets only the few lists in which one may repeat another."""

    @F.pandas_udf(StringType())  # type: ignore[call-overload]
    def complete(lists: pd.Series) -> pd.Series:
        return lists.map(_completed, na_action="ignore").astype(object)

    chosen = F.when(F.exists("refs", _may_repeat), F.to_json("refs"))
    completed = F.from_json(complete(chosen), records.schema["refs"].dataType)  # type: ignore[arg-type]
    return records.withColumn("refs", F.coalesce(completed, "refs"))


def list_references(records: DataFrame) -> DataFrame:
    """Returns one row per reference of each record that has a work_id."""
    citing_id = F.col("work_id").alias("citing_id")
    lists = with_completed_references(records.select(citing_id, "source", "record_id", "refs"))
    exploded = lists.select("citing_id", "source", "record_id", F.posexplode("refs"))
    ref_index = (F.col("pos") + 1).alias("ref_index")
    return exploded.select("citing_id", "source", "record_id", ref_index, "col.*")


def _may_repeat(reference: Column) -> Column:
    author = F.get(reference["authors"], 0)["family"]
    texts = (author, reference["unstructured"], reference["container"])
    first, second, third = (text.rlike(ibid.MAY_REPEAT) for text in texts)
    return first | second | third


def _completed(references: str) -> str:
    listed = msgspec.json.decode(references, type=list[Reference])
    return msgspec.json.encode(list(ibid.completed(listed))).decode()
