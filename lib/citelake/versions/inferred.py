"""Links works to their later versions and their duplicates, by titles and authors."""

from functools import partial

import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.matching.search import in_batches
from citelake.versions.model import Model
from citelake.versions.scoring import link_duplicates, link_versions

_LINKS = """
    earlier long, later long, is_duplicate boolean, series string, score double,
    has_same_title boolean
"""


def infer_links(candidates: DataFrame, model: Model) -> DataFrame:
    """Returns at most one row per `earlier` work, with `later`, `score` and `is_duplicate`."""
    links = candidates.mapInArrow(partial(_link, model=model), _LINKS)
    ranking = Window.partitionBy("earlier").orderBy(
        F.desc("is_duplicate"), F.desc("score"), "later"
    )
    best = links.withColumn("place", F.row_number().over(ranking)).where(F.col("place") == 1)

    # Of a team's similar papers in one series, only the closest became this article.
    best_in_series = F.max("score").over(Window.partitionBy("later", "series", "is_duplicate"))
    is_kept = (F.col("score") == best_in_series) | F.col("has_same_title")
    kept = best.withColumn("is_kept", is_kept).where("is_kept")
    return kept.select("earlier", "later", "score", "is_duplicate")


def _link(batches: Batches, model: Model) -> Batches:
    for batch in batches:
        for pairs in in_batches(batch.filter(batch["is_same_kind"])):
            yield link_duplicates(pairs)
        for pairs in in_batches(batch.filter(pc.invert(batch["is_same_kind"]))):
            yield link_versions(pairs, model)
