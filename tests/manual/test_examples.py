"""The manual's examples and guides run, and print what it shows."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

import citelake
from tests.conftest import CHECKOUT
from tests.helpers import rows_of
from tests.manual.pages import PAGES, blocks_of, pages_with
from tests.manual.reader import Reader

NOTEBOOK_GUIDE = "docs/guides/notebook.md"


@pytest.fixture
def reader(spark, cli, demo_lake, monkeypatch, tmp_path):
    """In a folder that has the demo lake as `lake`, which no example may write to."""
    (tmp_path / "lake").symlink_to(demo_lake)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CITELAKE_LAKE", raising=False)
    with Reader(cli, monkeypatch) as reader:
        yield reader


def test_the_examples_in_python(reader, demo_lake):
    """A page's blocks share their names. Two guides have tests of their own."""
    left = {}
    for page in sorted(set(pages_with("python")) - {NOTEBOOK_GUIDE, "docs/guides/report.md"}):
        reader.names.clear()
        for block in blocks_of(PAGES[page], "python"):
            if block.label != "no-run":
                reader.run_python(block.text)
                left[block.text] = dict(reader.names)

    def value_of(name, example):
        return next(names[name] for code, names in left.items() if example in code)

    counts = Counter(status for (status,) in rows_of(demo_lake, "citations", "status"))
    assert dict(value_of("by_status", "import duckdb")) == counts
    assert dict(value_of("by_status", "import polars")) == counts

    record_count = rows_of(demo_lake, "records", "source").count(("dblp",))
    assert len(rows_of(Path("dblp-lake"), "works", "work_id")) == record_count
    assert value_of("kinds", "import cut, parse") == {"Record": record_count, "Reject": 1}


def test_a_first_lake(reader):
    """The demo's dumps stand in for the downloads, so the output differs from the guide's."""
    shutil.copytree("lake/_demo_dumps/pubmed/baseline", "dumps/pubmed")
    Path("dumps/crossref").mkdir()
    shutil.copy("lake/_demo_dumps/crossref/2.jsonl.gz", "dumps/crossref")
    # To save time, only the second run is made, and without the optional stages.
    guide = PAGES["docs/guides/first-lake.md"].replace("make run CONFIG=my.toml\n", "", 1)
    guide = guide.replace("[sources]", "stages = []\n[sources]")
    reader.follow(guide, compares_output=False)

    assert "Read 2 files; 0 unchanged since the last ingest." in reader.printed
    assert "What is cited most" in Path("my-lake/report.html").read_text()
    edges = rows_of(Path("my-lake"), "citations", "citing_doi, cited_doi")
    exported = [tuple(line.split("\t")) for line in Path("citations.tsv").read_text().splitlines()]
    assert edges
    assert sorted(exported) == sorted(edges)

    versions = citelake.Lake("my-lake").versions
    citelake.Pipeline("my-lake").run("my.toml")
    assert citelake.Lake("my-lake").versions == versions


def test_checking_a_reference_list(reader):
    reader.follow(PAGES["docs/guides/reference-list.md"])
    assert Path("related.ris").read_text().count("ER  -") == 20


def test_exploring_in_a_notebook(reader):
    reader.follow(PAGES[NOTEBOOK_GUIDE])
    assert len(reader.names["busiest"]) == 3


def test_finding_what_to_archive(reader):
    reader.follow(PAGES["docs/guides/archiving.md"])
    seeds = Path("job/seeds.txt").read_text().split()
    assert [seed.rpartition("/")[2] for seed in seeds] == ["reeds.pdf", "tides.pdf"]
    with citelake.Lake("archive-lake") as lake:
        assert lake.preservation("year").first()["work_count"] == 3


def test_the_example_study(reader, monkeypatch, tmp_path):
    """In IPython in this process, so that it finds the session that tests share."""
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir("docs")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell, shown = InteractiveShell(), set()
    for cell in json.loads((CHECKOUT / "docs" / "study.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            outcome = shell.run_cell("".join(cell["source"]))
            outcome.raise_error()
            shown |= shell.display_formatter.format(outcome.result)[0].keys()
    assert {"text/html", "image/svg+xml"} <= shown
