import pyarrow as pa
import pytest

from citelake.engine import scratch_files
from citelake.engine.choice import Engine
from citelake.engine.parts import split, write_parts
from citelake.engine.scratch import temporary_folder
from citelake.engine.scratch_files import write_file
from citelake.errors import CitelakeError
from citelake.lake.folder import LakeFolder
from citelake.storage.location import Location

ROWS = pa.table({"part": [2, 0, 2, 3], "tags": [["a"], None, [], ["b", None]]})
EXPECTED = sorted(ROWS.to_pylist(), key=str)


@pytest.fixture(params=["a disk", "an object store"])
def scratch(request, scratch, monkeypatch):
    if request.param == "an object store":
        monkeypatch.setattr(scratch_files, "_write_with_engine", scratch_files._write_with_arrow)
    return scratch


def rows_of(frame):
    return sorted((row.asDict() for row in frame.collect()), key=str)


def test_the_files_of_a_tasks_other_runs_are_not_read(scratch):
    frame = scratch.materialize_tables([ROWS])
    parts, whole = split(scratch, frame, 4), scratch.write(frame)
    for folder in (parts.folder, whole):
        write_file(folder, 2, ROWS.schema, [ROWS])
        (folder / "2-cut-short.parquet").replace_bytes(b"PAR1")

    assert [parts.read(n)["part"].to_pylist() for n in range(4)] == [[0], [], [2, 2], [3]]
    assert rows_of(parts.frame(scratch.spark)) == EXPECTED
    assert rows_of(scratch.read(whole, frame.schema)) == EXPECTED
    assert rows_of(scratch.materialize(frame.where("part > 3"))) == []


@pytest.mark.parametrize("scratch", ["a disk"], indirect=True)
def test_another_runs_file_hides_no_loss(scratch):
    parts = write_parts(scratch, 1, ROWS.schema, lambda _: [ROWS])
    write_file(parts.folder, 0, ROWS.schema, [ROWS])
    (parts.folder / parts.paths[0][0]).remove_file()
    with pytest.raises(CitelakeError, match="were deleted"), scratch.checked():
        parts.frame(scratch.spark).collect()


def test_a_readers_folder_in_the_lake_outlasts_a_writer_and_old_ones_go(tmp_path):
    lake, readers = Location.of(tmp_path), tmp_path / "_citelake_readers"
    for name in (f"1600000000-{'a' * 32}", "1600000000-notes"):
        (readers / name).mkdir(parents=True)
    with temporary_folder(lake) as first, temporary_folder(lake), LakeFolder(lake).writing():
        assert (first.parent, first.exists()) == (Location.of(readers), True)
    assert [folder.name for folder in readers.iterdir()] == ["1600000000-notes"]


def test_a_reader_keeps_out_of_the_lake_if_it_must_or_can(spark, tmp_path, monkeypatch):
    (tmp_path / "_citelake_readers").touch()  # even root cannot make a folder here
    with temporary_folder(Location.of(tmp_path)) as folder:
        assert not folder.path.startswith(str(tmp_path))
    monkeypatch.setenv("CITELAKE_SCRATCH", str(tmp_path / "own"))
    with temporary_folder(Location.of(tmp_path / "lake")) as folder:
        assert folder.parent.name == "own"
    assert not Engine().has_executors()
