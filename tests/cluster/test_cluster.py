"""Every job by spark-submit, with dumps and lake on S3. The tests go through one lake in order."""

import json
import os
import subprocess
import sys
import time

import pyarrow.csv
import pytest

from citelake.demo.files import write_corpus
from citelake.storage.listed_files import files_below
from citelake.storage.location import Location
from tests.cluster.conftest import kill_tree
from tests.fetch.publishers import Files, pubmed_file, pubmed_site
from tests.fetch.services import Crossref
from tests.helpers import crossref_work, derived_tables, run_citelake, write_config
from tests.lake.test_folder import HOLD_THE_LOCK
from tests.oai.repositories import Archive, link_of, real_server
from tests.preservation.holdings import cdx
from tests.preservation.test_sitemaps import urlset
from tests.servers import FETCHING, PDF, StandIn

pytestmark = pytest.mark.cluster
PLAIN_HTTP = {"allow_http": "true"}


@pytest.fixture(scope="module")
def dumps(bucket):
    return write_corpus(Location.parse(f"{bucket}/dumps"))


@pytest.fixture(scope="module")
def config(dumps, tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("config") / "run.toml", dumps)


@pytest.fixture(scope="module")
def local_tables(config, bucket):
    lake = f"{bucket}/local-lake"
    subprocess.run([sys.executable, "-m", "citelake", "run", config, "--lake", lake], check=True)
    return derived_tables(lake, PLAIN_HTTP)


@pytest.fixture(scope="module")
def lake(cluster, config, bucket):
    # Either spelling of the scheme will do.
    cluster.run("run", config, "--lake", f"{bucket}/lake".replace("s3:", "s3a:"))
    return f"{bucket}/lake"


def test_the_workers_python_has_nothing_installed(cluster):
    for module in ["citelake", "pyarrow"]:
        done = subprocess.run([cluster.python, "-c", f"import {module}"], capture_output=True)
        assert b"ModuleNotFoundError" in done.stderr


def test_a_run_gives_local_modes_tables(lake, local_tables):
    assert derived_tables(lake, PLAIN_HTTP) == local_tables


def test_match_verify_and_evaluate(cluster, lake, tmp_path):
    (tmp_path / "list.txt").write_text("https://doi.org/10.9999/absent\nWren W. Hedges. 1950.\n")
    files = ["--references", tmp_path / "list.txt", "--out", tmp_path / "out.tsv"]
    cluster.run("match", *files, "--lake", lake)
    _, first, second = (tmp_path / "out.tsv").read_text().splitlines()
    assert ("external" in first, "unmatched" in second) == (True, True)
    (tmp_path / "list.txt").write_text("Wrenwing A. Hypothetical Epidemiology 9, 1 (2003).\n")
    assert "not_covered" in cluster.run("verify", tmp_path / "list.txt", "--lake", lake)
    shown = cluster.run("evaluate", "--sample", 200, "--lake", lake)
    assert "All sampled references" in shown
    assert not list(files_below(Location.parse(lake) / "_citelake_readers"))


def test_job_by_job_with_a_worker_killed(cluster, lake, dumps, local_tables):
    cluster.run("drop", "pubmed", "--lake", lake)
    cluster.run("ingest", "pubmed", f"{dumps['pubmed'][0]}/*", "--lake", lake)
    cluster.run("overlap", "--lake", lake)
    cluster.run("domains", "--lake", lake)

    graph = cluster.submit("graph", "--lake", lake)
    next(line for line in graph.stdout if "Matching the other references" in line)
    time.sleep(2)
    kill_tree(cluster.workers[0])
    output = graph.communicate()[0]
    assert graph.returncode == 0, output
    assert "Lost executor" in output

    assert "Dropped 0 " not in cluster.run("compact", "--lake", lake)
    assert derived_tables(lake, PLAIN_HTTP) == local_tables


