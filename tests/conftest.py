"""Fixtures for all tests. Generated pictures are in tests/pictures.py."""

import functools

import pytest
from PIL import Image

import eigcodec
from eigcodec import transform
from eigcodec.codec import tiles
from eigcodec.format.basis import builtin_basis, forget_bases
from eigcodec.format.lookup import PATH_VARIABLE
from eigcodec.format.store import STORE_VARIABLE
from tests.pictures import lookalikes
from tests.toys import entry_point


@pytest.fixture(scope="session", autouse=True)
def _session_store(tmp_path_factory):
    """Fixtures that outlive one test must not reach the user's store either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(STORE_VARIABLE, str(tmp_path_factory.mktemp("stores") / "session"))
        patch.delenv(PATH_VARIABLE, raising=False)
        yield


@pytest.fixture(autouse=True)
def store(tmp_path_factory, monkeypatch, request):
    """This test's own store, which does not exist yet. Subprocesses inherit it."""
    folder = tmp_path_factory.getbasetemp() / "stores" / f"{abs(hash(request.node.nodeid)):x}"
    monkeypatch.setenv(STORE_VARIABLE, str(folder))
    forget_bases()
    return folder


@pytest.fixture(scope="session")
def small_basis():
    """`small_basis(transform, channels, seed)`: a basis for `lookalikes`, trained once a session."""

    @functools.cache
    def train(name, channels, seed):
        return eigcodec.train(lookalikes(channels=channels, seed=seed), name, effort="fast")

    return lambda transform="block", channels=1, seed=0: train(transform, channels, seed)


@pytest.fixture(scope="session")
def basis(small_basis):
    return small_basis()


@pytest.fixture
def collection(tmp_path):
    """A folder with twelve grey `lookalikes` of 32x32: a/0.png to c/3.png."""
    folder = tmp_path / "collection"
    for number, pixels in enumerate(lookalikes()):
        path = folder / "abc"[number // 4] / f"{number % 4}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return folder


@pytest.fixture
def install(monkeypatch):
    """`install(name=Toy(), ...)` adds transforms for one test. `alone=True` hides the real ones."""
    builtin_basis().coder  # noqa: B018  Loaded while its transform is still there.

    def install_toys(alone=False, **toys):
        entries = {} if alone else dict(transform._entry_points())
        entries |= {name: [entry_point(name, toy)] for name, toy in toys.items()}
        monkeypatch.setattr(transform, "_entry_points", lambda: entries)
        transform.load_transform.cache_clear()

    yield install_toys
    transform.load_transform.cache_clear()


@pytest.fixture
def small_tiles(monkeypatch):
    """Tiles of 64x64, so that a small picture has several."""
    monkeypatch.setattr(tiles, "_TILE_SIDE", 64)
    monkeypatch.setattr(tiles, "_TILE_PIXELS", 64 * 64)
