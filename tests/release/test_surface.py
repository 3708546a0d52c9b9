"""All that the first release offered is still there. Additions are fine."""

import json

import pytest

import citelake
from citelake.sources.model import Deletion, Record, Reject
from citelake.sources.reading import cut, parse
from tests.conftest import CHECKOUT
from tests.helpers import crossref_work, write_lines
from tests.release.surface import surface

RELEASED = json.loads((CHECKOUT / "tests" / "fixtures" / "release" / "surface.json").read_text())
TODAY = json.loads(json.dumps(surface()))
# Arguments that may be left out, and those that they may become.
WIDER = {None: (None, "?", "+", "*"), "?": ("?", "*"), "+": ("+", "*"), "*": ("*",)}


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_takes_its_released_arguments(name):
    released, today = RELEASED["commands"][name], TODAY["commands"][name]
    for old, new in zip(released["positional"], today["positional"], strict=True):
        assert new in WIDER[old]
    for flag, old in released["flags"].items():
        new = today["flags"][flag]
        assert set(old["choices"] or ()) <= set(new["choices"] or ()), flag
        assert {**new, "choices": old["choices"]} == old, flag
    added = today["flags"].keys() - released["flags"].keys()
    assert [flag for flag in added if today["flags"][flag]["required"]] == []


@pytest.mark.parametrize("name", RELEASED["tables"])
def test_a_table_starts_with_its_released_columns(name):
    released, today = RELEASED["tables"][name], TODAY["tables"][name]
    assert list(today)[: len(released)] == list(released)
    assert {column: today[column][: len(fields)] for column, fields in released.items()} == released


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_function_takes_its_released_parameters(name):
    released, today = RELEASED["signatures"][name], TODAY["signatures"][name]
    assert today[: len(released)] == released
    assert [added for added in today[len(released) :] if added[2] == "required"] == []


@pytest.mark.parametrize("part", ["jobs", "names"])
def test_nothing_that_was_released_has_gone(part):
    assert set(RELEASED[part]) <= set(TODAY[part])


def test_every_public_name_can_be_imported():
    assert all(getattr(citelake, name) for name in citelake.__all__)


def test_the_manuals_use_of_cut_and_parse(tmp_path):
    dump = write_lines(tmp_path / "0.jsonl", [crossref_work("a"), {"DOI": "none"}])
    with dump.open("rb") as file:
        chunks = list(cut("crossref", "0.jsonl", file))
    record, reject = (entry for chunk in chunks for entry in parse("crossref", chunk))
    assert (type(record), record.record_id, record.title) == (Record, "10.5555/a", "A title")
    assert (type(reject), reject.location) == (Reject, "line 2")
    assert Deletion("10.5555/a", "2020").record_id == "10.5555/a"


def test_exit_codes(spark, cli, tmp_path):
    dump, lake = write_lines(tmp_path / "0.jsonl", [crossref_work("a")]), tmp_path / "lake"
    (tmp_path / "cut.jsonl").write_text('{"DOI": "10.5555/b", "tit')
    calls = {
        "wrong call": ["ingest", "crosref", dump],
        "done in part": ["ingest", "crossref", dump, tmp_path / "cut.jsonl"],
        "done": ["ingest", "crossref", dump],
        "stages missing": ["status"],
    }
    codes = {name: cli(*call, "--lake", lake).code for name, call in calls.items()}
    assert codes == {"wrong call": 2, "done in part": 1, "done": 0, "stages missing": 0}
