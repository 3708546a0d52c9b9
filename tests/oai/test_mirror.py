import base64
import os

import pytest

from citelake.oai.protocol import DIDL
from tests.oai.conftest import SHOWN
from tests.oai.repositories import Archive
from tests.servers import FETCHING, StandIn


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_a_mirror_is_identical_and_a_second_run_takes_what_changed(cli, served, folder, tmp_path):
    copy = tmp_path / "copy"
    command = ["harvest", served, "--files", copy, *FETCHING]
    assert cli(*command).out.startswith(f"Took {len(SHOWN)} files")
    assert contents(copy) == SHOWN
    assert (copy / "big.pdf").stat().st_mtime == (folder / "big.pdf").stat().st_mtime

    changes = {"big.pdf": b"%PDF-" * 999, "new.txt": b"new"}
    for name, content in changes.items():
        (folder / name).write_bytes(content)
    assert cli(*command).out.startswith("Took 2 files")
    assert contents(copy) == SHOWN | changes
    assert cli(*command, "--full").out == f"Took 0 files into {copy}; 11 listed were unchanged.\n"


def test_identifiers_are_the_changed_urls(cli, served, folder, tmp_path):
    file = tmp_path / "changed.txt"
    assert cli("harvest", served, "--identifiers", file, *FETCHING).code == 0
    assert len(file.read_text().splitlines()) == len(SHOWN)
    os.utime(folder / "a.txt")
    assert cli("harvest", served, "--identifiers", file, *FETCHING).code == 0
    assert file.read_text() == served.replace("/oai", "/files/a.txt\n")


def test_describe(cli, served):
    shown = cli("harvest", served, "--describe", *FETCHING).out
    for part in ["repositoryName: A folder", "oai_dc, http_header, oai_didl", "application:pdf"]:
        assert part in shown


@pytest.mark.parametrize(
    "path", ["../x", "a/%2E%2E/%2E%2E/x", "..%2Fx", "/x", ".htaccess", "link/x"]
)
def test_a_file_cannot_leave_the_folder(cli, tmp_path, path):
    copy, archive = tmp_path / "in" / "copy", Archive(0)
    copy.mkdir(parents=True)
    (copy / "link").symlink_to(tmp_path)
    for name in (path, "good"):
        resource = f'<Resource encoding="base64">{base64.b64encode(b"x").decode()}</Resource>'
        didl = f'<DIDL xmlns="{DIDL}"><Item><Component>{resource}</Component></Item></DIDL>'
        archive.items[f"http://example.org/{name}"] = ("2020-01-01", didl)
    with StandIn(archive) as site:
        outcome = cli("harvest", f"{site.url}/oai", "--files", copy, *FETCHING)
    assert (outcome.code, len(outcome.err.splitlines())) == (1, 1)
    assert [one for one in tmp_path.rglob("*") if one.is_file()] == [copy / "good"]
