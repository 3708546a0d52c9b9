"""Some of a lake's works, with the tables and the page about them."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from citelake.errors import UsageError, known_name
from citelake.fetch.selection import parse_selection
from citelake.graph.tables import WORKS
from citelake.queries.look_ups import LookUps
from citelake.queries.view import LakeView
from citelake.report.job import require_page_path
from citelake.report.selection_files import TableFolder
from citelake.report.subject import Subject
from citelake.resolve.chosen import Works, find_entries, is_path
from citelake.storage.location import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from citelake.engine.scratch import Scratch
    from citelake.queries.selection_tables import SelectionTables

Names = str | Iterable[str] | None
_MAX_LISTED = 100_000


class SelectedWorks:
    """What `Lake.select` returns. `warnings` says what of a list was left out."""

    def __init__(
        self,
        view: LakeView,
        open_scratch: Callable[[], "Scratch"],
        issn: Names = None,
        ror: Names = None,
        works: Works | None = None,
        years: str | int | None = None,
    ) -> None:
        if sum(one is not None for one in (issn, ror, works)) != 1:
            raise UsageError("select works in one way: by an ISSN, by a ROR id or by a list")
        given = {"source": "openalex", "issn": issn, "ror": ror, "years": years}
        selection = parse_selection(given)
        view.version(WORKS)  # raises if this build has no graph
        self._view, self._open_scratch = view, open_scratch
        works = () if works is None else works
        listed = find_entries(works, LookUps(view), False, _MAX_LISTED)
        self._work_ids, self.warnings = listed.work_ids, listed.warnings
        if listed.unknown:
            share = f"{len(listed.unknown):,} of {len(listed.names):,}"
            self.warnings.append(f"left out {share} that lead to no work of the lake")
        file = str(works) if is_path(works) else None
        self.subject = Subject(view, selection, file, self.warnings)

    def table(self, name: str) -> "DataFrame":
        """Returns one of the page's tables, whole. Raises if the lake cannot know it."""
        from citelake.queries.selection_tables import TABLES

        name = known_name(name, TABLES, "table")
        if command := self.subject.unknown_tables.get(name):
            raise UsageError(f"the lake cannot give {name} yet: run `{command}`")
        rows: DataFrame = getattr(self._tables, name)
        return rows

    def report(self, out: str | os.PathLike[str], *, tables: bool = False) -> None:
        """Writes the page. With `tables`, a folder beside it gets them all as CSV files."""
        from citelake.queries.selection_tables import TABLES
        from citelake.report.selection_page import render

        page = Location.parse(out)
        require_page_path(self._view.folder, page)
        if self.subject.file and page.is_same_file(Location.parse(self.subject.file)):
            raise UsageError(f"{page} is the list itself: give the page another name")
        folder = TableFolder(page, TABLES, self._view.folder) if tables else None
        frames = {one: self.table(one) for one in TABLES if one not in self.subject.unknown_tables}
        page.replace_bytes(render(self.subject, frames).encode())
        if folder:
            folder.write(frames)

    @cached_property
    def _tables(self) -> "SelectionTables":
        from citelake.queries.partial_reads import PartialReader
        from citelake.queries.selected_works import select_works
        from citelake.queries.selection_tables import SelectionTables

        reader = PartialReader(self._view, self._open_scratch())
        selected = select_works(reader, self.subject.selection, self._work_ids)
        if selected is None:
            raise UsageError(
                f"the lake has no works for {self.subject.flags}: check that, or run "
                f"`{self.subject.commands['works']}`"
            )
        return SelectionTables(reader, selected)
