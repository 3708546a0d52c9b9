"""The commands, configs and Python names that the manual shows are ones that citelake has."""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import citelake
from citelake.cli.parser import build_parser
from citelake.fetch.selection import parse_selection
from citelake.pipeline.config import load_config
from citelake.report.summaries import SUMMARIES
from citelake.stages import STAGES
from tests.conftest import CHECKOUT
from tests.manual.pages import FENCE, PAGES, blocks_of, pages_with


def citelake_arguments(command):
    """Gives the arguments that a line passes to citelake, itself or through a script of jobs/."""
    words = shlex.split(command.removesuffix("&"), comments=True)
    if Path(words[0]).name == "citelake":
        return words[1:]
    for place, word in enumerate(words):
        if word.startswith("jobs/"):
            return [Path(word).stem.replace("_", "-"), *words[place + 1 :]]
    return None


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_parse(page):
    parser = build_parser()
    for block in blocks_of(PAGES[page], "sh"):
        for arguments in filter(None, map(citelake_arguments, block.commands)):
            assert callable(parser.parse_args(arguments).command)


@pytest.mark.parametrize("page", PAGES)
def test_scripts_and_make_targets_exist(page):
    targets = re.findall(r"^([\w-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    commands = [line for block in blocks_of(PAGES[page], "sh") for line in block.commands]
    commands += re.findall(r"`([^`]+)`", FENCE.sub("", PAGES[page]))
    code = "\n".join(commands)
    assert set(re.findall(r"^make ([a-z][\w-]*)", code, re.MULTILINE)) <= set(targets)
    files = re.findall(r"\b(?:jobs|conf)/[\w.-]+", code)
    assert [file for file in files if not (CHECKOUT / file).exists()] == []


@pytest.mark.parametrize("page", pages_with("toml"))
def test_configs_load(page, tmp_path):
    for block in blocks_of(PAGES[page], "toml"):
        (tmp_path / "config.toml").write_text(block.text)
        config = load_config(tmp_path / "config.toml", STAGES)
        assert config.sources or config.catalogs or [*map(parse_selection, config.fetches)]


def test_the_page_on_python_has_the_methods_of_lake():
    calls = re.findall(r"`(?:Lake\.)?(\w+)\(([\w, ]*)\)`", PAGES["docs/python.md"])
    for name, arguments in calls:
        inspect.signature(getattr(citelake.Lake, name)).bind("self", *re.findall(r"\w+", arguments))
    methods = inspect.getmembers(citelake.Lake, inspect.isfunction)
    assert {name for name, _ in methods if name[0] != "_"} == {"close", *dict(calls)}


def test_the_page_on_python_has_the_summaries_and_charts():
    section = PAGES["docs/python.md"].partition("| Summary | Chart |")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", section)) == {*SUMMARIES, *citelake.charts.__all__}
