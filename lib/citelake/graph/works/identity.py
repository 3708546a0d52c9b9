"""Assigns records to works. Two DOIs merge only where one is the other's alias."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import map_sorted
from citelake.engine.groups import only_value
from citelake.engine.pointers import follow_pointers
from citelake.engine.scratch import Materialize
from citelake.engine.store import spark_schema
from citelake.graph.tables import WORK_IDENTIFIERS
from citelake.graph.works.precedence import AUTHORITIES, PRECEDENCE, resolve_claims
from citelake.matching.duplicates import MIN_DISTINCTIVE_TITLE
from citelake.schema.record import BOOK_TYPES
from citelake.sources.formats import openlibrary

MAX_ALIAS_DEPTH = 5
# An encyclopedia's titles fit too many references.
NO_CANDIDATES = "wikipedia:"
_SECONDARY_IDENTIFIERS = ("pmid", "pmcid", "arxiv")
_RECORD = ["source", "record_id"]


def with_work_ids(records: DataFrame, materialize: Materialize) -> DataFrame:
    """Adds `work_id`: the work that the record joins, else its DOI, PMID or own identifier."""
    primes = follow_aliases(materialize(_list_aliases(records)))
    renamed = records.join(primes.withColumnRenamed("alias", "doi"), on="doi", how="left")
    renamed = renamed.withColumn("doi", F.coalesce("prime", "doi"))
    aliased = renamed.where(F.col("prime").isNotNull())
    joins = [
        aliased.select(*_RECORD, prefixed("doi").alias("joined_id")),
        _adopted_dois(renamed),
        _oai_duplicates(renamed),
    ]
    # A `doi:` sorts before an `oai:`.
    by_record = reduce(DataFrame.unionByName, joins).groupBy(*_RECORD)
    reassigned = materialize(by_record.agg(F.min("joined_id").alias("joined_id")))
    work_id = F.coalesce("joined_id", _own_id())
    return records.join(reassigned, on=_RECORD, how="left").withColumn("work_id", work_id)


def with_copies_joined(records: DataFrame, materialize: Materialize) -> DataFrame:
    """Joins each record of a catalog that has no DOI or PMID to its copies in the catalogs.

    Where the copies have several DOIs or PMIDs, it joins none.
    """
    is_described = F.col("container").isNotNull() | (F.col("reference_count") > 0)
    is_described &= letters_of("title") != ""
    keyed = records.where(~F.col("source").isin(PRECEDENCE) & is_described)
    keyed = keyed.select(*_RECORD, "work_id", _copy_key().alias("key"))

    copies = Window.partitionBy("key")
    is_unnamed = F.col("work_id") == record_identifier()
    named = F.when(~is_unnamed, F.col("work_id"))
    least, greatest = F.min(named).over(copies), F.max(named).over(copies)
    joined_id = F.when(least.eqNullSafe(greatest), F.coalesce(least, F.min("work_id").over(copies)))
    moved = keyed.withColumn("joined_id", joined_id)
    moved = moved.where(is_unnamed & (F.col("joined_id") != F.col("work_id")))
    moved = materialize(moved.select(*_RECORD, F.col("joined_id").alias("copy_id")))
    joined = records.join(moved, on=_RECORD, how="left")
    return joined.withColumn("work_id", F.coalesce("copy_id", "work_id")).drop("copy_id")


def follow_aliases(aliases: DataFrame, max_depth: int = MAX_ALIAS_DEPTH) -> DataFrame:
    """Replaces each `prime` that is an `alias` itself. Loops and longer chains are left out."""
    followed = follow_pointers(aliases, "prime", aliases, max_depth - 1)
    return followed.join(aliases.toDF("prime", "next"), on="prime", how="left_anti")


def with_books_joined(records: DataFrame, materialize: Materialize) -> DataFrame:
    """Gives each of Open Library's books its `work_id`, authors and first year.

    The records of authors are dropped. A redirect to a book stays as an empty record of it, so that
    its key still resolves.
    """
    own = records.where(_is_open_library()).withColumn("key", record_identifier())
    links = own.select("key", F.posexplode("relations")).select("key", "pos", "col.*")
    redirects = links.where(F.col("type") == openlibrary.REDIRECTS_TO).select("key", "target")
    redirects = follow_aliases(materialize(redirects.toDF("alias", "prime")))
    redirects = materialize(redirects.select("alias", "prime"))

    editions = links.where(F.col("type") == openlibrary.EDITION_OF).select("key", "target")
    books = own.where(F.col("type") == "book").join(editions, on="key", how="left")
    placed = books.select("key", "year", F.coalesce("target", "key").alias("work_id"))
    placed = follow_pointers(placed, "work_id", redirects, steps=1)
    placed = placed.withColumn("year", F.min("year").over(Window.partitionBy("work_id")))
    placed = materialize(placed.join(_authors(links, own, redirects), on="key", how="left"))
    moved = redirects.join(placed.withColumnRenamed("key", "prime"), on="prime", how="inner")
    found = placed.unionByName(moved.withColumnRenamed("alias", "key").drop("prime"))

    joined = own.drop("work_id", "year", "authors").join(found, on="key", how="inner")
    joined = joined.withColumn("authors", F.coalesce("authors", F.array()))
    joined = joined.withColumn("type", F.lit("book"))
    return records.where(~_is_open_library()).unionByName(joined.drop("key"))


def record_rank() -> Column:
    """Ranks a work's records by source, catalogs last. Editions and aliases come second in one."""
    name = F.when(_is_open_library(), record_identifier()).otherwise(prefixed("doi"))
    has_other_name = F.coalesce(name != F.col("work_id"), F.lit(False))
    return (2 * source_rank() + has_other_name.cast("int")).alias("rank")


