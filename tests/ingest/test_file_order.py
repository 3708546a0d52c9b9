"""Which file's record wins where the versions do not say. Each case is a record in one frame."""

from typing import NamedTuple

import pytest

from citelake.ingest.current import current_rows
from tests.ingest.test_current import log_of, places

DAY = 86_400 * 10**9
IN_2023 = 19_400 * DAY


class Claim(NamedTuple):
    path: str
    modified_ns: int = IN_2023
    reading: int = 0
    version: str = ""
    kind: str = "version"


def deletion(path, modified_ns=IN_2023):
    return Claim(path, modified_ns, version="9999", kind="deletion")


# The first claim wins.
CASES = {
    "a later date in the path": (
        *("fatcat", Claim("exports_2022-11-24/a", DAY), Claim("exports_2021-10-07/a", reading=1)),
    ),
    "the last date of the path": (
        *("fatcat", Claim("2020-01-01/a.20221124.gz"), Claim("2024-01-01/a.2021-10.gz")),
    ),
    "a newer file": ("fatcat", Claim("a", IN_2023 + 1), Claim("b", reading=1)),
    "a file newer than a date": ("fatcat", Claim("a"), Claim("2022-11-24/a", IN_2023 + DAY)),
    "read later": ("fatcat", Claim("a", reading=1), Claim("b")),
    "a later name": ("fatcat", Claim("b"), Claim("a")),
    "active again": ("fatcat", Claim("2022-11-24/a"), deletion("2021-10-07/a")),
    "deleted later": ("fatcat", deletion("2022-11-24/a"), Claim("2021-10-07/a")),
    "deleted at some time": ("fatcat", deletion("a", DAY), Claim("b")),
    "changed within a day": (
        *("dblp", Claim("a", IN_2023 + 1, version="2020"), Claim("b", version="2020")),
    ),
    "an older file with a newer record": (
        *("dblp", Claim("a", DAY, version="2021"), Claim("b", version="2020")),
    ),
    "a later response": (
        "pubmed",
        Claim("a", IN_2023 + 1, version="2020-01-01-000000000020"),
        Claim("b", version="2020-01-01-000000009000"),
    ),
}


def rows_of_claim(name, source, number, claim):
    # The checksum would choose the loser.
    own = {"source": source, "path": f"/{name}/{claim.path}", "reading": claim.reading}
    change = {"kind": claim.kind, "record_id": name, "version": claim.version, "digest": number}
    return [own | change, own | {"kind": "file", "file": {"modified_ns": claim.modified_ns}}]


ROWS = [
    row
    for name, (source, *claims) in CASES.items()
    for number, claim in enumerate(claims)
    for row in rows_of_claim(name, source, number, claim)
]


@pytest.fixture(scope="module")
def winners(spark):
    return [ROWS[at] for at in places(current_rows(log_of(spark, ROWS), ["pubmed", "openalex"]))]


@pytest.mark.parametrize("name", CASES)
def test_the_newer_file_wins(winners, name):
    first = CASES[name][1]
    expected = [f"/{name}/{first.path}"] if first.kind == "version" else []
    assert [row["path"] for row in winners if row["record_id"] == name] == expected
