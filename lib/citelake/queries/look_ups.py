"""Look up one work and its edges in the sorted tables. Starts no JVM."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.graph.rules import ARXIV_DOI, EXTERNAL
from citelake.graph.tables import (
    CITATIONS,
    CITED_BY,
    MATCHES,
    WORK_IDENTIFIERS,
    WORK_REDIRECTS,
    WORKS,
)
from citelake.identifiers.doi import normalize_doi
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.lake.sorted_table import SortedTable
from citelake.lists.identifiers import catalog_identifier, lake_identifier
from citelake.outside.places import DESCRIPTION, with_place
from citelake.outside.stage import (
    CITES,
    HAS_VERSION,
    IS_SAME_AS,
    OUTSIDE_CITATIONS,
    OUTSIDE_INDEX,
    OUTSIDE_REDIRECTS,
    OUTSIDE_WORKS,
)
from citelake.queries.related import Edges
from citelake.queries.view import GRAPH_IS_BEHIND, LakeView
from citelake.schema.tables import Table
from citelake.sources.cleaning.fields import first
from citelake.versions.stage import WORK_VERSIONS

_FORMS = "a DOI, PMID, PMCID, ISBN, arXiv or OpenAlex identifier, or <source>:<record_id>"
_VERDICT = ["status", "reason", "score", "asserted_by"]
_CITED = ["cited_id", "cited_doi", *_VERDICT]
_DESCRIPTION = ["title", "year", "container"]


class LookUps:
    """With `outside`, the works include those that are cited and that the lake lacks."""

    def __init__(self, view: LakeView) -> None:
        self.table = cache(
            lambda table: SortedTable(table, view.snapshot(table, for_look_ups=True))
        )
        self._outside = _OutsideLookUps(self.table)
        self._is_behind, self._has = view.is_behind, view.has

    def work(self, identifier: str | int, outside: bool = False) -> dict[str, Any]:
        work_id, is_outside = self._resolve(identifier, outside)
        if is_outside:
            return {"work_id": work_id, "doi": doi_in(work_id), **self._outside.work(work_id)}
        columns = [name for name in WORKS.column_names if name != "work_number"]
        (work,) = self._works([work_id], columns)
        return work | {"source_figures": self.figures([work_id]).get(work_id, [])}

    def figures(self, work_ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
        """Returns each source's own figures, for those of the works that have any."""
        found: dict[str, list[dict[str, Any]]] = {}
        if self._has(SOURCE_FIGURES):
            rows = self.table(SOURCE_FIGURES).rows_with(work_ids, SOURCE_FIGURES.column_names)
            for row in rows.sort_by("source").to_pylist():
                found.setdefault(row.pop("work_id"), []).append(row)
        return found

    def cites(self, identifier: str | int, outside: bool = False) -> pa.Table:
        """Return the work's edges, then its outside works, or else the DOIs that the lake lacks."""
        work_id, _ = self._resolve(identifier, outside)
        edges = self.table(CITATIONS).rows_with([work_id], _CITED)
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
        columns = {"work_id": ids, "doi": list(map(doi_in, ids))}
        return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})

    def edges(self, outside: bool) -> Edges:
        return Edges(self.table, outside)

    def find(self, identifiers: Sequence[str], outside: bool) -> list[str | None]:
        """Returns the id of each identifier's work, or None unless it leads to exactly one."""
        forms = [_forms(text.strip()) for text in identifiers]
        found = self._find_current(forms, outside)
        unknown = (own for one, own in zip(found, forms, strict=True) if not one)
        moved = [one for one in self._redirects(chain(*unknown)) if one["new_id"]]
        # An outside work counts only if such works are asked for.
        targets = self._find_current([[one["new_id"]] for one in moved], outside)
        new_ids = {one["old_id"]: target for one, target in zip(moved, targets, strict=True)}
        return [one or first(map(new_ids.get, own)) for one, own in zip(found, forms, strict=True)]

    def with_titles(self, rows: pa.Table) -> pa.Table:
        ids = rows["work_id"].to_pylist()
        works = self.describe([one for one in ids if one], _DESCRIPTION)
        for name in _DESCRIPTION:
            values = [works[one][name] if one else None for one in ids]
            rows = rows.append_column(name, pa.array(values, WORKS.arrow_schema.field(name).type))
        return rows

    def describe(self, work_ids: Sequence[str], columns: list[str]) -> dict[str, dict[str, Any]]:
        """Returns these fields by work. An outside work has None for those that it lacks."""
        works = {work["work_id"]: work for work in self._works(work_ids, ["work_id", *columns])}
        if others := {one for one in work_ids if one not in works}:
            known = [name for name in OUTSIDE_WORKS.column_names if name in columns + DESCRIPTION]
            for one, work in self._outside.describe(others, known).items():
                fields = with_place(work)
                works[one] = {name: fields.get(name) for name in columns}
                works[one] |= {"work_id": one, "doi": doi_in(one)}
        return works

    def _works(self, work_ids: Sequence[str], columns: list[str]) -> list[dict[str, Any]]:
        unknown = {"is_retracted": None} if self._is_behind and "is_retracted" in columns else {}
        rows = self.table(WORKS).rows_with(work_ids, columns)
        return [work | unknown for work in rows.to_pylist()]

    def _find_current(self, forms: list[list[str]], outside: bool) -> list[str | None]:
        columns = WORK_IDENTIFIERS.column_names
        rows = self.table(WORK_IDENTIFIERS).rows_with(chain(*forms), columns).to_pylist()
        known = {row["identifier"]: row["work_id"] for row in rows if row["resolves"]}
        found = [first(map(known.get, own)) for own in forms]
        if outside:
            unknown = (own for one, own in zip(found, forms, strict=True) if not one)
            cited = self._outside.resolve(chain(*unknown))
            return [
                one or first(map(cited.get, own)) for one, own in zip(found, forms, strict=True)
            ]
        return found

    def _resolve(self, identifier: str | int, outside: bool) -> tuple[str, bool]:
        """Return the work's id, and whether it is an outside work. Raises an error with advice."""
        text = str(identifier).strip()
        forms = _forms(text)
        if work_id := self.find([text], outside)[0]:
            return work_id, outside and not self._works([work_id], ["work_id"])
        self._refuse_shared(forms)
        option = "" if outside else " For a work that is only cited, pass outside=True."
        if len(forms) <= 1 and not text.startswith("text:"):
            raise UsageError(f"{text!r} is no identifier: give {_FORMS}")
        if self._is_behind:
            raise UsageError(f"found no work {forms[-1]}, but {GRAPH_IS_BEHIND}")
        if removed := [one for one in self._redirects(forms) if not one["new_id"]]:
            raise UsageError(
                f"{removed[0]['old_id']} was removed in build {removed[0]['build']}, and the lake "
                f"has no record of it: read an earlier build, or ingest it again.{option}"
            )
        near = self.table(WORK_IDENTIFIERS).keys_near(forms[-1])
        close = get_close_matches(forms[-1], near, n=3, cutoff=0.85)
        advice = f"did you mean {' or '.join(close)}?" if close else f"it knows works by {_FORMS}."
        raise UsageError(f"the lake has no work {forms[-1]}: {advice}{option}")

    def _refuse_shared(self, forms: Sequence[str]) -> None:
        for form in forms:
            if own := self.table(WORK_IDENTIFIERS).rows_with([form], ["work_id"]):
                works = ", ".join(own["work_id"][:5].to_pylist())
                raise UsageError(f"several works have {form}: name one of {works}")

    def _redirects(self, ids: Iterable[str]) -> list[dict[str, Any]]:
        wanted, columns = set(ids), ["old_id", "new_id", "build"]
        tables = filter(self._has, (WORK_REDIRECTS, OUTSIDE_REDIRECTS) if wanted else ())
        found = (self.table(table).rows_with(wanted, columns) for table in tables)
        return [row for rows in found for row in rows.to_pylist()]

    def _cited_dois(self, work_id: str, edges: pa.Table) -> list[dict[str, Any]]:
        known = {None, *edges["cited_doi"].to_pylist()}
        external: dict[str, dict[str, Any]] = {}
        for match in self.table(MATCHES).rows_with([work_id], _CITED).to_pylist():
            if match["status"] == EXTERNAL and match["cited_doi"] not in known:
                external.setdefault(match["cited_doi"], match)
        return [external[doi] for doi in sorted(external)]

    def _cited_outside(self, work_id: str) -> list[dict[str, Any]]:
        return [
            {
                "cited_id": one,
                "cited_doi": doi_in(one),
                "status": EXTERNAL,
                "reason": one.split(":")[0],
            }
            for one in self._outside.linked([work_id], CITES)
        ]

    def _citing(self, work_ids: Sequence[str], outside: bool) -> list[str]:
        tables = [CITED_BY, OUTSIDE_CITATIONS] if outside else [CITED_BY]
        edges = [self.table(table).rows_with(work_ids, ["citing_id"]) for table in tables]
        return sorted(set(pa.concat_tables(edges)["citing_id"].to_pylist()))

    def _citing_family(self, work_id: str, outside: bool) -> list[str]:
        """List one citing work of each other family: its published version, if that cites."""
        versions, own = self.table(WORK_VERSIONS), self._families([work_id])[work_id]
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
        rows = self.table(WORK_VERSIONS).rows_with(work_ids, ["work_id", "family_id"])
        known = dict(zip(*rows.to_pydict().values(), strict=True))
        return {one: known.get(one, one) for one in work_ids}


