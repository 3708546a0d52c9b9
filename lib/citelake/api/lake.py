"""`citelake.Lake`: a lake's results, for Python programs and notebooks."""

import atexit
import os
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from citelake.api.related import search_related
from citelake.api.selection import Names, SelectedWorks
from citelake.engine.choice import Engine
from citelake.errors import UsageError, known_name
from citelake.graph.tables import CITATIONS, MATCHES, WORK_IDENTIFIERS, WORK_NOTICES, WORKS
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.lake.folder import LakeFolder
from citelake.lists.bibliography import author_list
from citelake.preservation.stage import WORK_PRESERVATION
from citelake.queries.abstracts import find_abstracts
from citelake.queries.look_ups import LookUps, doi_in
from citelake.queries.related import (
    BOTH,
    CO_CITATION,
    LAST_COLUMNS,
    link_works,
    parse_search,
    relation_named,
)
from citelake.queries.view import GRAPH_IS_BEHIND, LakeView, table_named
from citelake.report.job import write_report
from citelake.resolve.chosen import Works, find_works
from citelake.schema.tables import RECORDS, Table
from citelake.stages import STAGES
from citelake.storage.location import Location

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

    from citelake.engine.scratch import Scratch
    from citelake.resolve.local import LakeIndex

Sources = str | Iterable[str]


