import pytest

from citelake.fetch.servers import DEFAULTS
from tests.fetch.services import KEY
from tests.servers import Clock, StandIn, free_port


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The client's waits take no time."""
    monkeypatch.setattr("citelake.web.client.time", clock := Clock())
    return clock


@pytest.fixture
def serve(monkeypatch):
    """Puts a stand-in in the place of a service. All others are out of reach."""
    for variable in DEFAULTS:
        monkeypatch.setenv(variable, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("OPENALEX_API_KEY", KEY)
    monkeypatch.setenv("CITELAKE_CONTACT", "curator@example.org")
    servers = []

    def start(name, answer):
        servers.append(server := StandIn(answer).start())
        monkeypatch.setenv(f"CITELAKE_{name.upper()}_URL", server.url)
        return server

    yield start
    for server in servers:
        server.__exit__()


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "my lake"


@pytest.fixture
def fetch(cli, spark, lake, serve):
    return lambda *arguments: cli("fetch", *arguments, "--lake", lake)
