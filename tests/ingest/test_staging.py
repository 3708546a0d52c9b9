"""A large stream is read once, and a rerun goes on where a killed one stopped."""

import io
import os
from functools import partial

import pytest

from citelake.engine import tasks
from citelake.ingest import job, reading_tasks, staging
from citelake.ingest.streams import checksum_of
from citelake.lake.ingest_log import FileResult, FileRow, Outcome
from citelake.sources import reading
from citelake.storage.listed_files import list_files
from citelake.storage.location import Location
from citelake.storage.read_ahead import ReadAhead
from citelake.storage.stream import Truncated
from tests.helpers import read_table
from tests.ingest.test_ingest import titles
from tests.sources.dumps import DBLP, IDS, LINES, WORKS, gz, lines, outline, tar, zipped
from tests.sources.test_checksums import CORRUPT

MEMBERS = {f"{number}.gz": gz(lines([work])) for number, work in enumerate(WORKS)}
ARCHIVES = {"tar": tar(MEMBERS), "tar.gz": gz(tar(MEMBERS)), "zip": zipped(MEMBERS)}


class Killed(BaseException):
    pass


def row_of(path):
    (file,) = list_files(Location.of(path))
    return FileRow(file.path, 0, FileResult(file.size, file.modified_ns))


def stage(path):
    """Returns what was staged, and its records."""
    folder = Location.of(path.parent) / staging.folder_name("crossref", row_of(path))
    staged = staging.stage("crossref", row_of(path), folder, part_bytes=1)
    assert staged.checksum == checksum_of("crossref", row_of(path).listed)
    chunks = (chunk for part in staged.parts for chunk in staging.staged_chunks(folder / part.name))
    return staged, outline(entry for chunk in chunks for entry in reading.parse("crossref", chunk))


def calls_of(monkeypatch, owner, name, limit=None):
    """Collects the arguments of a function's calls. The job is killed after `limit` of them."""
    calls, function = [], getattr(owner, name)

    def noting(*arguments):
        if len(calls) == limit:
            raise Killed
        calls.append(arguments)
        return function(*arguments)

    monkeypatch.setattr(owner, name, noting)
    return calls


def stage_until_killed(path, part_count):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(staging, "PARTS_PER_CHECKPOINT", 1)
        calls_of(patch, staging.Staged, "add", part_count)
        with pytest.raises(Killed):
            stage(path)


@pytest.mark.parametrize("data", [*ARCHIVES.values(), gz(LINES)], ids=[*ARCHIVES, "gzip"])
def test_a_sound_file_is_read_once_and_then_never(tmp_path, monkeypatch, data):
    (tmp_path / "dump").write_bytes(data)
    fetches = calls_of(monkeypatch, ReadAhead, "_fetch")
    monkeypatch.setattr(reading, "verified", None)
    assert stage(tmp_path / "dump")[1] == stage(tmp_path / "dump")[1] == IDS
    assert [size for *_, size in fetches] == [len(data)]


@pytest.mark.parametrize("name", ["gzip", "the second zstd frame", "around a tar", "within a tar"])
def test_a_corrupt_part_is_not_staged(tmp_path, name):
    make, kept = CORRUPT[name]
    (tmp_path / "dump").write_bytes(make())
    staged, ids = stage(tmp_path / "dump")
    assert (staged.result.outcome, ids) == (Outcome.TRUNCATED, kept)


@pytest.mark.parametrize("data", ARCHIVES.values(), ids=ARCHIVES)
def test_an_archive_goes_on_at_the_last_member(tmp_path, monkeypatch, data):
    (tmp_path / "dump").write_bytes(data)
    stage_until_killed(tmp_path / "dump", 4)
    cuts = calls_of(monkeypatch, reading, "_cut_stream")
    assert stage(tmp_path / "dump")[1] == IDS
    assert [template.member for _, _, template, *_ in cuts if template.member] == [
        "3.gz",
        "4.gz",
        "5.gz",
    ]


@pytest.mark.parametrize(
    "doubtful", [LINES[:-9], gz(LINES)[:-4], DBLP], ids=["cut", "no checksum", "another source"]
)
def test_no_checkpoint_can_lie_beyond_a_doubtful_member(doubtful):
    archive, numbers = io.BytesIO(tar({"first": doubtful, **MEMBERS})), set()
    chunks = reading.cut_if_sound("crossref", "dump", archive, first_member=0)
    with pytest.raises(Truncated):
        numbers.update(chunk.member_number for chunk in chunks)
    assert numbers <= {0}


def test_another_stream_is_cut_again_and_no_chunk_is_doubled(tmp_path, monkeypatch):
    (tmp_path / "dump").write_bytes(gz(LINES))
    monkeypatch.setattr(staging, "cut_if_sound", partial(reading.cut_if_sound, size=100))
    stage_until_killed(tmp_path / "dump", 3)
    assert stage(tmp_path / "dump")[1] == IDS


def test_a_checksum_at_the_end_still_covers_what_was_staged_before_a_kill(tmp_path):
    members = MEMBERS | {"padding.md5": b"x" * 3_000_000}
    (dump := tmp_path / "dump").write_bytes(gz(tar(members))[:-8] + bytes(8))
    stage_until_killed(dump, 4)
    assert stage(dump)[1] == []

    modified_ns = dump.stat().st_mtime_ns
    dump.write_bytes(gz(tar(members)))
    os.utime(dump, ns=(0, modified_ns))
    assert stage(dump)[1] == IDS


def test_a_lost_part_is_staged_again(tmp_path):
    (tmp_path / "dump").write_bytes(ARCHIVES["tar"])
    staged, _ = stage(tmp_path / "dump")
    next(tmp_path.glob(f"*/{staged.parts[1].name}")).unlink()
    assert stage(tmp_path / "dump")[1] == IDS


def test_an_ingest_keeps_what_a_killed_one_has_parsed(spark, cli, tmp_path, monkeypatch):
    for name in ("NEVER_CUT_BELOW", "STAGED_PART_BYTES", "_MIN_TASK_BYTES"):
        monkeypatch.setattr(reading_tasks, name, 1)
    monkeypatch.setattr(job, "HASHED_AS_READ_BYTES", 0)
    monkeypatch.setattr(reading_tasks, "task_slots", lambda spark: 4)
    monkeypatch.setattr(tasks, "map_plans", lambda spark, plans, work: list(map(work, plans)))
    (dump := tmp_path / "dump").write_bytes(ARCHIVES["tar"])
    lake = tmp_path / "lake"
    with monkeypatch.context() as patch:
        # A killed job does not clear up.
        patch.setattr(Location, "remove_file", lambda _: None)
        calls_of(patch, reading_tasks, "_read_splits", 4)
        with pytest.raises(Killed):
            cli("ingest", "crossref", dump, "--lake", lake)

    plans = calls_of(monkeypatch, reading_tasks, "_read_splits")
    assert cli("ingest", "crossref", dump, "--lake", lake).code == 0
    assert ([plan.number for (plan,) in plans], sorted(titles(lake))) == ([4, 5, 6], IDS)
    assert sum(row["kind"] == "version" for row in read_table(lake, "ingest_log", "kind")) == 6
    moved = dump.rename(tmp_path / "moved")
    assert "Read 0 files" in cli("ingest", "crossref", moved, "--lake", lake).out
