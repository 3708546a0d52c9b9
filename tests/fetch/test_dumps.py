import gzip
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from citelake.engine.choice import Engine
from citelake.fetch.download import Downloader
from citelake.fetch.releases import DUMPS, STEPS, DumpFile
from citelake.fetch.servers import Server
from citelake.sources.formats import SOURCE_NAMES
from citelake.storage.location import Location
from citelake.web.messages import Policy
from tests.fetch.publishers import Files, openalex_bucket, pubmed_file, pubmed_site, with_checksums
from tests.fetch.services import openalex_work
from tests.helpers import rows_of
from tests.servers import Reply

FIRST, SECOND = "/baseline/pubmed26n0001.xml.gz", "/baseline/pubmed26n0002.xml.gz"
CONTENT = gzip.compress(bytes(range(256)) * 2000, compresslevel=0)


def ids_in(lake):
    return {record_id for (record_id,) in rows_of(lake, "records", "record_id")}


def files_in(lake):
    return sorted(file.name for file in lake.glob("fetched/*/dump/**/*") if file.is_file())


def downloads(server):
    paths = [one.path for one in server.visits if one.headers["Range"] != "bytes=0-0"]
    server.visits.clear()
    return sorted(path.rpartition("works/")[2] for path in paths if path.endswith((".gz", ".csv")))


def cut(reply):
    length = {"Content-Length": str(len(reply.body))}
    return replace(reply, body=reply.body[:70_000], headers=reply.headers | length)


def garbled(reply):
    return replace(reply, body=reply.body[:-20] + bytes(20))


FAULTS = {
    "cut more often than it is retried": ([cut] * 6, {}, True),
    "bad gateway": ([lambda _: Reply("", 502)], {}, True),
    "garbled once": ([garbled], {"has_md5": True}, True),
    "garbled always": ([garbled] * 2, {"has_md5": True}, "checksum is not the publisher's"),
    "garbled, with no checksum": ([garbled] * 2, {}, "it is damaged"),
    "another size": ([], {"size": 5}, "should have 5"),
    "another count": ([], {"line_count": 7}, "has 2,001 records, and should have 7"),
    "forbidden": ([lambda _: Reply("", 403)], {}, "HTTP 403"),
}


@pytest.fixture
def downloader(serve, tmp_path):
    files = Files(with_checksums({"/a.gz": CONTENT}))
    server = serve("dblp", files)
    folders = (Location.of(tmp_path / name) for name in ("dump", "markers"))
    return files, server, Downloader(Server.of("CITELAKE_DBLP_URL"), Policy(), *folders)


@pytest.mark.parametrize(("faults", "stated", "outcome"), FAULTS.values(), ids=FAULTS)
def test_a_file_is_kept_only_if_it_is_whole(downloader, tmp_path, faults, stated, outcome):
    files, _, own = downloader
    files.faults["/a.gz"] = list(faults)
    problem = own.download(DumpFile("a.gz", "a.gz", "1", **{"size": len(CONTENT)} | stated))
    kept = [file.read_bytes() for file in tmp_path.glob("dump/*")]
    if outcome is True:
        assert (problem, kept) == (None, [CONTENT])
    else:
        assert (outcome in problem, kept) == (True, [])


@pytest.mark.parametrize("knows_ranges", [True, False])
@pytest.mark.parametrize("size", [1000, len(CONTENT)])
def test_a_killed_download_goes_on(downloader, tmp_path, knows_ranges, size):
    (files, server, own), file = downloader, DumpFile("a.gz", "a.gz", "1", len(CONTENT))
    files.knows_ranges = knows_ranges
    Location.parse(f"{own.marker(file)}.part").replace_bytes(CONTENT[:size])
    assert own.download(file) is None
    assert [visit.headers["Range"] for visit in server.visits] == [f"bytes={size}-"]
    assert (tmp_path / "dump" / "a.gz").read_bytes() == CONTENT


def test_pubmed_gains_updates_and_then_a_new_baseline(fetch, serve, lake):
    dump = {FIRST: pubmed_file(1, 2), SECOND: pubmed_file(3)}
    files = Files(pubmed_site(dump))
    files.faults[SECOND] = [garbled] * 2
    server = serve("pubmed", files)

    outcome = fetch("pubmed")
    assert "Downloading 2 files of 39.8 MB from PubMed, and " in outcome.err
    assert (outcome.code, ids_in(lake)) == (1, {"1", "2"})
    assert rows_of(lake, "selections", "is_complete, release") == [(False, None)]
    downloads(server)

    update = "/updatefiles/pubmed26n0003.xml.gz"
    files.update(pubmed_site(dump | {update: pubmed_file(4, deletes=[1])}))
    assert (fetch("pubmed").code, ids_in(lake)) == (0, {"2", "3", "4"})
    assert downloads(server) == [SECOND, update]

    (lake / "fetched" / "pubmed" / "dump" / "README.txt").write_text("Mine")
    files.update(pubmed_site(dump))
    assert "offers pubmed26n0002, and the lake has pubmed26n0003" in fetch("pubmed").err

    files.update(pubmed_site({"/baseline/pubmed27n0001.xml.gz": pubmed_file(2, 5), **dump}))
    assert "add --force" in fetch("pubmed").err
    assert len(files_in(lake)) == 5
    assert (fetch("pubmed", "--force").code, ids_in(lake)) == (0, {"2", "5"})
    assert files_in(lake) == ["README.txt", "pubmed27n0001.xml.gz"]
    assert rows_of(lake, "selections", "is_complete, release") == [(True, "pubmed27n0001")]


