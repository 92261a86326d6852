"""The `block` transform: class-conditional block PCA, for images of any size."""

from collections.abc import Mapping

from eigcodec.coding.learning import CLASSES_OPTION
from eigcodec.transform import Coder, Option, Tables, Training


class BlockTransform:
    summary = "Blocks predicted from their borders, with a learned PCA for each class of block."
    reaches_any_quality = True
    options: Mapping[str, Option] = {"classes": CLASSES_OPTION}

    def train(self, training: Training) -> Tables:
        from eigcodec.coding.learning.plain import train_plain

        return train_plain(training)

    def load(self, tables: Tables) -> Coder:
        from eigcodec.coding.picture_coder import PictureCoder, models_of

        return PictureCoder(models_of(tables))


transform = BlockTransform()
