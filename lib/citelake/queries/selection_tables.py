"""The tables about some selected works. Each reads only their part of the lake, and only once."""

from functools import cached_property

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from citelake.engine.backend import widened
from citelake.engine.store import spark_schema
from citelake.graph import rules
from citelake.graph.citations import doi_of
from citelake.graph.tables import CITED_BY, MATCHES, WORK_IDENTIFIERS, WORK_NOTICES, WORKS
from citelake.graph.works.details import work_details
from citelake.graph.works.identity import record_identifier, source_rank
from citelake.indicators.counts import list_authors, self_citations, with_known_authors
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.indicators.known_counts import with_known_counts
from citelake.outside.stage import CITES, OUTSIDE_INDEX, OUTSIDE_WORKS
from citelake.preservation.stage import WORK_PRESERVATION
from citelake.preservation.statuses import AT_RISK, STATUSES
from citelake.queries.citations import citations_of_retracted
from citelake.queries.conflicts import list_conflicts
from citelake.queries.journals import describe_journals, join_abbreviations, with_journals
from citelake.queries.partial_reads import PartialReader
from citelake.queries.selected_works import identifiers_of, records_of, reference_lists
from citelake.schema.tables import RECORDS

TABLES = (
    *("works", "years", "types", "authors", "institutions", "funders", "open_access"),
    *("cited_journals", "ages", "outside_works", "citing_journals", "citing_authors"),
    *("self_citations", "retracted", "retracted_references", "wrong_dois", "missing_dois"),
    *("without_references", "not_preserved"),
)
_EDGE = ["citing_id", "cited_id"]
_LIST_COUNTS = ["reference_count", "linked_count", "written_count"]
_NAMED = ["authors", "affiliations", "funders"]
_SHOWN = ["work_id", "doi", "title", "year", "type", "container"]
_PLACED = ["work_id", "type", "container", "reference_count", "issns"]
_LINKED = [*_PLACED, "title", "year", "published", "authors", "container_short"]