@pytest.mark.both_engines
def test_openalex_gives_only_its_newer_partitions(fetch, serve, lake, monkeypatch):
    monkeypatch.setattr(Engine, "has_executors", lambda _: True)
    old, last, new = (
        f"updated_date=2026-{day}/part_0000.gz" for day in ("01-01", "04-08", "07-01")
    )
    one, two, three, four = map(openalex_work, range(1, 5))
    files = Files(openalex_bucket("2026-01-14", {old: [one]}))
    spring = openalex_bucket("2026-04-08", {old: [one, two], last: [three]})
    files.faults[f"/data/jsonl/works/{old}"] = [lambda reply: files.update(spring) or reply]
    server = serve("openalex_dump", files)

    outcome = fetch("openalex")
    assert "OpenAlex's release has changed meanwhile" in outcome.err
    assert (outcome.code, ids_in(lake)) == (0, {"W1", "W2", "W3"})
    downloads(server)

    files.clear()
    moved = three | {"updated_date": "2026-07-01"}
    unseen = old.replace("0000", "0001")
    parts = {old: [one], unseen: [openalex_work(5)], new: [moved, four]}
    files.update(openalex_bucket("2026-07-08", parts, deleted=[2]))
    assert (fetch("openalex").code, ids_in(lake)) == (0, {"W1", "W3", "W4", "W5"})
    assert downloads(server) == ["deleted_ids.csv.gz", unseen, new]
    assert not (lake / "fetched" / "openalex" / "dump" / last).exists()


def test_dblp_is_replaced_by_its_next_release(fetch, serve, lake):
    def publish(day, keys):
        entries = (f'<article key="{n}" mdate="{day}"><title>A</title></article>' for n in keys)
        content = gzip.compress(f"<dblp>{''.join(entries)}</dblp>".encode())
        files.update(with_checksums({f"/2026/dblp-{day}.xml.gz": content}))
        releases.append({"id": f"10.4230/dblp.xml.{day}"})

    files, releases = Files(), []
    server = serve("dblp", files)
    serve("datacite", lambda _: json.dumps({"data": releases}))
    publish("2026-10-03", "ab")
    assert (fetch("dblp").code, ids_in(lake)) == (0, {"a", "b"})
    publish("2026-11-01", "bc")
    assert (fetch("dblp").code, ids_in(lake)) == (0, {"b", "c"})
    assert (len(downloads(server)), files_in(lake)) == (2, ["dblp-2026-11-01.xml.gz"])
    assert (fetch("dblp").code, downloads(server)) == (0, [])


def test_retraction_watch(fetch, serve, lake):
    header = "Record ID,OriginalPaperDOI,RetractionNature,OriginalPaperDate,RetractionDate\n"
    rows = "7,10.5555/a,Retraction,1/30/2020 0:00,1/30/2021 0:00\n"
    files = Files({"/retraction_watch.csv": (header + rows).encode()})
    serve("retractionwatch", files)
    outcome = fetch("retractionwatch")
    assert (outcome.code, ids_in(lake)) == (0, {"7"}), outcome.err

    files["/retraction_watch.csv"] = b"<html>Down for maintenance</html>"
    assert "(it is no table)" in fetch("retractionwatch").err
    assert next(lake.glob("fetched/*/dump/*.csv")).read_text() == header + rows


def test_a_large_download_needs_a_yes_and_room(fetch, serve, lake, monkeypatch):
    server = serve("pubmed", Files(pubmed_site({FIRST: pubmed_file(1)}, size="11G")))
    disk = SimpleNamespace(free=11 * 10**9)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    assert "11.0 GB are free: name a lake on a larger disk" in fetch("pubmed", "--yes").err

    disk.free *= 2
    assert "1 file of 11.8 GB from PubMed, and 22.0 GB are free: to start it" in fetch("pubmed").err
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("builtins.input", lambda _: "")
    assert (fetch("pubmed").code, downloads(server), lake.exists()) == (2, [], False)
    monkeypatch.setattr("builtins.input", lambda _: "Y")
    assert (fetch("pubmed").code, ids_in(lake)) == (0, {"1"})


def test_a_file_of_the_user_is_not_replaced(fetch, serve, lake):
    serve("pubmed", Files(pubmed_site({FIRST: pubmed_file(1)})))
    own = Location.of(lake / "fetched" / "pubmed" / "dump" / FIRST[1:])
    own.replace_bytes(b"mine")
    assert (fetch("pubmed").code, own.read_bytes()) == (2, b"mine")


@pytest.mark.parametrize("source", sorted({*SOURCE_NAMES} - {*DUMPS}))
def test_other_dumps_have_their_steps(fetch, lake, source):
    lines = fetch(source).out.splitlines()
    assert lines == [*STEPS[source], f"Then run: citelake ingest {source} dumps/{source}"]
    assert not lake.exists()
