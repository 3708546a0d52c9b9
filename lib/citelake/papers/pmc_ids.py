"""Looks up the DOIs of PMC papers in NCBI's or Europe PMC's table of identifiers."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from citelake.errors import UsageError
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_pmcid
from citelake.lists.table import find_header, rows_below
from citelake.lists.text import read_head, read_lines

_COLUMNS = {"pmcid": "pmcid", "pmc": "pmcid", "doi": "doi"}


class PmcDois:
    """Maps PMCIDs to DOIs. It is kept on disk, since the table has tens of millions of rows."""

    def __init__(self, file: Path) -> None:
        # With no name, SQLite makes a temporary file and deletes it.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE ids (pmcid TEXT PRIMARY KEY, doi TEXT) WITHOUT ROWID")
        self._database.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", _pairs(file))

    def doi_of(self, pmcid: str) -> str | None:
        row = self._database.execute("SELECT doi FROM ids WHERE pmcid = ?", [pmcid]).fetchone()
        return row[0] if row else None


def _pairs(file: Path) -> Iterator[tuple[str, str]]:
    read_head(file)
    header = find_header(read_lines(file), _column_indexes)
    if header is None or len(header.places) < 2:
        raise UsageError(f"{file} has no columns PMCID and DOI: give NCBI's PMC-ids.csv.gz")
    for row in rows_below(header, read_lines(file)):
        pmcid = normalize_pmcid(row.cells[header.places["pmcid"]])
        doi = pmcid and not row.problem and normalize_doi(row.cells[header.places["doi"]])
        if pmcid and doi:
            yield pmcid, doi


def _column_indexes(names: list[str]) -> dict[str, int]:
    plain = (re.sub("[^a-z]", "", name.lower()) for name in names)
    return {_COLUMNS[name]: place for place, name in enumerate(plain) if name in _COLUMNS}
