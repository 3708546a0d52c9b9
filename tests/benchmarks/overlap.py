"""The DOI overlap of synthetic lists, against DuckDB and against the published tables."""

import tempfile
from functools import partial
from itertools import combinations
from pathlib import Path

from citelake.engine.machine import core_count
from tests.benchmarks import doi_lists
from tests.benchmarks.measuring import (
    citelake,
    generated,
    input_folder,
    parse_options,
    peer,
    report,
    report_ratio,
)
from tests.helpers import rows_of

# Just enough normalisation for these lists, which favours the peer.
LINES = """
    SELECT lower(CASE WHEN line[1] IN ('h', 'H') THEN line[17:] ELSE line END) AS doi
    FROM read_csv('{}/*.gz', columns = {{line: 'VARCHAR'}}, header = false, delim = '\t',
                  quote = '', auto_detect = false)
"""


def connect():
    import duckdb

    settings = {"threads": core_count(), "temp_directory": tempfile.mkdtemp()}
    database = duckdb.connect(config={**settings, "preserve_insertion_order": False})
    database.execute("SET enable_progress_bar = false")
    return database


def duckdb_set_queries(folder):
    """As the paper did: load the lists, then ask for each intersection and difference."""
    database = connect()
    names = sorted(path.name for path in Path(folder).iterdir())
    for name in names:
        database.execute(f"CREATE TABLE {name} AS {LINES.format(Path(folder) / name)}")

    def count(operator, tables):
        query = f" {operator} ".join(f"SELECT doi FROM {table}" for table in tables)
        return database.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]

    for a, b in combinations(names, 2):
        count("INTERSECT", [a, b]), count("EXCEPT", [a, b]), count("EXCEPT", [b, a])
    for name in names:
        count("EXCEPT", [name, *(other for other in names if other != name)])
    print(count("UNION", names))


def duckdb_one_pass(folder):
    bits = " UNION ALL ".join(
        f"SELECT doi, {1 << bit}::UTINYINT AS bit FROM ({LINES.format(path)})"
        for bit, path in enumerate(sorted(Path(folder).iterdir()))
    )
    masks = f"SELECT bit_or(bit) AS mask FROM ({bits}) GROUP BY doi"
    regions = connect().execute(f"SELECT count(*) FROM ({masks}) GROUP BY mask").fetchall()
    print(sum(count for (count,) in regions))


def make_lists(folder, divisor):
    return generated(folder / f"lists-{divisor}", partial(doi_lists.write_lists, divisor=divisor))


def checked_overlap(lists, divisor):
    """Runs citelake, and holds every figure to what the lists were built with."""
    by_source, by_pair, union = doi_lists.expected_overlap(divisor)
    with tempfile.TemporaryDirectory() as out:
        named = [f"--list={path.name}={path}" for path in lists.iterdir()]
        cost = citelake("overlap", *named, "--out", out)
        sources, pairs = (rows_of(Path(out), f"overlap_{t}", "*") for t in ("sources", "pairs"))
    assert {row[0]: row[1:] for row in sources} == by_source
    assert {row[:2]: row[2:] for row in pairs} == by_pair
    assert f"Union: {union:,} DOIs" in cost.output
    row_count = sum(row[1] for row in sources)
    print(f"{row_count:,} synthetic rows: {len(pairs)} pairs and the union of {union:,} are exact")
    return report("citelake overlap --list", cost)


PEERS = {
    "one-pass": (duckdb_one_pass, "at least 0.67"),
    "set-queries": (duckdb_set_queries, "at least 2"),
}


def compare_with_duckdb(lists, divisor, methods):
    ours = checked_overlap(lists, divisor)
    for method in methods:
        function, target = PEERS[method]
        theirs = report(f"DuckDB, {method}", peer(function, lists))
        assert int(theirs.output) == doi_lists.expected_overlap(divisor)[2]
        report_ratio(f"DuckDB's {method} / citelake", theirs.seconds / ours.seconds, target)


if __name__ == "__main__":
    options = parse_options(__doc__, parts=[*PEERS, "published"])
    with input_folder(options) as folder:
        if methods := [part for part in options.parts if part in PEERS]:
            divisor = 4 if options.full else 40
            compare_with_duckdb(make_lists(folder, divisor), divisor, methods)
        if options.full and "published" in options.parts:
            checked_overlap(make_lists(folder, 1), 1)