def source_rank() -> Column:
    return F.coalesce(rank_in("source", PRECEDENCE), F.lit(len(PRECEDENCE)))


def list_identifiers(records: DataFrame) -> DataFrame:
    """Returns the rows of `work_identifiers` for works that are no table of the lake."""
    order, schema = WORK_IDENTIFIERS.sort_by, spark_schema(WORK_IDENTIFIERS)
    return map_sorted(claim_identifiers(records), order, resolve_claims, schema, together=1)


def claim_identifiers(records: DataFrame) -> DataFrame:
    """Returns one row per identifier that a record gives its work, for `resolve_claims`."""

    def claim(identifier: Column, by_authority: Column) -> Column:
        return F.struct(identifier.alias("identifier"), by_authority.alias("by_authority"))

    own = [claim(name, F.lit(True)) for name in (prefixed("doi"), record_identifier())]
    secondary = [claim(prefixed(kind), _is_authority(kind)) for kind in _SECONDARY_IDENTIFIERS]
    # The lake may have a book's editions, and no record of the work that they name.
    own.append(claim(F.when(_is_open_library(), F.col("work_id")), F.lit(True)))
    claims = records.select("work_id", F.inline(F.array(*own, *secondary)))
    aliases = records.select("work_id", F.explode("aliases").alias("doi"))
    isbns = records.where(_is_book()).withColumn("isbn", F.explode("isbns"))
    claims = claims.union(aliases.select("work_id", prefixed("doi"), F.lit(False)))
    return claims.union(isbns.select("work_id", prefixed("isbn"), _is_open_library())).dropna()


def rank_in(column: str, order: Sequence[str]) -> Column:
    """Returns the position of the column's value in `order`, from 0."""
    ranks = F.create_map(*(F.lit(item) for rank, name in enumerate(order) for item in (name, rank)))
    return ranks[F.col(column)]


def letters_of(column: Column | str) -> Column:
    return F.regexp_replace(F.lower(column), r"[^\p{L}\p{N}]", "")


def first_surname() -> Column:
    return F.lower(F.get("authors", 0)["family"])


def record_identifier() -> Column:
    return F.concat_ws(":", *_RECORD)


def prefixed(kind: str) -> Column:
    return F.concat(F.lit(f"{kind}:"), F.col(kind))


def _list_aliases(records: DataFrame) -> DataFrame:
    """Returns one row per alias, with the DOI that lists it. One that several list is left out."""
    stated = records.select(F.explode("aliases").alias("alias"), "doi")
    return stated.groupBy("alias").agg(only_value("doi").alias("prime")).dropna()


