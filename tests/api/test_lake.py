import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import citelake
from tests.helpers import read_table, rows_of


@pytest.fixture(scope="module")
def lake(spark, demo_lake):
    return citelake.Lake(demo_lake, spark=spark)


def test_a_work_by_any_identifier(lake, demo_lake):
    work = next(row for row in read_table(demo_lake, "works") if row["doi"] and row["pmid"])
    del work["work_number"]
    names = [
        work["doi"].upper(),
        f"https://doi.org/{work['doi']}",
        int(work["pmid"]),
        f"PMID: {work['pmid']}",
    ]
    work["source_figures"] = []
    assert [lake.work(name) for name in [*names, f"pubmed:{work['pmid']}"]] == [work] * 5


def test_what_is_unknown_gets_a_suggestion(lake, demo_lake):
    doi = sorted(filter(None, (one for (one,) in rows_of(demo_lake, "works", "doi"))))[100]
    mistakes = {
        f"did you mean doi:{doi}": lambda: lake.work(doi + "q"),
        "give a DOI, PMID": lambda: lake.cites("Hedges"),
        "did you mean citations": lambda: lake.table("citation"),
        "use one of top_hosts": lambda: lake.summary("x"),
        "did you mean pubmed": lambda: lake.dois("pubmd"),
        "no earlier build": lake.changes,
    }
    for message, mistake in mistakes.items():
        with pytest.raises(citelake.CitelakeError, match=re.escape(message)):
            mistake()


def test_what_it_cites_and_what_cites_it(lake, demo_lake):
    edges = rows_of(demo_lake, "citations", "citing_id, cited_id")
    matches = rows_of(demo_lake, "matches", "citing_id, cited_doi, status")
    external = {(citing, doi) for citing, doi, status in matches if status == "external" and doi}
    own = min(
        {citing for citing, _ in external} & {one for one, _ in edges} & {one for _, one in edges}
    )
    cited = lake.cites(own, titles=True)
    inside, outside = cited[cited.work_id.notna()], cited[cited.work_id.isna()]
    assert list(inside.work_id) == sorted(b for a, b in edges if a == own)
    assert list(outside.doi) == sorted(doi for citing, doi in external if citing == own)
    assert list(inside.title) == [lake.work(one)["title"] for one in inside.work_id]
    assert list(lake.cited_by(own).work_id) == sorted(a for a, b in edges if b == own)

    top = sorted(Counter(b for _, b in edges).items(), key=lambda item: (-item[1], item[0]))[:3]
    assert [(row.work_id, row.cited_by_count) for row in lake.most_cited(3).collect()] == top


def test_look_ups_need_no_spark(demo_lake):
    (work_id,) = rows_of(demo_lake, "citations", "min(cited_id)")[0]
    code = (
        "import sys, citelake; lake = citelake.Lake(); lake._repr_html_(); "
        f"[ask({work_id!r}) for ask in (lake.work, lake.cites, lake.cited_by)]; "
        "sys.exit('pyspark' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"CITELAKE_LAKE": str(demo_lake)}, check=True
    )
