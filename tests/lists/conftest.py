import pytest

from citelake.lists.references import open_references


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    """Each item of a list with this content: its reference, or else its problem."""

    def read_list(name, content):
        items = open_references(saved(name, content)).items()
        return [item.reference or item.problem for item in items]

    return read_list
