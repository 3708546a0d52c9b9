"""Finds the abstracts of some works in `records`, which is not sorted. Starts no JVM."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from citelake.graph.tables import WORK_IDENTIFIERS
from citelake.graph.works.precedence import PRECEDENCE
from citelake.lake.snapshot import Snapshot
from citelake.queries.look_ups import LookUps
from citelake.schema.tables import RECORDS
from citelake.storage.location import Location

_FILES_AT_ONCE = 4


def find_abstracts(look_ups: LookUps, work_ids: Sequence[str]) -> dict[str, str]:
    """Gives each work the abstract of the first source that has one, and of its least record_id."""
    identifiers = look_ups.table(WORK_IDENTIFIERS)
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    for row in identifiers.rows_with(work_ids, ["identifier", "work_id"], "work_id").to_pylist():
        source, _, record_id = row["identifier"].partition(":")
        owners[source][record_id] = row["work_id"]

    records, abstracts = look_ups.view.snapshot(RECORDS, for_look_ups=True), dict[str, str]()
    catalogs = sorted(records.partition_values("source").difference(PRECEDENCE))
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        for source in (*PRECEDENCE, *catalogs):
            wanted = {one: work for one, work in owners[source].items() if work not in abstracts}
            if wanted:
                read = partial(_read_abstracts, pa.array(wanted, pa.string()))
                found = pool.map(read, records.data_files(source=source))
                for record_id, abstract in sorted(chain.from_iterable(found)):
                    abstracts.setdefault(wanted[record_id], abstract)
    return abstracts


def _read_abstracts(record_ids: pa.Array, file: Location) -> list[tuple[str, str]]:
    """Reads all ids, but the abstracts only of the row groups that have one of these records."""
    found: list[tuple[str, str]] = []
    with Snapshot.open(file) as parquet:
        if "abstract" not in parquet.schema_arrow.names:  # as in an earlier release
            return []
        is_wanted = pc.is_in(parquet.read(["record_id"])["record_id"], record_ids)
        for group in range(parquet.num_row_groups):
            size = parquet.metadata.row_group(group).num_rows
            own, is_wanted = is_wanted[:size], is_wanted[size:]
            if pc.any(own).as_py():
                rows = parquet.read_row_group(group, ["record_id", "abstract"]).filter(own)
                found += zip(*rows.drop_null().to_pydict().values(), strict=True)
    return found
