"""ReadAhead gives a file's bytes, however its reader moves."""

import io
from random import Random

import pytest

from citelake.storage import read_ahead
from citelake.storage.location import Location
from citelake.storage.read_ahead import ReadAhead

CONTENT = Random(0).randbytes(5000)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "_MIN_BLOCK_BYTES", 50)
    (tmp_path / "file").write_bytes(CONTENT)
    return tmp_path / "file"


@pytest.mark.parametrize("seed", range(5))
def test_any_reads_give_the_files_bytes_and_hash_each_once(path, seed):
    random, plain, hashed = Random(seed), io.BytesIO(CONTENT), bytearray()
    with ReadAhead(Location.of(path), hashed.extend) as file:
        for _ in range(40):
            size = random.choice([0, 1, 49, 50, 300])
            assert (file.read(size), file.tell()) == (plain.read(size), plain.tell())
            move = random.choice([(0, 1), (0, 1), (70, 1), (-22, 2), (random.randrange(5100), 0)])
            assert file.seek(*move) == plain.seek(*move)
        file.finish_hash()
    assert hashed == CONTENT


def test_a_failure_is_never_taken_for_the_end(path):
    with ReadAhead(Location.of(path)) as file:
        path.write_bytes(CONTENT[:1000])
        for _ in range(2):
            with pytest.raises(OSError, match="shorter"):
                file.read()


def test_a_passing_failure_costs_one_request(path):
    class Flaky:
        def __init__(self, file):
            self.close, self._file, self._has_failed = file.close, file, False

        def read_at(self, size, offset):
            if offset and not self._has_failed:
                self._has_failed = True
                raise OSError("the connection was reset")
            return self._file.read_at(size, offset)

    with ReadAhead(Location.of(path)) as file:
        file._file = Flaky(file._file)
        file.seek(10)
        assert file.read() == CONTENT[10:]
