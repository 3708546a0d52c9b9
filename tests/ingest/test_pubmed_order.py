"""Which of PubMed's versions wins. All cases share one frame, each under its own record_id."""

import pytest
from pyspark.sql import functions as F

from citelake.ingest.current import current_rows, rows_to_keep
from citelake.sources.source import Deletion
from tests.ingest.test_current import log_of, places, upgraded
from tests.sources.dumps import read


def article(file, revised, version=1):
    year, month, day = revised.split("-")
    date = f"<DateRevised><Year>{year}</Year><Month>{month}</Month><Day>{day}</Day></DateRevised>"
    citation = f'<MedlineCitation><PMID Version="{version}">1</PMID>{date}</MedlineCitation>'
    return claim(file, f"<PubmedArticle>{citation}</PubmedArticle>")


def deletion(file, version=1):
    return claim(file, f'<DeleteCitation><PMID Version="{version}">1</PMID></DeleteCitation>')


def claim(file, text):
    path = f"pubmed{file}.xml"
    (entry,) = read("pubmed", f"<PubmedArticleSet>{text}</PubmedArticleSet>".encode(), path)
    return stored(path, entry.version, "deletion" if isinstance(entry, Deletion) else "version")


def stored(path, version, kind="version"):
    """The upgrade respells the versions of format 1, and must leave all others alone."""
    row = {"source": "pubmed", "path": path, "version": version, "kind": kind, "reading": 0}
    return upgraded(row)


BASELINE, NOVEMBER = article("26n0001", "2024-03-01"), article("-efetch", "2026-11-05")
# The last claim wins.
CASES = {
    "fetched after the baseline": [BASELINE, NOVEMBER],
    "fetched after an update": [BASELINE, article("26n1400", "2026-03-01"), NOVEMBER],
    "updated after the fetch": [NOVEMBER, BASELINE, article("26n1700", "2026-12-01")],
    "next year's baseline": [NOVEMBER, article("27n0001", "2026-11-05")],
    "fetched before the baseline": [article("-efetch", "2025-11-05"), BASELINE],
    "deleted in the year of the fetch": [BASELINE, NOVEMBER, deletion("26n1700")],
    "fetched in the year after a deletion": [deletion("25n1700"), NOVEMBER],
    "files in order, whatever the dates": [
        *(article("26n1400", "2026-03-01"), article("26n1401", "2020-01-01"))
    ],
    "back after a deletion": [deletion("26n1400"), article("26n1401", "2026-03-01")],
    "version 2 before a revised version 1": [
        *(article("26n1400", "2026-03-01"), article("26n0001", "2020-01-01", 2))
    ],
    "fetched just after the baseline was cut": [BASELINE, article("-efetch", "2025-12-28")],
    "fetched version 2 deleted before a baseline": [
        *(article("-efetch", "2025-01-10", 2), deletion("25n1400", 2), BASELINE)
    ],
    "version 2 deleted": [article("26n0001", "2020-01-01", 2), deletion("26n1400", 2)],
    "version 2 deleted before a baseline": [
        *(article("25n0001", "2020-01-01", 2), deletion("25n1400", 2), BASELINE)
    ],
    "version 1 outlives version 2": [
        *(article("26n0001", "2020-01-01", 2), deletion("26n1400", 2), BASELINE)
    ],
    "version 2 outlives version 3": [
        *(BASELINE, article("26n1400", "2026-01-01", 3), deletion("26n1401", 3)),
        article("26n0002", "2020-01-01", 2),
    ],
    "version 2 outlives version 1": [
        *(BASELINE, deletion("26n1400"), article("26n0001", "2020-01-01", 2))
    ],
    "a fetched version 1 outlives version 2": [deletion("26n1700", 2), NOVEMBER],
    "both versions deleted": [
        *(
            BASELINE,
            article("26n0002", "2020-01-01", 2),
            deletion("26n1400"),
            deletion("26n1401", 2),
        )
    ],
    "a baseline without version 2": [article("25n0001", "2020-01-01", 2), BASELINE],
    "format 1, then an update": [stored("a", "2026n0001-000000000099"), deletion("26n1400")],
    "format 1, then a fetch": [stored("a", "2026n0001-000000000099"), NOVEMBER],
    "format 1 is later": [BASELINE, stored("a", "2026n1400-000000000099")],
    "format 1 deleted version 2": [
        stored("a", "v002-2025n1400-000000000099", "deletion"),
        BASELINE,
    ],
}
CLAIMS = [claim | {"record_id": name} for name, claims in CASES.items() for claim in claims]


@pytest.fixture(scope="module")
def winners(spark):
    log = log_of(spark, CLAIMS)
    compacted = log.where(F.col("place").isin(places(rows_to_keep(log))))
    found = places(current_rows(log, ["pubmed", "openalex"]))
    assert places(current_rows(compacted, ["pubmed", "openalex"])) == found
    return [CLAIMS[at] for at in found]


@pytest.mark.parametrize("name", CASES)
def test_the_last_claim_wins(winners, name):
    last = CASES[name][-1] | {"record_id": name}
    expected = [] if last["kind"] == "deletion" else [last]
    assert [claim for claim in winners if claim["record_id"] == name] == expected
