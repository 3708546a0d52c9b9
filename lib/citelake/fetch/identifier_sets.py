"""Sets of identifiers. There can be millions, so they lie in a temporary SQLite database."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from citelake.console import counted, note
from citelake.errors import UsageError
from citelake.graph.rules import ARXIV_DOI
from citelake.graph.verdicts import with_identifiers
from citelake.lake.folder import LakeFolder
from citelake.lake.snapshot import Snapshot
from citelake.lists.references import open_references
from citelake.outside.stage import OUTSIDE_WORKS
from citelake.outside.stage import STAGE as OUTSIDE
from citelake.pipeline.runner import Runner
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.schema.record import Reference
from citelake.schema.tables import RECORDS
from citelake.storage.location import Location

_BATCH_ROWS = 100_000


class IdentifierSet:
    def __init__(self, identifiers: Iterable[str | None] = ()) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE own (identifier TEXT PRIMARY KEY) WITHOUT ROWID")
        self._count = 0
        self.add(identifiers)

    def add(self, identifiers: Iterable[str | None]) -> None:
        rows = zip(filter(None, identifiers))
        self._count += self._change("INSERT OR IGNORE INTO own VALUES (?)", rows)

    def remove(self, identifiers: Iterable[str]) -> None:
        self._count -= self._change("DELETE FROM own WHERE identifier = ?", zip(identifiers))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        return (one for (one,) in self._database.execute("SELECT * FROM own ORDER BY 1"))

    def __del__(self) -> None:
        self._database.close()

    def _change(self, statement: str, rows: Iterable[tuple[str]]) -> int:
        return max(self._database.executemany(statement, rows).rowcount, 0)


def known_to(kinds: tuple[str, ...], identifiers: Iterable[str]) -> Iterator[str]:
    """Keeps the identifiers of these kinds. OpenAlex knows arXiv's preprints by their DOIs."""
    for identifier in identifiers:
        kind, _, value = identifier.partition(":")
        if kind in kinds:
            yield identifier
        elif kind == "arxiv" and "openalex" in kinds:
            yield ARXIV_DOI + value.lower()


def stated_identifiers(
    references: Iterable[Reference], kinds: tuple[str, ...]
) -> Iterator[str | None]:
    """Yields each reference's best identifier of these kinds."""
    rest = iter(references)
    while batch := list(islice(rest, _BATCH_ROWS // 10)):
        stated = with_identifiers(table_of(batch, pa.schema(REFERENCE)))
        for row in stated.select(["best_identifier", "identifiers"]).to_pylist():
            ranked = filter(None, [row["best_identifier"], *row["identifiers"]])
            yield next(known_to(kinds, ranked), None)


def listed_identifiers(path: Path, kinds: tuple[str, ...]) -> IdentifierSet:
    found, left_out = IdentifierSet(), 0
    references = (item.reference or Reference() for item in open_references(path).items())
    for identifier in stated_identifiers(references, kinds):
        found.add([identifier])
        left_out += identifier is None
    wanted = "DOI" if kinds == ("doi",) else "DOI, PMID, PMCID, arXiv id or OpenAlex id"
    if not len(found):
        raise UsageError(f"no entry of {path} has a {wanted}: `citelake match` can add DOIs")
    if left_out:
        note(f"Left out of {path.name}, for want of a {wanted}: {counted(left_out, 'item')}.")
    return found


def most_cited_outside(
    runner: Runner, count: int, kinds: tuple[str, ...], skipped: set[str]
) -> IdentifierSet:
    """Builds `outside` if need be. Of works with equal counts, the first ids are taken."""
    runner.folder.require_lake()
    outside = runner.folder.built(OUTSIDE_WORKS, runner.build(OUTSIDE).build)
    order = [("cited_by_count", "descending"), ("outside_id", "ascending")]
    best = OUTSIDE_WORKS.arrow_schema.empty_table().select([name for name, _ in order])
    prefixes = "|".join([*kinds, "arxiv"] if "openalex" in kinds else kinds)
    for rows in _batches(outside.data_files(), best.column_names):
        known = rows.filter(pc.match_substring_regex(rows["outside_id"], f"^({prefixes}):"))
        best = pa.concat_tables([best, known.cast(best.schema)]).sort_by(order)
        best = best.slice(0, count + len(skipped))
    new = (one for one in known_to(kinds, best["outside_id"].to_pylist()) if one not in skipped)
    return IdentifierSet(islice(new, count))


def save_identifiers(file: Location, identifiers: Iterable[str]) -> None:
    with file.replacing() as stream, igzip.open(stream, "wt", encoding="utf-8") as text:
        text.writelines(f"{one}\n" for one in identifiers)


def saved_identifiers(file: Location) -> Iterator[str]:
    if file.exists():
        with file.as_local_file() as path, igzip.open(path, "rt", encoding="utf-8") as text:
            yield from (line.rstrip("\n") for line in text)


def held_identifiers(folder: LakeFolder, source: str) -> Iterator[str]:
    """Yields the identifiers by which this source's records in the lake are cited."""
    if not (build := folder.state.last_build("records")):
        return
    prefix = "doi" if source == "crossref" else source
    files = folder.built(RECORDS, build).data_files(source=source)
    for rows in _batches(files, ["record_id", "aliases"]):
        yield from (f"{prefix}:{one}" for one in rows["record_id"].to_pylist())
        if "aliases" in rows.column_names:
            yield from (f"doi:{one}" for one in pc.list_flatten(rows["aliases"]).to_pylist())


def _batches(files: list[Location], columns: list[str]) -> Iterator[pa.Table]:
    for file in files:
        yield from map(pa.table, Snapshot.open(file).iter_batches(_BATCH_ROWS, columns=columns))
