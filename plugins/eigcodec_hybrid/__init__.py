"""The `hybrid` transform: blocks predicted from a guide, which comes from PCA or exemplars."""

from collections.abc import Mapping

from eigcodec.coding.learning import CLASSES_OPTION
from eigcodec.transform import Coder, Option, Tables, Training


class HybridTransform:
    summary = "A few global coefficients give a guide; blocks add the rest by DCT or learned PCA."
    reaches_any_quality = True
    options: Mapping[str, Option] = {
        "classes": CLASSES_OPTION,
        "components": Option(int, "How many whole-image components to keep."),
        "exemplars": Option(
            bool, "Store the training images in the basis, as guides. Anyone with it can see them."
        ),
    }

    def train(self, training: Training) -> Tables:
        from eigcodec_hybrid.training import train_hybrid

        return train_hybrid(training)

    def load(self, tables: Tables) -> Coder:
        from eigcodec_hybrid.coder import HybridCoder

        return HybridCoder(tables)


transform = HybridTransform()
