"""Transforms whose results are known in advance, for testing what surrounds a transform."""

import zlib
from importlib.metadata import EntryPoint

import numpy as np

from eigcodec.coding.quantiser import step_size
from eigcodec.transform import ENTRY_POINT_GROUP, Coder, Encoded, Option


class ToyCoder(Coder):
    """Each layer is a quantised copy at twice the size of the one before."""

    def __init__(self, layers, padding, worst_step):
        self.layers, self.padding, self.worst_step = layers, padding, worst_step

    def layer_count(self, shape):
        return min(self.layers, max(min(shape[:2]).bit_length() - 3, 1))

    def spacing(self, step):
        return max(step_size(max(step, self.worst_step)) // 400, 1)

    def encode(self, pixels, step, effort):
        levels = pixels // np.uint8(min(self.spacing(step), 255))
        strides = [1 << halvings for halvings in reversed(range(self.layer_count(pixels.shape)))]
        layers = [zlib.compress(levels[::n, ::n].tobytes()) + bytes(self.padding) for n in strides]
        return Encoded(layers, self.decode(layers, pixels.shape, step))

    def decode(self, layers, shape, step):
        stride = 1 << self.layer_count(shape) - len(layers)
        levels = np.frombuffer(zlib.decompress(layers[-1]), np.uint8)
        pixels = levels.astype(int) * self.spacing(step) + self.spacing(step) // 2
        return pixels.clip(0, 255).astype(np.uint8).reshape(-(-shape[0] // stride), -1, shape[2])


class Toy:
    summary = "a toy"

    def __init__(self, layers=1, padding=0, worst_step=0, options=()):
        self.coder = ToyCoder(layers, padding, worst_step)
        self.reaches_any_quality = worst_step == 0
        self.options = {name: Option(int, "") for name in options}
        self.trainings = []

    def train(self, training):
        self.trainings.append(training)
        training.progress(0.5)
        return {"sums": np.array([image.sum() for image in training.images], np.int64)}

    def load(self, tables):
        return self.coder


class _Entry(EntryPoint):
    def load(self):
        return self.toy


def entry_point(name, toy):
    entry = _Entry(name, "toy", ENTRY_POINT_GROUP)
    vars(entry)["toy"] = toy
    return entry
