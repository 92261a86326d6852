"""The `multiscale` transform: coarse to fine, so that a file's first bytes are a smaller picture."""

from collections.abc import Mapping

from eigcodec.coding.learning import CLASSES_OPTION
from eigcodec.transform import Coder, Option, Tables, Training


class MultiscaleTransform:
    summary = "Progressive: each scale is the guide for the next, with its own learned classes."
    reaches_any_quality = True
    options: Mapping[str, Option] = {"classes": CLASSES_OPTION}

    def train(self, training: Training) -> Tables:
        from eigcodec_multiscale.training import train_multiscale

        return train_multiscale(training)

    def load(self, tables: Tables) -> Coder:
        from eigcodec.coding.picture_coder import models_of
        from eigcodec_multiscale.coder import MultiscaleCoder

        return MultiscaleCoder(models_of(tables), tables)


transform = MultiscaleTransform()
