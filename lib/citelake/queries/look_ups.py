"""Look up one work and its edges in the sorted tables. Starts no JVM."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import chain
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from citelake.errors import UsageError
from citelake.graph.rules import ARXIV_DOI, EXTERNAL
from citelake.graph.tables import CITATIONS, MATCHES, WORK_IDENTIFIERS, WORK_REDIRECTS, WORKS
from citelake.identifiers.doi import normalize_doi
from citelake.indicators.figures import SOURCE_FIGURES
from citelake.lake.data_files import Row
from citelake.lake.sorted_table import SortedTable
from citelake.lists.identifiers import catalog_identifier, lake_identifier
from citelake.outside.places import DESCRIPTION, with_place
from citelake.outside.stage import (
    CITES,
    HAS_VERSION,
    IS_SAME_AS,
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
_NAMED = pa.schema({"work_id": pa.string(), "doi": pa.string()})


class LookUps:
    """With `outside`, the works include those that are cited and that the lake lacks."""

    def __init__(self, view: LakeView) -> None:
        self.view = view
        self.table = cache(
            lambda table: SortedTable(table, view.snapshot(table, for_look_ups=True))
        )

    def rows(self, table: Table, keys: Iterable[str], columns: Sequence[str] = ()) -> list[Row]:
        return self.table(table).rows_with(keys, columns or table.column_names).to_pylist()

    def work(self, identifier: str | int, outside: bool = False) -> Row:
        work_id, is_outside = self._resolve(identifier, outside)
        if is_outside:
            (work,) = self.rows(OUTSIDE_WORKS, [work_id])
            return {"work_id": work_id, "doi": doi_in(work_id), **work}
        columns = [name for name in WORKS.column_names if name != "work_number"]
        (work,) = self._works([work_id], columns)
        return work | {"source_figures": self.figures([work_id]).get(work_id, [])}

    def figures(self, work_ids: Sequence[str]) -> dict[str, list[Row]]:
        """Returns each source's own figures, for those of the works that have any."""
        found: dict[str, list[Row]] = {}
        rows = self.rows(SOURCE_FIGURES, work_ids) if self.view.has(SOURCE_FIGURES) else []
        for row in sorted(rows, key=itemgetter("source")):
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
            published = is_outside and self.rows(OUTSIDE_WORKS, [work_id])[0]["version_of"]
            ids = self._citing_family(published or work_id, outside)
        else:
            ids = self._citing([work_id], is_outside)
        return pa.table([ids, list(map(doi_in, ids))], schema=_NAMED)

    def edges(self, outside: bool) -> Edges:
        return Edges(self.table, outside)

    def find(self, identifiers: Sequence[str], outside: bool) -> list[str | None]:
        """Returns the id of each identifier's work, or None unless it leads to exactly one."""

        def find_moved(old_ids: Iterable[str]) -> dict[str, str | None]:
            moved = [one for one in self._redirects(old_ids) if one["new_id"]]
            # An outside work counts only if such works are asked for.
            targets = self._find_current([[one["new_id"]] for one in moved], outside)
            return {one["old_id"]: target for one, target in zip(moved, targets, strict=True)}

        forms = [_forms(text.strip()) for text in identifiers]
        return _filled(self._find_current(forms, outside), forms, find_moved)

    def with_titles(self, rows: pa.Table) -> pa.Table:
        ids = rows["work_id"].to_pylist()
        works = self.describe([one for one in ids if one], _DESCRIPTION)
        for name in _DESCRIPTION:
            values = [works[one][name] if one else None for one in ids]
            rows = rows.append_column(name, pa.array(values, WORKS.arrow_schema.field(name).type))
        return rows

    def describe(self, work_ids: Sequence[str], columns: list[str]) -> dict[str, Row]:
        """Returns these fields by work. An outside work has None for those that it lacks."""
        works = {work["work_id"]: work for work in self._works(work_ids, ["work_id", *columns])}
        if others := {one for one in work_ids if one not in works}:
            known = [name for name in OUTSIDE_WORKS.column_names if name in columns + DESCRIPTION]
            for work in self.rows(OUTSIDE_WORKS, others, ["outside_id", *known]):
                one, fields = work["outside_id"], with_place(work)
                works[one] = {name: fields.get(name) for name in columns}
                works[one] |= {"work_id": one, "doi": doi_in(one)}
        return works

    def _works(self, work_ids: Sequence[str], columns: list[str]) -> list[Row]:
        is_unknown = self.view.is_behind and "is_retracted" in columns
        unknown = {"is_retracted": None} if is_unknown else {}
        return [work | unknown for work in self.rows(WORKS, work_ids, columns)]

    def _find_current(self, forms: list[list[str]], outside: bool) -> list[str | None]:
        rows = self.rows(WORK_IDENTIFIERS, chain(*forms))
        known = {row["identifier"]: row["work_id"] for row in rows if row["resolves"]}
        found = [first(map(known.get, own)) for own in forms]
        return _filled(found, forms, self._find_outside) if outside else found

    def _find_outside(self, identifiers: Iterable[str]) -> dict[str, str | None]:
        """Returns the id of the outside work that each identifier names, if any."""
        forms = {one: one.replace(ARXIV_DOI, "arxiv:") for one in identifiers}
        works = self.rows(OUTSIDE_WORKS, forms.values(), ["outside_id"])
        known = {work["outside_id"]: work["outside_id"] for work in works}
        for row in reversed(self._indexed(forms.values(), IS_SAME_AS)):
            known[row["identifier"]] = row["outside_id"]
        return {one: known.get(form) for one, form in forms.items()}

    def _indexed(self, identifiers: Iterable[str], relation: str) -> list[Row]:
        rows = self.table(OUTSIDE_INDEX).rows_with(identifiers, OUTSIDE_INDEX.column_names)
        return rows.filter(pc.field("relation") == relation).to_pylist()

    def _resolve(self, identifier: str | int, outside: bool) -> tuple[str, bool]:
        """Return the work's id, and whether it is an outside work. Raises an error with advice."""
        text = str(identifier).strip()
        forms = _forms(text)
        if work_id := self.find([text], outside)[0]:
            return work_id, outside and not self._works([work_id], ["work_id"])
        for form in forms:
            if own := self.table(WORK_IDENTIFIERS).rows_with([form], ["work_id"]):
                works = ", ".join(own["work_id"][:5].to_pylist())
                raise UsageError(f"several works have {form}: name one of {works}")
        option = "" if outside else " For a work that is only cited, pass outside=True."
        if len(forms) <= 1 and not text.startswith("text:"):
            raise UsageError(f"{text!r} is no identifier: give {_FORMS}")
        if self.view.is_behind:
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

    def _redirects(self, ids: Iterable[str]) -> list[Row]:
        wanted, columns = set(ids), ["old_id", "new_id", "build"]
        tables = filter(self.view.has, (WORK_REDIRECTS, OUTSIDE_REDIRECTS) if wanted else ())
        return [row for table in tables for row in self.rows(table, wanted, columns)]

    def _cited_dois(self, work_id: str, edges: pa.Table) -> list[Row]:
        known = {None, *edges["cited_doi"].to_pylist()}
        external: dict[str, Row] = {}
        for match in self.rows(MATCHES, [work_id], _CITED):
            if match["status"] == EXTERNAL and match["cited_doi"] not in known:
                external.setdefault(match["cited_doi"], match)
        return [external[doi] for doi in sorted(external)]

    def _cited_outside(self, work_id: str) -> list[Row]:
        return [
            {"cited_id": one, "cited_doi": doi_in(one)}
            | {"status": EXTERNAL, "reason": one.partition(":")[0]}
            for one in map(itemgetter("outside_id"), self._indexed([work_id], CITES))
        ]

    def _citing(self, work_ids: Sequence[str], outside: bool) -> list[str]:
        edges = pa.concat_tables(self.edges(outside).citers(work_ids))
        return sorted(set(edges["other_id"].to_pylist()))

    def _citing_family(self, work_id: str, outside: bool) -> list[str]:
        """List one citing work of each other family: its published version, if that cites."""
        versions, own = self.table(WORK_VERSIONS), self._families([work_id])[work_id]
        members = versions.rows_with([own], ["work_id"], key="family_id")["work_id"].to_pylist()
        members.append(work_id)
        if outside:
            members += [row["outside_id"] for row in self._indexed(members, HAS_VERSION)]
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


def _filled(
    found: list[str | None], forms: list[list[str]], seek: Callable[[Iterable[str]], Mapping]
) -> list[str | None]:
    """Seeks all identifiers that have no work yet. Each gets that of its first known form."""
    pairs = list(zip(found, forms, strict=True))
    known = seek(form for work_id, own in pairs if not work_id for form in own)
    return [work_id or first(map(known.get, own)) for work_id, own in pairs]
