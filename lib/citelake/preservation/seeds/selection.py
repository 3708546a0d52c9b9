"""Selects the seeds: URLs that are likely worth a crawl and not yet archived, in crawl order."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from citelake.engine.backend import Batches
from citelake.identifiers.surt import surt_keys
from citelake.web import ojs
from citelake.works.identity import rank_in

# Licences, vocabularies and registers of people, which metadata names over and over.
_NO_DOCUMENTS = (
    r"(?i)^https?://(?:[^/]*\.)?(?:(?:creativecommons\.org|rightsstatements\.org|opendatacommons\.org"
    r"|orcid\.org|ror\.org|isni\.org|viaf\.org|id\.loc\.gov|schema\.org|openarchives\.org)/"
    r"|purl\.org/(?:dc|coar|eprint)/|w3\.org/[0-9]{4}/|spdx\.org/licenses/|opensource\.org/licenses/)"
)
_NO_CONTENT = r"(?i)^[^?]*\.(?:css|js|ico|xsd|xsl|dtd)(?:\?|$)|[?&]verb=(?:Identify|List|GetRecord)"
# They answer with redirects alone, so no archive holds them.
_RESOLVERS = r"^(?:org,doi(?:,dx)?|net,handle,hdl|org,purl|net,n2t)\)"
_SEEDS_PER_WINDOW = 1_000_000
_KINDS_BY_PRIORITY = (ojs.FILE, ojs.LANDING, ojs.NOISE, ojs.OTHER)


def kind_of(url: Column) -> Column:
    """Classifies as `ojs.kind_of` does, and also marks licences, scripts and the like as noise."""
    is_noise = ~url.startswith("http") | url.rlike(_NO_DOCUMENTS) | url.rlike(_NO_CONTENT)
    cases = F.when(is_noise, ojs.NOISE)
    for kind, pattern in ojs.KINDS:
        cases = cases.when(url.rlike(pattern), kind)
    return cases.otherwise(ojs.OTHER)


def likely_urls(raw: DataFrame) -> DataFrame:
    """One row per SURT key that is no noise: key, url, kind. `raw` has url and a sitemap's kind."""
    url = F.col("url")
    files = [_download_url(url, galley) for galley in (ojs.GALLEY, ojs.GALLEY_IN_QUERY)]
    articles = raw.where(url.contains("article") & ~url.rlike(ojs.NO_GALLEY))
    derived = articles.select(F.coalesce(*files).alias("url")).dropna()
    both = raw.unionByName(derived, allowMissingColumns=True)
    # Only a sitemap can know that an unclassified page is part of an OJS site.
    kind = F.when(F.col("kind") == ojs.NOISE, ojs.NOISE).otherwise(kind_of(url))
    keyed = with_keys(both.select("url", kind.alias("kind"))).where(F.col("key").isNotNull())

    priority = rank_in("kind", _KINDS_BY_PRIORITY)
    # Of a key's spellings: https, then the shortest, then the first by name.
    spelling = F.struct(~url.startswith("https:"), F.length(url), url)
    merged = keyed.groupBy("key").agg(
        F.min(spelling).getField("url").alias("url"), F.min_by("kind", priority).alias("kind")
    )
    return merged.where(F.col("kind") != ojs.NOISE)


def with_keys(frame: DataFrame) -> DataFrame:
    """Adds the SURT `key` of `url`. It is recomputed, as keys in old indexes follow other rules."""

    def add_keys(batches: Batches) -> Batches:
        return (batch.append_column("key", surt_keys(batch["url"])) for batch in batches)

    fields = [StructField(field.name, field.dataType) for field in frame.schema]
    return frame.mapInArrow(add_keys, StructType([*fields, StructField("key", StringType())]))


def not_held(likely: DataFrame, held: DataFrame) -> DataFrame:
    """Returns the URLs that the archive lacks. HTML captured for a file is only a paywall."""
    joined = likely.join(held, on="key", how="left")
    is_held = F.col("has_file").isNotNull() & (F.col("has_file") | (F.col("kind") != ojs.FILE))
    return joined.where(~is_held).drop("has_file")


def site_prefixes(likely: DataFrame) -> DataFrame:
    """One row per site, with its first and last key: all its URLs share what those share."""
    sites = likely.where(~F.col("key").rlike(_RESOLVERS)).groupBy(_site().alias("site"))
    return sites.agg(F.min("key").alias("first"), F.max("key").alias("last"))


def interleaved(seeds: DataFrame) -> DataFrame:
    """Adds `position` and `site`, which sort the URLs round-robin by host."""
    by_site = seeds.withColumn("site", _site())
    # A host like doi.org is salted into buckets, so that no task has to sort all of it.
    buckets = by_site.groupBy("site").agg(F.ceil(F.count("*") / _SEEDS_PER_WINDOW).alias("buckets"))
    salt = F.pmod(F.xxhash64("key"), F.col("buckets"))
    salted = by_site.join(buckets, on="site", how="inner").withColumn("salt", salt)
    rank = F.row_number().over(Window.partitionBy("site", "salt").orderBy("key"))
    position = rank * F.col("buckets") + F.col("salt") - F.col("buckets")
    return salted.withColumn("position", position).select("position", "site", "url")


def _download_url(url: Column, galley: str) -> Column:
    before, after = (F.regexp_extract(url, galley, group) for group in (1, 2))
    return F.when(url.rlike(galley), F.concat(before, F.lit("download"), after))


def _site() -> Column:
    return F.substring_index("key", ")", 1)
