import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample data, which is not part of the project."""
    folder = Path(os.environ.get("CITELAKE_SAMPLES", CHECKOUT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real sample data: set CITELAKE_SAMPLES to its folder")
    return folder


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run, with the settings that jobs have."""
    from citelake.lake.session import local_session
    from citelake.lake.settings import job_settings

    session = local_session()
    with job_settings(session, input_bytes=0):
        yield session


@pytest.fixture
def keep(spark, tmp_path):
    from citelake.lake.scratch import Scratch

    return Scratch(spark, str(tmp_path / "scratch")).keep