def _forms(text: str) -> list[str]:
    """Lists what to try: the text as written before its repair, since a few DOIs end in a dot."""
    doi, known_form = normalize_doi(text), lake_identifier(text) or catalog_identifier(text)
    return [form for form in (text, doi and f"doi:{doi}", known_form) if form]


def doi_in(work_id: str) -> str | None:
    return work_id.removeprefix("doi:") if work_id.startswith("doi:") else None


class _OutsideLookUps:
    def __init__(self, open_table: Callable[[Table], SortedTable]) -> None:
        self._table = open_table

    def resolve(self, identifiers: Iterable[str]) -> dict[str, str | None]:
        """Returns the id of the outside work that each identifier names, if any."""
        forms = {one: one.replace(ARXIV_DOI, "arxiv:") for one in identifiers}
        known = {one: one for one in self.describe(forms.values(), [])}
        rows = self._table(OUTSIDE_INDEX).rows_with(forms.values(), OUTSIDE_INDEX.column_names)
        for row in reversed(rows.filter(pc.field("relation") == IS_SAME_AS).to_pylist()):
            known[row["identifier"]] = row["outside_id"]
        return {one: known.get(form) for one, form in forms.items()}

    def work(self, outside_id: str) -> dict[str, Any]:
        return self.describe([outside_id], OUTSIDE_WORKS.column_names[1:])[outside_id]

    def describe(self, ids: Iterable[str], columns: list[str]) -> dict[str, dict[str, Any]]:
        works = self._table(OUTSIDE_WORKS).rows_with(ids, ["outside_id", *columns])
        return {work["outside_id"]: work for work in works.to_pylist()}

    def linked(self, identifiers: Iterable[str], relation: str) -> list[str]:
        rows = self._table(OUTSIDE_INDEX).rows_with(identifiers, ["relation", "outside_id"])
        return [row["outside_id"] for row in rows.to_pylist() if row["relation"] == relation]
