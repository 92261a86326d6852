import numpy as np
import pytest
from PIL import Image

from eigcodec.collection.packing import pack
from eigcodec.format.basis import builtin_basis


@pytest.fixture(scope="session")
def portrait():
    """Gives any number of 24x20 views of any number of subjects, told apart easily."""

    def portrait(subject, view):
        pattern = np.random.default_rng(subject).integers(40, 200, (6, 5)).repeat(4, 0).repeat(4, 1)
        change = (
            np.random.default_rng([subject, view, 1]).integers(-25, 25, (12, 10)).repeat(2, 0).repeat(2, 1)
        )
        return (pattern + change).astype(np.uint8)

    return portrait


@pytest.fixture(scope="session")
def save_portraits(portrait):
    """Fills a folder with `p<subject>/<view>.png`."""

    def save_portraits(folder, subjects, views):
        for subject in subjects:
            (folder / f"p{subject}").mkdir(parents=True, exist_ok=True)
            for view in views:
                Image.fromarray(portrait(subject, view)).save(folder / f"p{subject}" / f"{view}.png")
        return folder

    return save_portraits


@pytest.fixture
def packed(tmp_path_factory, tmp_path, save_portraits):
    """Packs portraits without loss, and gives the archive's path."""

    def packed(subjects, views, name="set", **options):
        folder = save_portraits(tmp_path_factory.mktemp("portraits"), subjects, views)
        pack(folder, tmp_path / f"{name}.eiga", builtin_basis(), lossless=True, **options)
        return tmp_path / f"{name}.eiga"

    return packed
