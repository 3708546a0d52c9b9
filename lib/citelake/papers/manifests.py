"""Indexes shards in manifests of JSON lines, which are written only if they differ.

So a manifest's mtime means a change. PDFs are indexed here, and TEI in `tei_index`.
"""

import filecmp
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from citelake.errors import UsageError
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_pmcid
from citelake.lists.text import ListText
from citelake.papers.corpus import DOI, SHARD_NAMES, Corpus, identifier_at
from citelake.storage.location import Location

Entry = msgspec.Struct | dict[str, object]  # a line of a manifest
Entries = Iterator[Entry]
_LINES_PER_WRITE = 1000
_MAX_LINE_BYTES = 2**20
_ID_COLUMNS = {"pmcid": "pmcid", "pmc": "pmcid", "doi": "doi"}


class _DoiPdf(msgspec.Struct, gc=False):
    uid: str
    doi: str
    path: str
    size: int
    mtime: int
    has_xml: bool


class _PmcPdf(msgspec.Struct, gc=False, omit_defaults=True):
    uid: str
    pmcid: str
    path: str
    size: int
    mtime: int
    doi: str | None = None


class _Unchanged(Exception):
    pass


@dataclass
class ManifestWriter:
    """Writes the manifests of one run, and counts the outcomes."""

    tree: Path
    pmc_ids: Path | None  # NCBI's or Europe PMC's table of identifiers
    written_count: int = 0
    unchanged_count: int = 0
    paper_count: int = 0
    problems: list[str] = field(default_factory=list)
    _pmc_dois: sqlite3.Connection | None = None

    def write(
        self, folder: Path, shards: Sequence[str], entries: Callable[[str], Entries], is_all: bool
    ) -> None:
        """Writes the shards' manifests. If those are all, deletes the manifests of any others."""
        for shard in shards:
            self._write(folder / f"{shard}.jsonl", entries(shard))
        present = set(shards)
        for manifest in folder.glob("*.jsonl") if is_all and shards else ():
            is_of_a_shard = SHARD_NAMES[folder.name].fullmatch(manifest.stem)
            if is_of_a_shard and manifest.stem not in present and _is_manifest(manifest):
                manifest.unlink()

    def doi_of(self, pmcid: str) -> str | None:
        if not self.pmc_ids:
            return None
        if not self._pmc_dois:
            # The table has tens of millions of rows. With no name, SQLite uses a temporary file.
            self._pmc_dois = database = sqlite3.connect("")
            database.execute("CREATE TABLE ids (pmcid TEXT PRIMARY KEY, doi TEXT) WITHOUT ROWID")
            database.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", _id_pairs(self.pmc_ids))
        row = self._pmc_dois.execute("SELECT doi FROM ids WHERE pmcid = ?", [pmcid]).fetchone()
        return row[0] if row else None

    def _write(self, manifest: Path, entries: Entries) -> None:
        """Writes one manifest. An unreadable shard keeps its old one, and stops no other."""
        try:
            if manifest.exists() and not _is_manifest(manifest):
                raise FileExistsError("another file has its name: move that away")
            with Location.of(manifest).replacing() as draft:
                while block := list(islice(entries, _LINES_PER_WRITE)):
                    draft.write(self._encode(block))
                draft.flush()
                if manifest.exists() and filecmp.cmp(draft.name, manifest, shallow=False):
                    raise _Unchanged
            self.written_count += 1
        except _Unchanged:
            self.unchanged_count += 1
        except OSError as error:
            self.problems.append(f"{manifest} was not written: {error}")

    def _encode(self, block: list[Entry]) -> bytes:
        with suppress(UnicodeError):
            lines = msgspec.json.Encoder().encode_lines(block)
            self.paper_count += len(block)
            return lines
        if len(block) > 1:
            return b"".join(self._encode([entry]) for entry in block)
        self.problems.append(f"a file's name is not UTF-8: rename it ({block[0]!a})")
        return b""


def index_pdfs(corpus: Corpus, chosen: Sequence[str], writer: ManifestWriter) -> None:
    def entries(shard: str) -> Entries:
        for namespace, stem_path, source, has_pdf, has_xml in corpus.papers(shard):
            if not has_pdf:
                continue
            path, name = f"{source}.pdf", identifier_at(namespace, stem_path)
            try:
                # A Path for each of millions of files would cost more than the call.
                status = os.stat(path)  # noqa: PTH116
            except OSError as error:
                writer.problems.append(f"{path}: {error.strerror}")
                continue
            size, mtime = status.st_size, int(status.st_mtime)
            if namespace == DOI:
                yield _DoiPdf(f"doi:{name}", name, path, size, mtime, has_xml)
            else:
                yield _PmcPdf(f"pmc:{name}", name, path, size, mtime, writer.doi_of(name))

    corpus.require_apart_from(writer.tree)
    folder = writer.tree / "pdf-index" / corpus.namespace
    writer.write(folder, corpus.shards(chosen), entries, is_all=not chosen)


def _is_manifest(file: Path) -> bool:
    with file.open("rb") as lines:
        first = lines.readline(_MAX_LINE_BYTES)
    return not first or b'"uid"' in first


def _id_pairs(file: Path) -> Iterator[tuple[str, str]]:
    text = ListText(file)
    header = text.header(_column_indexes)
    if header is None or len(header.places) < 2:
        raise UsageError(f"{file} has no columns PMCID and DOI: give NCBI's PMC-ids.csv.gz")
    for row in text.rows(header):
        pmcid = normalize_pmcid(row.cells[header.places["pmcid"]])
        doi = pmcid and not row.problem and normalize_doi(row.cells[header.places["doi"]])
        if pmcid and doi:
            yield pmcid, doi


def _column_indexes(names: list[str]) -> dict[str, int]:
    plain = (re.sub("[^a-z]", "", name.lower()) for name in names)
    return {_ID_COLUMNS[name]: place for place, name in enumerate(plain) if name in _ID_COLUMNS}