class SelectionTables:
    """Has a property for each of `TABLES`. `selected` has the columns of the lake's `works`."""

    def __init__(self, reader: PartialReader, selected: DataFrame) -> None:
        self._reader, self._selected, self._ids = reader, selected, selected.select("work_id")

    @cached_property
    def works(self) -> DataFrame:
        """One row per work, the most cited first."""
        lists = self._matches.groupBy(F.col("citing_id").alias("work_id"), "source", "record_id")
        by_list = lists.agg(
            F.count("*").alias("reference_count"),
            F.count_if(F.col("status").isin(*rules.EDGE_STATUSES)).alias("linked_count"),
            # OpenAlex gives only its own ids, so its references say nothing of DOIs to mend.
            F.count_if(F.col("source") != "openalex").alias("written_count"),
        )
        # Several records of a work can each have its references.
        own = by_list.groupBy("work_id").agg(*(F.max(one).alias(one) for one in _LIST_COUNTS))
        cited = self._received.groupBy("cited_id").count().toDF("work_id", "citation_count")
        figures = self._reader.look_up(SOURCE_FIGURES, self._ids)
        of_openalex = figures.where("source = 'openalex'")
        statuses = self._reader.look_up(WORK_PRESERVATION, self._ids, ["work_id", "status"])
        deposited = self._records.where("source = 'crossref'").groupBy("work_id")
        rows = self._selected.select(*_SHOWN, _has("authors"))
        for part in (
            own,
            cited,
            of_openalex.select("work_id", "open_access", "topic", "fwci"),
            deposited.agg(F.max("reference_count").alias("deposited_reference_count")),
            statuses.toDF("work_id", "preservation"),
            self._details.select("work_id", _has("affiliations"), _has("funders")),
        ):
            rows = rows.join(part, on="work_id", how="left")
        counted = with_known_counts(rows.fillna({"citation_count": 0}), figures)
        return self._reader.materialize(counted).orderBy(F.desc("known_citation_count"), "work_id")

    @property
    def years(self) -> DataFrame:
        """One row per year of publication, with the sums of its works."""
        summed = [*_LIST_COUNTS, "citation_count", "known_citation_count"]
        conditions = {"without_references": F.col("deposited_reference_count") == 0}
        conditions |= {f"with_{one}": F.col(f"has_{one}") for one in _NAMED}
        conditions |= {status: F.col("preservation") == status for status in STATUSES}
        counts = self.works.groupBy("year").agg(
            F.count("*").alias("work_count"),
            F.count("reference_count").alias("with_references_count"),
            F.count("deposited_reference_count").alias("crossref_count"),
            *(F.sum(name).alias(name) for name in summed),
            *(F.sum(one.cast("long")).alias(f"{name}_count") for name, one in conditions.items()),
        )
        return counts.orderBy("year")

    @property
    def types(self) -> DataFrame:
        return _count_by(self._selected, "type")

    @property
    def open_access(self) -> DataFrame:
        return _count_by(self.works, "open_access")

    @property
    def authors(self) -> DataFrame:
        return _count_authors(self._selected)

    @property
    def institutions(self) -> DataFrame:
        return _count_works(self._details.select("work_id", F.inline("affiliations")), "ror")

    @property
    def funders(self) -> DataFrame:
        return _count_works(self._details.select("work_id", F.inline("funders")), "id")

    @property
    def cited_journals(self) -> DataFrame:
        return self._count_journals(self._made, "cited_id")

    @property
    def citing_journals(self) -> DataFrame:
        return self._count_journals(self._received, "citing_id")

    @property
    def citing_authors(self) -> DataFrame:
        citing = self._received.select(F.col("citing_id").alias("work_id"))
        return _count_authors(self._linked.join(citing, on="work_id", how="left_semi"))

    @property
    def ages(self) -> DataFrame:
        """One row per number of years between a work and a work that it cites."""
        age = F.col("citing_year") - F.col("cited_year")
        counts = self._with_ends(self._made, "year").groupBy(age.alias("age"))
        return counts.agg(F.count("*").alias("citation_count")).orderBy("age")

    @property
    def outside_works(self) -> DataFrame:
        """One row per cited work that the lake lacks, with its citations by the selected works."""
        counts = self._made.groupBy("cited_id").count().toDF("outside_id", "citation_count")
        rows = self._outside.join(counts, on="outside_id", how="inner")
        rows = rows.withColumn("doi", doi_of(F.col("outside_id")))
        return rows.orderBy(F.desc("citation_count"), "outside_id")

    @cached_property
    def self_citations(self) -> DataFrame:
        """One row per direction and kind, with the citations whose two ends could be compared."""
        materialize = self._reader.materialize
        directions = {"made": self._made, "received": self._received}
        made, received = (v.withColumn("direction", F.lit(k)) for k, v in directions.items())
        edges = made.union(received)
        authors = materialize(list_authors(self._linked))
        compared = materialize(with_known_authors(edges.select(_EDGE).distinct(), authors))
        own = self_citations(compared, authors, materialize).withColumn("own", F.lit(True))
        by_author = edges.join(compared, _EDGE, "inner").join(own, _EDGE, "left")
        is_same = F.col("citing_journal_id") == F.col("cited_journal_id")
        by_journal = self._with_ends(edges, "journal_id")
        rows = by_journal.select("direction", F.lit("journal").alias("kind"), is_same.alias("own"))
        rows = rows.dropna().union(by_author.select("direction", F.lit("author"), "own"))
        counts = rows.groupBy("direction", "kind").agg(
            F.count("*").alias("compared_count"), F.count_if("own").alias("self_citation_count")
        )
        return counts.orderBy("direction", "kind")

    @property
    def retracted(self) -> DataFrame:
        return self._selected.where("is_retracted").select(_SHOWN).orderBy("work_id")

    @cached_property
    def retracted_references(self) -> DataFrame:
        """One row per citation of a retracted work, other than by its notice."""
        notices = self._reader.look_up(WORK_NOTICES, self._cited.select("cited_id"))
        dois = {f"{end}_doi": doi_of(F.col(f"{end}_id")) for end in ("citing", "cited")}
        rows = citations_of_retracted(notices, self._cited.withColumns(dois), self._selected)
        return self._with_title(rows.where(~F.col("is_notice")).drop("is_notice")).orderBy(_EDGE)

    @cached_property
    def wrong_dois(self) -> DataFrame:
        """One row per reference with a mistyped DOI or another work's, as `conflicts` has them."""
        mistyped = F.when(F.col("reason") == rules.MISTYPED_DOI, F.col("identifier"))
        wrong = F.coalesce("refused_identifier", mistyped)
        refused = self._matches.withColumn("refused_identifier", wrong)
        refused = refused.where(F.col("refused_identifier").startswith("doi:"))
        owners = self._reader.look_up(WORK_IDENTIFIERS, refused.select("refused_identifier"))
        named = owners.select("work_id").union(refused.select("cited_id"))
        works = self._reader.look_up(WORKS, named, ["work_id", "title"])
        rows = list_conflicts(refused, reference_lists(self._reader, refused), works, owners)
        rows = _from_one_record(rows, "citing_id", "refused_identifier")
        return rows.orderBy("citing_id", "source", "record_id", "ref_index")

    @property
    def missing_dois(self) -> DataFrame:
        """One row per reference without a DOI whose text led to a work that has one."""
        given = F.coalesce("refused_identifier", "identifier", F.lit(""))
        # A work can have a list from each source. If any of them has the DOI, it is not missing.
        with_doi = self._matches.where(given.startswith("doi:")).select(_EDGE)
        found = self._matches.where(F.col("status") == rules.STRONG).dropna(subset="cited_doi")
        missing = found.join(with_doi, on=_EDGE, how="left_anti")
        rows = self._with_title(_from_one_record(missing, *_EDGE))
        place = ["source", "record_id", "ref_index"]
        citing_doi = doi_of(F.col("citing_id")).alias("citing_doi")
        rows = rows.select("citing_id", citing_doi, *place, "cited_doi", "cited_title", "score")
        return rows.orderBy("citing_id", *place)

    @property
    def without_references(self) -> DataFrame:
        rows = self.works.where(F.col("deposited_reference_count") == 0)
        return rows.select(_SHOWN).orderBy(F.desc("year"), "work_id")

    @property
    def not_preserved(self) -> DataFrame:
        rows = self.works.where(F.col("preservation").isin(*AT_RISK))
        return rows.select(*_SHOWN, "preservation").orderBy(F.desc("year"), "work_id")

    @cached_property
    def _matches(self) -> DataFrame:
        return self._reader.look_up(MATCHES, self._ids)

    @cached_property
    def _cited(self) -> DataFrame:
        linked = self._matches.where(F.col("status").isin(*rules.EDGE_STATUSES))
        return linked.select(_EDGE).distinct()

    @cached_property
    def _made(self) -> DataFrame:
        """The edges from the selected works, to works in the lake and outside it."""
        index = self._reader.look_up(OUTSIDE_INDEX, self._ids)
        outside = index.where(F.col("relation") == CITES).select("identifier", "outside_id")
        return self._reader.materialize(self._cited.union(outside))

    @cached_property
    def _received(self) -> DataFrame:
        return self._reader.look_up(CITED_BY, self._ids, _EDGE)

    @cached_property
    def _linked(self) -> DataFrame:
        """The selected works, and the works of the lake that they cite or are cited by."""
        ids = self._ids.union(self._cited.select("cited_id"))
        return self._reader.look_up(WORKS, ids.union(self._received.select("citing_id")), _LINKED)

    @cached_property
    def _outside(self) -> DataFrame:
        ids = self._made.join(self._cited, on=_EDGE, how="left_anti").select("cited_id")
        columns = ["outside_id", "title", "year", "container", "example"]
        return self._reader.look_up(OUTSIDE_WORKS, ids, columns)

    @cached_property
    def _ends(self) -> DataFrame:
        """The year and journal of each work at either end of an edge."""
        outside = self._outside.select(F.col("outside_id").alias("work_id"), "year", "container")
        works = self._linked.select(*_PLACED, "year").unionByName(outside, allowMissingColumns=True)
        placed = self._reader.materialize(with_journals(works))
        spellings = F.explode(F.array("container", "container_short")).alias("name")
        names = self._linked.select("work_id", spellings).join(placed, "work_id", "inner")
        placed = join_abbreviations(placed, names.select("journal_id", "name"))
        rows = works.select("work_id", "year").join(placed, "work_id", "left")
        return self._reader.materialize(rows)

    @cached_property
    def _records(self) -> DataFrame:
        records = records_of(self._reader, self._selected)
        owners = identifiers_of(self._reader, records).join(self._ids, "work_id", "left_semi")
        return records.withColumn("identifier", record_identifier()).join(owners, "identifier")

    @cached_property
    def _details(self) -> DataFrame:
        records = widened(self._records, spark_schema(RECORDS))
        details = work_details(records, self._records.select("identifier", "work_id"))
        return self._reader.materialize(details.select("work_id", "affiliations", "funders"))

    def _with_ends(self, edges: DataFrame, column: str) -> DataFrame:
        for end in ("citing", "cited"):
            values = self._ends.select("work_id", column).toDF(f"{end}_id", f"{end}_{column}")
            edges = edges.join(values, on=f"{end}_id", how="inner")
        return edges

    def _with_title(self, edges: DataFrame) -> DataFrame:
        titles = self._linked.select("work_id", "title").toDF("cited_id", "cited_title")
        return edges.join(titles, on="cited_id", how="inner").select(*edges.columns, "cited_title")

    def _count_journals(self, edges: DataFrame, end: str) -> DataFrame:
        """Counts edges by the journal at this end. The first row has those that have none."""
        placed = edges.join(self._ends.withColumnRenamed("work_id", end), on=end, how="inner")
        counts = placed.groupBy("journal_id").agg(F.count("*").alias("citation_count"))
        names = describe_journals(self._ends).select("journal_id", "journal")
        rows = counts.join(names, on="journal_id", how="left")
        return rows.orderBy(F.isnotnull("journal_id"), F.desc("citation_count"), "journal_id")


