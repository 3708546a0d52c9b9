"""Lists each work's own URLs, and gives it the best status for which there is evidence."""

from functools import reduce
from urllib.parse import quote

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from citelake.engine.scratch import Materialize
from citelake.preservation.holdings.outcomes import is_full_text, is_held
from citelake.preservation.status import stage
from citelake.preservation.urls import with_derived_files, with_keys, with_kinds
from citelake.web import ojs
from citelake.works.identity import record_identifier

# What more works share is a journal's page or a licence, and no evidence for any of them.
MAX_WORKS_PER_URL = 5
_UNSAFE_IN_URL = '%#?<>" '


def own_urls(
    records: DataFrame, identifiers: DataFrame, works: DataFrame, materialize: Materialize
) -> DataFrame:
    """Returns one row per work and `key` of a page or file of its own, or of its DOI."""
    stated = _stated_urls(records).join(identifiers, on="identifier", how="inner")
    keyed = with_keys(with_kinds(with_derived_files(stated.select("work_id", "url"))))
    useful = keyed.where((F.col("kind") != ojs.NOISE) & F.col("key").isNotNull())
    distinct = materialize(
        useful.groupBy("key", "work_id").agg(F.min("url").alias("url"), F.min("kind").alias("kind"))
    )
    shared = distinct.groupBy("key").count().where(F.col("count") > MAX_WORKS_PER_URL)
    own = distinct.join(materialize(shared), on="key", how="left_anti")

    # `urls`, and so a seed list, has no URL on an IP address.
    named = own.where(~F.col("key").rlike(r"^[0-9,:]+\)"))
    has_other = named.select("work_id").distinct().withColumn("origin", F.lit(stage.DOI))
    dois = works.where(F.col("doi").isNotNull()).select("work_id", _doi_url().alias("url"))
    dois = with_keys(dois.join(has_other, on="work_id", how="left").fillna(stage.ONLY_DOI))
    return own.withColumn("origin", F.lit(stage.RECORD)).unionByName(
        dois.withColumn("kind", F.lit(ojs.OTHER))
    )


def preservation_of(
    works: DataFrame, urls: DataFrame, best: DataFrame, coverage: DataFrame
) -> DataFrame:
    """Returns one row per work. `best` has the rank of each captured key."""
    held = urls.join(best, on="key", how="inner").where(is_held())
    captured = held.groupBy("work_id").agg(
        F.min(F.when(is_full_text(), F.col("url"))).alias("file"), F.min("url").alias("page")
    )
    rows = works.select("work_id", "pmcid", "arxiv").join(captured, on="work_id", how="left")
    rows = rows.join(_keepers_of(works, coverage), on="work_id", how="left")
    in_pmc, in_arxiv = (
        F.when(F.col(column).isNotNull(), name)
        for column, name in [("pmcid", "PMC"), ("arxiv", "arXiv")]
    )
    keepers = F.concat_ws(", ", "keepers", in_pmc, in_arxiv)
    file, page = F.col("file"), F.col("page")
    status = (
        F.when(file.isNotNull(), stage.FULL_TEXT)
        .when(keepers != "", stage.KEEPER)
        .when(page.isNotNull(), stage.LANDING_PAGE)
        .otherwise(stage.NONE)
    )
    evidence = F.coalesce(file, F.when(keepers != "", keepers), page)
    return rows.select("work_id", status.alias("status"), evidence.alias("evidence"))


def _stated_urls(records: DataFrame) -> DataFrame:
    """Returns each record's URLs, but those of its licences and those in its abstract."""
    mentioning = F.when(F.col("abstract").rlike(r"(?i)https?:|www\."), F.lower("abstract"))
    licenses = F.array_join(F.col("licenses.url"), " ")
    others = F.concat_ws(" ", F.lower(licenses), mentioning).alias("others")
    named = records.select(
        record_identifier().alias("identifier"), others, "urls", "full_text_urls"
    )
    urls = named.select("identifier", "others", F.explode("urls").alias("url"))
    address = F.regexp_replace(F.lower("url"), "^[a-z]+://|/$", "")
    is_own = F.when(F.col("others") == "", True).otherwise(~F.col("others").contains(address))
    files = named.select("identifier", F.explode("full_text_urls").alias("url"))
    return urls.where(is_own).drop("others").union(files)


def _keepers_of(works: DataFrame, coverage: DataFrame) -> DataFrame:
    issues = works.select("work_id", "year", F.explode("issns").alias("issn"))
    years = F.explode(F.sequence("first_year", "last_year")).alias("year")
    kept = issues.join(coverage.select("issn", "keeper", years), on=["issn", "year"], how="inner")
    names = F.array_join(F.array_sort(F.collect_set("keeper")), ", ")
    return kept.groupBy("work_id").agg(names.alias("keepers"))


def _doi_url() -> Column:
    def escaped(doi: Column, sign: str) -> Column:
        return F.replace(doi, F.lit(sign), F.lit(quote(sign)))

    return F.concat(F.lit("https://doi.org/"), reduce(escaped, _UNSAFE_IN_URL, F.col("doi")))
