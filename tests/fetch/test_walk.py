"""Paging, limits and failures, without a lake."""

import gzip
import json
from dataclasses import replace

import pytest

from citelake.errors import UsageError
from citelake.fetch import crossref, openalex
from citelake.fetch.api import Refusal
from citelake.fetch.walk import Progress, Query, Walk, in_batches, works_in
from citelake.sources.json_files import read_value
from citelake.storage.location import Location
from citelake.web.client import Client
from citelake.web.failures import FetchError, Refused
from citelake.web.messages import Policy
from tests.fetch.services import KEY, Crossref, OpenAlex, as_json, openalex_work
from tests.helpers import crossref_work
from tests.servers import Reply, StandIn, redirect

ARTICLES = [Query("type:article")]


@pytest.fixture
def walk(tmp_path):
    def run(api, queries):
        progress = Progress("2026-01-01T00:00:00Z", "pages")
        Walk(api, Location.of(tmp_path), progress, lambda: None).run(queries)
        pages = map(Location.of, sorted(tmp_path.glob("pages/*")))
        return progress, list(map(json.loads, works_in(pages)))

    return run


def client():
    return Client(Policy("curator@example.org"))


def with_results(change):
    def changed(reply):
        page = json.loads(reply.body)
        return as_json(change(page))

    return changed


def emptied(page):
    return page | {"results": [], "meta": page["meta"] | {"next_cursor": "at+/=100"}}


def shifted(page):
    return page | {"results": [openalex_work(0), *page["results"][1:]]}


