"""Fetches and ingests 100,000 works from stand-ins, which repeat real records under new ids.

The stand-ins run in this process, so the memory is that of citelake alone.
"""

import gzip
import json
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.dumps import SAMPLES
from tests.benchmarks.economics import real_records
from tests.benchmarks.measuring import GB, citelake, parse_options, report, report_ratio
from tests.fetch.services import KEY, Crossref, OpenAlex
from tests.helpers import read_table
from tests.servers import StandIn

ISSN = "0002-8282"


def crossref_works(count):
    records = list(real_records())
    for number in range(count):
        yield records[number % len(records)] | {"DOI": f"10.5555/{number}", "ISSN": [ISSN]}


def openalex_works(count):
    with gzip.open(SAMPLES.parent / "api" / "openalex.jsonl.gz") as lines:
        replies = [json.loads(line) for line in lines]
    works = [json.loads(one["body"]) for one in replies if "doi.org" in one["url"]]
    for number in range(count):
        own = {"id": f"https://openalex.org/W{number + 1}", "type": "article"}
        yield works[number % len(works)] | own


class Unfiltered:
    """Spares a stand-in the filtering of all its works for each page."""

    def _matching(self, query):
        return self.works


class WholeCrossref(Unfiltered, Crossref):
    pass


class WholeOpenAlex(Unfiltered, OpenAlex):
    pass


def measure_fetch(source, service, *selection):
    with StandIn(service) as server, tempfile.TemporaryDirectory() as lake:
        variables = {f"CITELAKE_{source.upper()}_URL": server.url, "OPENALEX_API_KEY": KEY}
        with patch.dict(os.environ, variables | {"CITELAKE_ENGINE": "auto"}):
            cost = report(source, citelake("fetch", source, *selection, "--lake", lake))
        (counted,) = read_table(Path(lake), "records", "count(*) AS n")
    print(f"{counted['n']:,} records in {len(server.visits):,} requests")
    report_ratio("GB of memory", cost.peak_memory / GB, "under 1")


if __name__ == "__main__":
    count = 100_000 if parse_options(__doc__).full else 10_000
    measure_fetch("crossref", WholeCrossref(crossref_works(count)), "--issn", ISSN)
    measure_fetch("openalex", WholeOpenAlex(openalex_works(count)), "--filter", "type:article")
