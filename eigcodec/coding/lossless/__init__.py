"""Lossless and bounded-error coding of 1 to 4 channels of 1 to 16 bits."""

from eigcodec.coding.lossless.coder import LosslessCoder
from eigcodec.transform import Tables, Training

__all__ = ["LosslessCoder", "load", "train"]


def load(tables: Tables) -> LosslessCoder:
    """Check a basis's "lossless/" tables, and raise DamagedBasisError if they are unusable."""
    return LosslessCoder(tables)


def train(training: Training) -> Tables:
    """The tables that differ from the built-in ones; all of them if `training.builtin` has none."""
    from eigcodec.coding.lossless.training import fit_tables  # Coding alone does not need scipy.

    return fit_tables(training)
