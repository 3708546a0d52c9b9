import gzip
import shutil

import pytest

import citelake
from citelake.clock import now
from citelake.fetch.openalex import OpenAlex as OpenAlexApi
from tests.fetch.services import KEY, Crossref, OpenAlex, openalex_work
from tests.helpers import crossref_work, read_table, rows_of, status, write_lines

ISSN, ROR = "0002-8282", "05a28rw58"
CONTENT = "record_id, checksum, title, refs"


def article(name, cites=(), year=2020, **fields):
    references = [{"DOI": f"10.5555/{cited}"} for cited in cites]
    issued = {"date-parts": [[year]]}
    return (
        crossref_work(name, f"On {name}", ISSN=[ISSN], reference=references, issued=issued) | fields
    )


def of_institution(number, **fields):
    work = openalex_work(number, **fields)
    work["authorships"][0]["institutions"] = [{"ror": f"https://ror.org/{ROR}"}]
    return work


def ids_in(lake):
    return {record_id for (record_id,) in rows_of(lake, "records", "record_id")}


def coverage(lake):
    return rows_of(lake, "selections", "part, work_count, missing_count, is_complete")


def test_a_journal_is_fetched_kept_current_and_rebuilt_without_the_network(
    fetch, serve, cli, lake, tmp_path
):
    journal = [article("a", ["b", "x", "unknown"]), article("b", ["x"]), article("old", year=1990)]
    service = Crossref([*journal, *map(crossref_work, "xyz")])
    server = serve("crossref", service)
    command = ["crossref", "--issn", ISSN, "--years", "2000-", "--cited"]

    outcome = fetch(*command)
    assert outcome.code == 0, outcome.err
    assert "Fetching 2 works from Crossref in 1 request." in outcome.err
    assert ids_in(lake) == {f"10.5555/{name}" for name in "abx"}
    assert coverage(lake) == [("cited", 1, 1, True), ("works", 2, None, True)]

    service.works.append(article("c", ["a", "x", "y"], indexed={"date-time": now()}))
    server.visits.clear()
    assert "Fetching 1 new or changed work from" in fetch(*command).err
    assert ids_in(lake) == {f"10.5555/{name}" for name in "abcxy"}
    asked = [visit.arguments["filter"] for visit in server.visits if visit.arguments]
    assert {one for one in asked if "from-index-date" not in one} == {"doi:10.5555/y"}
    (own,) = [one for one in status(cli, lake)["selections"] if one["part"] == "works"]
    assert (own["work_count"], own["issns"], own["first_year"]) == (3, [ISSN], 2000)

    copy = tmp_path / "copy"
    assert cli("ingest", "crossref", lake / "fetched" / "crossref", "--lake", copy).code == 0
    assert rows_of(copy, "records", CONTENT) == rows_of(lake, "records", CONTENT)

    dump = write_lines(tmp_path / "dump", [article("a")])
    assert cli("ingest", "crossref", dump, "--replace", "--force", "--lake", lake).code == 0
    assert coverage(lake) == []