def _adopted_dois(records: DataFrame) -> DataFrame:
    """Returns one row per record without a DOI whose other identifiers lead to exactly one."""
    identifiers = F.filter(F.array(*map(prefixed, _SECONDARY_IDENTIFIERS)), F.isnotnull)
    stated = records.select(*_RECORD, "doi", F.explode(identifiers).alias("identifier"))
    has_doi = F.col("doi").isNotNull()

    # The least and the greatest tell a single DOI from several, without collecting a long list.
    ends = F.array(F.min("doi"), F.max("doi")).alias("ends")
    dois = stated.where(has_doi).groupBy("identifier").agg(ends)
    found = stated.where(~has_doi).join(dois, on="identifier", how="inner")
    found = found.select(*_RECORD, F.explode("ends").alias("doi"))
    single = found.groupBy(*_RECORD).agg(only_value("doi").alias("doi")).dropna()
    return single.select(*_RECORD, prefixed("doi").alias("joined_id"))


def _oai_duplicates(records: DataFrame) -> DataFrame:
    """Returns one row per OAI record that another endpoint has with the same identifier and URL."""
    # Sites that keep their software's default share identifiers, and a licence is no address.
    url = F.get("urls", 0)
    located = records.where((F.col("source") == "oai") & ~url.contains("creativecommons.org"))
    identifier = F.regexp_replace("record_id", "@[^@]*$", "")
    # Records that agree in these too adopt the same DOI, if any.
    key = F.concat_ws(" ", identifier, url, *_SECONDARY_IDENTIFIERS).alias("key")
    keyed = located.select(*_RECORD, key, _own_id().alias("own_id"))
    grouped = keyed.withColumn("joined_id", F.min("own_id").over(Window.partitionBy("key")))
    is_moved = F.col("own_id").startswith("oai:") & (F.col("joined_id") != F.col("own_id"))
    return grouped.where(is_moved).select(*_RECORD, "joined_id")


def _copy_key() -> Column:
    """Databases spell names and journals differently, so those count only where they must."""
    title, volume, page = (letters_of(name) for name in ("title", "volume", "first_page"))
    names = F.concat_ws(" ", first_surname(), letters_of("container"), "issue")
    # A column that recurs can open every issue.
    issue = F.regexp_extract("issue", "^[0-9]+", 0)
    rest = (
        F.when(page.isNotNull() & (F.length(title) >= MIN_DISTINCTIVE_TITLE), issue)
        .when(page.isNotNull() | volume.isNotNull(), names)
        .otherwise(F.col("record_id"))
    )
    parts = (title, F.col("year").cast("string"), volume, page, rest)
    return F.concat_ws("|", *(F.coalesce(part, F.lit("")) for part in parts))


def _authors(links: DataFrame, own: DataFrame, redirects: DataFrame) -> DataFrame:
    """Returns one row per book of which the lake has an author, with its `authors` in order."""
    named = links.where(F.col("type") == openlibrary.BY_AUTHOR)
    named = follow_pointers(named, "target", redirects, steps=1)
    people = own.where(F.col("type") == "author").select("key", F.explode("authors"))
    found = named.join(people.toDF("target", "name"), on="target", how="inner")
    in_order = F.sort_array(F.collect_list(F.struct("pos", "name")))
    names = F.array_distinct(F.transform(in_order, lambda one: one["name"]))
    return found.groupBy("key").agg(names.alias("authors"))


def _own_id() -> Column:
    return F.coalesce(prefixed("doi"), prefixed("pmid"), record_identifier())


def _is_book() -> Column:
    """The rule of `matching.works.is_book`, as a column."""
    return F.coalesce(F.col("type").isin(*BOOK_TYPES), F.col("container").isNull())


def _is_open_library() -> Column:
    return F.col("source") == openlibrary.SOURCE.name


def _is_authority(field: str) -> Column:
    return F.col("source") == AUTHORITIES[field] if field in AUTHORITIES else F.lit(False)
