"""Says which citers and references of a list's works the lake lacks, and how to fetch them."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from citelake.console import counted
from citelake.fetch.apis import APIS
from citelake.fetch.coverage import CITED, CITING, DUMP, read_coverage
from citelake.fetch.identifier_sets import stated_identifiers
from citelake.fetch.selection import Selection
from citelake.graph.rules import EDGE_STATUSES, EXTERNAL, FORBIDDEN, SELF
from citelake.graph.tables import MATCHES
from citelake.lists.references import open_references
from citelake.queries.look_ups import LookUps
from citelake.queries.related import BACKWARD, FORWARD, Search, count_citers
from citelake.resolve.chosen import Entries
from citelake.schema.record import Reference
from citelake.storage.location import Location

_PARTS = {BACKWARD: CITED, FORWARD: CITING}


def fetch_command(source: str, path: Path, directions: Sequence[str], lake: str) -> str:
    flags = [f"--{_PARTS[direction]}" for direction in directions]
    return shlex.join(["citelake", "fetch", source, "--ids", str(path), *flags, "--lake", lake])


class Gaps:
    """What a search by citation from the list in `path` cannot find."""

    def __init__(self, look_ups: LookUps, path: Path, entries: Entries) -> None:
        self._view, self._look_ups = look_ups.view, look_ups
        self._path, self._entries = path, entries
        self._works = look_ups.describe(entries.work_ids, ["reference_count", "sources"])
        self._references = [one.reference or Reference() for one in open_references(path).items()]
        self._fetchable: set[tuple[str, str]] = set()  # each a source and a part to fetch

    def describe(self, search: Search, outside: bool, lake: str) -> Iterator[str]:
        """Yields a sentence for each gap, and then the commands that have not been run yet."""
        directions, (stated, done) = search.directions, self._fetched("openalex")
        entries = list(zip(self._entries.found, stated, strict=True))
        if BACKWARD in directions:
            yield from self._backward(outside)
        if FORWARD in directions:
            asked = {work for work, one in entries if DUMP in done or (one and CITING in done)}
            yield from self._forward(asked, outside)
        if search.steps > 1:
            yield "The works of the first step were not checked for such gaps."
        if any(one and not work for work, one in entries):
            self._fetchable |= {("openalex", _PARTS[one]) for one in directions}
        if self._fetchable and (count := stated.count(None)):
            yield f"`fetch` skips the entries without an identifier, here {count:,}: add DOIs."

        commands = []
        for source in ("openalex", "crossref"):
            stated, done = self._fetched(source)
            parts = {part for name, part in self._fetchable if name == source} - done
            if parts and any(stated) and DUMP not in done:
                wanted = [one for one in directions if _PARTS[one] in parts]
                commands.append(fetch_command(source, self._path, wanted, lake))
        if commands:
            yield "To get what the lake lacks, run these commands and search again:"
            yield from (f"  {one}" for one in commands)
            yield f"  citelake run --lake {shlex.quote(lake)}"

    def _fetched(self, source: str) -> tuple[list[str | None], set[str]]:
        """Returns what `fetch` would ask for each entry, and the parts that it has completed."""
        stated = list(stated_identifiers(self._references, APIS[source].kinds))
        selection = Selection(source=source, ids=Location.of(self._path))
        name = selection.folder_name(sorted(set(filter(None, stated))))
        rows = (row for row in read_coverage(self._view.folder) if row.source == source)
        complete = (row for row in rows if row.is_complete)
        return stated, {row.part for row in complete if row.folder == name or row.part == DUMP}

    def _backward(self, outside: bool) -> Iterator[str]:
        lengths = [work["reference_count"] for work in self._works.values()]
        if count := lengths.count(None):
            self._fetchable.add(("openalex", CITED))
            yield f"The lake has no reference list for {counted(count, 'starting work')}."

        unlinked: Counter[tuple[str, str, str]] = Counter()
        columns = ["citing_id", "source", "record_id", "status"]
        for row in self._look_ups.table(MATCHES).rows_with(self._works, columns).to_pylist():
            if row["status"] not in (*EDGE_STATUSES, SELF, FORBIDDEN):
                unlinked[row["citing_id"], row["source"], row["record_id"]] += 1
                self._fetchable.add(("openalex", CITED))
            if row["status"] == EXTERNAL and row["source"] == "crossref":
                self._fetchable.add(("crossref", CITED))
        # Several sources can give a work's references, and the list with the most gaps counts.
        most = {key[0]: count for key, count in reversed(unlinked.most_common())}
        if most:
            share = f"{sum(most.values()):,} of {sum(filter(None, lengths)):,}"
            fate = "They are listed" if outside else "--outside lists them"
            yield f"References that lead to no work: {share}. {fate} as cited, with no abstract."

    def _forward(self, asked: set[str | None], outside: bool) -> Iterator[str]:
        held = count_citers(self._look_ups.edges(outside), list(self._works))
        lacking: Counter[str] = Counter()
        # Only OpenAlex knows citers, and only those of its own works.
        known = {one for one, work in self._works.items() if "openalex" in (work["sources"] or ())}
        unknown = self._works.keys() - (set() if self._view.is_behind else asked & known)
        for work, rows in self._look_ups.figures(list(self._works)).items():
            for row in (row for row in rows if row["cited_by_count"] is not None):
                lacking[work] = max(lacking[work], row["cited_by_count"] - held[work])
                # As in a lake with all of OpenAlex that was ingested by hand.
                if row["source"] == "openalex" and row["cited_by_count"] <= held[work]:
                    unknown.discard(work)
        if unknown:
            self._fetchable.add(("openalex", CITING))
            yield f"The lake cannot know all citers of {counted(len(unknown), 'starting work')}."
        if more := lacking.total():
            yield f"The lake lacks at least {counted(more, 'citation')}, by its sources' counts."
