"""Tables with a row for each endpoint or site, which the driver reads and writes by itself."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from citelake.lake.data_files import DataFileWriter, commit_files, delivering
from citelake.lake.folder import LakeFolder
from citelake.lake.tables import Table

Row = dict[str, Any]


def read_rows(folder: LakeFolder, table: Table) -> list[Row]:
    snapshot = folder.snapshot(table)
    rows = snapshot and snapshot.read(table.column_names)
    return rows.to_pylist() if rows else []


def write_rows(folder: LakeFolder, table: Table, rows: Sequence[Row], *, replace: bool) -> None:
    with delivering(folder.root, table) as delivery:
        writer = DataFileWriter(delivery)
        if rows:
            writer.write(table, pa.Table.from_pylist(rows, table.arrow_schema))
        files = writer.finish()
    commit_files(folder.root / table.name, table, files, "{}", replace, ())
