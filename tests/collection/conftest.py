import pytest

from tests.archives import frames, guides_by_name, pack


@pytest.fixture(scope="session")
def guided_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("guided") / "set.eiga"
    pack(frames(), path)
    assert any(guides_by_name(path).values())
    return path.read_bytes()


@pytest.fixture
def guided(guided_bytes, tmp_path):
    """An archive of `frames()`, most of them guided."""
    path = tmp_path / "set.eiga"
    path.write_bytes(guided_bytes)
    return path
