import bz2
import gzip

import pytest
from pyspark.sql import functions as F

from citelake.errors import UsageError
from citelake.preservation.link_checks.pending import next_host
from citelake.preservation.seeds import selection
from citelake.preservation.seeds.cdx_server import captures_under
from citelake.preservation.seeds.holdings import layout_of, read_captures
from citelake.storage.location import Location
from citelake.web.addresses import host_of
from citelake.web.failures import FetchError
from tests.preservation.test_sitemaps import OJS_URLS
from tests.servers import Reply, StandIn, quick_client

pytestmark = pytest.mark.both_engines

LINE = b"org,example)/ 20200101000000 http://example.org/ text/html 200 ABC 1\n"


def captures(spark, *files):
    locations = map(Location.parse, files)
    return read_captures(spark, [(one, layout_of(one)) for one in locations]).collect()


def test_a_header_names_the_columns(spark, tmp_path):
    (tmp_path / "a.cdx.gz").write_bytes(gzip.compress(LINE))
    (tmp_path / "b.cdx").write_text(
        "\ufeff CDX a s b m\r\n\r\nhttp://example.org/b 404 2020 Text/HTML\r\n"
    )
    (tmp_path / "c.cdxj").write_text(
        'a 2020 {"url": "http://a/", "status": 200, "digest": "sha1:X"}\n'
        'a 2020 {"url": "http://b/", "is_fuzzy": "1"}'
    )
    assert sorted(map(tuple, captures(spark, *tmp_path.iterdir()))) == [
        ("http://a/", None, "200", "X"),
        ("http://example.org/", "text/html", "200", "ABC"),
        ("http://example.org/b", "text/html", "404", None),
    ]


@pytest.mark.parametrize(("name", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_every_member_is_read_and_a_stray_byte_ends_nothing(spark, tmp_path, name, pack):
    file = tmp_path / f"my index [1].cdx.{name}"
    file.write_bytes(pack(LINE) + pack(LINE.replace(b"org/ ", b"org/\xe9 ")))
    urls = sorted(row.url for row in captures(spark, file))
    assert urls == ["http://example.org/", "http://example.org/\ufffd"]


NOT_HOLDINGS = {
    "urls.txt": (b"http://example.org/\n", "no CDX"),
    "packed.cdx": (gzip.compress(LINE), "named .gz"),
    "bare.cdx": (b" CDX N b\n", "lacks the original URL"),
}


@pytest.mark.parametrize("name", NOT_HOLDINGS)
def test_what_would_be_misread_is_refused(tmp_path, name):
    content, message = NOT_HOLDINGS[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        layout_of(Location.parse(tmp_path / name))


def test_real_indexes(spark, samples):
    folder = samples / "web" / "cdx"
    assert all(row.url for row in captures(spark, *folder.iterdir()))
    plain, as_json = (captures(spark, folder / f"iana.{kind}") for kind in ("cdx", "cdxj"))
    assert sorted((row.url, row.digest) for row in plain) == sorted(
        (row.url, row.digest) for row in as_json
    )


def test_waybacks_pages_are_followed_and_a_failure_is_no_empty_answer():
    def answer(visit):
        return LINE if visit.arguments.get("resumeKey") == "a b" else LINE + b"\na+b\n"

    with StandIn(answer) as server:
        assert list(captures_under(quick_client(), server.url, "example.org/")) == [LINE, LINE]
        server.answer = lambda visit: Reply(b"", 503)
        with pytest.raises(FetchError, match="503"):
            list(captures_under(quick_client(), server.url, "example.org/"))


def test_spark_and_python_agree_on_kinds_and_hosts(spark):
    urls = [*OJS_URLS, "https://www.example.org:8443/a@b", "http://[::1]:80/"]
    links = spark.createDataFrame(
        [(url, []) for url in urls], "url string, redirects array<struct<url: string>>"
    )
    found = links.select(selection.kind_of(F.col("url")), next_host()).collect()
    assert list(map(tuple, found)) == [
        (OJS_URLS.get(url, ["other"])[0], host_of(url)) for url in urls
    ]


def test_a_hot_host_is_interleaved_in_buckets(spark, monkeypatch):
    monkeypatch.setattr(selection, "_SEEDS_PER_WINDOW", 10)
    rows = [
        (f"{site})/{n}", f"{site}/{n}")
        for site, count in {"hot": 40, "a": 2}.items()
        for n in range(count)
    ]
    seeds = selection.interleaved(spark.createDataFrame(rows, "key string, url string"))
    order = [row.url for row in seeds.orderBy("position", "site").collect()]
    assert sorted(order) == sorted(url for _, url in rows)
    assert [url.partition("/")[0] for url in order[:4]] == ["a", "hot", "a", "hot"]
