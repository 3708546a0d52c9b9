"""A new source, stage and field of a record, added to a copy of the package as the manual says."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT
from tests.helpers import crossref_work, read_table, rows_of, write_config, write_lines

TOYS = CHECKOUT / "tests" / "fixtures" / "extension"


def add_line(file, after, line):
    assert after in file.read_text()
    file.write_text(file.read_text().replace(after, f"{after}{line}\n", 1))


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs a command of the extended package, or Python code after `-c`."""
    package = tmp_path_factory.mktemp("lib") / "citelake"
    shutil.copytree(CHECKOUT / "lib" / "citelake", package)
    shutil.copy(TOYS / "toy_source.py", package / "sources" / "formats" / "toy.py")
    add_line(package / "sources" / "formats" / "__init__.py", "SOURCE_NAMES = (\n", '"toy",')
    shutil.copy(TOYS / "toy_stage.py", package / "titles.py")
    add_line(package / "stages.py", '"citelake.graph.stage",\n', '"citelake.titles",')
    with (package / "schema" / "record.py").open("a") as record:
        record.write('    shelf: Annotated[str | None, "Where it stands"] = None\n')
    toy = package / "sources" / "formats" / "toy.py"
    toy.write_text(toy.read_text().replace('version=""', 'version="", shelf=book.shelfmark[0]'))

    def run(*arguments):
        command = [
            sys.executable,
            *(arguments if "-c" in arguments else ["-m", "citelake", *arguments]),
        ]
        environment = {**os.environ, "PYTHONPATH": str(package.parent)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_lake_gains_a_source_a_stage_and_a_column(spark, cli, extended, tmp_path):
    lake, dump = tmp_path / "lake", write_lines(tmp_path / "old.jsonl", [crossref_work("a", "Old")])
    assert cli("ingest", "crossref", dump, "--lake", lake).code == 0
    books = [{"shelfmark": "A1", "doi": "10.5555/A", "title": "New"}, {"shelfmark": "B1"}]
    sources = {"crossref": [dump], "toy": [write_lines(tmp_path / "toy.jsonl", books)]}
    config = write_config(tmp_path / "run.toml", sources, stages=[], min_works=2)
    assert "Titles: 0" in extended("run", config, "--lake", lake)

    assert rows_of(lake, "records", "record_id, shelf") == [
        ("10.5555/a", None),
        ("A1", "A"),
        ("B1", "B"),
    ]
    assert len(read_table(lake, "ingest_log", "shelf", where="shelf IS NOT NULL")) == 2
    assert rows_of(lake, "overlap_pairs", "source_b, shared_count") == [("toy", 1)]

    call = f"import citelake; print(citelake.Pipeline({str(lake)!r}).titles(min_works=1))"
    assert extended("-c", call) == "TitlesSummary(title_count=2)\n"
    assert rows_of(lake, "titles", "title, work_count") == [("New", 1), (None, 1)]
    again = extended("titles", "--min-works", "1", "--lake", lake)
    assert again == "Already up to date: titles.\nTitles: 2\n"
    assert "leave out the titles of fewer works (default: 1)" in extended("titles", "--help")

    (lake / "overrides.csv").write_text("action,citing,reference,cited\n")
    assert json.loads(extended("status", "--json", "--lake", lake))["stale"] == ["graph", "titles"]