def test_a_job_continues_after_its_driver_is_killed(cluster, dumps, bucket, tmp_path):
    lake, files = f"{bucket}/killed", f"{dumps['pubmed'][0]}/*"
    ingest = cluster.submit("ingest", "pubmed", files, "--lake", lake)
    next(line for line in ingest.stdout if "Committing the records" in line)
    kill_tree(ingest)
    ingest.communicate()
    scratch = Location.parse(lake) / "_citelake_scratch"
    assert list(files_below(scratch))

    assert "Waiting up to 60 s" in cluster.run("ingest", "pubmed", files, "--lake", lake)
    assert not list(files_below(scratch))

    # A reader's executors share nothing with its driver but the lake.
    export = ["csv", "--table", "records", "--out"]
    cluster.run("export", *export, tmp_path / "found.csv", "--lake", lake)
    local = ["--lake", tmp_path / "lake", "--engine", "embedded"]
    run_citelake("ingest", "pubmed", files, *local).check_returncode()
    run_citelake("export", *export, tmp_path / "expected.csv", *local).check_returncode()
    found, expected = (
        sorted(pyarrow.csv.read_csv(tmp_path / name)["record_id"].to_pylist())
        for name in ("found.csv", "expected.csv")
    )
    assert found == expected != []


def test_a_second_writer_is_refused_until_the_first_is_killed(lake):
    compact = ["compact", "--lake", lake]
    command = [sys.executable, "-c", HOLD_THE_LOCK, lake]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline() == b"holding\n"
        assert f"being written by process {first.pid}" in run_citelake(*compact).stderr
        first.kill()
    assert run_citelake(*compact).returncode == 0


def test_indicators(cluster, lake):
    assert "Author self-citations" in cluster.run("indicators", "--lake", lake)


def test_the_jobs_that_fetch_and_the_outputs(cluster, network, bucket, tmp_path):
    def answer(visit):
        replies = {"/sitemap.xml": urlset(f"{site.url}/a.pdf"), "/a.pdf": PDF}
        return archive(visit) if visit.path == "/oai" else replies.get(visit.path)

    archive, flags = Archive(), ["--lake", f"{bucket}/web", *FETCHING]
    host = network.host
    with StandIn(answer, host) as site, real_server("oaipmh", count=3, host=host) as real:
        cluster.run("harvest", f"{site.url}/oai", *flags)
        cluster.run("sitemaps", *flags)
        assert "pdf" in cluster.run("check_links", "--table", "sitemap_urls", *flags)
        (tmp_path / "list.txt").write_text(real)
        assert "1 of 1 repositories pass" in cluster.run("audit", tmp_path / "list.txt", *flags)
    index = f"{bucket}/index.cdx"
    Location.parse(index).replace_bytes(cdx(link_of(0), "application/pdf").encode())
    cluster.run("seeds", "--holdings", index, "--out", tmp_path, *flags)
    seeds = (tmp_path / "seeds.txt").read_text().split()
    assert sorted(seeds) == sorted([f"{site.url}/a.pdf", *map(link_of, range(1, 10))])

    lake = flags[:2]
    assert "full_text 1 10.0%" in " ".join(cluster.run("preservation", *lake).split())
    cluster.run("report", *lake)
    assert b"already held" in Location.parse(f"{bucket}/web/report.html").read_bytes()
    export = ["parquet", "--table", "records", "--out", f"{bucket}/records", *lake]
    cluster.run("export", *export)
    manifest = Location.parse(f"{bucket}/records/_manifest.json").read_bytes()
    assert json.loads(manifest)["row_count"] == 10


def test_fetch(cluster, network, bucket, monkeypatch):
    dump = {f"/baseline/pubmed26n000{n}.xml.gz": pubmed_file(n) for n in (1, 2, 3)}
    works = [crossref_work("a", ISSN=["0002-8282"], reference=[{"DOI": "10.5555/b"}])]
    service, lake = Crossref([*works, crossref_work("b")]), ["--lake", f"{bucket}/fetched"]
    with (
        StandIn(Files(pubmed_site(dump)), network.host) as site,
        StandIn(service, network.host) as api,
    ):
        monkeypatch.setenv("CITELAKE_PUBMED_URL", site.url)
        monkeypatch.setenv("CITELAKE_CROSSREF_URL", api.url)
        assert "pubmed 3 " in " ".join(cluster.run("fetch", "pubmed", *lake).split())
        assert "has all files" in cluster.run("fetch", "pubmed", *lake)
        output = cluster.run("fetch", "crossref", "--issn", "0002-8282", "--cited", *lake)
    assert "crossref 2 " in " ".join(output.split())


def test_the_secret_is_in_no_log(cluster, lake):
    logs = [*cluster.folder.glob("*.log"), *cluster.folder.glob("worker-*/*/*/std*")]
    assert len(logs) > 3
    assert not [log for log in logs if os.environ["AWS_SECRET_ACCESS_KEY"] in log.read_text()]
