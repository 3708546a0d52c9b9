import os

import pytest

from citelake.oai.serve import verbs
from citelake.oai.serve.application import Application
from citelake.oai.serve.folder import Folder
from citelake.oai.serve.formats import Site
from tests.servers import PDF, serving

SHOWN = {
    "a b&<c>%41#?.pdf": PDF,
    "a/deep/er.txt": b"deeper",
    "a/empty.txt": b"",
    "a.txt": b"a" * 100,
    "big.pdf": PDF * 1000,
    "drawing.svg": b"<svg><title>A</title></svg>",
    "line\nbreak\x01 é.txt": b"odd",
    "no-suffix": b"plain",
    "page.xhtml": b"<html><body>A page</body></html>",
    os.fsdecode(b"z\xff.txt"): b"not UTF-8",
}
HIDDEN = [
    ".secret",
    ".git/config",
    "closed/.htaccess",
    "closed/a.pdf",
    "closed/b/c.pdf",
    "a/old.bak",
]
LINKS = {"out.txt": "../outside.txt", "up": "..", "peek.txt": ".secret", "loop": "loop"}
YEAR_2020 = 1_577_836_800


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "served"
    for name, content in (SHOWN | dict.fromkeys([*HIDDEN, "../outside.txt"], b"secret")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        os.utime(root / name, (YEAR_2020, YEAR_2020))
    (root / "closed" / ".htaccess").write_text("Require all denied")
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture
def application(folder, monkeypatch):
    monkeypatch.setattr(verbs, "PAGE_SIZES", {"ListRecords": 3, "ListIdentifiers": 4})
    return Application(Folder(folder, ["*.bak"]), Site("", "A folder", "curator@example.org", 1000))


@pytest.fixture
def served(application):
    """The base URL."""
    with serving(application) as root:
        yield f"{root}/oai"
