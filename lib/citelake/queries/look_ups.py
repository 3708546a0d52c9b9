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
from citelake.lists.identifiers import catalog_identifier, lake_identifier
from citelake.outside.stage import CITES, HAS_VERSION
from citelake.queries.outside import OutsideLookUps
from citelake.queries.view import LakeView
from citelake.schema.tables import (
    CITATIONS,
    CITED_BY,
    MATCHES,
    OUTSIDE_CITATIONS,
    WORK_IDENTIFIERS,
    WORK_VERSIONS,
    WORKS,
)

_FORMS = "a DOI, PMID, PMCID, ISBN, arXiv or OpenAlex identifier, or <source>:<record_id>"
_VERDICT = ["status", "reason", "score", "asserted_by"]
_CITED = ["cited_id", "cited_doi", *_VERDICT]
_DESCRIPTION = ["title", "year", "container"]


class LookUps:
    """With `outside`, the works include those that are cited and that the lake lacks."""

    def __init__(self, view: LakeView) -> None:
        self._table = cache(lambda table: SortedTable(table, view.snapshot(table)))
        self._outside = OutsideLookUps(self._table)

    def work(self, identifier: str | int, outside: bool = False) -> dict[str, Any]:
        work_id, is_outside = self._resolve(identifier, outside)
        if is_outside:
            return {"work_id": work_id, "doi": _doi(work_id), **self._outside.work(work_id)}
        columns = [name for name in WORKS.column_names if name != "work_number"]
        (work,) = self._table(WORKS).rows_with([work_id], columns).to_pylist()
        return dict(work)

    def cites(self, identifier: str | int, outside: bool = False) -> pa.Table:
        """Return the work's edges, then its outside works, or else the DOIs that the lake lacks."""
        work_id, _ = self._resolve(identifier, outside)
        edges = self._table(CITATIONS).rows_with([work_id], _CITED)
        rest = self._cited_outside(work_id) if outside else self._cited_dois(work_id, edges)
        both = pa.concat_tables(
            [edges.sort_by("cited_id"), pa.Table.from_pylist(rest, edges.schema)]
        )
        return both.rename_columns(["work_id", "doi", *_VERDICT])

    def cited_by(
        self, identifier: str | int, by_family: bool = False, outside: bool = False
    ) -> pa.Table:
        work_id, is_outside = self._resolve(identifier, outside)
        if by_family:
            published = is_outside and self._outside.work(work_id)["version_of"]
            ids = self._citing_family(published or work_id, outside)
        else:
            ids = self._citing([work_id], is_outside)
        columns = {"work_id": ids, "doi": list(map(_doi, ids))}
        return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})

    def with_titles(self, rows: pa.Table) -> pa.Table:
        ids = rows["work_id"].to_pylist()
        works = self.describe([one for one in ids if one], _DESCRIPTION)
        if others := {one for one in ids if one and one not in works}:
            works |= self._outside.describe(others, _DESCRIPTION)
        for name in _DESCRIPTION:
            values = [works[one][name] if one else None for one in ids]
            rows = rows.append_column(name, pa.array(values, WORKS.arrow_schema.field(name).type))
        return rows

    def describe(self, work_ids: Sequence[str], columns: list[str]) -> dict[str, dict[str, Any]]:
        works = self._table(WORKS).rows_with(work_ids, ["work_id", *columns])
        return {work["work_id"]: work for work in works.to_pylist()}

    def _resolve(self, identifier: str | int, outside: bool) -> tuple[str, bool]:
        """Return the work's id, and whether it is an outside work. Raises an error with advice."""
        text = str(identifier).strip()
        doi = normalize_doi(text)
        # Try the text as written before its repaired form: a few DOIs do end in a dot.
        known_form = lake_identifier(text) or catalog_identifier(text)
        forms = [form for form in (text, doi and f"doi:{doi}", known_form) if form]
        if work_id := self._in_lake(forms):
            return work_id, False
        if outside and (outside_id := self._outside.resolve(forms)):
            return outside_id, True
        if len(forms) <= 1 and not text.startswith("text:"):
            raise UsageError(f"{text!r} is no identifier: give {_FORMS}")
        near = self._table(WORK_IDENTIFIERS).keys_near(forms[-1])
        close = get_close_matches(forms[-1], near, n=3, cutoff=0.85)
        advice = f"did you mean {' or '.join(close)}?" if close else f"it knows works by {_FORMS}."
        option = "" if outside else " For a work that is only cited, pass outside=True."
        raise UsageError(f"the lake has no work {forms[-1]}: {advice}{option}")

    def _in_lake(self, forms: Sequence[str]) -> str | None:
        rows = self._table(WORK_IDENTIFIERS).rows_with(forms, WORK_IDENTIFIERS.column_names)
        for form in forms:
            own = [row for row in rows.to_pylist() if row["identifier"] == form]
            if resolving := [row["work_id"] for row in own if row["resolves"]]:
                return str(resolving[0])
            if own:
                works = ", ".join(row["work_id"] for row in own[:5])
                raise UsageError(f"several works have {form}: name one of {works}")
        return None

    def _cited_dois(self, work_id: str, edges: pa.Table) -> list[dict[str, Any]]:
        known = {None, *edges["cited_doi"].to_pylist()}
        external: dict[str, dict[str, Any]] = {}
        for match in self._table(MATCHES).rows_with([work_id], _CITED).to_pylist():
            if match["status"] == EXTERNAL and match["cited_doi"] not in known:
                external.setdefault(match["cited_doi"], match)
        return [external[doi] for doi in sorted(external)]

    def _cited_outside(self, work_id: str) -> list[dict[str, Any]]:
        return [
            {
                "cited_id": one,
                "cited_doi": _doi(one),
                "status": EXTERNAL,
                "reason": one.split(":")[0],
            }
            for one in self._outside.linked([work_id], CITES)
        ]

    def _citing(self, work_ids: Sequence[str], outside: bool) -> list[str]:
        tables = [CITED_BY, OUTSIDE_CITATIONS] if outside else [CITED_BY]
        edges = [self._table(table).rows_with(work_ids, ["citing_id"]) for table in tables]
        return sorted(set(pa.concat_tables(edges)["citing_id"].to_pylist()))

    def _citing_family(self, work_id: str, outside: bool) -> list[str]:
        """List one citing work of each other family: its published version, if that cites."""
        versions, own = self._table(WORK_VERSIONS), self._families([work_id])[work_id]
        members = versions.rows_with([own], ["work_id"], key="family_id")["work_id"].to_pylist()
        members.append(work_id)
        if outside:
            members += self._outside.linked(members, HAS_VERSION)
        chosen: dict[str, str] = {}
        for citing, family in self._families(self._citing(members, outside)).items():
            if family != own and (citing == family or family not in chosen):
                chosen[family] = citing
        return sorted(chosen.values())

    def _families(self, work_ids: Sequence[str]) -> dict[str, str]:
        rows = self._table(WORK_VERSIONS).rows_with(work_ids, ["work_id", "family_id"])
        known = dict(zip(*rows.to_pydict().values(), strict=True))
        return {one: known.get(one, one) for one in work_ids}


def _doi(work_id: str) -> str | None:
    return work_id.removeprefix("doi:") if work_id.startswith("doi:") else None
