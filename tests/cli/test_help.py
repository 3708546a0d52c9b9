import shlex
import subprocess
import sys

import pytest

from citelake.cli.parser import build_parser
from tests.release.surface import commands

HEAVY = {"deltalake", "lxml", "msgspec", "numpy", "pyarrow", "pyspark", "requests", "rich"}


def test_help_loads_no_heavy_library():
    code = "import sys, citelake.cli.main as cli; cli.build_parser(); print(*sys.modules)"
    assert not HEAVY.intersection(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


@pytest.mark.parametrize("name", list(commands(build_parser()))[1:])
def test_each_command_has_an_example_that_it_takes(capsys, name):
    with pytest.raises(SystemExit):
        build_parser().parse_args([*name.split()[1:], "--help"])
    example = capsys.readouterr().out.splitlines()[-1].strip()
    assert example.startswith(name)
    assert build_parser().parse_args(shlex.split(example)[1:]).command
