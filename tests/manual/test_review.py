"""The guide for a review runs from two lists and no lake, and prints what it shows."""

import shlex
from pathlib import Path

import pandas as pd

import citelake
from citelake.fetch.servers import DEFAULTS
from tests.fetch.services import KEY, OpenAlex, openalex_work
from tests.manual.pages import PAGES
from tests.manual.reader import Reader
from tests.servers import StandIn


def test_snowballing_for_a_review(spark, cli, monkeypatch, tmp_path):
    """Works 1 and 2 are included. The service lacks 9 and 99, and counts a citer that it hides."""
    cites = {1: [2, 3, 4, 99], 2: [3, 5], 3: [], 4: [2], 5: [], 6: [1, 2], 7: [1], 8: [6]}
    counts = {1: 3, 2: 3, 6: 1}
    works = [
        openalex_work(
            number,
            cited,
            cited_by_count=counts.get(number),
            abstract_inverted_index=None if number == 5 else {"On": [0], f"{number}.": [1]},
            primary_location={"source": {"display_name": "Tides", "type": "journal"}},
        )
        for number, cited in cites.items()
    ]
    monkeypatch.chdir(tmp_path)
    Path("included.ris").write_text(_ris(1, 2, 9))
    Path("screened.ris").write_text(_ris(1, 7, 70))
    guide = PAGES["docs/guides/review.md"].replace("=your-key", f"={KEY}")
    with StandIn(OpenAlex(works)) as service, Reader(cli, monkeypatch) as reader:
        for variable in DEFAULTS:
            monkeypatch.setenv(variable, service.url)
        first = cli(
            "related", "included.ris", "--by", "citation", "--out", "a.ris", "--lake", "review"
        )
        assert first.code == 2
        assert first.err.partition("make one: ")[2] in guide
        reader.follow(guide)

        # The next round's list has a work whose citers were not fetched.
        Path("round's 2.ris").write_text(_ris(6))
        search = ["related", "round's 2.ris", "--by", "citation", "--direction", "forward"]
        search += ["--out", "next.csv", "--lake", "review"]
        *_, unknown, lacking, _, fetch, run = cli(*search).out.splitlines()
        assert unknown == "The lake cannot know all citers of 1 starting work."
        assert lacking == "The lake lacks at least 1 citation, by its sources' counts."
        assert run == "  citelake run --lake review"
        assert cli(*shlex.split(fetch)[1:]).code == cli("graph", "--lake", "review").code == 0
        assert "lake" not in cli(*search).out
    assert list(pd.read_csv("next.csv").doi) == ["10.5555/8"]

    assert "T2  - Tides\nDO  - 10.5555/3\nAB  - On 3.\n" in Path("candidates.ris").read_text()
    rows = citelake.Lake("review").related("10.5555/2", "citation", abstracts=True)
    assert rows.iloc[0, -5:].tolist() == ["Tides", "0, Author", "On 1.", "forward", "doi:10.5555/2"]
    last = list(pd.read_csv("next.csv"))[-4:]
    assert last == ["is_retracted", "abstract", "direction", "starting_works"]


def _ris(*numbers):
    return "".join(f"TY  - JOUR\nDO  - 10.5555/{number}\nER  - \n" for number in numbers)
