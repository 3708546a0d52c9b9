"""Hot keys, in a Spark with a heap of one gigabyte."""

import os
import subprocess
import sys

import pytest

from tests.helpers import crossref_work, read_table, rows_of, write_config, write_lines

pytestmark = pytest.mark.faults
WORKS, LIST_LENGTH, LONG_LIST, COPIES = 50_000, 10, 100_000, 1_000_000


def citing(number):
    """Every tenth reference is to one work, and all works share a title and an author."""
    cited = ["famous", *((number + step) % WORKS for step in range(1, LIST_LENGTH))]
    references = [{"DOI": f"10.5555/{name}"} for name in cited]
    return crossref_work(number, "Editorial", author=[{"family": "Wren"}], reference=references)


def test_hot_keys_give_the_right_tables(tmp_path):
    long_list = [
        {"DOI": f"10.5555/{number}"}
        if number < WORKS
        else {"unstructured": f"Wren W. Editorial. Hedge Studies {number % 97}, page {number}."}
        for number in range(LONG_LIST)
    ]
    dump = tmp_path / "crossref"
    write_lines(dump / "graph.jsonl", map(citing, range(WORKS)))
    write_lines(dump / "long.jsonl", [crossref_work("long", reference=long_list)])
    write_lines(dump / "copies.jsonl", (crossref_work("famous", str(n)) for n in range(COPIES)))
    # As many distinct records, which all merge into that one work.
    article = {"bibjson": {"title": "T", "identifier": [{"type": "doi", "id": "10.5555/famous"}]}}
    doaj = write_lines(
        tmp_path / "doaj.jsonl", ({"id": f"{n:032x}", **article} for n in range(COPIES))
    )

    config = write_config(tmp_path / "run.toml", {"crossref": [dump], "doaj": [doaj]})
    lake = tmp_path / "lake"
    done = subprocess.run(
        [sys.executable, "-m", "citelake", "run", config, "--lake", lake],
        env=os.environ | {"CITELAKE_MEMORY": "1g"},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert rows_of(lake, "overlap_sources", "*") == [
        ("crossref", WORKS + 2, WORKS + 2, WORKS + 1),
        ("doaj", COPIES, 1, 0),
    ]
    counts = [
        read_table(lake, name, "count(*) AS n")[0]["n"]
        for name in ("works", "matches", "citations")
    ]
    assert counts == [WORKS + 2, WORKS * LIST_LENGTH + LONG_LIST, WORKS * LIST_LENGTH + WORKS]
    assert f"the largest by {WORKS:,}" in done.stdout