FAULTS = {
    "too many requests": lambda _: as_json({"reason": "requests_per_second"}, 429),
    "bad gateway": lambda _: Reply("<html>Bad Gateway</html>", 502),
    "cut by the network": lambda reply: replace(reply, headers={"Content-Length": "999999"}),
    "cut by the server": lambda reply: replace(reply, body=reply.body[:5000]),
    "empty page": with_results(emptied),
    "results shift": with_results(shifted),
    "the list ends early": with_results(lambda page: page | {"meta": {"count": 250}}),
    "expired cursor": lambda _: as_json({"message": "Invalid cursor"}, 400),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_loses_no_work(serve, walk, fault):
    service = OpenAlex(map(openalex_work, range(250)))
    service.faults[2] = FAULTS[fault]
    serve("openalex", service)
    progress, works = walk(openalex.OpenAlex(client()), ARTICLES)
    assert {work["id"] for work in works} == {work["id"] for work in service.works}
    assert (progress.is_done, progress.short_count) == (True, 0)


def test_a_work_that_never_comes_is_counted(serve, walk):
    service = OpenAlex(map(openalex_work, range(250)))
    service.faults = dict.fromkeys([2, 6], FAULTS["results shift"])
    serve("openalex", service)
    assert walk(openalex.OpenAlex(client()), ARTICLES)[0].short_count == 1


def test_a_list_that_never_ends_is_left(serve, walk):
    page = {"meta": {"count": 150, "next_cursor": "again"}, "results": [openalex_work(1)] * 100}
    server = serve("openalex", lambda _: as_json(page))
    assert walk(openalex.OpenAlex(client()), ARTICLES)[0].short_count == 149
    assert len(server.visits) == 10


def test_retry_after_and_the_stated_rate_are_obeyed(serve, walk, clock):
    service, times = Crossref(crossref_work(n, ISSN=["0002-8282"]) for n in range(3500)), []
    service.faults[3] = lambda _: Reply("", 429, {"Retry-After": "17"})
    server = serve("crossref", lambda visit: times.append(clock.monotonic()) or service(visit))
    _, works = walk(crossref.Crossref(client()), [Query("issn:0002-8282")])

    assert len(works) == 3500
    assert times[3] - times[2] >= 17
    assert 1 / 50 <= times[5] - times[4] < 2 / 50
    assert {visit.arguments["mailto"] for visit in server.visits} == {"curator@example.org"}


def test_only_fields_that_are_read_are_asked_for_and_all_of_them(serve, walk):
    serve("openalex", OpenAlex([openalex_work(1, language="de")]))
    (work,) = walk(openalex.OpenAlex(client()), ARTICLES)[1]
    assert ("related_works" in work, work["language"]) == (False, "de")

    # Crossref cannot select the language.
    serve("crossref", Crossref([crossref_work("a", language="de")]))
    (work,) = walk(crossref.Crossref(client()), [Query("doi:10.5555/a")])[1]
    assert work["language"] == "de"


def test_named_works_come_in_batches_and_odd_ones_alone(serve, walk):
    names = [*range(120), "a,b", "a/../b", "a|b&rows=0#c"]
    service = Crossref([*map(crossref_work, names), crossref_work("new", aliases=["10.5555/old"])])
    server, api = serve("crossref", service), crossref.Crossref(client())
    asked = sorted(f"doi:10.5555/{name}" for name in [*names, "old", "unknown/../x"])
    progress, works = walk(api, in_batches(api, asked))

    assert sorted(work["DOI"] for work in works) == sorted(work["DOI"] for work in service.works)
    assert progress.missing_count == 1
    assert sum("select" not in visit.arguments for visit in server.visits if visit.arguments) == 3
    assert all(path.startswith("/works") for path in server.paths)


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_block_is_not_taken_for_unknown_works(serve, walk, status):
    server, api = serve("crossref", lambda _: Reply("No", status)), crossref.Crossref(client())
    with pytest.raises(FetchError, match=f"HTTP {status}"):
        walk(api, in_batches(api, ["doi:10.5555/a", "doi:10.5555/b"]))
    assert len(server.visits) == 1


def test_unknown_dois_are_not_all_asked_for_alone(serve, walk):
    server, api = serve("crossref", Crossref([])), crossref.Crossref(client())
    progress, _ = walk(api, in_batches(api, [f"doi:10.5555/{n:04}" for n in range(1000)]))
    assert progress.missing_count == 1000
    assert len(server.visits) <= 40


def test_a_cut_list_of_authors_is_fetched_whole_or_marked(serve, walk):
    service = OpenAlex(openalex_work(n, author_count=130) for n in (1, 2))
    service.faults[3] = lambda _: as_json({}, 404)
    serve("openalex", service)
    progress, works = walk(openalex.OpenAlex(client()), ARTICLES)
    records = [read_value("openalex", work) for work in works]

    assert [(len(one.authors), bool(one.version)) for one in records[:2]] == [
        (130, True),
        (100, False),
    ]
    assert ([len(one.authors) for one in records[2:]], progress.short_count) == ([130, 130], 0)


def test_the_key_goes_to_no_other_host_and_into_no_message(serve, walk, monkeypatch):
    with StandIn(OpenAlex([openalex_work(1)])) as other:
        own = serve("openalex", lambda visit: redirect(other.url + visit.target))
        with pytest.raises(Refused):
            walk(openalex.OpenAlex(client()), ARTICLES)
        walk(openalex.OpenAlex(Client(Policy(allow_private=True))), ARTICLES)
    assert own.visits[0].headers["Authorization"] == f"Bearer {KEY}"
    assert [KEY in f"{one.target}{one.headers}" for one in other.visits] == [False]

    serve("openalex", OpenAlex([]))
    monkeypatch.setenv("OPENALEX_API_KEY", "mistyped-4711")
    with pytest.raises(UsageError, match=r"refuses the key \(The key REDACTED is unknown\)"):
        walk(openalex.OpenAlex(client()), ARTICLES)


def recorded(samples, name):
    with gzip.open(samples / "api" / f"{name}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def replaying(exchanges):
    replies = iter(Reply(one["body"], one["status"], one["headers"]) for one in exchanges)
    return lambda _: next(replies, None)


def test_crossrefs_recorded_replies(serve, samples):
    exchanges = recorded(samples, "crossref")
    pages = [one for one in exchanges if "/members/98/works?rows=5&cursor=" in one["url"]]
    refusal = next(one for one in exchanges if "rows=things" in one["url"])
    single = next(one for one in exchanges if one["url"].endswith("srep16696"))
    no_list = next(one for one in exchanges if one["url"].endswith("/prefixes/10.1016"))
    serve("crossref", replaying([*pages, refusal, single, no_list]))
    api, cursor, found = crossref.Crossref(client()), "*", set()
    for _ in pages:
        works, count, cursor = api.page("member:98", cursor)
        found.update(map(api.identifier_of, works))

    assert len(found - {None}) == 5 * len(pages) < count
    with pytest.raises(Refusal, match="must be a positive integer"):
        api.page("member:98", cursor)
    assert api.identifier_of(api.work("doi:10.1038/srep16696")) == "doi:10.1038/srep16696"
    with pytest.raises(FetchError, match="no list of works"):
        api.page("member:98", cursor)


def test_openalexs_recorded_works_lose_nothing_by_the_selection_of_fields(serve, walk, samples):
    singles = [one for one in recorded(samples, "openalex") if "doi.org" in one["url"]]
    works = {work["id"]: work for work in (json.loads(one["body"]) for one in singles)}
    serve("openalex", OpenAlex(works.values()))
    api = openalex.OpenAlex(client())
    _, fetched = walk(api, in_batches(api, [f"openalex:{id[21:]}" for id in works]))
    assert [read_value("openalex", work) for work in fetched] == [
        read_value("openalex", work) for work in works.values()
    ]