def _has(column: str) -> Column:
    """True or null, since a source that names none may not know them."""
    return F.when(F.size(column) > 0, True).alias(f"has_{column}")


def _from_one_record(references: DataFrame, *key: str) -> DataFrame:
    """Of the references with one key, keeps those of the leading record."""
    by_record = Window.partitionBy(*key).orderBy(source_rank(), "source", "record_id")
    ranked = references.withColumn("place", F.dense_rank().over(by_record))
    return ranked.where("place = 1").drop("place")


def _count_by(works: DataFrame, key: str) -> DataFrame:
    counts = works.groupBy(key).count().toDF(key, "work_count")
    return counts.orderBy(F.desc("work_count"), key)


def _count_authors(works: DataFrame) -> DataFrame:
    authors = works.select("work_id", F.inline("authors"))
    return _count_works(authors.withColumn("name", F.concat_ws(" ", "given", "family")), "orcid")


def _count_works(named: DataFrame, identifier: str) -> DataFrame:
    """Counts works by this identifier, else by `name`. A name with just one identifier takes it."""
    plain = F.regexp_replace(F.lower("name"), r"[^\p{L}\p{N}]", "")
    rows = named.withColumn("plain", F.when(plain != "", plain))
    rows = rows.where(F.coalesce(identifier, "plain").isNotNull())
    least, greatest = (f(identifier).over(Window.partitionBy("plain")) for f in (F.min, F.max))
    rows = rows.withColumn(identifier, F.coalesce(identifier, F.when(least == greatest, least)))
    counts = rows.groupBy(F.coalesce(identifier, "plain").alias("key")).agg(
        F.min("name").alias("name"),
        F.min(identifier).alias(identifier),
        F.count_distinct("work_id").alias("work_count"),
    )
    return counts.orderBy(F.desc("work_count"), "key").drop("key")