class Lake:
    """The tables of one completed build, whatever is written to the lake afterwards.

    `path` defaults to CITELAKE_LAKE, else ./lake. `build` is "last", "previous" or a name that
    `citelake keep` gave. Without `spark`, the active session is used, or a local one starts when it
    is first needed. `engine` is "spark", "embedded" or "auto", as for the commands. Close a lake on
    the embedded engine when you are done with its frames, or use it in a `with` block.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        build: str = "last",
        spark: "SparkSession | None" = None,
        engine: str | None = None,
    ) -> None:
        root = Location.parse(path or os.environ.get("CITELAKE_LAKE") or "lake")
        self._view = LakeView(LakeFolder(root).require_lake(), build)
        self._look_ups = LookUps(self._view)
        self._engine = Engine(engine, spark)
        self._spark: SparkSession | None = None
        self._cleanup = ExitStack()
        if self._view.is_behind and self._view.has(WORKS):
            warnings.warn(GRAPH_IS_BEHIND, stacklevel=2)

    def close(self) -> None:
        """Stops the embedded engine, if this lake started it. Its frames then no longer work."""
        self._cleanup.close()
        self._spark = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def versions(self) -> dict[str, int]:
        """Each table's name, with its Delta version in this build."""
        return self._view.versions

    @property
    def build_number(self) -> int | None:
        """The number of this build of the graph, as `citation_changes` has it."""
        return self._view.build_number

    def table(self, name: str) -> "DataFrame":
        """Returns a table as a Spark DataFrame. `lake.works` is short for `lake.table("works")`."""
        return self._frame(table_named(name))

    def work(self, identifier: str | int, *, outside: bool = False) -> dict[str, Any]:
        """Looks a work up by DOI, PMID, PMCID, arXiv id, ISBN or `<source>:<record_id>`. No Spark.

        Here and below, `outside` adds the cited works that the lake lacks: run `citelake outside`.
        """
        return self._look_ups.work(identifier, outside)

    def cites(
        self, identifier: str | int, *, titles: bool = False, outside: bool = False
    ) -> "pd.DataFrame":
        """Lists the works that a work cites, then the cited DOIs that the lake lacks. No Spark."""
        rows = self._look_ups.cites(identifier, outside)
        return (self._look_ups.with_titles(rows) if titles else rows).to_pandas()

    def cited_by(
        self,
        identifier: str | int,
        *,
        titles: bool = False,
        by_family: bool = False,
        outside: bool = False,
    ) -> "pd.DataFrame":
        """Lists the works that cite a work, or `by_family` any version of it. Needs no Spark."""
        rows = self._look_ups.cited_by(identifier, by_family, outside)
        return (self._look_ups.with_titles(rows) if titles else rows).to_pandas()

    def match(self, references: Any) -> "pd.DataFrame":
        """Finds the work that each reference cites, as `citelake match` does. Needs no Spark.

        `references` is a string or a dict of fields, several of those, a table, or a list's path.
        """
        from citelake.lists.results import Result
        from citelake.resolve.given import GivenList
        from citelake.resolve.match import match_locally, without_outdated_facts

        given = GivenList(references)
        results = match_locally(given.items, self._index)
        if self._view.is_behind:
            results = map(without_outdated_facts, results)
        for warning in given.warnings:
            warnings.warn(warning, stacklevel=2)
        return given.with_results(results, Result._fields)

    def verify(
        self, references: Any, *, online: bool = False, contact: str | None = None
    ) -> "pd.DataFrame":
        """Checks that each reference is true, as `citelake verify` does. Needs no Spark.

        `references` is as for `match`. `online` asks Crossref and OpenAlex about what the lake
        cannot settle, and gives them your e-mail address if there is a `contact`.
        """
        from citelake.resolve.given import GivenList
        from citelake.verification.catalogs import lake_catalog
        from citelake.verification.job import verify_items
        from citelake.verification.online import Services
        from citelake.verification.results import COLUMNS

        given, services = GivenList(references), Services(contact) if online else None
        results = verify_items(given.items, lake_catalog(self._view, self._index), services)
        for warning in (*given.warnings, *(services.warnings if services else ())):
            warnings.warn(warning, stacklevel=2)
        return given.with_results(results, COLUMNS)

    @cached_property
    def _index(self) -> "LakeIndex":
        from citelake.resolve.local import LakeIndex

        self._view.version(WORKS)  # raises if this build has no graph
        return LakeIndex(self._view.folder, self._view.build)

    def most_cited(
        self, count: int = 20, *, by_family: bool = False, outside: bool = False
    ) -> "DataFrame":
        """Ranks works by `known_citation_count`: the lake's count, or a source's if greater.

        `cited_by_count` is the lake's, and decides with `outside`. `by_family` joins versions.
        """
        from citelake.queries.citations import rank_works

        def read(table: Table) -> "DataFrame":
            if table is SOURCE_FIGURES:
                return self._view.frame(self._session(), table)
            return self._frame(table)

        return rank_works(read, count, by_family=by_family, outside=outside)

    def related(
        self,
        ids: Works,
        by: str = CO_CITATION,
        *,
        steps: int = 1,
        count: int | None = None,
        titles: bool = False,
        outside: bool = False,
        direction: str = BOTH,
        screened: Works = (),
        abstracts: bool = False,
    ) -> "pd.DataFrame":
        """Ranks other works by "co-citation", "coupling" or "citation" with these. No Spark.

        `ids` are identifiers, a table with their column, or the path of a list or of `match`'s
        output. So are the `screened` works, which are left out. By citation, `steps` can be 2, and
        `direction` "backward" or "forward". `count` keeps only the first rows. `abstracts` adds
        the titles, and also authors and abstracts, which takes long on a large lake.
        """
        search, look_ups = parse_search(by, steps, direction), self._look_ups
        if count is not None and count < 0:
            raise UsageError("a count cannot be negative: leave it out for all works")
        start = self._find(ids, outside)
        rows = search_related(look_ups, start, search, [screened], outside)[0].works[:count]
        work_ids = rows["work_id"].to_pylist()
        rows = rows.add_column(1, "doi", pa.array(map(doi_in, work_ids), pa.string()))
        rows = look_ups.with_titles(rows) if titles or abstracts else rows
        if abstracts:
            works = look_ups.describe(work_ids, ["authors"])
            authors = [author_list(works[one]) or None for one in work_ids]
            texts = map(find_abstracts(look_ups, work_ids).get, work_ids)
            rows = rows.append_column("authors", pa.array(authors, pa.string()))
            rows = rows.append_column("abstract", pa.array(texts, pa.string()))
        return rows.select(sorted(rows.column_names, key=lambda n: n in LAST_COLUMNS)).to_pandas()

    def links(self, ids: Works, by: str = CO_CITATION, *, outside: bool = False) -> "pd.DataFrame":
        """Lists the links among these works, with their strengths, for a map. Needs no Spark."""
        edges = self._look_ups.edges(outside)
        return link_works(edges, self._find(ids, outside), relation_named(by)).to_pandas()

    def references(self) -> "DataFrame":
        """Lists every reference: its row of `matches`, and then its text and fields."""
        from citelake.queries.citations import references

        return references(self._frame(MATCHES), self._frame(RECORDS))

    def work_details(self) -> "DataFrame":
        """Lists each work's language, licences, abstract, funders, affiliations and the like."""
        from citelake.graph.works.details import work_details

        return work_details(self._frame(RECORDS), self._frame(WORK_IDENTIFIERS))

    def citations_of_retracted(self) -> "DataFrame":
        """Lists the edges to retracted works, and whether each came after the retraction."""
        from citelake.queries.citations import citations_of_retracted

        self._view.require_up_to_date()
        inputs = (WORK_NOTICES, CITATIONS, WORKS)
        return citations_of_retracted(*map(self._frame, inputs))

    def journals(self) -> "DataFrame":
        """Lists each journal, with its ISSNs and the share of its works that have references."""
        from citelake.queries.journals import describe_journals, with_journals

        return describe_journals(with_journals(self._frame(WORKS)))

    def journal_citations(self) -> "DataFrame":
        """Counts citations between journals, with each one's share of works with references."""
        from citelake.queries.journals import journal_citations, with_journals

        placed = with_journals(self._frame(WORKS))
        return journal_citations(self._frame(CITATIONS), placed)

    def preservation(self, by: str = "journal") -> "DataFrame":
        """Counts works by their status of preservation, by "journal", "publisher" or "year".

        Journals and publishers come with the largest share at risk first.
        """
        from citelake.queries.preservation import GROUPINGS, count_statuses

        grouping = known_name(by, GROUPINGS, "grouping")
        inputs = (WORK_PRESERVATION, WORKS)
        statuses, works = map(self._frame, inputs)
        return count_statuses(statuses, works, grouping)

    def dois(self, sources: Sources, lacking: Sources | None = None) -> "DataFrame":
        """Lists the DOIs of `sources` that none of `lacking` has; by default, no other source."""
        from citelake.queries.citations import dois_lacking

        compared = self._view.compared_sources(sources, lacking)
        return dois_lacking(self._frame(RECORDS), *compared)

    def changes(self, since: "Lake | None" = None) -> "DataFrame":
        """Lists the edges `gained` and `lost` since another build; by default, the previous one."""
        from citelake.queries.citations import edge_changes, renamed_works

        if not since and self._view.name != "last":
            raise UsageError("only the last build has a previous one: pass another Lake as since")
        old = since._view if since else LakeView(self._view.folder, "previous")
        old_ids, old_edges = (
            old.frame(self._session(), table) for table in (WORK_IDENTIFIERS, CITATIONS)
        )
        renamed = renamed_works(old_ids, self._frame(WORK_IDENTIFIERS))
        return edge_changes(old_edges, self._frame(CITATIONS), renamed)

    def summary(self, name: str) -> "pd.DataFrame":
        """Returns one of the report's small tables, which `citelake.charts` can draw."""
        import pandas as pd

        from citelake.report.summaries import SUMMARIES, summarise

        chosen = known_name(name, SUMMARIES, "summary")
        with ExitStack() as cleanup:
            rows = summarise(chosen, self._view, lambda: self._spark or self._open(cleanup))
        return pd.DataFrame(rows)

    def report(self, out: str | os.PathLike[str]) -> None:
        """Writes this build's report, as one HTML file."""
        write_report(self._view, Location.parse(out), self._engine)

    def select(
        self,
        *,
        issn: Names = None,
        ror: Names = None,
        works: Works | None = None,
        years: str | int | None = None,
    ) -> SelectedWorks:
        """Selects the works of journals, of institutions or of a list, for tables and a report."""
        selected = SelectedWorks(self._view, self._open_scratch, issn, ror, works, years)
        for warning in selected.warnings:
            warnings.warn(warning, stacklevel=2)
        return selected

    def __getattr__(self, name: str) -> "DataFrame":
        if name not in {table.name for table in STAGES.tables}:
            raise AttributeError(f"'Lake' object has no attribute {name!r}", name=name, obj=self)
        return self.table(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.versions})

    def __repr__(self) -> str:
        return f"<Lake {self._heading()}; tables: {', '.join(self.versions)}>"

    def _repr_html_(self) -> str:
        rows = [
            f"<tr><td style='text-align: left'><code>{table.name}</code></td>"
            f"<td>{self._view.snapshot(table).row_count():,}</td>"
            f"<td style='text-align: left'>{escape(table.row)}</td></tr>"
            for table in STAGES.tables
            if self._view.has(table) and "(internal)" not in table.row
        ]
        return (
            f"<p><b>Lake</b> {escape(self._heading())}</p><table><tr><th>Table</th><th>Rows</th>"
            f"<th>A row is</th></tr>{''.join(rows)}</table>"
        )

    def _heading(self) -> str:
        view = self._view
        facts = [
            str(view.folder.root),
            view.build and f"built {view.build.finished_at}",
            view.folder.state.synthetic and "the synthetic demo corpus",
            view.is_behind and "older than the last ingest",
        ]
        return ", ".join(fact for fact in facts if isinstance(fact, str))

    def _find(self, ids: Works, outside: bool) -> list[str]:
        found = find_works(ids, self._look_ups, outside)
        for warning in found.warnings:
            warnings.warn(warning, stacklevel=3)
        return found.work_ids

    def _frame(self, table: Table) -> "DataFrame":
        # A table that is missing says so before Spark starts.
        self._view.snapshot(table)
        return self._view.frame(self._session(), table)

    def _session(self) -> "SparkSession":
        if self._spark is None:
            self._spark = self._open(self._cleanup)
            # Its frames can outlive the lake, so only `close` or the program's end may stop it.
            atexit.register(self._cleanup.close)
        return self._spark

    def _open_scratch(self) -> "Scratch":
        from citelake.engine.scratch import Scratch, temporary_folder

        spark, lake = self._session(), self._view.folder.root
        folder = temporary_folder(lake if self._engine.has_executors() else None)
        scratch = Scratch(spark, self._cleanup.enter_context(folder))
        return self._cleanup.enter_context(scratch.checked())

    def _open(self, cleanup: ExitStack) -> "SparkSession":
        records = self._view.folder.snapshot(RECORDS)
        size = records.size_bytes() if records else 0
        return cleanup.enter_context(self._engine.reading_session(size, self._view.folder.root))
