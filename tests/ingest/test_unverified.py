"""What is left of a cut file's records beside other files. Each case is a source in one frame."""

from typing import NamedTuple

import pytest
from pyspark.sql import functions as F

from citelake.ingest.current import current_rows, rows_to_keep, without_replaced
from tests.ingest.test_current import log_of, places, upgraded

IDS = [str(number) for number in range(20)]
FALSE_IDS = [f"x{number}" for number in range(8)]


class File(NamedTuple):
    path: str
    ids: list[str]
    is_cut: bool = False
    version: str = "1"
    revision: int = 4
    kind: str = "version"


def cut(path, ids, **fields):
    return File(path, ids, is_cut=True, **fields)


GOOD = File("good", IDS)
ONLY_GOOD = dict.fromkeys(IDS, "good")
# The files in the order of their ingestion, and the file that each record comes from in the end.
CASES = {
    "alone": ([cut("bad", IDS)], dict.fromkeys(IDS, "bad")),
    "the same path": ([cut("good", FALSE_IDS, version="9"), GOOD], ONLY_GOOD),
    "over the good file": ([GOOD, cut("good", [*IDS, "x"], version="9")], ONLY_GOOD),
    "a finished download": ([cut("good.part", FALSE_IDS), GOOD], ONLY_GOOD),
    "another path": ([cut("bad", [*IDS[1:15], "x"], version="9"), GOOD], ONLY_GOOD),
    "good first": ([GOOD, cut("bad", [*IDS[1:15], "x"], version="9")], ONLY_GOOD),
    "mostly garbled": ([cut("bad", [*IDS[:2], *FALSE_IDS], version="9"), GOOD], ONLY_GOOD),
    "good in two files": (
        [cut("bad", [*IDS, "x"]), File("good", IDS[:10]), File("rest", IDS[10:])],
        ONLY_GOOD | dict.fromkeys(IDS[10:], "rest"),
    ),
    "an earlier reader": ([cut("bad", [*IDS, "x"], version="9", revision=3), GOOD], ONLY_GOOD),
    "a deletion": ([GOOD, cut("bad", ["5", "y"], version="9", kind="deletion")], ONLY_GOOD),
    "a cut update": (
        [GOOD, cut("bad", ["5", "new"], version="2")],
        ONLY_GOOD | {"new": "bad"},
    ),
    "a sample is no copy": (
        [cut("bad", IDS), File("good", IDS[:5])],
        dict.fromkeys(IDS, "bad") | dict.fromkeys(IDS[:5], "good"),
    ),
}


def rows_of_file(source, reading, file):
    own = {"source": source, "path": file.path, "reading": reading}
    result = {
        "reader_revision": file.revision,
        "outcome": "truncated" if file.is_cut else "complete",
        "problem": "the gzip data ends early" if file.is_cut else None,
        "version_count": len(file.ids),
        "deletion_count": 0,
    }
    change = {"kind": file.kind, "version": file.version, "digest": 0}
    change["is_unverified"] = file.is_cut if file.revision == 4 else None
    changes = [own | change | {"record_id": one} for one in file.ids]
    rows = [*changes, own | {"kind": "file", "file": result}]
    return (
        rows if file.revision == 4 else [upgraded(row, [f"{reading} {file.path}"]) for row in rows]
    )


ROWS = [
    row
    for name, (files, _) in CASES.items()
    for reading, file in enumerate(files)
    for row in rows_of_file(name, reading, file)
]


@pytest.fixture(scope="module")
def winners(spark):
    def flagged(log):
        return without_replaced(
            log, lambda rows: spark.createDataFrame(rows.collect(), rows.schema)
        )

    def current(log):
        return places(current_rows(flagged(log), ["openalex"]))

    log = log_of(spark, ROWS)
    found = current(log)
    assert current(log.where(F.col("place").isin(places(rows_to_keep(flagged(log)))))) == found
    return [ROWS[at] for at in found]


@pytest.mark.parametrize("name", CASES)
def test_a_good_copy_outranks_and_outlives(winners, name):
    own = [row for row in winners if row["source"] == name]
    assert {row["record_id"]: row["path"] for row in own} == CASES[name][1]
    assert "9" not in {row["version"] for row in own}
