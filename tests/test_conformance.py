from typing import ClassVar

import numpy as np
import pytest

from eigcodec.conformance import Conformance
from eigcodec.transform import load_transform
from eigcodec_global.coder import GlobalCoder


class TestBlock(Conformance):
    name = "block"
    channels = 3


class TestGlobal(Conformance):
    name = "global"
    training_images = 64


class TestGlobalInColour(Conformance):
    name = "global"
    channels = 3
    options: ClassVar = {"energy": 0.9}


class TestHybrid(Conformance):
    name = "hybrid"
    options: ClassVar = {"components": 3}


class TestHybridWithExemplars(Conformance):
    name = "hybrid"
    channels = 3
    options: ClassVar = {"exemplars": True}


class TestMultiscale(Conformance):
    name = "multiscale"
    channels = 3


def drifting(decode):
    return lambda self, *arguments: decode(self, *arguments) ^ np.uint8(1)


def untyped(function):
    def without_types(self, *arguments):
        try:
            return function(self, *arguments)
        except OSError as error:
            raise KeyError from error

    return without_types


@pytest.mark.parametrize(
    ("method", "fault", "check"),
    [
        ("decode", drifting, "test_decoding_gives_the_encoders_own_pixels"),
        ("decode", drifting, "test_another_process_with_other_blas_kernels_decodes_the_same"),
        ("decode", untyped, "test_any_bytes_give_pixels_or_a_typed_error"),
        ("encode", untyped, "test_any_image_is_coded_or_refused_as_promised"),
        ("__init__", untyped, "test_damaged_tables_are_refused_or_harmless"),
    ],
)
def test_the_suite_catches_a_faulty_coder(method, fault, check, monkeypatch):
    monkeypatch.setattr(GlobalCoder, method, fault(getattr(GlobalCoder, method)))
    with pytest.raises((AssertionError, KeyError)):
        getattr(TestGlobal(), check)()


def test_the_suite_catches_a_false_claim(monkeypatch):
    monkeypatch.setattr(load_transform("global"), "reaches_any_quality", True)
    with pytest.raises(AssertionError, match="claims any quality"):
        TestGlobal().test_any_image_is_coded_or_refused_as_promised()
