"""From an OJS-like site to a seed list known in advance. The tests use one lake, in order."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
import requests
from lxml import etree

from citelake.engine import rounds
from citelake.identifiers.surt import surt_key
from citelake.preservation import link_passes
from tests.conftest import CHECKOUT
from tests.helpers import read_table, rows_of
from tests.oai.repositories import STAMP, Archive, real_server
from tests.preservation.test_sitemaps import index, urlset
from tests.servers import (
    AMPLE_SECONDS,
    CHALLENGE,
    FETCHING,
    PDF,
    Reply,
    StandIn,
    free_port,
    redirect,
)

pytestmark = pytest.mark.both_engines

ROOT = "/index.php/j"
PUBLIC = "https://journal.example.org/index.php/j"
PAGES = ["about", "custom", "issue/view/1", "article/view/1", "article/view/1/11", "article/view/2"]


def article(number):
    return (
        f"<dc:title>Article {number}</dc:title>"
        f"<dc:identifier>{PUBLIC}/article/view/{number}</dc:identifier>"
        f"<dc:relation>{PUBLIC.replace('https://', 'http://www.')}/article/view/{number}/</dc:relation>"
        f"<dc:relation>{PUBLIC}/article/view/{number}/1{number}</dc:relation>"
        "<dc:rights>https://creativecommons.org/licenses/by/4.0</dc:rights>"
    )


@pytest.fixture(scope="module")
def site():
    def answer(visit):
        return (
            server.archive(visit) if visit.path == f"{ROOT}/oai" else server.replies.get(visit.path)
        )

    with StandIn(answer) as server:
        server.root, server.archive = server.url + ROOT, Archive(0)
        server.archive.items = {f"oai:j:{n}": (STAMP, article(n)) for n in range(1, 7)}
        server.replies = {
            "/index.php/index/sitemap": index(f"{server.root}/sitemap"),
            f"{ROOT}/sitemap": urlset(*(f"{server.root}/{page}" for page in PAGES)),
            f"{ROOT}/article/view/1": "<html><body>One</body></html>",
            f"{ROOT}/article/download/1/11": Reply(PDF, headers={"ETag": '"1"'}),
            "/walled/oai": Reply(CHALLENGE, 403),
        }
        yield server


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("preservation") / "lake"


@pytest.fixture
def run(spark, cli, lake, monkeypatch):
    monkeypatch.setattr(rounds, "FIRST_ROUND_SECONDS", AMPLE_SECONDS)
    return lambda *arguments: cli(*arguments, "--lake", lake, *FETCHING)


def titles(lake):
    return dict(rows_of(lake, "records", "split_part(record_id, '@', 1) AS id, title"))


def test_one_bad_endpoint_stops_no_other(run, site, lake, tmp_path):
    site.archive.items["oai:j:7"] = (STAMP, "<dc:title>")
    urls = [f"{site.root}/oai?verb=Identify", "", f"{site.root}/oai/", f"{site.url}/walled/oai"]
    listed = "\n".join(["# ours", "url", *urls, site.url])
    (tmp_path / "endpoints.txt").write_text(listed)
    outcome = run("harvest", tmp_path / "endpoints.txt")
    assert (outcome.code, outcome.err.count("citelake: ")) == (1, 3)
    assert rows_of(lake, "endpoints", "url, status, record_count, missing") == [
        (f"{site.url}/", "not-oai", 0, []),
        (f"{site.root}/oai", "incomplete", 6, ["oai:j:7"]),
        (f"{site.url}/walled/oai", "blocked", 0, []),
    ]
    assert titles(lake) == {f"oai:j:{n}": f"Article {n}" for n in range(1, 7)}
    assert rows_of(lake, "rejects", "reason") == [("not well-formed XML",)]


def test_a_later_harvest_has_changes_deletions_and_what_has_gone(run, site, lake):
    items = site.archive.items
    items["oai:j:2"] = (STAMP, article(2).replace("Article", "Corrected"))
    items["oai:j:4"] = ("2024-01-01T00:00:00Z", None)
    for number in (5, 6, 7):
        del items[f"oai:j:{number}"]
    assert run("harvest", f"{site.root}/oai", "--full").code == 0
    assert titles(lake) == {
        "oai:j:1": "Article 1",
        "oai:j:2": "Corrected 2",
        "oai:j:3": "Article 3",
    }
    assert ("complete", 3, site.archive.date) in rows_of(
        lake, "endpoints", "status, record_count, checkpoint"
    )


def test_sitemaps_of_the_lakes_endpoints(run, site, lake):
    assert run("sitemaps").code == 0
    found = {
        url.removeprefix(site.root): kind
        for url, kind in rows_of(lake, "sitemap_urls", "url, kind")
    }
    kinds = {f"/{page}": "landing" if "article" in page else "noise" for page in PAGES}
    assert found == kinds | {"/article/download/1/11": "file"}
    assert site.paths.count(f"{ROOT}/sitemap") == 1


def test_links_are_checked_resumed_and_checked_again(run, site, lake, monkeypatch):
    def killed_after_one_round(activity, count_pending):
        yield AMPLE_SECONDS
        raise KeyboardInterrupt

    def checks(number):
        rows = read_table(lake, "link_checks")
        own = [row for row in rows if row["pass_number"] == number and row["verdict"] != "gone"]
        return {row["url"].removeprefix(site.root): (row["verdict"], row["change"]) for row in own}

    # With two tasks, a redirect to the other's host waits for the next round.
    monkeypatch.setattr(rounds, "_HOSTS_PER_TASK", 1)
    with StandIn({"/2.pdf": PDF}, "127.0.0.2") as other:
        site.replies[f"{ROOT}/article/view/2"] = redirect(f"{other.url}/2.pdf")
        with monkeypatch.context() as patch:
            patch.setattr(link_passes, "round_lengths", killed_after_one_round)
            assert run("check-links", "--table", "sitemap_urls").code == 130
        assert "resumed" in run("check-links", "--table", "sitemap_urls").out
    assert site.paths.count(f"{ROOT}/article/view/1") == len(other.paths) - 1 == 1
    file = "/article/download/1/11"
    assert checks(1) == {
        "/article/view/1": ("html", None),
        file: ("pdf", None),
        "/article/view/2": ("pdf", None),
    }

    site.replies[ROOT + file] = Reply(b"", 304)
    del site.replies[f"{ROOT}/article/view/1"]
    outcome = run("check-links", site.root + file, f"{site.root}/article/view/1")
    assert checks(2) == {file: ("pdf", "unchanged")}
    assert ["rotted", "gone", f"{site.root}/article/view/1"] in map(
        str.split, outcome.out.splitlines()
    )


def test_links_that_a_round_cannot_hold_wait_for_the_next(spark, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "FIRST_ROUND_SECONDS", 0.03)
    with StandIn({f"/{number}.pdf": PDF for number in range(3)}) as server:
        urls = [server.url + path for path in server.answer]
        for _ in range(2):
            assert cli("check-links", *urls, "--lake", tmp_path / "lake", *FETCHING).code == 0
    rows = read_table(tmp_path / "lake", "link_checks", where="pass_number = 2")
    assert sorted((row["url"], row["change"]) for row in rows) == [(u, "unchanged") for u in urls]


@pytest.fixture(scope="module")
def captures(site):
    rows = [
        (f"{PUBLIC}/article/view/1".replace("https", "http"), "text/html", "200", "A"),
        (f"{PUBLIC}/article/view/1/11", "text/html", "302", "B"),
        (f"{PUBLIC}/article/download/1/11", "text/html", "200", "WALL"),
        (f"{PUBLIC}/article/view/2", "text/html", "404", "C"),
        (f"{PUBLIC}/article/view/2/12", "warc/revisit", "-", "C"),
        (f"{PUBLIC}/article/download/2/12", "application/pdf", "200", "D"),
        (f"{PUBLIC}/article/download/3/13", "warc/revisit", "-", "D"),
        (f"{site.root}/article/view/2", "text/html", "200", "E"),
    ]
    return sorted(
        f"{surt_key(row[0])} 20200101000000 {' '.join(row)} - - 1 1 a.warc.gz" for row in rows
    )


def expected_seeds(site):
    ours = [f"{site.root}/article/{page}" for page in ("download/1/11", "view/1", "view/1/11")]
    public = ["download/1/11", "view/1/11", "view/2", "view/2/12", "view/3", "view/3/13"]
    public = [f"{PUBLIC}/article/{page}" for page in public]
    return [url for pair in zip(ours, public, strict=False) for url in pair] + public[3:]


def test_the_seeds_are_what_is_not_held(run, site, captures, tmp_path):
    (tmp_path / "a.cdx").write_text(
        "\n".join([" CDX N b a m s k r M S V g", *captures[:4], "junk"])
    )
    fields = (
        dict(zip(["url", "mime", "status", "digest"], line.split()[2:], strict=False))
        for line in captures[4:]
    )
    (tmp_path / "b.cdxj").write_text("".join(f"old/key 2020 {json.dumps(one)}\n" for one in fields))
    job = tmp_path / "job"
    outcome = run("seeds", "--holdings", tmp_path / "*.cdx*", "--out", job, "--part-size", 4)
    parts = [job / "seeds.txt", *sorted((job / "parts").iterdir())]
    assert [len(part.read_text().split()) for part in parts] == [4, 4, 1]
    assert [seed for part in parts for seed in part.read_text().split()] == expected_seeds(site)
    assert "raw 17 likely 13 already held 4 new 9" in " ".join(outcome.out.split())
    assert "1 unreadable line" in outcome.err
    settings = {
        one.get("name"): one.get("value")
        for one in etree.parse(job / "crawler-beans.cxml").iter("{*}property")
    }
    assert (settings["regex"], settings["operatorFrom"]) == (
        "R{0,5}(XR{0,5})?",
        "curator@example.org",
    )


@pytest.fixture
def pywb(captures, tmp_path):
    program = shutil.which(
        "wayback", path=f"{CHECKOUT / '.venv-pywb' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    )
    if not program:
        pytest.skip("pywb is not installed: `make test` installs it")
    indexes, port = tmp_path / "collections" / "c" / "indexes", free_port()
    indexes.mkdir(parents=True)
    (indexes / "index.cdx").write_text("\n".join(captures) + "\n")
    url = f"http://127.0.0.1:{port}/c/cdx"
    with subprocess.Popen([program, "-b", "127.0.0.1", "-p", str(port), "-d", tmp_path]) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"{url}?url=example.org")
                    break
                time.sleep(0.1)
            assert server.poll() is None, "pywb did not start"
            yield url
        finally:
            server.kill()


def test_a_cdx_server_gives_the_same_seeds(cli, spark, site, lake, pywb, tmp_path):
    flags = ["--lake", lake, "--delay", 0, "--timeout", AMPLE_SECONDS]
    assert cli("seeds", "--holdings", pywb, "--out", tmp_path / "job", *flags).code == 0
    assert (tmp_path / "job" / "seeds.txt").read_text().split() == expected_seeds(site)


def test_the_report_has_the_verdicts_and_the_funnel(spark, cli, lake):
    assert cli("report", "--lake", lake).code == 0
    text = " ".join(etree.HTML((lake / "report.html").read_bytes()).itertext()).split()
    for expected in [
        "blocked 1 33.3%",
        "raw 17 likely 13 already held 4 new 9",
        "run citelake graph",
    ]:
        assert expected in " ".join(text)


def test_repeated_audits_show_which_repositories_broke(run, site, lake, tmp_path):
    with real_server("oaipmh", count=3) as real:

        def relay(visit):
            answer = requests.get(real.removesuffix("/oai") + visit.path, visit.arguments)
            return Reply(answer.content.replace(real.encode(), url.encode()), answer.status_code)

        with StandIn(relay) as front:
            url, walled = f"{front.url}/oai", f"{site.url}/walled/oai"
            (tmp_path / "list.txt").write_text(f"{url}\n{walled}")
            assert "1 of 2 repositories pass" in run("audit", tmp_path / "list.txt").out
            front.answer = {}
            outcome = run("audit", tmp_path / "list.txt", "--json")
    broke = {one["url"]: one["broke"] for one in json.loads(outcome.out)}
    assert (outcome.code, broke) == (1, {url: ["identify"], walled: []})
    assert len(set(rows_of(lake, "audits", "url, audit_number"))) == 4


def test_after_a_drop_the_harvest_starts_anew(run, cli, site, lake):
    before = titles(lake)
    assert cli("drop", "oai", "--lake", lake).code == 0
    assert run("harvest", f"{site.root}/oai").code == 0
    assert (titles(lake), "from" in site.archive.asked[-1]) == (before, False)
