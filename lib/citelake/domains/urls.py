"""Extract the URLs of records, and count them by host and domain."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.backend import Batches
from citelake.identifiers.domain import is_git_hosting, registrable_domain
from citelake.identifiers.url import MENTIONS_URL, find_urls

# A cleaned URL has no credentials, and always a path.
_HOST = r"^[a-z]+://([^/:]+)"


def distinct_urls(records: DataFrame) -> DataFrame:
    """Return one row per source and URL, with its origin and its host, not yet checked."""
    of_records = records.select("source", F.explode("urls").alias("url"))
    of_references = records.select("source", F.explode("refs.url").alias("url")).dropna()
    texts = records.select("source", F.explode("refs.unstructured").alias("text"))
    with_urls = texts.where(F.col("text").rlike(MENTIONS_URL))
    in_texts = with_urls.mapInArrow(_find_urls, "source string, url string")

    mentions = of_records.withColumn("in_record", F.lit(True)).unionByName(
        of_references.unionByName(in_texts).withColumn("in_record", F.lit(False))
    )
    origin = F.when(F.max("in_record"), "record").otherwise("reference").alias("origin")
    urls = mentions.groupBy("source", "url").agg(origin)
    return urls.withColumn("host", F.regexp_extract("url", _HOST, 1))


def count_hosts(urls: DataFrame) -> DataFrame:
    """Return one row per source and host under an ICANN suffix. Python sees each just once."""
    counts = urls.groupBy("source", "host").agg(F.count("*").alias("url_count"))
    schema = "source string, host string, url_count long, domain string, git_hosting boolean"
    return counts.mapInArrow(_describe_hosts, schema).where(F.col("domain").isNotNull())


def with_domains(urls: DataFrame, hosts: DataFrame) -> DataFrame:
    """Add each URL's domain, and drop the URLs whose host has none."""
    return urls.join(hosts.select("source", "host", "domain"), on=["source", "host"], how="inner")


def count_domains(hosts: DataFrame) -> DataFrame:
    """Return one row per source and registrable domain."""
    # A university is no git hosting site for having a GitLab among its hosts.
    return hosts.groupBy("source", "domain").agg(
        F.sum("url_count").alias("url_count"), F.min("git_hosting").alias("git_hosting")
    )


def _find_urls(batches: Batches) -> Batches:
    for batch in batches:
        found = pa.array(map(find_urls, batch["text"].to_pylist()), pa.list_(pa.string()))
        sources = batch["source"].take(found.value_parent_indices())
        yield pa.record_batch({"source": sources, "url": found.flatten()})


def _describe_hosts(batches: Batches) -> Batches:
    for batch in batches:
        hosts = batch["host"].to_pylist()
        domains = pa.array(map(registrable_domain, hosts), pa.string())
        git_hosting = pa.array(map(is_git_hosting, hosts), pa.bool_())
        yield batch.append_column("domain", domains).append_column("git_hosting", git_hosting)
