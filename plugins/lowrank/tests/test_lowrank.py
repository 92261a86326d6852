from typing import ClassVar

import numpy as np
import pytest

pytest.importorskip("eigcodec_lowrank.layout", reason="install it: pip install ./plugins/lowrank")

import eigcodec
from eigcodec.conformance import Conformance


class TestRows(Conformance):
    name = "lowrank"


class TestColumnsPerChannel(Conformance):
    name = "lowrank"
    channels = 3
    options: ClassVar = {"components": -6, "per_channel": True, "uncentred": True}


def stripes(height, seed):
    """Its rows are mixtures of three."""
    rows = np.random.default_rng(0).uniform(0, 80, (3, 40, 3))
    return np.tensordot(np.random.default_rng(seed).random((height, 3)), rows, 1).round().astype(np.uint8)


def test_a_basis_is_embedded_or_reused_on_any_image_of_its_width():
    basis = eigcodec.train([stripes(30, seed=1)], transform="lowrank", components=3)
    other = stripes(11, seed=2)
    decoded = eigcodec.decode(eigcodec.encode(other, basis=basis, quality=100, embed=True))
    assert np.abs(decoded - other.astype(int)).max() <= 3
    with pytest.raises(eigcodec.EigError, match="RGB images 40 pixels wide"):
        eigcodec.encode(other[:, :39], basis=basis, embed=True)


def test_images_of_two_widths_are_refused():
    with pytest.raises(eigcodec.EigError, match="39 pixels wide and RGB images 40"):
        eigcodec.train([stripes(5, 1), stripes(5, 2)[:, :39]], transform="lowrank")
