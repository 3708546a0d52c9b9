"""Which row of the log wins. All cases share one frame, each under its own record_id."""

from typing import NamedTuple

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from citelake.ingest.current import current_rows, rows_to_keep
from citelake.ingest.upgrade import upgraded_rows
from citelake.schema.tables import INGEST_LOG
from citelake.sources.registry import SOURCES
from tests.helpers import frame_of


class Claim(NamedTuple):
    title: str | None  # None is a deletion
    version: str
    reading: int = 0
    path: str = "a"
    repository: str | None = None
    digest: int = 0


CASES = {
    "newer read later": ([Claim("old", "1"), Claim("new", "2", 1, "b")], ["new"]),
    "newer read first": ([Claim("new", "2"), Claim("old", "1", 1, "b")], ["new"]),
    "twice in one file": ([Claim("new", "2"), Claim("old", "1")], ["new"]),
    "identical twice": ([Claim("same", "1"), Claim("same", "1", 1, "b")], ["same"]),
    "tie on content": ([Claim("x", "1", digest=9), Claim("y", "1", 1, "b", digest=2)], ["x"]),
    "tie in one file": ([Claim("first", "1", digest=9), Claim("last", "1")], ["last"]),
    "changed file, older version": ([Claim("was", "2"), Claim("is", "1", 1)], ["is"]),
    "changed file against another": (
        [Claim("was", "3"), Claim("other", "2", 0, "b"), Claim("is", "1", 1)],
        ["other"],
    ),
    "deleted": ([Claim("old", "1"), Claim(None, "2", 1, "b")], []),
    "deletion read first": ([Claim(None, "2"), Claim("old", "1", 1, "b")], []),
    "deletion wins a tie": ([Claim(None, "1"), Claim("old", "1", 1, "b", digest=9)], []),
    "back after a deletion": ([Claim(None, "1"), Claim("back", "2", 1, "b")], ["back"]),
    "two repositories": (
        [Claim("x", "1", repository="x.org"), Claim("y", "2", repository="y.org")],
        ["x", "y"],
    ),
    "deleted in one repository": (
        [
            Claim("x", "1", repository="x.org"),
            Claim("y", "1", repository="y.org"),
            Claim(None, "2", repository="y.org"),
        ],
        ["x"],
    ),
    "unplaced deletion, one holder": ([Claim("x", "1", repository="x.org"), Claim(None, "2")], []),
    "unplaced deletion, two holders": (
        [Claim("x", "1", repository="x.org"), Claim("y", "1"), Claim(None, "2")],
        ["x", "y"],
    ),
}


CLAIMS = [(name, claim) for name, (claims, _) in CASES.items() for claim in claims]


def log_of(spark, rows):
    """A row's place is its index in `rows`."""
    numbered = [row | {"position": at} for at, row in enumerate(rows)]
    return frame_of(spark, INGEST_LOG, numbered).withColumn("place", F.col("position"))


def upgraded(row, cut=()):
    """An earlier release's row as the upgrade leaves it. `cut` has readings, as in `0 path`."""
    rows = pa.Table.from_pylist([row], INGEST_LOG.arrow_schema)
    (new,) = upgraded_rows(rows, pa.array(cut, pa.string()), row["source"], row["kind"]).to_pylist()
    return row | {name: new[name] for name in ("version", "is_unverified")}


def places(frame):
    return sorted(row.place for row in frame.collect())


@pytest.fixture(scope="module")
def log(spark):
    rows = [
        claim._asdict()
        | {"source": "oai", "kind": "version" if claim.title else "deletion", "record_id": name}
        for name, claim in CLAIMS
    ]
    return log_of(spark, rows)


@pytest.fixture(scope="module")
def winners(log):
    return places(current_rows(log, SOURCES))


@pytest.mark.parametrize("name", CASES)
def test_the_winning_version(winners, name):
    titles = [CLAIMS[at][1].title for at in winners if CLAIMS[at][0] == name]
    assert titles == CASES[name][1]


def test_compacting_keeps_the_winners_and_the_deletions(log, winners):
    kept = places(rows_to_keep(log))
    assert places(current_rows(log.where(F.col("place").isin(kept)), SOURCES)) == winners
    by_case = {
        name: [CLAIMS[at][1].title for at in kept if CLAIMS[at][0] == name] for name in CASES
    }
    assert by_case["deleted in one repository"] == ["x", None]
    assert by_case["changed file against another"] == ["other"]


def test_a_new_reading_replaces_a_files_rejects(spark):
    rows = [
        {"source": "doaj", "kind": kind, "path": path, "reading": reading}
        for kind, path, reading in [
            *[("file", "mended", 0), ("reject", "mended", 0), ("file", "mended", 1)],
            *[("file", "bad", 0), ("reject", "bad", 0)],
        ]
    ]
    assert places(current_rows(log_of(spark, rows), SOURCES)) == [4]
    assert places(rows_to_keep(log_of(spark, rows))) == [2, 3, 4]
