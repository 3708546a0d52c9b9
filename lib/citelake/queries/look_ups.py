"""Look up one work and its edges in the sorted tables. Starts no JVM."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

import pyarrow as pa

from citelake.errors import UsageError
from citelake.graph.rules import EXTERNAL
from citelake.identifiers.doi import normalize_doi
from citelake.lake.sorted_table import SortedTable
from citelake.lists.identifiers import lake_identifier
from citelake.queries.view import LakeView
from citelake.schema.tables import (
    CITATIONS,
    CITED_BY,
    MATCHES,
    WORK_IDENTIFIERS,
    WORK_VERSIONS,
    WORKS,
)

_FORMS = "a DOI, PMID, PMCID, arXiv or OpenAlex identifier, or <source>:<record_id>"
_VERDICT = ["status", "reason", "score", "asserted_by"]
_DESCRIPTION = ["title", "year", "container"]


class LookUps:
    def __init__(self, view: LakeView) -> None:
        self._table = cache(lambda table: SortedTable(table, view.snapshot(table)))

    def work_id(self, identifier: str | int) -> str:
        """Resolve an identifier in any accepted form, or raise an error with advice."""
        text = str(identifier).strip()
        doi = normalize_doi(text)
        # Try the text as written before its repaired form: a few DOIs do end in a dot.
        forms = [form for form in (text, doi and f"doi:{doi}", lake_identifier(text)) if form]
        rows = self._table(WORK_IDENTIFIERS).rows_with(forms, WORK_IDENTIFIERS.column_names)
        for form in forms:
            own = [row for row in rows.to_pylist() if row["identifier"] == form]
            if resolving := [row["work_id"] for row in own if row["resolves"]]:
                return str(resolving[0])
            if own:
                works = ", ".join(row["work_id"] for row in own[:5])
                raise UsageError(f"several works have {form}: name one of {works}")
        if len(forms) <= 1:
            raise UsageError(f"{text!r} is no identifier: give {_FORMS}")
        near = self._table(WORK_IDENTIFIERS).keys_near(forms[-1])
        close = get_close_matches(forms[-1], near, n=3, cutoff=0.85)
        advice = f"did you mean {' or '.join(close)}?" if close else f"it knows works by {_FORMS}"
        raise UsageError(f"the lake has no work {forms[-1]}: {advice}")

    def work(self, identifier: str | int) -> dict[str, Any]:
        columns = [name for name in WORKS.column_names if name != "work_number"]
        (work,) = self._table(WORKS).rows_with([self.work_id(identifier)], columns).to_pylist()
        return dict(work)

    def cites(self, identifier: str | int) -> pa.Table:
        """Return the work's edges, then each distinct DOI that it cites and the lake lacks."""
        own = [self.work_id(identifier)]
        columns = ["cited_id", "cited_doi", *_VERDICT]
        edges = self._table(CITATIONS).rows_with(own, columns)
        known = {None, *edges["cited_doi"].to_pylist()}
        external: dict[str, dict[str, Any]] = {}
        for match in self._table(MATCHES).rows_with(own, columns).to_pylist():
            if match["status"] == EXTERNAL and match["cited_doi"] not in known:
                external.setdefault(match["cited_doi"], match)
        rest = pa.Table.from_pylist([external[doi] for doi in sorted(external)], edges.schema)
        both = pa.concat_tables([edges.sort_by("cited_id"), rest])
        return both.rename_columns(["work_id", "doi", *_VERDICT])

    def cited_by(self, identifier: str | int, by_family: bool = False) -> pa.Table:
        work_id = self.work_id(identifier)
        ids = self._citing_family(work_id) if by_family else self._citing([work_id])
        dois = [one.removeprefix("doi:") if one.startswith("doi:") else None for one in ids]
        return pa.table({"work_id": pa.array(ids, pa.string()), "doi": pa.array(dois, pa.string())})

    def with_titles(self, rows: pa.Table) -> pa.Table:
        ids = rows["work_id"].to_pylist()
        works = self.describe([one for one in ids if one], _DESCRIPTION)
        for name in _DESCRIPTION:
            values = [works[one][name] if one else None for one in ids]
            rows = rows.append_column(name, pa.array(values, WORKS.arrow_schema.field(name).type))
        return rows

    def describe(self, work_ids: Sequence[str], columns: list[str]) -> dict[str, dict[str, Any]]:
        works = self._table(WORKS).rows_with(work_ids, ["work_id", *columns])
        return {work["work_id"]: work for work in works.to_pylist()}

    def _citing(self, work_ids: Sequence[str]) -> list[str]:
        edges = self._table(CITED_BY).rows_with(work_ids, ["citing_id"])
        return sorted(set(edges["citing_id"].to_pylist()))

    def _citing_family(self, work_id: str) -> list[str]:
        """List one citing work of each other family: its published version, if that cites."""
        versions, own = self._table(WORK_VERSIONS), self._families([work_id])[work_id]
        members = versions.rows_with([own], ["work_id"], key="family_id")["work_id"].to_pylist()
        chosen: dict[str, str] = {}
        for citing, family in self._families(self._citing([work_id, *members])).items():
            if family != own and (citing == family or family not in chosen):
                chosen[family] = citing
        return sorted(chosen.values())

    def _families(self, work_ids: Sequence[str]) -> dict[str, str]:
        rows = self._table(WORK_VERSIONS).rows_with(work_ids, ["work_id", "family_id"])
        known = dict(zip(*rows.to_pydict().values(), strict=True))
        return {one: known.get(one, one) for one in work_ids}