def test_a_spent_budget_is_resumed_at_its_cursor(fetch, serve, lake):
    own = [of_institution(n, is_retracted=n == 1) for n in range(1, 251)]
    service = OpenAlex([*own, openalex_work(900, cites=[1, 250]), openalex_work(901)])
    server = serve("openalex", service)

    service.budget = 3
    outcome = fetch("openalex", "--ror", ROR, "--citing")
    assert outcome.code == 1
    assert "250 works from OpenAlex in 3 requests, which cost $0.0003" in outcome.err
    assert "budget at OpenAlex is spent: the same command goes on after 20" in outcome.err
    assert len(ids_in(lake)) == 200
    assert coverage(lake) == [("citing", None, None, False), ("works", 200, None, False)]

    service.budget, server.visits = None, []
    assert fetch("openalex", "--ror", ROR, "--citing").code == 0
    assert server.visits[0].arguments["cursor"] == "at+/=200"
    assert ids_in(lake) == {f"W{n}" for n in [*range(1, 251), 900]}
    assert coverage(lake) == [("citing", 1, None, True), ("works", 250, None, True)]

    for file in filter(lambda path: path.is_file(), lake.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert KEY.encode() not in content


def test_another_command_does_not_go_on_from_finished_works(fetch, serve, cli, lake):
    service = OpenAlex([of_institution(1, cites=[2]), openalex_work(2)])
    serve("openalex", service)
    service.budget = 2
    assert fetch("openalex", "--ror", ROR, "--cited").code == 1

    service.budget, service.works = None, [*service.works, of_institution(3)]
    assert "all is fetched again" in fetch("openalex", "--ror", ROR).err
    assert ids_in(lake) == {"W1", "W3"}
    assert "Its files stay in" in cli("drop", "openalex", "--lake", lake).out
    assert coverage(lake) == []


def test_an_interrupted_fetch_asks_for_no_page_twice(fetch, serve, lake, monkeypatch):
    server = serve("openalex", OpenAlex(map(of_institution, range(1, 251))))
    page = OpenAlexApi.page

    def interrupted(api, query, cursor):
        if cursor == "at+/=200":
            raise KeyboardInterrupt
        return page(api, query, cursor)

    with monkeypatch.context() as patch:
        patch.setattr(OpenAlexApi, "page", interrupted)
        assert fetch("openalex", "--ror", ROR).code == 130
    assert fetch("openalex", "--ror", ROR).code == 0
    cursors = [visit.arguments.get("cursor") for visit in server.visits]
    assert cursors == [None, "*", "at+/=100", "at+/=200"]
    assert len(ids_in(lake)) == 250


def test_a_list_needs_no_key_and_a_cut_work_replaces_no_whole_one(
    fetch, serve, cli, lake, tmp_path, monkeypatch
):
    monkeypatch.delenv("OPENALEX_API_KEY")
    pmid = {"pmid": "https://pubmed.ncbi.nlm.nih.gov/77"}
    works = [openalex_work(1, [4], author_count=130), openalex_work(2, ids=pmid)]
    serve("openalex", OpenAlex([*works, *map(openalex_work, (3, 4, 5))]))
    listed = tmp_path / "review.txt"
    listed.write_text(
        "doi:10.5555/1\nPMID: 77\nhttps://openalex.org/W3\n10.5555/none\nA book, 1950"
    )

    outcome = fetch("openalex", "--ids", listed, "--cited")
    assert outcome.code == 0, outcome.err
    assert "Left out of review.txt" in outcome.err
    assert ids_in(lake) == {"W1", "W2", "W3", "W4"}
    assert coverage(lake) == [("cited", 1, 0, True), ("works", 3, 1, True)]

    cut = openalex_work(1, author_count=100, is_authors_truncated=True, updated_date="2030-01-01")
    assert cli("ingest", "openalex", write_lines(tmp_path / "cut", [cut]), "--lake", lake).code == 0
    assert len(read_table(lake, "records", "authors", "record_id = 'W1'")[0]["authors"]) == 130


def test_a_config_fetches_and_then_builds(cli, spark, serve, lake, tmp_path):
    journal = [article("a", "xyzq"), article("b", "yzq"), article("c", "zq")]
    serve("crossref", Crossref([*journal, *map(crossref_work, "xyz")]))
    config = tmp_path / "my.toml"
    config.write_text(
        f'stages = []\n[[fetch]]\nsource = "crossref"\nissn = "{ISSN}"\n'
        '[[fetch]]\nsource = "retractionwatch"\n'
        '[[fetch]]\nsource = "crossref"\noutside = 1\n'
        '[[fetch]]\nsource = "crossref"\noutside = 2\n'
    )
    outcome = cli("run", config, "--lake", lake)

    assert (outcome.code, outcome.err.count("citelake: ")) == (1, 2)
    assert "citelake: Retraction Watch failed" in outcome.err
    assert "citelake: Crossref has no works for --outside 1" in outcome.err
    assert ids_in(lake) == {f"10.5555/{name}" for name in "abcyz"}
    assert len(read_table(lake, "citations")) == 5


@pytest.mark.both_engines
def test_a_pipeline_fetches(spark, serve, lake):
    serve("crossref", Crossref([article("a")]))
    citelake.Pipeline(lake).fetch("crossref", issn=ISSN)
    assert ids_in(lake) == {"10.5555/a"}
    shutil.rmtree(lake / "fetched")
    citelake.Pipeline(lake).fetch("crossref", issn=[ISSN])
    assert coverage(lake) == [("works", 1, None, True)]


MISTAKES = {
    "has a wrong check digit": ["crossref", "--issn", "0002-8281"],
    "Crossref has no works for --issn 2434-561X": ["crossref", "--issn", "2434-561X"],
    "(Filter 'colour' specified but there is no such filter for this route)": [
        *("crossref", "--filter", "colour:red")
    ],
    "only to a paid plan": ["openalex", "--filter", "from_updated_date:2026-01-01"],
    "get a free one at": ["openalex", "--ror", ROR],
    "OpenAlex needs a key": ["openalex", "--filter", "doi:10.5555/1", "--citing"],
    "no lake at": ["crossref", "--outside", "10"],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_one_line_and_leaves_nothing(fetch, serve, lake, monkeypatch, message):
    monkeypatch.delenv("OPENALEX_API_KEY")
    serve("crossref", Crossref([article("a")]))
    serve("openalex", OpenAlex(map(of_institution, range(101))))
    outcome = fetch(*MISTAKES[message])
    assert (outcome.code, outcome.err.count("\n")) == (2, 1), outcome.err
    assert message in outcome.err
    assert not lake.exists()
