import io
import os
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from citelake.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).parent.parent
SAMPLES = Path(os.environ.get("CITELAKE_SAMPLES", CHECKOUT.parent / "shared" / "data"))
# Small jobs end before the optimising compiler pays, and it takes a core from the other worker.
# Without it, Java shrinks the cache of compiled code to a size that Spark fills in a minute.
# Spark's classes would also outgrow their space several times, with a full collection each time.
os.environ.setdefault(
    "JAVA_TOOL_OPTIONS",
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:MetaspaceSize=256m",
)
# A process has one engine, so `make test` runs pytest once for each.
ENGINE = os.environ.setdefault("CITELAKE_ENGINE", "embedded")
SMALL_PARTITIONS = {
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
}


def pytest_addoption(parser):
    parser.addoption(
        "--interpret-queries",
        action="store_true",
        help="keep Spark from compiling each query, which does not pay for a few rows",
    )


def pytest_configure(config):
    if config.getoption("interpret_queries"):
        os.environ["JAVA_TOOL_OPTIONS"] += (
            " -Dspark.sql.codegen.wholeStage=false -Dspark.sql.codegen.factoryMode=NO_CODEGEN"
        )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker gets all that needs the demo lake, and other files stay whole.

    The parity tests take longest, so they go first, and to either worker.
    """
    other_only = "embedded_only" if ENGINE == "spark" else "spark_only"
    items[:] = [item for item in items if not item.get_closest_marker(other_only)]
    items.sort(key=lambda item: item.path.stem != "test_parity")
    for item in items:
        own = item.originalname if item.path.stem == "test_parity" else item.path.stem
        group = "demo" if "demo_run" in item.fixturenames else own
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    """Where everything is at hand, a skipped test is one that has stopped guarding."""
    if report.skipped and os.environ.get("CITELAKE_NO_SKIPS") and SAMPLES.is_dir():
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample data, which is not part of the project."""
    if not SAMPLES.is_dir():
        pytest.skip("no real sample data: set CITELAKE_SAMPLES to its folder")
    return SAMPLES


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run, with the settings that jobs have."""
    from citelake.engine.choice import Engine

    with Engine(ENGINE).session(input_bytes=0) as session:
        yield session


@pytest.fixture
def scratch(spark, tmp_path):
    from citelake.engine.scratch import Scratch

    return Scratch(spark, str(tmp_path / "scratch"))


@pytest.fixture
def materialize(scratch):
    return scratch.materialize


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, where it finds the session that tests share."""

    def run(*arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = main([str(argument) for argument in arguments])
        return Outcome(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def demo_run(spark, cli, tmp_path_factory):
    from citelake.engine.session import applied

    lake = tmp_path_factory.mktemp("demo") / "my lake [1]"
    with applied(spark, SMALL_PARTITIONS):
        outcome = cli("demo", "--lake", lake)
    assert outcome.code == 0, outcome.err
    return lake, outcome


@pytest.fixture(scope="session")
def demo_lake(demo_run):
    """Shared: a test that writes to it works on a copy."""
    return demo_run[0]
