"""What a selection's report is about, what the lake lacks for it, and which commands bring that."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from citelake.fetch.coverage import DUMP, CoverageRow
from citelake.fetch.selection import Selection
from citelake.graph.stage import STAGE as GRAPH
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.preservation.stage import STAGE as PRESERVATION
from citelake.queries.view import LakeView
from citelake.report.selection_files import tables_beside
from citelake.schema.web_tables import CAPTURES, KEEPER_COVERAGE, SELECTIONS
from citelake.storage.location import Location

TELL_OF_RETRACTIONS = {"crossref", "jats", "openalex", "pubmed", "retractionwatch"}


@dataclass(frozen=True)
class Subject:
    view: LakeView
    selection: Selection  # with neither ISSNs nor ROR ids for a list
    file: str | None  # of the list
    warnings: list[str]

    @property
    def is_list(self) -> bool:
        return not (self.selection.issn or self.selection.ror)

    @property
    def flags(self) -> str:
        listed = f"--list {shlex.quote(self.file or 'LIST')} " if self.is_list else ""
        return f"{listed}{self.selection.flags}".strip()

    @property
    def page_name(self) -> str:
        """What the command calls the page, unless the user names it."""
        names = self.selection.issn or self.selection.ror or [Path(self.file or "list").stem]
        return f"report-{names[0]}.html"

    @cached_property
    def commands(self) -> dict[str, str]:
        """The command that brings each kind of data."""
        # The page is handed on, so it says no more of the user's folders than it must.
        root = str(self.view.folder.root).removeprefix(f"{Path.cwd()}/")
        lake = f"--lake {shlex.quote(root)}"
        flags = (
            f"--ids {shlex.quote(self.file or 'LIST')}" if self.is_list else self.selection.flags
        )
        usual = "openalex" if self.selection.ror else "crossref"
        fetches = {
            **{source: f"{source} {flags}" for source in ("crossref", "openalex")},
            "works": f"{usual} {flags}",
            "cited": f"{usual} {flags} --cited",
            "citing": f"openalex {flags} --citing",
            "retractions": "retractionwatch",
        }
        then = f"citelake run {lake}"
        commands = {
            **{kind: f"citelake fetch {one} {lake} && {then}" for kind, one in fetches.items()},
            **{stage: f"citelake {stage} {lake}" for stage in ("graph", "outside")},
            "preservation": f"citelake preservation --keepers KBART_FILE --holdings CDX {lake}",
        }
        if self.selection.ror:
            # Few of Crossref's affiliations have a ROR id, so it is asked for the works by DOI.
            listed = f"--ids {tables_beside(Location.parse(self.page_name)).name}/works.csv"
            by_doi = commands["crossref"].replace(flags, listed, 1)
            commands["crossref"] = f"citelake report {flags} --tables {lake} && {by_doi}"
        return commands

    @cached_property
    def unknown_tables(self) -> dict[str, str]:
        """The tables that would be empty or wrong for lack of data, each with its command."""
        view, kinds = self.view, {}
        graph, preservation = view.summary_of(GRAPH), view.summary_of(PRESERVATION)
        if not view.has(OUTSIDE_WORKS):
            kinds["outside_works"] = "outside"
        if view.is_behind or not view.sources & TELL_OF_RETRACTIONS:
            kind = "graph" if view.is_behind else "retractions"
            kinds |= {"retracted": kind, "retracted_references": kind}
        if not (graph and graph.keys):
            kinds |= {"wrong_dois": "graph", "missing_dois": "graph"}
        elif view.sources <= {"openalex", "retractionwatch"}:
            kinds |= {"wrong_dois": "crossref", "missing_dois": "crossref"}
        if "crossref" not in view.sources:
            kinds["without_references"] = "crossref"
        archives = {CAPTURES.name, KEEPER_COVERAGE.name}
        if not preservation or archives <= {*preservation.empty_inputs}:
            kinds["not_preserved"] = "preservation"
        return {name: self.commands[kind] for name, kind in kinds.items()}

    def fetched(self, part: str) -> CoverageRow | None:
        """Returns the last complete fetch that had this part for the whole selection."""
        rows = (CoverageRow(**row) for row in self.view.rows(SELECTIONS))
        whole = [row for row in rows if row.complete_at and self._is_within(row, part)]
        return max(whole, key=lambda row: row.complete_at or "", default=None)

    def _is_within(self, row: CoverageRow, part: str) -> bool:
        if row.part == DUMP:
            return row.source in ("crossref", "openalex")
        own, years = self.selection, self.selection.year_range
        if row.part != part or row.filter or self.is_list:
            return False
        if row.first_year and row.last_year:
            if not (years and row.first_year <= years[0] and years[1] <= row.last_year):
                return False
        elif not (row.issns or row.rors):
            return False
        pairs = ((own.issn, row.issns), (own.ror, row.rors))
        return all(not wide or (narrow and {*narrow} <= {*wide}) for narrow, wide in pairs)
