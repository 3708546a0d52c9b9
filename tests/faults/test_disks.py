"""A lake on a small file system of its own. Mounting one needs root."""

import json
import random
import subprocess

import pytest

from tests.helpers import crossref_work, read_table, write_lines

pytestmark = pytest.mark.faults


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]).returncode:
        pytest.skip("cannot mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_or_unwritable_disk_loses_nothing(spark, cli, disk, tmp_path):
    lake, dump = disk / "lake", tmp_path / "dump"
    write_lines(dump / "1.jsonl", [crossref_work("a")])
    assert cli("ingest", "crossref", dump, "--lake", lake).code == 0
    noise = random.Random(0)
    write_lines(
        dump / "2.jsonl", [crossref_work(n, noise.randbytes(999).hex()) for n in range(4000)]
    )

    for options, message in [("size=2m", "the disk is full"), ("ro", "cannot write to")]:
        subprocess.run(["mount", "-o", f"remount,{options}", disk], check=True)
        failed = cli("ingest", "crossref", dump, "--lake", lake)
        assert failed.code == 1
        assert message in failed.err.splitlines()[-1]
        assert "Traceback" not in failed.err
        assert read_table(lake, "records", "doi") == [{"doi": "10.5555/a"}]
        assert json.loads(cli("status", "--json", "--lake", lake).out)["stale"] == []

    subprocess.run(["mount", "-o", "remount,rw,size=64m", disk], check=True)
    assert cli("ingest", "crossref", dump, "--lake", lake).code == 0
    assert len(read_table(lake, "records", "doi")) == 4001
